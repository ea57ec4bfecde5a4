/**
 * Shared data, and the lines in which rows wait for its keys. One lock guards both. A batch takes it
 * after its lanes' locks, so whoever holds it must never wait for a lane.
 */
export const SHARED_DATA = `
CREATE FUNCTION lock_shared() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext(current_schema() || ' shared'), 0);
END $$;

-- The queues in which this transaction has let a row go. A setting carries them out to the batch's answer.
CREATE FUNCTION woken_queues() RETURNS integer[] LANGUAGE sql STABLE AS $$
  SELECT coalesce(nullif(current_setting('hawser.woken', true), ''), '{}')::integer[]
$$;

CREATE FUNCTION note_woken(_queue integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('hawser.woken', (woken_queues() || _queue)::text, true) WHERE _queue <> ALL (woken_queues());
END $$;

-- Names are indexed by their first 500 characters. No name with this prefix is indexed beyond the result.
CREATE FUNCTION last_stem(_prefix text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT rpad(_prefix, 500, chr(1114111)) $$;

CREATE FUNCTION write_shared(_writes jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH given AS (
    SELECT * FROM jsonb_to_recordset(_writes) AS (key text, name text, value text)
  ), deleted AS (
    DELETE FROM shared WHERE key = ANY (ARRAY(SELECT key FROM given WHERE value IS NULL))
  )
  INSERT INTO shared SELECT key, name, nextval('admissions'), value FROM given WHERE value IS NOT NULL
  ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
END $$;

-- An item with a ticket and no place in any line has outlasted its reservation. No other stops it.
CREATE FUNCTION has_conflict(_queue integer, _item text, _change jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _ticket bigint := (SELECT ticket FROM items WHERE key = _item AND queue = _queue);
BEGIN
  RETURN EXISTS (
    SELECT FROM jsonb_to_recordset(_change->'reads') AS r (key text, version bigint)
    WHERE r.version <> coalesce((SELECT version FROM shared WHERE key = r.key), 0))
  OR (_ticket IS NULL OR EXISTS (SELECT FROM lines WHERE ticket = _ticket)) AND EXISTS (
    SELECT FROM jsonb_to_recordset(_change->'writes') AS w (key text)
    WHERE (SELECT ticket FROM lines WHERE key = w.key AND place = 0) <> coalesce(_ticket, 0));
END $$;

-- Makes a lane that waits in line ready. False if another batch has locked it.
CREATE FUNCTION wake_lane(_queue integer, _key text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _lane record;
BEGIN
  SELECT ctid, state, due_at INTO _lane FROM lanes WHERE key = _key AND queue = _queue FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN RETURN false; END IF;
  IF _lane.state = 'waiting' AND _lane.due_at IS NULL THEN UPDATE lanes SET state = 'ready' WHERE ctid = _lane.ctid; END IF;
  RETURN true;
END $$;

-- Wakes the lanes that were locked when their keys were reserved, unless they still are.
CREATE FUNCTION wake_reserved(_queue integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _line record;
BEGIN
  PERFORM lock_shared();
  FOR _line IN SELECT DISTINCT ticket, lane_key FROM lines WHERE queue = _queue AND needs_waking LOOP
    IF wake_lane(_queue, _line.lane_key) THEN UPDATE lines SET needs_waking = false WHERE ticket = _line.ticket; END IF;
  END LOOP;
END $$;

CREATE FUNCTION first_in_line(_key text) RETURNS SETOF lines LANGUAGE sql STABLE AS $$
  SELECT * FROM lines WHERE key = _key ORDER BY place LIMIT 1
$$;

-- Reserves its keys for each item that is first in one of these lines, if it is first in all of its own.
-- Every line is in the order of the tickets, so no two items wait for each other.
CREATE FUNCTION advance_lines(_keys text[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _first record; _is_woken boolean;
BEGIN
  FOR _first IN SELECT DISTINCT ticket, queue, lane_key FROM unnest(_keys) k, first_in_line(k) WHERE place > 0 LOOP
    CONTINUE WHEN EXISTS (
      SELECT FROM lines own, first_in_line(own.key) ahead WHERE own.ticket = _first.ticket AND ahead.ticket <> own.ticket);
    _is_woken := wake_lane(_first.queue, _first.lane_key);
    UPDATE lines SET place = 0, reserved_at = _now, needs_waking = NOT _is_woken WHERE ticket = _first.ticket;
    PERFORM note_woken(_first.queue);
  END LOOP;
END $$;

-- Takes these tickets out of their lines, and gives those lines' keys.
CREATE FUNCTION drop_places(_tickets bigint[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE _keys text[];
BEGIN
  WITH dropped AS (DELETE FROM lines WHERE ticket = ANY (_tickets) RETURNING key)
  SELECT ARRAY(SELECT DISTINCT key FROM dropped) INTO _keys;
  RETURN _keys;
END $$;

-- Ends a claim that has met a conflict. Its attempt is refunded, since the lane never hands it to the item.
CREATE FUNCTION join_lines(_queue integer, _claim outcome, _change jsonb, _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _ticket bigint; _left text[];
BEGIN
  UPDATE items SET ticket = coalesce(ticket, nextval('admissions')), last_attempt_at = _claim.claimed_at
  WHERE key = _claim.item AND queue = _queue RETURNING ticket INTO _ticket;
  UPDATE lanes SET state = 'waiting', due_at = NULL, token = NULL, host = NULL, claimed_at = NULL, excuse = NULL, bytes = NULL
  WHERE ctid = _claim.place;
  _left := drop_places(ARRAY[_ticket]);
  INSERT INTO lines (key, place, ticket, name, queue, lane_key)
  SELECT DISTINCT key, _ticket, _ticket, name, _queue, _claim.lane
  FROM jsonb_to_recordset((_change->'reads') || (_change->'writes')) AS (key text, name text);
  PERFORM advance_lines(_left || ARRAY(SELECT key FROM lines WHERE ticket = _ticket), _now);
END $$;

CREATE FUNCTION leave_lines(_queue integer, _items text[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _left text[];
BEGIN
  PERFORM lock_shared();
  _left := drop_places(ARRAY(SELECT ticket FROM items WHERE key = ANY (_items) AND queue = _queue));
  UPDATE items SET ticket = NULL WHERE key = ANY (_items) AND queue = _queue;
  PERFORM advance_lines(_left, _now);
END $$;

-- Any queue's sweep ends every reservation that is too old. If one was never claimed, and is in another
-- queue, perhaps nobody serves that queue. Then all of its rows step out of line, keeping their tickets.
CREATE FUNCTION expire_reservations(_swept integer, _now float8, _ms float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _line record; _tickets bigint[]; _unserved integer[];
BEGIN
  IF NOT EXISTS (SELECT FROM lines WHERE reserved_at <= _now - _ms)
    AND NOT EXISTS (SELECT FROM lines WHERE reserved_at > _now + _ms) THEN RETURN; END IF;
  PERFORM lock_shared();
  -- One that began in the future shows a step back of the clock. It begins again now.
  UPDATE lines SET reserved_at = _now WHERE reserved_at > _now + _ms;

  FOR _line IN SELECT DISTINCT ticket, queue, lane_key, needs_waking FROM lines WHERE reserved_at <= _now - _ms LOOP
    CONTINUE WHEN _line.needs_waking AND NOT wake_lane(_line.queue, _line.lane_key);
    _tickets := _tickets || _line.ticket;
    IF _line.queue <> _swept AND (SELECT token IS NULL FROM lanes WHERE key = _line.lane_key AND queue = _line.queue) THEN
      _unserved := _unserved || _line.queue;
    END IF;
  END LOOP;
  IF _unserved IS NOT NULL THEN
    FOR _line IN SELECT DISTINCT ticket, queue, lane_key FROM lines WHERE queue = ANY (_unserved) AND place > 0 LOOP
      IF wake_lane(_line.queue, _line.lane_key) THEN _tickets := _tickets || _line.ticket; END IF;
    END LOOP;
    PERFORM note_woken(queue) FROM unnest(_unserved) queue;
  END IF;
  PERFORM advance_lines(drop_places(_tickets), _now);
END $$;
`;
