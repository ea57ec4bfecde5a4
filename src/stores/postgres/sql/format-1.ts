/**
 * The functions of format 1, as released. They never change, and never run: the next migration
 * replaces them all with those in this folder's other files.
 */
export const FUNCTIONS_1 = `
CREATE FUNCTION clock_ms() RETURNS float8 LANGUAGE sql AS
  $$ SELECT date_part('epoch', clock_timestamp()) * 1000 $$;

CREATE FUNCTION tally(_queue integer, _backlog bigint, _bytes bigint, _completed bigint, _failed bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF (_backlog, _bytes, _completed, _failed) = (0, 0, 0, 0) THEN RETURN; END IF;
  UPDATE tallies SET backlog = backlog + _backlog, bytes = bytes + _bytes,
    completed = completed + _completed, failed = failed + _failed
  WHERE queue = _queue AND slot = (SELECT slot FROM tallies WHERE queue = _queue LIMIT 1 FOR UPDATE SKIP LOCKED);
  IF NOT FOUND THEN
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
  SELECT * INTO _lane FROM lanes WHERE key = _item.lane_key AND queue = _queue AND head_key = _key;
  RETURN jsonb_strip_nulls(jsonb_build_object(
    'id', _item.id, 'lane', _item.lane,
    'state', CASE WHEN _item.state <> 'unfinished' THEN _item.state
      WHEN _lane.token IS NULL THEN 'pending' ELSE 'claimed' END,
    'payload', CASE WHEN _with_payload THEN _item.payload END, 'progress', _item.progress,
    'receivedAt', _item.received_at, 'attempts', _item.attempts + (_lane.token IS NOT NULL)::integer,
    'lastAttemptAt', coalesce(_lane.claimed_at, _item.last_attempt_at), 'lastError', _item.last_error,
    'dueAt', CASE WHEN _lane.state = 'waiting' THEN _lane.due_at END,
    'reason', _item.reason, 'settledAt', _item.settled_at));
END $$;

-- The lane is locked before the new seq is drawn, or another host could give it a later head.
CREATE FUNCTION resubmit(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _item items;
BEGIN
  SELECT * INTO _item FROM items WHERE key = _call->>'key' AND queue = _queue FOR UPDATE;
  IF _item.state IS DISTINCT FROM 'failed' THEN RETURN false; END IF;
  INSERT INTO lanes (key, queue, state) VALUES (_item.lane_key, _queue, 'idle')
  ON CONFLICT (key, queue) DO UPDATE SET state = lanes.state WHERE false;
  UPDATE items SET state = 'unfinished', seq = nextval('admissions'), queued_at = (_call->'now')::float8,
    attempts = 0, crashes = 0, last_attempt_at = NULL, last_error = NULL, reason = NULL, settled_at = NULL
  WHERE key = _item.key AND queue = _queue RETURNING seq INTO _item.seq;
  UPDATE lanes SET state = 'ready', control = _item.control, head = _item.seq, head_key = _item.key
  WHERE key = _item.lane_key AND queue = _queue AND state = 'idle';
  PERFORM tally(_queue, 1, _item.bytes, 0, -1);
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

-- One host at a time, or each would delete the same excess.
CREATE FUNCTION prune(_queue integer, _call jsonb) RETURNS json LANGUAGE plpgsql AS $$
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
  RETURN json_build_object(
    'completed', _completed, 'failed', _failed, 'more', greatest(_completed, _failed) > _batch / 2);
END $$;

-- "n" numbers, from 1, the entry or the write that brings the row. An id that is its key is left out.
CREATE TYPE new_row AS (
  n integer, key text COLLATE "C", id text, lane text, lane_key text COLLATE "C",
  control boolean, target text, payload text
);

-- Gives the keys of the rows that it added. Of two rows with one key, the first stands.
CREATE FUNCTION add_rows(_queue integer, _rows new_row[], _now float8) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE _added text[]; _bytes bigint;
BEGIN
  WITH added AS (
    INSERT INTO items (key, queue, seq, state, id, lane, lane_key, control, target, received_at, queued_at, bytes, payload)
    SELECT key, _queue, nextval('admissions'), 'unfinished', coalesce(id, key), lane, lane_key,
      control IS TRUE, target, _now, _now, octet_length(payload), payload
    FROM unnest(_rows)
    ON CONFLICT DO NOTHING RETURNING key, seq, lane_key, control, bytes
  ), opened AS (
    INSERT INTO lanes (key, queue, state, control, head, head_key)
    SELECT DISTINCT ON (lane_key) lane_key, _queue, 'ready', control, seq, key FROM added ORDER BY lane_key, seq
    ON CONFLICT (key, queue) DO UPDATE
    SET state = 'ready', control = excluded.control, head = excluded.head, head_key = excluded.head_key
    WHERE lanes.state = 'idle'
  )
  SELECT coalesce(array_agg(key), '{}'), coalesce(sum(bytes), 0) INTO _added, _bytes FROM added;
  PERFORM tally(_queue, cardinality(_added), _bytes, 0, 0);
  RETURN _added;
END $$;

-- The number of the first new row for which the account has no room, if there is one.
CREATE FUNCTION first_refused(_queue integer, _rows new_row[], _limits jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE _room float8; _room_bytes float8;
BEGIN
  SELECT (_limits->'maxEvents')::float8 - coalesce(sum(backlog), 0),
    (_limits->'maxBytes')::float8 - coalesce(sum(bytes), 0)
  INTO _room, _room_bytes FROM tallies WHERE queue IN (_queue, _queue # 1);
  IF cardinality(_rows) <= _room AND (SELECT sum(octet_length(payload)) FROM unnest(_rows)) <= _room_bytes THEN
    RETURN NULL;
  END IF;
  RETURN (
    SELECT min(n) FROM (
      SELECT n, count(*) OVER (ORDER BY n) AS count, sum(bytes) OVER (ORDER BY n) AS bytes
      FROM (SELECT DISTINCT ON (key) key, n, octet_length(payload) AS bytes FROM unnest(_rows) ORDER BY key, n) r
      WHERE (SELECT seq FROM items WHERE key = r.key AND queue = _queue) IS NULL) running
    WHERE count - 1 >= _room OR bytes > _room_bytes);
END $$;

CREATE FUNCTION move_cursors(_queue integer, _moves jsonb, _before integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _move record;
BEGIN
  FOR _move IN
    SELECT DISTINCT ON (key) key, value FROM jsonb_to_recordset(_moves) AS (n integer, key text COLLATE "C", value text)
    WHERE _before IS NULL OR n < _before ORDER BY key, n DESC
  LOOP
    IF _move.value IS NULL THEN
      DELETE FROM cursors WHERE key = _move.key AND queue = _queue;
    ELSE
      INSERT INTO cursors VALUES (_move.key, _queue, _move.value)
      ON CONFLICT (key, queue) DO UPDATE SET value = excluded.value;
    END IF;
  END LOOP;
END $$;

-- Answers with the exceptions alone: the entry from which on nothing was written, and the known rows by entry.
CREATE FUNCTION append(_queue integer, _call jsonb, _may_move boolean) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _rows new_row[] := ARRAY(SELECT r FROM jsonb_populate_recordset(NULL::new_row, _call->'rows') r);
  _fitting new_row[] := _rows; _full_at integer; _added text[]; _known json; _is_any_gone boolean;
BEGIN
  IF _call ? 'limits' THEN _full_at := first_refused(_queue, _rows, _call->'limits'); END IF;
  IF _full_at IS NOT NULL THEN _fitting := ARRAY(SELECT r FROM unnest(_rows) r WHERE n < _full_at); END IF;
  _added := add_rows(_queue, _fitting, (_call->'now')::float8);

  IF cardinality(_added) < cardinality(_rows) THEN
    WITH known AS MATERIALIZED (
      SELECT n, row_of(_queue, key) AS stored
      FROM (SELECT key, n, min(n) OVER (PARTITION BY key) AS first FROM unnest(_rows)) r
      WHERE n > first OR key NOT IN (SELECT unnest(_added)))
    SELECT json_object_agg(n, stored), bool_or(stored IS NULL AND (_full_at IS NULL OR n < _full_at))
    INTO _known, _is_any_gone FROM known;
    IF _is_any_gone THEN
      RAISE serialization_failure USING MESSAGE = 'an id was forgotten while it was being offered again';
    END IF;
  END IF;
  IF _call ? 'moves' AND _may_move THEN PERFORM move_cursors(_queue, _call->'moves', _full_at); END IF;
  RETURN json_build_object('fullAt', _full_at, 'known', _known);
END $$;

-- What becomes of an unfinished item: a settlement's kind, or "crash". If the item is its lane's head,
-- the next four fields are that lane's: where its row stands, its key, its head and its claim's time.
CREATE TYPE outcome AS (
  item text COLLATE "C", place tid, lane text COLLATE "C", head bigint, claimed_at float8,
  kind text, progress text, due_at float8, refund boolean, error text, reason text
);

-- Ends any claim on these lanes. Where the head has left, the next item takes its place or the lane goes.
CREATE FUNCTION free_lanes(_queue integer, _outcomes outcome[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH freed AS (
    SELECT o.place, o.due_at, next.seq, CASE WHEN o.kind IN ('release', 'crash') THEN o.item ELSE next.key END AS key
    FROM unnest(_outcomes) o LEFT JOIN LATERAL (
      SELECT seq, key FROM items
      WHERE queue = _queue AND lane_key = o.lane AND state = 'unfinished' AND seq >= o.head
      ORDER BY seq LIMIT 1) next ON true
    WHERE o.place IS NOT NULL AND o.kind <> 'hold'
  ), emptied AS (
    DELETE FROM lanes WHERE ctid = ANY (ARRAY(SELECT place FROM freed WHERE seq IS NULL))
  )
  UPDATE lanes l SET state = CASE WHEN f.due_at > 0 THEN 'waiting' ELSE 'ready' END, due_at = f.due_at,
    head = f.seq, head_key = f.key, token = NULL, host = NULL, claimed_at = NULL
  FROM freed f WHERE l.ctid = f.place AND f.seq IS NOT NULL;
END $$;

-- No item may have two outcomes. A claim that ends hands its attempt from the lane to the item.
CREATE FUNCTION conclude(_queue integer, _outcomes outcome[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _completed bigint; _failed bigint; _bytes bigint;
BEGIN
  IF cardinality(_outcomes) = 0 THEN RETURN; END IF;
  WITH changed AS (
    UPDATE items i SET
      state = CASE o.kind WHEN 'complete' THEN 'completed' WHEN 'fail' THEN 'failed' ELSE i.state END,
      settled_at = CASE WHEN o.kind IN ('complete', 'fail') THEN _now END,
      attempts = i.attempts + (o.claimed_at IS NOT NULL AND o.kind <> 'hold' AND o.refund IS NOT TRUE)::integer,
      crashes = i.crashes + (o.kind = 'crash')::integer,
      progress = coalesce(o.progress, i.progress),
      reason = o.reason,
      payload = CASE WHEN o.kind <> 'complete' THEN i.payload END,
      last_attempt_at = CASE WHEN o.kind <> 'complete' THEN coalesce(o.claimed_at, i.last_attempt_at) END,
      last_error = CASE WHEN o.kind <> 'complete' THEN coalesce(o.error, i.last_error) END
    FROM unnest(_outcomes) o, LATERAL (SELECT ctid FROM items WHERE key = o.item AND queue = _queue LIMIT 1) found
    WHERE i.ctid = found.ctid AND (o.kind <> 'hold' OR o.progress IS NOT NULL)
    RETURNING i.state, i.bytes)
  SELECT count(*) FILTER (WHERE state = 'completed'), count(*) FILTER (WHERE state = 'failed'), coalesce(sum(bytes), 0)
  INTO _completed, _failed, _bytes FROM changed WHERE state <> 'unfinished';
  PERFORM free_lanes(_queue, _outcomes), tally(_queue, -_completed - _failed, -_bytes, _completed, _failed);
END $$;

-- The same outcome for each of these items that is unfinished, whether or not it is claimed.
-- It locks for itself, since another host may have added one of them after the batch took its locks.
CREATE FUNCTION outcomes_for(_queue integer, _keys text[], _kind text) RETURNS outcome[] LANGUAGE plpgsql AS $$
DECLARE _key text; _lane record; _outcome outcome; _outcomes outcome[] := '{}';
BEGIN
  FOR _key IN SELECT DISTINCT unnest(_keys) LOOP
    SELECT ctid, key, head, head_key, claimed_at INTO _lane FROM lanes
    WHERE key = (SELECT lane_key FROM items WHERE key = _key AND queue = _queue AND settled_at IS NULL)
      AND queue = _queue FOR UPDATE;
    CONTINUE WHEN (SELECT lane_key = _lane.key AND settled_at IS NULL FROM items
      WHERE key = _key AND queue = _queue) IS NOT TRUE;
    SELECT _key, _lane.ctid, _lane.key, _lane.head, _lane.claimed_at INTO _outcome WHERE _lane.head_key = _key;
    _outcome.item := _key;
    _outcome.kind := _kind;
    _outcomes := array_append(_outcomes, _outcome);
  END LOOP;
  RETURN _outcomes;
END $$;

-- A round is a run of writes none of which bears on a later one. Gives, for each, whether its token was valid.
CREATE FUNCTION settle(_queue integer, _round jsonb, _now float8, _may_hold boolean)
RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE _written boolean[]; _outcomes outcome[];
BEGIN
  SELECT array_agg(l.ctid IS NOT NULL),
    coalesce(array_agg((l.head_key, l.ctid, w.lane, l.head, l.claimed_at,
      w.kind, w.progress, w.due_at, w.refund, w.error, w.reason)::outcome) FILTER (WHERE l.ctid IS NOT NULL), '{}')
  INTO _written, _outcomes
  FROM jsonb_to_recordset(_round->'writes')
    AS w (lane text, token text, kind text, progress text, due_at float8, refund boolean, error text, reason text)
  LEFT JOIN LATERAL (
    SELECT ctid, head, head_key, claimed_at FROM lanes
    WHERE key = w.lane AND queue = _queue AND token = w.token AND (_may_hold OR w.kind <> 'hold') LIMIT 1) l ON true;
  PERFORM conclude(_queue, _outcomes, _now);

  IF _round ? 'states' THEN
    WITH given AS (
      SELECT * FROM jsonb_to_recordset(_round->'states') AS (n integer, lane text, state text) WHERE _written[n]
    ), erased AS (
      DELETE FROM lane_states WHERE key = ANY (ARRAY(SELECT lane FROM given WHERE state IS NULL)) AND queue = _queue
    )
    INSERT INTO lane_states SELECT lane, _queue, state FROM given WHERE state IS NOT NULL
    ON CONFLICT (key, queue) DO UPDATE SET state = excluded.state;
  END IF;
  IF _round ? 'outbound' THEN
    PERFORM add_rows(_queue | 1, ARRAY(
      SELECT r FROM jsonb_populate_recordset(NULL::new_row, _round->'outbound') r WHERE _written[n]), _now);
  END IF;
  -- These are the last write's.
  IF _round ? 'completes' AND _written[cardinality(_written)] THEN
    PERFORM conclude(_queue, outcomes_for(_queue, texts(_round->'completes'), 'complete'), _now);
  END IF;
  RETURN _written;
END $$;

CREATE FUNCTION withdraw(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _outcomes outcome[] := outcomes_for(_queue, ARRAY[_call->>'key'], 'withdraw'); _bytes integer;
BEGIN
  DELETE FROM items WHERE key = _outcomes[1].item AND queue = _queue AND (progress IS NULL OR EXISTS (
    SELECT FROM lanes WHERE ctid = _outcomes[1].place AND key = _call->>'lane' AND token = _call->>'token'))
  RETURNING bytes INTO _bytes;
  IF NOT FOUND THEN RETURN false; END IF;
  PERFORM free_lanes(_queue, _outcomes), tally(_queue, -1, -_bytes, 0, 0);
  RETURN true;
END $$;

CREATE FUNCTION is_abandoned(_lane lanes) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN _lane.due_at <= clock_ms() OR NOT EXISTS (SELECT FROM hosts WHERE host = _lane.host AND NOT closed);
END $$;

-- Who claims in which queue, at what time by its own clock, and until when by the database's.
CREATE TYPE claimant AS (queue integer, host text, now float8, until float8);

-- Where a locked lane's row stands, and the key of the item that is next in it.
CREATE TYPE head AS (place tid, item text COLLATE "C");

-- Claims these heads, in this order, until it has taken _most_bytes. An item that was running in two
-- crashes may be their cause: its lane is set apart, to be claimed only on trial.
CREATE FUNCTION take(_by claimant, _heads head[], _state text, _most_bytes bigint,
  OUT claims json[], OUT bytes bigint, OUT suspects tid[]) LANGUAGE plpgsql AS $$
DECLARE _token text := gen_random_uuid(); _taken tid[];
BEGIN
  IF cardinality(_heads) = 0 THEN bytes := 0; RETURN; END IF;
  WITH heads AS (
    SELECT place, i.*, i.crashes >= 2 AND NOT i.control AND _state <> 'on trial' AS is_suspect,
      sum(i.bytes) OVER (ROWS UNBOUNDED PRECEDING) - i.bytes AS bytes_before
    FROM unnest(_heads), LATERAL (SELECT * FROM items WHERE key = item AND queue = _by.queue LIMIT 1) i)
  SELECT array_agg(place) FILTER (WHERE is_suspect), array_agg(place) FILTER (WHERE NOT is_suspect), sum(h.bytes),
    array_agg(json_build_array(
      _token || lane_key, id, lane, payload, progress,
      (SELECT state FROM lane_states WHERE key = lane_key AND queue = _by.queue),
      received_at, queued_at, attempts + 1, last_error, control)) FILTER (WHERE NOT is_suspect)
  INTO suspects, _taken, bytes, claims FROM heads h WHERE bytes_before < _most_bytes;
  UPDATE lanes SET state = _state, due_at = _by.until, token = _token, host = _by.host, claimed_at = _by.now
  WHERE ctid = ANY (_taken);
END $$;

-- Locks the lanes whose turn is next, passing over those that other hosts have locked.
CREATE FUNCTION next_ready(_queue integer, _limit integer) RETURNS head[] LANGUAGE plpgsql AS $$
BEGIN
  RETURN ARRAY(
    SELECT (ctid, head_key)::head FROM lanes WHERE queue = _queue AND state = 'ready' AND control = false
    ORDER BY head LIMIT _limit FOR UPDATE SKIP LOCKED);
END $$;

-- The item with the least id in a lane. A begun item keeps its place.
CREATE FUNCTION first_by_id(_queue integer, _lane text) RETURNS TABLE (key text, id text) LANGUAGE sql STABLE AS $$
  SELECT key, id FROM items WHERE queue = _queue AND lane_key = _lane AND state = 'unfinished'
  ORDER BY attempts = 0, id LIMIT 1
$$;

-- This order has no index, so each claim reads the lanes that are ready. They are read again once locked.
CREATE FUNCTION next_ready_by_id(_queue integer, _limit integer) RETURNS head[] LANGUAGE plpgsql AS $$
DECLARE _lane tid; _head head; _heads head[] := '{}';
BEGIN
  FOREACH _lane IN ARRAY ARRAY(
    SELECT l.ctid FROM lanes l, first_by_id(_queue, l.key) i
    WHERE l.queue = _queue AND l.state = 'ready' AND NOT l.control
    ORDER BY i.id COLLATE "C" LIMIT _limit FOR UPDATE OF l SKIP LOCKED)
  LOOP
    UPDATE lanes l SET head_key = (SELECT key FROM first_by_id(_queue, l.key)) WHERE ctid = _lane
    RETURNING ctid, head_key INTO _head;
    _heads := _heads || _head;
  END LOOP;
  RETURN _heads;
END $$;

-- One suspect is tried at a time, on all hosts.
CREATE FUNCTION try_suspect(_by claimant) RETURNS json[] LANGUAGE plpgsql AS $$
DECLARE _head head;
BEGIN
  SELECT ctid, head_key INTO _head FROM lanes WHERE queue = _by.queue AND state = 'suspect'
  ORDER BY head LIMIT 1 FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN RETURN NULL; END IF;
  IF NOT pg_try_advisory_xact_lock(hashtext(current_schema() || ' trial'), 0) THEN RETURN NULL; END IF;
  IF EXISTS (SELECT FROM lanes l WHERE state = 'on trial' AND NOT is_abandoned(l)) THEN RETURN NULL; END IF;
  RETURN (take(_by, ARRAY[_head], 'on trial', 1)).claims;
END $$;

-- "is_cut" says that it stopped at the most that one answer should carry.
CREATE FUNCTION claim_lanes(_by claimant, _limit integer, _by_id boolean, OUT claims json[], OUT is_cut boolean)
LANGUAGE plpgsql AS $$
DECLARE _room_bytes bigint := 32 * 1024 * 1024; _room integer; _took record;
BEGIN
  claims := '{}';
  WHILE cardinality(claims) < _limit AND _room_bytes > 0 LOOP
    claims := claims || try_suspect(_by);
    _room := _limit - cardinality(claims);
    _took := take(_by, CASE WHEN _by_id THEN next_ready_by_id(_by.queue, _room) ELSE next_ready(_by.queue, _room) END,
      'claimed', _room_bytes);
    claims := claims || _took.claims;
    _room_bytes := _room_bytes - _took.bytes;
    EXIT WHEN _took.suspects IS NULL;
    UPDATE lanes SET state = 'suspect' WHERE ctid = ANY (_took.suspects);
  END LOOP;
  is_cut := _room_bytes <= 0;
END $$;

-- A control row goes to the host that holds its lane, or to any if none does.
CREATE FUNCTION claim_controls(_by claimant, _limit integer) RETURNS json[] LANGUAGE plpgsql AS $$
DECLARE _lane lanes; _target text; _holder text; _locked record; _claims json[] := '{}';
BEGIN
  WHILE cardinality(_claims) < _limit LOOP
    SELECT * INTO _lane FROM lanes
    WHERE queue = _by.queue AND state = 'ready' AND control = true AND head > coalesce(_lane.head, 0)
    ORDER BY head LIMIT 1;
    EXIT WHEN NOT FOUND;
    SELECT target INTO _target FROM items WHERE key = _lane.head_key AND queue = _by.queue;
    IF EXISTS (SELECT FROM lanes WHERE key = _target AND queue = _by.queue) THEN
      SELECT host INTO _holder FROM lanes WHERE key = _target AND queue = _by.queue FOR UPDATE SKIP LOCKED;
      CONTINUE WHEN NOT FOUND OR _holder <> _by.host;
    END IF;
    SELECT (ctid, head_key)::head AS head, state INTO _locked FROM lanes WHERE key = _lane.key AND queue = _by.queue FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN _locked.state IS DISTINCT FROM 'ready';
    _claims := _claims || (take(_by, ARRAY[_locked.head], 'claimed', 1)).claims;
  END LOOP;
  RETURN _claims;
END $$;

CREATE FUNCTION exchange(_queue integer, _call jsonb, _host text, _may_claim boolean)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _suspect_poll_ms CONSTANT integer := 100;
  _now float8 := _call->'now'; _claim jsonb := _call->'claim'; _by claimant;
  _written boolean[] := '{}'; _claims json[] := '{}'; _is_cut boolean; _due_at float8;
BEGIN
  FOR _round IN 0 .. jsonb_array_length(_call->'rounds') - 1 LOOP
    _written := _written || settle(_queue, _call->'rounds'->_round, _now, _may_claim);
  END LOOP;

  IF _claim IS NOT NULL AND _may_claim THEN
    _by := (_queue, _host, _now, clock_ms() + (_claim->'leaseMs')::float8);
    UPDATE lanes SET state = 'ready', due_at = NULL WHERE queue = _queue AND key = ANY (ARRAY(
      SELECT key FROM lanes WHERE queue = _queue AND state = 'waiting' AND due_at <= _now FOR UPDATE SKIP LOCKED));
    SELECT * INTO _claims, _is_cut
    FROM claim_lanes(_by, least((_claim->'limit')::float8, 1e9)::integer, _claim->>'orderBy' = 'id');
    _claims := _claims || claim_controls(_by, least(coalesce((_claim->'controlLimit')::float8, 0), 1e9)::integer);
  END IF;

  IF _may_claim THEN
    _due_at := least(
      (SELECT due_at FROM lanes WHERE queue = _queue AND state = 'waiting' ORDER BY due_at LIMIT 1),
      (SELECT _now + _suspect_poll_ms FROM lanes WHERE queue = _queue AND state = 'suspect' LIMIT 1),
      CASE WHEN _is_cut THEN _now END);
  END IF;
  RETURN json_build_object('written', _written, 'claims', _claims, 'nextDueAt', _due_at, 'counts', counts(_queue));
END $$;

-- Ends the abandoned claims on these items, and gives the rows that failed for it.
CREATE FUNCTION recover(_queue integer, _keys text[], _now float8, _blame jsonb) RETURNS jsonb[] LANGUAGE plpgsql AS $$
DECLARE _outcomes outcome[];
BEGIN
  _outcomes := ARRAY(
    SELECT CASE
      WHEN i.attempts >= (_blame->'maxAttempts')::float8 AND _now - i.queued_at >= (_blame->'minAgeMs')::float8
      THEN (o.item, o.place, o.lane, o.head, o.claimed_at, 'fail', NULL, NULL, NULL,
        format('The process died or hung while handling it, on attempt %s.', i.attempts), 'retry-limit-exceeded')::outcome
      ELSE o END
    FROM unnest(outcomes_for(_queue, _keys, CASE WHEN _blame IS NULL THEN 'release' ELSE 'crash' END)) o,
      LATERAL (SELECT attempts + 1 AS attempts, queued_at FROM items WHERE key = o.item AND queue = _queue LIMIT 1) i);
  PERFORM conclude(_queue, _outcomes, _now);
  UPDATE lanes SET state = 'suspect' WHERE queue = _queue AND key = ANY (ARRAY(
    SELECT (SELECT lane_key FROM items WHERE key = item AND queue = _queue AND crashes >= 2 AND NOT control)
    FROM unnest(_outcomes) WHERE kind = 'crash'));
  RETURN ARRAY(SELECT row_of(_queue, item) FROM unnest(_outcomes) WHERE kind = 'fail');
END $$;

CREATE FUNCTION sweep(_queue integer, _call jsonb, _may_recover boolean) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _now float8 := _call->'now'; _until float8 := clock_ms() + (_call->'leaseMs')::float8;
  _kept text[]; _abandoned text[]; _failed jsonb[] := '{}';
BEGIN
  WITH renewed AS (
    UPDATE lanes l SET due_at = _until
    FROM jsonb_to_recordset(_call->'tokens') AS t (lane text, token text),
      LATERAL (SELECT ctid FROM lanes WHERE key = t.lane AND queue = _queue AND token = t.token LIMIT 1) found
    WHERE l.ctid = found.ctid RETURNING l.token || l.key AS token)
  SELECT ARRAY(SELECT token FROM renewed) INTO _kept;

  _abandoned := ARRAY(
    SELECT head_key FROM lanes l
    WHERE _may_recover AND queue = _queue AND state IN ('claimed', 'on trial') AND is_abandoned(l)
    FOR UPDATE SKIP LOCKED);
  IF cardinality(_abandoned) > 0 THEN _failed := recover(_queue, _abandoned, _now, _call->'blame'); END IF;
  RETURN json_build_object('kept', _kept, 'recovered', cardinality(_abandoned) - cardinality(_failed), 'failed', _failed);
END $$;

-- The lock keeps the lease from changing hands before this transaction ends.
CREATE FUNCTION holds(_account integer, _host text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM leases WHERE account = _account AND host = _host AND ends_at > clock_ms() FOR KEY SHARE;
  RETURN FOUND;
END $$;

-- A lease that is being handed over already counts for its heir.
CREATE FUNCTION load_of(_host text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT count(*) FROM leases WHERE coalesce(heir, host) = _host COLLATE "C");
END $$;

-- A free lease goes to its heir, to a bidder below its even share, or to the least loaded one.
CREATE FUNCTION bid(_account integer, _host text, _lease_ms float8, _bids integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE _now float8 := clock_ms(); _lease leases; _rivals text[]; _rival record; _load bigint;
BEGIN
  INSERT INTO bids VALUES (_account, _host, _now + _lease_ms)
  ON CONFLICT (account, host) DO UPDATE SET ends_at = excluded.ends_at;
  SELECT * INTO _lease FROM leases WHERE account = _account;
  IF _lease.host <> _host AND _lease.ends_at > _now THEN RETURN 'elsewhere'; END IF;
  SELECT * INTO _lease FROM leases WHERE account = _account FOR UPDATE SKIP LOCKED;
  IF NOT FOUND OR (_lease.host <> _host AND _lease.ends_at > _now) THEN RETURN 'elsewhere'; END IF;

  _rivals := ARRAY(SELECT host FROM bids WHERE account = _account AND host <> _host AND ends_at > _now);
  SELECT rival AS host, load_of(rival) AS load INTO _rival FROM unnest(_rivals) rival ORDER BY 2 LIMIT 1;
  IF _rival.host IS NOT NULL THEN _load := load_of(_host); END IF;

  IF _lease.host = _host THEN
    IF NOT coalesce(_lease.heir = ANY (_rivals), false) THEN
      _lease.heir := CASE WHEN _load > _rival.load + 1 THEN _rival.host END;
    END IF;
  ELSIF _lease.heir = ANY (_rivals) OR (_lease.heir IS DISTINCT FROM _host
    AND _load > _rival.load AND _load >= _bids / (cardinality(_rivals) + 1)) THEN
    RETURN 'elsewhere';
  ELSE
    _lease.heir := NULL;
  END IF;
  UPDATE leases SET host = _host, heir = _lease.heir, ends_at = _now + _lease_ms WHERE account = _account;
  RETURN CASE WHEN _lease.heir IS NULL THEN 'held' ELSE 'surplus' END;
END $$;

CREATE FUNCTION let_go(_account integer, _host text, _for_good boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM bids WHERE _for_good AND account = _account AND host = _host;
  UPDATE leases SET host = NULL, ends_at = 0 WHERE account = _account AND host = _host;
  IF FOUND THEN
    PERFORM pg_notify(current_schema(), concat_ws(' ', _host, key, 'lease')) FROM accounts WHERE account = _account;
  END IF;
END $$;

-- Hosts that have stopped, or been silent for a day, are forgotten when another starts.
CREATE FUNCTION acquire(_host text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _long_ago float8 := clock_ms() - 24 * 3600 * 1000;
BEGIN
  UPDATE hosts SET acquired = true WHERE host = _host;
  DELETE FROM hosts WHERE host IN (
    SELECT host FROM hosts WHERE host <> _host AND (closed OR alive_until < _long_ago) FOR UPDATE SKIP LOCKED);
  DELETE FROM bids WHERE (account, host) IN (
    SELECT account, host FROM bids WHERE ends_at < _long_ago FOR UPDATE SKIP LOCKED);
END $$;

-- Each call deletes more expired keys than it adds, so the table levels off.
CREATE FUNCTION remember(_keys text[], _ttl_ms float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _now float8 := clock_ms();
BEGIN
  INSERT INTO memos SELECT DISTINCT unnest(_keys), _now + _ttl_ms
  ON CONFLICT (key) DO UPDATE SET ends_at = excluded.ends_at;
  DELETE FROM memos WHERE key = ANY (ARRAY(
    SELECT key FROM memos WHERE ends_at < _now ORDER BY ends_at LIMIT 2 * cardinality(_keys) FOR UPDATE SKIP LOCKED));
END $$;

CREATE FUNCTION texts(_array jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements_text(_array));
END $$;

CREATE FUNCTION account_of(_key text) RETURNS integer LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (SELECT account FROM accounts WHERE key = _key);
END $$;

-- Waits for any batch of this host that is still running. After it, none up to _batch can commit.
CREATE FUNCTION find_out(_host text, _batch bigint) RETURNS text LANGUAGE plpgsql
SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
DECLARE _answer text;
BEGIN
  INSERT INTO hosts (host, alive_until, batch) VALUES (_host, clock_ms(), _batch)
  ON CONFLICT (host) DO UPDATE
  SET batch = greatest(hosts.batch, _batch), answer = CASE WHEN hosts.batch >= _batch THEN hosts.answer END
  RETURNING answer INTO _answer;
  RETURN _answer;
END $$;

-- Commits before the answer is sent. Otherwise the locks would be held until the host had read it.
CREATE PROCEDURE committed(INOUT answer text) LANGUAGE plpgsql AS $$
BEGIN
  COMMIT;
END $$;

CREATE FUNCTION run(_host text, _batch bigint, _lease_ms float8, _request jsonb) RETURNS text LANGUAGE plpgsql
SET search_path FROM CURRENT SET lock_timeout = '5s' SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
  _last bigint; _new jsonb; _idle tid[]; _call jsonb; _account integer; _queue integer;
  _holds boolean; _result json; _results json[] := '{}'; _changed integer[]; _answer text;
BEGIN
  SELECT batch INTO _last FROM hosts WHERE host = _host FOR UPDATE;
  IF NOT FOUND THEN
    INSERT INTO hosts (host, alive_until) VALUES (_host, clock_ms() + _lease_ms)
    ON CONFLICT (host) DO UPDATE SET batch = hosts.batch RETURNING batch INTO _last;
  END IF;
  IF _last >= _batch THEN RAISE 'Batch % came after its host had given it up.', _batch; END IF;

  FOR _new IN SELECT a FROM jsonb_array_elements(_request->'accounts') a WHERE account_of(a->>'key') IS NULL ORDER BY a->>'key' LOOP
    INSERT INTO accounts (key, channel, name) VALUES (_new->>'key', _new->>'channel', _new->>'name')
    ON CONFLICT DO NOTHING RETURNING account INTO _account;
    IF FOUND THEN INSERT INTO leases (account) VALUES (_account); END IF;
  END LOOP;

  -- Every lane that may have to be waited for is locked now, in one order, so that hosts do not deadlock.
  WITH wanted AS MATERIALIZED (
    SELECT 2 * account_of(w->>'account') + (w->'out')::integer AS queue, w FROM jsonb_array_elements(_request->'locks') w
  ), named AS (
    SELECT queue, jsonb_array_elements_text(w->'lanes') COLLATE "C" AS key FROM wanted
    UNION ALL SELECT queue, (SELECT lane_key FROM items WHERE key = k AND queue = wanted.queue)
    FROM wanted, jsonb_array_elements_text(w->'ids') k
  ), made AS (
    INSERT INTO lanes (key, queue, state)
    SELECT DISTINCT key, queue, 'idle' FROM named WHERE key IS NOT NULL ORDER BY queue, key
    ON CONFLICT (key, queue) DO UPDATE SET state = lanes.state WHERE false RETURNING ctid
  ) SELECT ARRAY(SELECT ctid FROM made), ARRAY(SELECT queue FROM wanted) INTO _idle, _changed;

  FOR _call IN SELECT jsonb_array_elements(_request->'calls') LOOP
    _account := account_of(_call->>'account');
    _queue := 2 * _account + (_call->'out')::integer;
    _holds := true;
    IF _call ? 'fenced' THEN _holds := holds(_account, _host); END IF;
    _result := 'null';
    CASE _call->>'name'
      WHEN 'append' THEN _result := append(_queue, _call, _holds);
      WHEN 'exchange' THEN _result := exchange(_queue, _call, _host, _holds OR _queue % 2 = 0);
      WHEN 'sweep' THEN
        _result := sweep(_queue, _call, _holds OR _queue % 2 = 0);
        IF _result->>'recovered' <> '0' THEN _changed := _changed || _queue; END IF;
      WHEN 'prune' THEN _result := prune(_queue, _call);
      WHEN 'resubmit' THEN _result := to_json(resubmit(_queue, _call));
      WHEN 'discard' THEN _result := to_json(discard_row(_queue, _call));
      WHEN 'withdraw' THEN _result := to_json(withdraw(_queue, _call));
      WHEN 'bid' THEN _result := to_json(bid(_account, _host, _lease_ms, (_call->'bids')::integer));
      WHEN 'letGo' THEN PERFORM let_go(_account, _host, (_call->'forGood')::boolean);
      WHEN 'remember' THEN PERFORM remember(texts(_call->'keys'), (_call->'ttlMs')::float8);
      WHEN 'recalls' THEN
        _result := to_json(EXISTS (
          SELECT FROM unnest(texts(_call->'keys')) k WHERE (SELECT ends_at FROM memos WHERE key = k) > clock_ms()));
      WHEN 'acquire' THEN PERFORM acquire(_host);
      WHEN 'post' THEN UPDATE hosts SET notice = _call->>'notice' WHERE host = _host AND acquired;
      WHEN 'close' THEN
        UPDATE hosts SET closed = true WHERE host = _host;
        PERFORM let_go(account, _host, true) FROM bids WHERE host = _host;
    END CASE;
    _results := array_append(_results, _result);
  END LOOP;

  -- A lane that was opened meanwhile has a new ctid.
  IF cardinality(_idle) > 0 THEN DELETE FROM lanes WHERE ctid = ANY (_idle); END IF;
  -- Even a lane that was only locked may have been passed over by another host.
  PERFORM pg_notify(current_schema(), concat_ws(' ', _host,
    (SELECT key FROM accounts WHERE account = q / 2), CASE q % 2 WHEN 0 THEN 'in' ELSE 'out' END))
  FROM (SELECT DISTINCT unnest(_changed) AS q) changed
  WHERE (SELECT true FROM lanes WHERE queue = q AND state = 'ready' ORDER BY control DESC, head DESC LIMIT 1);

  _answer := to_json(_results)::text;
  UPDATE hosts SET batch = _batch, answer = _answer, alive_until = clock_ms() + _lease_ms,
    acquired = acquired OR _request ? 'acquired'
  WHERE host = _host;
  RETURN _answer;
END $$;
`;

export const DROP_FUNCTIONS_1 = `
DROP ROUTINE
  clock_ms, tally, counts, row_of, resubmit, discard_row, prune, add_rows, first_refused, move_cursors,
  append, free_lanes, conclude, outcomes_for, settle, withdraw, is_abandoned, take, next_ready,
  first_by_id, next_ready_by_id, try_suspect, claim_lanes, claim_controls, exchange, recover, sweep,
  holds, load_of, bid, let_go, acquire, remember, texts, account_of, find_out, committed, run;
DROP TYPE new_row, outcome, claimant, head;
`;
