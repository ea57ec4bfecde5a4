/** How claims are kept alive, and taken back from a host that is gone. */
export const SWEEP = `
CREATE FUNCTION is_abandoned(_lane lanes) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN _lane.due_at <= clock_ms() OR NOT EXISTS (SELECT FROM hosts WHERE host = _lane.host AND NOT closed);
END $$;

-- Each inbox is swept by itself, so the first to find that claims shared a host marks them all.
CREATE FUNCTION excuse_if_shared(_host text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _places tid[]; _last_trial_at float8;
BEGIN
  SELECT array_agg(place), max(claimed_at) FILTER (WHERE state = 'on trial') INTO _places, _last_trial_at FROM running_on(_host);
  IF cardinality(_places) < 2 THEN RETURN; END IF;
  UPDATE lanes SET excuse = CASE WHEN state = 'on trial' AND claimed_at < _last_trial_at THEN 'overtaken' ELSE 'shared' END
  WHERE ctid = ANY (ARRAY(SELECT ctid FROM lanes WHERE ctid = ANY (_places) FOR UPDATE SKIP LOCKED));
END $$;

-- Ends a claim that a crash interrupted. Gives its row, if that has been set aside.
CREATE FUNCTION blame(_queue integer, _key text, _now float8, _limits jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE _first_isolation_ms CONSTANT float8 := 2000; _item record; _lane lanes; _outcome outcome;
BEGIN
  SELECT lane_key, attempts + 1 AS attempts, attempts + 1 - excused AS counted, stalls,
    greatest(0, _now - queued_at - ms) AS age_ms
  INTO _item FROM items, stepped(_queue, seq) WHERE key = _key AND queue = _queue;
  PERFORM excuse_if_shared(host) FROM lanes WHERE key = _item.lane_key AND queue = _queue AND excuse IS NULL;
  SELECT * INTO _lane FROM lanes WHERE key = _item.lane_key AND queue = _queue;
  _outcome := (outcomes_for(_queue, ARRAY[_key], 'release'))[1];

  IF _lane.excuse IS NULL AND _item.age_ms >= (_limits->'minAgeMs')::float8
    AND (_item.stalls >= 2 OR _item.counted >= (_limits->'maxAttempts')::float8) THEN
    _outcome.kind := 'fail';
    _outcome.reason := 'retry-limit-exceeded';
    _outcome.error := format(CASE WHEN _item.stalls >= 2
      THEN 'The event loop kept stalling for longer than leaseMs while handling it, up to attempt %s.'
      ELSE 'The process died or hung while handling it, on attempt %s.' END, _item.attempts);
    PERFORM conclude(_queue, ARRAY[_outcome], _now);
    RETURN row_of(_queue, _key);
  END IF;

  PERFORM conclude(_queue, ARRAY[_outcome], _now);
  UPDATE items SET
    crashes = crashes + (_lane.excuse IS DISTINCT FROM 'waiting')::integer,
    excused = excused + (_lane.excuse IS NOT NULL)::integer,
    overtaken = overtaken + (_lane.excuse IS NOT DISTINCT FROM 'overtaken')::integer,
    isolation_ms = CASE WHEN _lane.state = 'on trial' AND _lane.excuse IN ('shared', 'overtaken')
      THEN greatest(_first_isolation_ms, 2 * isolation_ms) ELSE isolation_ms END
  WHERE key = _key AND queue = _queue RETURNING is_suspect(crashes) AS is_suspect INTO _item;
  IF _item.is_suspect THEN
    PERFORM set_apart(_queue, ARRAY(SELECT ctid FROM lanes WHERE key = _lane.key AND queue = _queue));
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION sweep(_queue integer, _call jsonb, _host text, _may_recover boolean) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _now float8 := _call->'now'; _clock float8 := clock_ms();
  _kept text[]; _abandoned text[]; _key text; _failed jsonb[] := '{}';
BEGIN
  WITH renewed AS (
    UPDATE lanes l SET due_at = _clock + (_call->'leaseMs')::float8, renewed_at = _clock
    FROM jsonb_to_recordset(_call->'tokens') AS t (lane text, token text),
      LATERAL (SELECT ctid FROM lanes WHERE key = t.lane AND queue = _queue AND token = t.token LIMIT 1) found
    WHERE l.ctid = found.ctid RETURNING l.token || l.key AS token)
  SELECT ARRAY(SELECT token FROM renewed) INTO _kept;

  FOR _key IN SELECT jsonb_array_elements_text(_call->'stalled') LOOP
    UPDATE items i SET stalls = stalls + 1 WHERE key = _key AND queue = _queue AND settled_at IS NULL
      AND (SELECT host FROM lanes WHERE key = i.lane_key AND queue = _queue) IS DISTINCT FROM _host;
  END LOOP;

  IF _may_recover THEN PERFORM limit_waits(_queue, _now); END IF;
  _abandoned := ARRAY(
    SELECT head_key FROM lanes l
    WHERE _may_recover AND queue = _queue AND state IN ('claimed', 'on trial') AND is_abandoned(l)
    FOR UPDATE SKIP LOCKED);
  IF _call ? 'blame' THEN
    FOREACH _key IN ARRAY _abandoned LOOP
      _failed := array_remove(array_append(_failed, blame(_queue, _key, _now, _call->'blame')), NULL);
    END LOOP;
  ELSIF cardinality(_abandoned) > 0 THEN
    PERFORM conclude(_queue, outcomes_for(_queue, _abandoned, 'release'), _now);
  END IF;
  RETURN json_build_object('kept', _kept, 'recovered', cardinality(_abandoned) - cardinality(_failed),
    'failed', _failed, 'counts', counts(_queue));
END $$;
`;
