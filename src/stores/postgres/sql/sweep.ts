/** How claims are kept alive, and taken back from a host that is gone. */
export const SWEEP = `
CREATE FUNCTION is_abandoned(_lane lanes) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN _lane.due_at <= clock_ms() OR NOT EXISTS (SELECT FROM hosts WHERE host = _lane.host AND NOT closed);
END $$;

CREATE FUNCTION lanes_of(_queue integer, _keys text[]) RETURNS SETOF lanes LANGUAGE sql STABLE AS $$
  SELECT l.* FROM unnest(_keys) k, LATERAL (SELECT * FROM lanes WHERE key = k AND queue = _queue LIMIT 1) l
$$;

-- Each inbox is swept by itself, so the first to find that claims shared a host marks them all.
CREATE FUNCTION excuse_if_shared(_host text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _places tid[]; _last_trial_at float8;
BEGIN
  SELECT array_agg(place), max(claimed_at) FILTER (WHERE state = 'on trial') INTO _places, _last_trial_at FROM running_on(_host);
  IF cardinality(_places) < 2 THEN RETURN; END IF;
  UPDATE lanes SET excuse = CASE WHEN state = 'on trial' AND claimed_at < _last_trial_at THEN 'overtaken' ELSE 'shared' END
  WHERE ctid = ANY (ARRAY(SELECT ctid FROM lanes WHERE ctid = ANY (_places) FOR UPDATE SKIP LOCKED));
END $$;

-- Notes a crash on the items at the head of these lanes.
CREATE FUNCTION count_crash(_queue integer, _lanes text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _first_isolation_ms CONSTANT float8 := 2000;
BEGIN
  PERFORM excuse_if_shared(host) FROM (SELECT DISTINCT host FROM lanes_of(_queue, _lanes) WHERE excuse IS NULL) unmarked;
  UPDATE items i SET
    crashes = crashes + (l.excuse IS DISTINCT FROM 'waiting')::integer,
    excused = excused + (l.excuse IS NOT NULL)::integer,
    overtaken = overtaken + (l.excuse IS NOT DISTINCT FROM 'overtaken')::integer,
    isolation_ms = CASE WHEN l.state = 'on trial' AND l.excuse IN ('shared', 'overtaken')
      THEN greatest(_first_isolation_ms, 2 * isolation_ms) ELSE isolation_ms END
  FROM lanes_of(_queue, _lanes) l, LATERAL (SELECT ctid FROM items WHERE key = l.head_key AND queue = _queue LIMIT 1) found
  WHERE i.ctid = found.ctid AND i.reason IS NULL;
END $$;

-- Ends the abandoned claims on these lanes, and gives the rows that have been set aside for it.
-- With "byWorker" they are released instead, with the reason for which their next worker must fail them.
CREATE FUNCTION recover(_queue integer, _lanes text[], _now float8, _blame jsonb) RETURNS jsonb[] LANGUAGE plpgsql AS $$
DECLARE _outcomes outcome[];
BEGIN
  IF _blame IS NOT NULL THEN PERFORM count_crash(_queue, _lanes); END IF;
  _outcomes := ARRAY(
    SELECT CASE
      WHEN i.reason IS NULL AND (SELECT excuse FROM lanes WHERE ctid = o.place) IS NULL
        AND greatest(0, _now - i.queued_at - ms) >= (_blame->'minAgeMs')::float8
        AND (i.stalls >= 2 OR i.attempts + 1 - i.excused >= (_blame->'maxAttempts')::float8)
      THEN (o.item, o.place, o.lane, o.head, o.claimed_at,
        CASE WHEN _blame->'byWorker' = 'true' THEN 'release' ELSE 'fail' END, NULL, NULL, NULL, format(
        CASE WHEN i.stalls >= 2 THEN 'The event loop kept stalling for longer than leaseMs while handling it, up to attempt %s.'
        ELSE 'The process died or hung while handling it, on attempt %s.' END, i.attempts + 1), 'retry-limit-exceeded')::outcome
      ELSE o END
    FROM unnest(outcomes_for(_queue, ARRAY(SELECT head_key FROM lanes_of(_queue, _lanes)), 'release')) o,
      LATERAL (SELECT * FROM items WHERE key = o.item AND queue = _queue LIMIT 1) i, stepped(_queue, i.seq));
  PERFORM conclude(_queue, _outcomes, _now);
  UPDATE items SET crashes = 0
  WHERE key = ANY (ARRAY(SELECT item FROM unnest(_outcomes) WHERE kind = 'release' AND reason IS NOT NULL)) AND queue = _queue;
  PERFORM set_apart(_queue, ARRAY(
    SELECT (SELECT ctid FROM lanes WHERE key = o.lane AND queue = _queue) FROM unnest(_outcomes) o
    WHERE _blame IS NOT NULL AND kind = 'release' AND is_suspect((SELECT crashes FROM items WHERE key = item AND queue = _queue))));
  RETURN ARRAY(SELECT row_of(_queue, item) FROM unnest(_outcomes) WHERE kind = 'fail');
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
    SELECT key FROM lanes l
    WHERE _may_recover AND queue = _queue AND state IN ('claimed', 'on trial') AND is_abandoned(l)
    FOR UPDATE SKIP LOCKED);
  IF cardinality(_abandoned) > 0 THEN _failed := recover(_queue, _abandoned, _now, _call->'blame'); END IF;
  PERFORM expire_reservations(_queue, _now, (_call->'reservationMs')::float8);
  RETURN json_build_object('kept', _kept, 'recovered', cardinality(_abandoned) - cardinality(_failed),
    'failed', _failed, 'counts', counts(_queue));
END $$;
`;
