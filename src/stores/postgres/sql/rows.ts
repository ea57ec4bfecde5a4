/** A queue's counts, a row in the form of the port's `Row`, and the operations on settled rows. */
export const ROWS = `
CREATE FUNCTION clock_ms() RETURNS float8 LANGUAGE sql AS
  $$ SELECT date_part('epoch', clock_timestamp()) * 1000 $$;

CREATE FUNCTION tally(_queue integer, _backlog bigint, _bytes bigint, _completed bigint, _failed bigint,
  _timers bigint DEFAULT 0, _questions bigint DEFAULT 0) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF (_backlog, _bytes, _completed, _failed, _timers, _questions) = (0, 0, 0, 0, 0, 0) THEN RETURN; END IF;
  UPDATE tallies SET backlog = backlog + _backlog, bytes = bytes + _bytes,
    completed = completed + _completed, failed = failed + _failed, timers = timers + _timers, questions = questions + _questions
  WHERE queue = _queue AND slot = (SELECT slot FROM tallies WHERE queue = _queue LIMIT 1 FOR UPDATE SKIP LOCKED);
  IF NOT FOUND THEN
    INSERT INTO tallies (queue, backlog, bytes, completed, failed, timers, questions)
    VALUES (_queue, _backlog, _bytes, _completed, _failed, _timers, _questions);
  END IF;
END $$;

CREATE FUNCTION counts(_queue integer) RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (
    SELECT jsonb_strip_nulls(jsonb_build_object(
      'backlog', coalesce(sum(backlog), 0), 'backlogBytes', coalesce(sum(bytes), 0),
      'completed', coalesce(sum(completed), 0), 'failed', coalesce(sum(failed), 0),
      'timers', nullif(sum(timers), 0), 'questions', nullif(sum(questions), 0)))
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
    'receivedAt', _item.received_at, 'attempts', _item.attempts + (_lane.token IS NOT NULL AND _item.reason IS NULL)::integer,
    'lastAttemptAt', coalesce(_lane.claimed_at, _item.last_attempt_at), 'lastError', _item.last_error,
    'dueAt', CASE WHEN _lane.state = 'waiting' THEN _lane.due_at END,
    'reason', CASE WHEN _item.state <> 'unfinished' THEN _item.reason END, 'settledAt', _item.settled_at));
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
    attempts = 0, crashes = 0, excused = 0, overtaken = 0, isolation_ms = 0, stalls = 0, is_next = false,
    last_attempt_at = NULL, last_error = NULL, reason = NULL, settled_at = NULL
  WHERE key = _item.key AND queue = _queue RETURNING seq INTO _item.seq;
  UPDATE lanes SET state = 'ready', control = _item.control, low = _item.low, head = _item.seq, head_key = _item.key
  WHERE key = _item.lane_key AND queue = _queue AND state = 'idle';
  UPDATE lanes SET low = false WHERE key = _item.lane_key AND queue = _queue AND low AND NOT _item.low;
  PERFORM tally(_queue, 1, _item.bytes, 0, -1);
  RETURN true;
END $$;

CREATE FUNCTION discard_row(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _state text;
BEGIN
  SELECT state INTO _state FROM items WHERE key = _call->>'key' AND queue = _queue FOR UPDATE;
  IF _state IS DISTINCT FROM 'failed' THEN RETURN false; END IF;
  UPDATE items SET state = 'completed', settled_at = (_call->'now')::float8, reason = 'discarded',
    payload = NULL, progress = CASE WHEN _queue % 2 = 1 THEN progress END, last_attempt_at = NULL, last_error = NULL
  WHERE key = _call->>'key' AND queue = _queue;
  DELETE FROM steps WHERE item = _call->>'key' AND queue = _queue;
  PERFORM release_files(_queue, ARRAY[_call->>'key']), tally(_queue, 0, 0, 1, -1);
  RETURN true;
END $$;

-- One host at a time, or each would delete the same excess. A row may have settled after a step back
-- of the clock, so only steps forward are allowed for.
CREATE FUNCTION prune(_queue integer, _call jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _batch CONSTANT integer := 500;
  _now float8 := _call->'now'; _keep jsonb := _call->'retention'; _counts jsonb;
  _completed bigint := 0; _failed bigint := 0; _results bigint := 0; _keys text[];
BEGIN
  IF pg_try_advisory_xact_lock(hashtext(current_schema() || ' prune'), _queue) THEN
    _counts := counts(_queue);
    DELETE FROM items WHERE queue = _queue AND key = ANY (ARRAY(
      SELECT key FROM (
        SELECT key, settled_at, row_number() OVER () AS n FROM (
          SELECT key, settled_at + (SELECT greatest(0, ms) FROM stepped(_queue, seq)) AS settled_at
          FROM items WHERE queue = _queue AND state = 'completed'
          ORDER BY seq LIMIT _batch) oldest) numbered
      WHERE n <= (_counts->'completed')::float8 - (_keep->'completedMaxEntries')::float8
        OR _now - settled_at >= (_keep->'completedTtlMs')::float8));
    GET DIAGNOSTICS _completed = ROW_COUNT;
    _keys := ARRAY(
      SELECT key FROM (
        SELECT key, settled_at, row_number() OVER () AS n FROM (
          SELECT key, settled_at + (SELECT greatest(0, ms) FROM stepped(_queue, seq)) AS settled_at
          FROM items WHERE queue = _queue AND state = 'failed'
          ORDER BY items.settled_at, seq LIMIT _batch) oldest) numbered
      WHERE n <= (_counts->'failed')::float8 - (_keep->'failedMaxEntries')::float8
        OR _now - settled_at >= (_keep->'failedTtlMs')::float8);
    IF _keys <> '{}' THEN
      -- Its holder may wait for a failed item, so it must be taken before any is locked.
      PERFORM lock_shared();
      _keys := ARRAY(
        SELECT k FROM unnest(_keys) k,
          LATERAL (SELECT state FROM items WHERE key = k AND queue = _queue LIMIT 1 FOR UPDATE SKIP LOCKED) locked
        WHERE state = 'failed');
      DELETE FROM items WHERE key = ANY (_keys) AND queue = _queue;
      DELETE FROM steps WHERE item = ANY (_keys) AND queue = _queue;
      PERFORM release_files(_queue, _keys);
      _failed := cardinality(_keys);
    END IF;
    DELETE FROM results WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM results WHERE queue = _queue AND keep_until < _now
      ORDER BY keep_until LIMIT _batch FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS _results = ROW_COUNT;
    PERFORM tally(_queue, 0, 0, -_completed, -_failed);
  END IF;
  RETURN json_build_object(
    'completed', _completed, 'failed', _failed, 'more', greatest(_completed, _failed, _results) > _batch / 2);
END $$;
`;
