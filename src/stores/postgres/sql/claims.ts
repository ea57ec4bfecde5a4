/** How claims begin, end, are kept alive, and are taken back from a host that is gone. */
export const CLAIMS = `
CREATE FUNCTION is_abandoned(_lane lanes) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN _lane.due_at <= clock_ms() OR NOT EXISTS (SELECT FROM hosts WHERE host = _lane.host AND NOT closed);
END $$;

CREATE FUNCTION settle(_queue integer, _writes jsonb, _now float8, _may_hold boolean)
RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
  _write jsonb; _kind text; _lane lanes; _row jsonb; _key text; _size integer;
  _written boolean[] := '{}';
  _completed bigint := 0; _failed bigint := 0; _bytes bigint := 0; _added bigint := 0; _added_bytes bigint := 0;
BEGIN
  FOR _write IN SELECT jsonb_array_elements(_writes) LOOP
    _kind := _write->>'kind';
    SELECT * INTO _lane FROM lanes WHERE token = _write->>'token';
    IF _lane.queue IS DISTINCT FROM _queue OR (_kind = 'hold' AND NOT _may_hold) THEN
      _written := array_append(_written, false);
      CONTINUE;
    END IF;
    _written := array_append(_written, true);

    IF _write ? 'progress' THEN
      UPDATE items SET progress = _write->>'progress' WHERE key = _lane.head_key AND queue = _queue;
    END IF;
    IF _kind = 'complete' THEN
      _bytes := _bytes + complete_row(_queue, _lane.head_key, _now, (_write->'restUntil')::float8);
      _completed := _completed + 1;
    ELSIF _kind = 'fail' THEN
      _bytes := _bytes + fail_row(_queue, _lane.head_key, _now, _write->>'reason', _write->>'message');
      _failed := _failed + 1;
    ELSIF _kind = 'release' THEN
      UPDATE items SET attempts = attempts - coalesce((_write->'refund')::boolean, false)::integer,
        last_error = coalesce(_write->>'error', last_error)
      WHERE key = _lane.head_key AND queue = _queue;
      PERFORM free_lane(_queue, _lane.key, (_write->'dueAt')::float8);
    END IF;

    IF _write->'laneState' = 'null' THEN
      DELETE FROM lane_states WHERE key = _lane.key AND queue = _queue;
    ELSIF _write ? 'laneState' THEN
      INSERT INTO lane_states VALUES (_lane.key, _queue, _write->>'laneState')
      ON CONFLICT (key, queue) DO UPDATE SET state = excluded.state;
    END IF;
    CONTINUE WHEN coalesce(_write->'outbound', '[]') = '[]' AND coalesce(_write->'completes', '[]') = '[]';
    FOR _row IN SELECT jsonb_array_elements(_write->'outbound') LOOP
      _size := insert_row(_queue # 1, _row, _now);
      IF _size IS NOT NULL THEN _added := _added + 1; _added_bytes := _added_bytes + _size; END IF;
    END LOOP;
    FOR _key IN SELECT jsonb_array_elements_text(_write->'completes') LOOP
      _size := complete_row(_queue, _key, _now, NULL);
      IF _size IS NOT NULL THEN _completed := _completed + 1; _bytes := _bytes + _size; END IF;
    END LOOP;
  END LOOP;
  PERFORM tally(_queue, -_completed - _failed, -_bytes, _completed, _failed),
    tally(_queue # 1, _added, _added_bytes, 0, 0);
  RETURN _written;
END $$;

-- Locks the lane whose turn is next, passing over those that other hosts have locked, and gives its item.
CREATE FUNCTION next_ready(_queue integer, _by_id boolean, _after bigint) RETURNS items LANGUAGE plpgsql AS $$
DECLARE _key text; _item items;
BEGIN
  IF _by_id THEN
    -- This order has no index, so each claim reads the lanes that are ready. A begun item keeps its place.
    SELECT i.key INTO _key FROM lanes l, LATERAL (
      SELECT key, id FROM items WHERE queue = _queue AND lane_key = l.key AND state = 'unfinished'
      ORDER BY attempts = 0, id LIMIT 1) i
    WHERE l.queue = _queue AND l.state = 'ready' AND NOT l.control
    ORDER BY i.id LIMIT 1 FOR UPDATE OF l SKIP LOCKED;
  ELSE
    SELECT head_key INTO _key FROM lanes
    WHERE queue = _queue AND state = 'ready' AND control = false AND head > _after
    ORDER BY head LIMIT 1 FOR UPDATE SKIP LOCKED;
  END IF;
  SELECT * INTO _item FROM items WHERE key = _key AND queue = _queue AND settled_at IS NULL;
  RETURN _item;
END $$;

CREATE FUNCTION take(_item items, _state text, _host text, _now float8, _lease_ms float8)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE _token text := gen_random_uuid();
BEGIN
  UPDATE lanes SET state = _state, due_at = clock_ms() + _lease_ms,
    head = _item.seq, head_key = _item.key, token = _token, host = _host
  WHERE key = _item.lane_key AND queue = _item.queue;
  UPDATE items SET attempts = attempts + 1, last_attempt_at = _now WHERE key = _item.key AND queue = _item.queue;
  RETURN jsonb_strip_nulls(jsonb_build_object(
    'token', _token, 'id', _item.id, 'lane', _item.lane, 'payload', _item.payload, 'progress', _item.progress,
    'laneState', (SELECT state FROM lane_states WHERE key = _item.lane_key AND queue = _item.queue),
    'receivedAt', _item.received_at, 'queuedAt', _item.queued_at, 'attempts', _item.attempts + 1,
    'lastError', _item.last_error, 'control', _item.control));
END $$;

-- An item that was running in two crashes may be their cause. One such is tried at a time, on all hosts.
CREATE FUNCTION try_suspect(_queue integer, _host text, _now float8, _lease_ms float8)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE _key text; _item items;
BEGIN
  SELECT head_key INTO _key FROM lanes WHERE queue = _queue AND state = 'suspect'
  ORDER BY head LIMIT 1 FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN RETURN NULL; END IF;
  IF NOT pg_try_advisory_xact_lock(hashtext(current_schema() || ' trial'), 0) THEN RETURN NULL; END IF;
  IF EXISTS (SELECT FROM lanes l WHERE state = 'on trial' AND NOT is_abandoned(l)) THEN RETURN NULL; END IF;
  SELECT * INTO _item FROM items WHERE key = _key AND queue = _queue;
  RETURN take(_item, 'on trial', _host, _now, _lease_ms);
END $$;

-- A control row goes to the host that holds its lane, or to any if none does.
CREATE FUNCTION claim_controls(_queue integer, _host text, _now float8, _lease_ms float8, _limit integer)
RETURNS jsonb[] LANGUAGE plpgsql AS $$
DECLARE _lane lanes; _item items; _holder text; _claims jsonb[] := '{}';
BEGIN
  WHILE cardinality(_claims) < _limit LOOP
    SELECT * INTO _lane FROM lanes
    WHERE queue = _queue AND state = 'ready' AND control = true AND head > coalesce(_lane.head, 0)
    ORDER BY head LIMIT 1;
    EXIT WHEN NOT FOUND;
    SELECT * INTO _item FROM items WHERE key = _lane.head_key AND queue = _queue;
    IF EXISTS (SELECT FROM lanes WHERE key = _item.target AND queue = _queue) THEN
      SELECT host INTO _holder FROM lanes WHERE key = _item.target AND queue = _queue FOR UPDATE SKIP LOCKED;
      CONTINUE WHEN NOT FOUND OR _holder <> _host;
    END IF;
    SELECT state INTO _lane.state FROM lanes WHERE key = _lane.key AND queue = _queue FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN _lane.state IS DISTINCT FROM 'ready';
    SELECT * INTO _item FROM items WHERE key = _lane.head_key AND queue = _queue;
    _claims := array_append(_claims, take(_item, 'claimed', _host, _now, _lease_ms));
  END LOOP;
  RETURN _claims;
END $$;

CREATE FUNCTION exchange(_queue integer, _call jsonb, _host text, _may_claim boolean)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  _most_bytes CONSTANT bigint := 32 * 1024 * 1024;
  _suspect_poll_ms CONSTANT integer := 100;
  _now float8 := _call->'now'; _claim jsonb := _call->'claim';
  _limit integer := least((_claim->'limit')::float8, 1e9); _lease_ms float8 := _claim->'leaseMs';
  _written boolean[] := settle(_queue, _call->'writes', _now, _may_claim);
  _claims jsonb[] := '{}'; _trial jsonb; _item items; _bytes bigint := 0; _due_at float8;
BEGIN
  IF _claim IS NOT NULL AND _may_claim THEN
    UPDATE lanes SET state = 'ready', due_at = NULL WHERE queue = _queue AND key = ANY (ARRAY(
      SELECT key FROM lanes WHERE queue = _queue AND state = 'waiting' AND due_at <= _now FOR UPDATE SKIP LOCKED));
    IF _limit > 0 THEN _trial := try_suspect(_queue, _host, _now, _lease_ms); END IF;
    IF _trial IS NOT NULL THEN _claims := ARRAY[_trial]; END IF;
    WHILE cardinality(_claims) < _limit AND _bytes < _most_bytes LOOP
      _item := next_ready(_queue, _claim->>'orderBy' = 'id', coalesce(_item.seq, 0));
      EXIT WHEN _item.key IS NULL;
      IF _item.crashes < 2 THEN
        _claims := array_append(_claims, take(_item, 'claimed', _host, _now, _lease_ms));
        _bytes := _bytes + _item.bytes;
      ELSE
        UPDATE lanes SET state = 'suspect' WHERE key = _item.lane_key AND queue = _queue;
        _trial := try_suspect(_queue, _host, _now, _lease_ms);
        IF _trial IS NOT NULL THEN _claims := array_append(_claims, _trial); END IF;
      END IF;
    END LOOP;
    _claims := _claims || claim_controls(_queue, _host, _now, _lease_ms, (_claim->'controlLimit')::integer);
  END IF;

  IF _may_claim THEN
    _due_at := least(
      (SELECT min(due_at) FROM lanes WHERE queue = _queue AND state = 'waiting'),
      (SELECT _now + _suspect_poll_ms FROM lanes WHERE queue = _queue AND state = 'suspect' LIMIT 1),
      CASE WHEN _bytes >= _most_bytes THEN _now END);
  END IF;
  RETURN jsonb_build_object('written', _written, 'claims', _claims, 'nextDueAt', _due_at, 'counts', counts(_queue));
END $$;

CREATE FUNCTION sweep(_queue integer, _call jsonb, _may_recover boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  _now float8 := _call->'now'; _blame jsonb := _call->'blame';
  _token text; _lane lanes; _item record; _crashes integer;
  _lost text[] := '{}'; _failed jsonb[] := '{}'; _recovered integer := 0; _bytes bigint := 0;
BEGIN
  FOR _token IN SELECT jsonb_array_elements_text(_call->'tokens') LOOP
    UPDATE lanes SET due_at = clock_ms() + (_call->'leaseMs')::float8 WHERE token = _token AND queue = _queue;
    IF NOT FOUND THEN _lost := array_append(_lost, _token); END IF;
  END LOOP;

  FOR _lane IN
    SELECT * FROM lanes l
    WHERE _may_recover AND queue = _queue AND state IN ('claimed', 'on trial') AND is_abandoned(l)
    FOR UPDATE SKIP LOCKED
  LOOP
    SELECT attempts, queued_at INTO _item FROM items WHERE key = _lane.head_key AND queue = _queue;
    IF _item.attempts >= (_blame->'maxAttempts')::float8 AND _now - _item.queued_at >= (_blame->'minAgeMs')::float8 THEN
      _bytes := _bytes + fail_row(_queue, _lane.head_key, _now, 'retry-limit-exceeded',
        format('The process died or hung while handling it, on attempt %s.', _item.attempts));
      _failed := array_append(_failed, row_of(_queue, _lane.head_key));
    ELSE
      UPDATE items SET crashes = crashes + 1 WHERE _blame IS NOT NULL AND key = _lane.head_key AND queue = _queue
      RETURNING crashes INTO _crashes;
      PERFORM free_lane(_queue, _lane.key, NULL);
      UPDATE lanes SET state = 'suspect' WHERE _crashes >= 2 AND NOT control AND key = _lane.key AND queue = _queue;
      _recovered := _recovered + 1;
    END IF;
  END LOOP;
  PERFORM tally(_queue, -cardinality(_failed), -_bytes, 0, cardinality(_failed));
  RETURN jsonb_build_object('lost', _lost, 'recovered', _recovered, 'failed', _failed);
END $$;
`;
