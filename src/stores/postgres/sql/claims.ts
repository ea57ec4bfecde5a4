/** How claims begin, are kept alive, and are taken back from a host that is gone. */
export const CLAIMS = `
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
`;
