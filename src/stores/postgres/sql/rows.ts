/** How rows enter a queue and leave it. Each function expects the lanes that it changes to be locked. */
export const ROWS = `
CREATE FUNCTION clock_ms() RETURNS float8 LANGUAGE sql AS
  $$ SELECT date_part('epoch', clock_timestamp()) * 1000 $$;

CREATE FUNCTION tally(_queue integer, _backlog bigint, _bytes bigint, _completed bigint, _failed bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE _slot integer;
BEGIN
  IF (_backlog, _bytes, _completed, _failed) = (0, 0, 0, 0) THEN RETURN; END IF;
  SELECT slot INTO _slot FROM tallies WHERE queue = _queue LIMIT 1 FOR UPDATE SKIP LOCKED;
  IF FOUND THEN
    UPDATE tallies SET backlog = backlog + _backlog, bytes = bytes + _bytes,
      completed = completed + _completed, failed = failed + _failed
    WHERE queue = _queue AND slot = _slot;
  ELSE
    INSERT INTO tallies (queue, backlog, bytes, completed, failed)
    VALUES (_queue, _backlog, _bytes, _completed, _failed);
  END IF;
END $$;

CREATE FUNCTION counts(_queue integer) RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (
    SELECT jsonb_build_object(
      'backlog', coalesce(sum(backlog), 0), 'backlogBytes', coalesce(sum(bytes), 0),
      'completed', coalesce(sum(completed), 0), 'failed', coalesce(sum(failed), 0))
    FROM tallies WHERE queue = _queue);
END $$;

CREATE FUNCTION row_of(_queue integer, _key text, _with_payload boolean DEFAULT true)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE _item items; _lane lanes;
BEGIN
  SELECT * INTO _item FROM items WHERE key = _key AND queue = _queue;
  IF NOT FOUND THEN RETURN NULL; END IF;
  SELECT * INTO _lane FROM lanes WHERE key = _item.lane_key AND queue = _queue AND head = _item.seq;
  RETURN jsonb_strip_nulls(jsonb_build_object(
    'id', _item.id, 'lane', _item.lane,
    'state', CASE WHEN _item.state <> 'unfinished' THEN _item.state
      WHEN _lane.token IS NULL THEN 'pending' ELSE 'claimed' END,
    'payload', CASE WHEN _with_payload THEN _item.payload END, 'progress', _item.progress,
    'receivedAt', _item.received_at, 'attempts', _item.attempts,
    'lastAttemptAt', _item.last_attempt_at, 'lastError', _item.last_error,
    'dueAt', CASE WHEN _lane.state = 'waiting' THEN _lane.due_at END,
    'reason', _item.reason, 'settledAt', _item.settled_at));
END $$;

CREATE FUNCTION open_lane(_item items) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO lanes (key, queue, state, control, head, head_key)
  VALUES (_item.lane_key, _item.queue, 'ready', _item.control, _item.seq, _item.key)
  ON CONFLICT (key, queue) DO UPDATE
  SET state = 'ready', control = excluded.control, head = excluded.head, head_key = excluded.head_key
  WHERE lanes.state = 'idle';
END $$;

-- Ends the claim on a lane and leaves its head in place.
CREATE FUNCTION free_lane(_queue integer, _key text, _due_at float8) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE lanes SET state = CASE WHEN _due_at > 0 THEN 'waiting' ELSE 'ready' END,
    due_at = _due_at, token = NULL, host = NULL
  WHERE key = _key AND queue = _queue;
END $$;

-- An item is no longer unfinished. If it was its lane's head, the next one's turn comes at _due_at.
CREATE FUNCTION leave_lane(_queue integer, _key text, _seq bigint, _due_at float8)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE _next record;
BEGIN
  SELECT seq, key INTO _next FROM items
  WHERE queue = _queue AND lane_key = _key AND state = 'unfinished' ORDER BY seq LIMIT 1;
  IF FOUND THEN
    UPDATE lanes SET state = CASE WHEN _due_at > 0 THEN 'waiting' ELSE 'ready' END,
      due_at = _due_at, head = _next.seq, head_key = _next.key, token = NULL, host = NULL
    WHERE key = _key AND queue = _queue AND head = _seq;
  ELSE
    DELETE FROM lanes WHERE key = _key AND queue = _queue;
  END IF;
END $$;

-- This and the next two return the size of the payload, or null if they changed nothing.
CREATE FUNCTION insert_row(_queue integer, _row jsonb, _now float8) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE _item items;
BEGIN
  INSERT INTO items (key, queue, seq, state, id, lane, lane_key, control, target, received_at, queued_at, bytes, payload)
  VALUES (_row->>'key', _queue, nextval('admissions'), 'unfinished', _row->>'id', _row->>'lane',
    _row->>'laneKey', (_row->'control')::boolean, _row->>'target', _now, _now,
    (_row->'bytes')::integer, _row->>'payload')
  ON CONFLICT DO NOTHING
  RETURNING key, queue, seq, lane_key, control, bytes
  INTO _item.key, _item.queue, _item.seq, _item.lane_key, _item.control, _item.bytes;
  IF FOUND THEN PERFORM open_lane(_item); END IF;
  RETURN _item.bytes;
END $$;

CREATE FUNCTION complete_row(_queue integer, _key text, _now float8, _rest_until float8)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE _item record;
BEGIN
  UPDATE items SET state = 'completed', settled_at = _now, payload = NULL, last_attempt_at = NULL, last_error = NULL
  WHERE key = _key AND queue = _queue AND settled_at IS NULL RETURNING lane_key, seq, bytes INTO _item;
  IF FOUND THEN PERFORM leave_lane(_queue, _item.lane_key, _item.seq, _rest_until); END IF;
  RETURN _item.bytes;
END $$;

CREATE FUNCTION fail_row(_queue integer, _key text, _now float8, _reason text, _message text)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE _item record;
BEGIN
  UPDATE items SET state = 'failed', settled_at = _now, reason = _reason, last_error = _message
  WHERE key = _key AND queue = _queue RETURNING lane_key, seq, bytes INTO _item;
  PERFORM leave_lane(_queue, _item.lane_key, _item.seq, NULL);
  RETURN _item.bytes;
END $$;

CREATE FUNCTION append(_queue integer, _call jsonb, _may_move boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  _now float8 := _call->'now';
  _entry jsonb; _result jsonb; _results jsonb[] := '{}'; _moves jsonb[] := '{}'; _move record;
  _room float8; _room_bytes float8; _is_full boolean := false;
  _size integer; _count bigint := 0; _bytes bigint := 0;
BEGIN
  SELECT (_call->'limits'->'maxEvents')::float8 - coalesce(sum(backlog), 0),
    (_call->'limits'->'maxBytes')::float8 - coalesce(sum(bytes), 0)
  INTO _room, _room_bytes FROM tallies WHERE queue IN (_queue, _queue # 1);

  FOR _entry IN SELECT jsonb_array_elements(_call->'entries') LOOP
    _result := '"accepted"';
    IF _is_full AND _entry ? 'cursor' THEN
      _result := '"full"';
    ELSIF _entry ? 'row' THEN
      _size := NULL;
      IF NOT _is_full AND coalesce(_count < _room AND _bytes + (_entry->'row'->'bytes')::integer <= _room_bytes, true) THEN
        _size := insert_row(_queue, _entry->'row', _now);
      END IF;
      IF _size IS NULL THEN
        _result := coalesce(row_of(_queue, _entry->'row'->>'key'), '"full"');
      ELSE
        _count := _count + 1; _bytes := _bytes + _size;
      END IF;
    END IF;
    IF _result = '"full"' THEN _is_full := true;
    ELSIF _entry ? 'cursor' AND _may_move THEN _moves := array_append(_moves, _entry->'cursor');
    END IF;
    _results := array_append(_results, _result);
  END LOOP;

  FOR _move IN
    SELECT DISTINCT ON (1) m->>'key' AS key, m->>'value' AS value
    FROM unnest(_moves) WITH ORDINALITY AS moves (m, n) ORDER BY 1, n DESC
  LOOP
    IF _move.value IS NULL THEN
      DELETE FROM cursors WHERE key = _move.key AND queue = _queue;
    ELSE
      INSERT INTO cursors VALUES (_move.key, _queue, _move.value)
      ON CONFLICT (key, queue) DO UPDATE SET value = excluded.value;
    END IF;
  END LOOP;
  PERFORM tally(_queue, _count, _bytes, 0, 0);
  RETURN to_jsonb(_results);
END $$;

CREATE FUNCTION resubmit(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _item items;
BEGIN
  SELECT * INTO _item FROM items WHERE key = _call->>'key' AND queue = _queue FOR UPDATE;
  IF _item.state IS DISTINCT FROM 'failed' THEN RETURN false; END IF;
  UPDATE items SET state = 'unfinished', seq = nextval('admissions'), queued_at = (_call->'now')::float8,
    attempts = 0, crashes = 0, last_attempt_at = NULL, last_error = NULL, reason = NULL, settled_at = NULL
  WHERE key = _item.key AND queue = _queue RETURNING seq INTO _item.seq;
  PERFORM open_lane(_item), tally(_queue, 1, _item.bytes, 0, -1);
  RETURN true;
END $$;

CREATE FUNCTION discard_row(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _state text;
BEGIN
  SELECT state INTO _state FROM items WHERE key = _call->>'key' AND queue = _queue FOR UPDATE;
  IF _state IS DISTINCT FROM 'failed' THEN RETURN false; END IF;
  UPDATE items SET state = 'completed', settled_at = (_call->'now')::float8, reason = 'discarded',
    payload = NULL, last_attempt_at = NULL, last_error = NULL
  WHERE key = _call->>'key' AND queue = _queue;
  PERFORM tally(_queue, 0, 0, 1, -1);
  RETURN true;
END $$;

CREATE FUNCTION withdraw(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _item record;
BEGIN
  DELETE FROM items WHERE key = _call->>'key' AND queue = _queue AND settled_at IS NULL
    AND (progress IS NULL OR seq IN (SELECT head FROM lanes WHERE token = _call->>'token'))
  RETURNING lane_key, seq, bytes INTO _item;
  IF NOT FOUND THEN RETURN false; END IF;
  PERFORM leave_lane(_queue, _item.lane_key, _item.seq, NULL), tally(_queue, -1, -_item.bytes, 0, 0);
  RETURN true;
END $$;

-- One host at a time, or each would delete the same excess.
CREATE FUNCTION prune(_queue integer, _call jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  _batch CONSTANT integer := 500;
  _now float8 := _call->'now'; _keep jsonb := _call->'retention'; _counts jsonb;
  _completed bigint := 0; _failed bigint := 0;
BEGIN
  IF pg_try_advisory_xact_lock(hashtext(current_schema() || ' prune'), _queue) THEN
    _counts := counts(_queue);
    DELETE FROM items WHERE queue = _queue AND key = ANY (ARRAY(
      SELECT key FROM (
        SELECT key, settled_at, row_number() OVER () AS n FROM (
          SELECT key, settled_at FROM items WHERE queue = _queue AND state = 'completed'
          ORDER BY seq LIMIT _batch) oldest) numbered
      WHERE n <= (_counts->'completed')::float8 - (_keep->'completedMaxEntries')::float8
        OR _now - settled_at >= (_keep->'completedTtlMs')::float8));
    GET DIAGNOSTICS _completed = ROW_COUNT;
    DELETE FROM items WHERE queue = _queue AND key = ANY (ARRAY(
      SELECT key FROM (
        SELECT key, settled_at, row_number() OVER () AS n FROM (
          SELECT key, settled_at FROM items WHERE queue = _queue AND state = 'failed'
          ORDER BY settled_at, seq LIMIT _batch FOR UPDATE SKIP LOCKED) oldest) numbered
      WHERE n <= (_counts->'failed')::float8 - (_keep->'failedMaxEntries')::float8
        OR _now - settled_at >= (_keep->'failedTtlMs')::float8));
    GET DIAGNOSTICS _failed = ROW_COUNT;
    PERFORM tally(_queue, 0, 0, -_completed, -_failed);
  END IF;
  RETURN jsonb_build_object(
    'completed', _completed, 'failed', _failed, 'more', greatest(_completed, _failed) > _batch / 2);
END $$;
`;
