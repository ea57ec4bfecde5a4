/** How claims begin. */
export const CLAIMS = `
-- Who claims in which queue, at what time by its own clock, for how long, and with how much memory.
CREATE TYPE claimant AS (queue integer, host text, now float8, lease_ms float8, max_bytes float8);

-- Where a locked lane's row stands, and the key of the item that is next in it.
CREATE TYPE head AS (place tid, item text COLLATE "C");

-- An item that was running in two crashes may be their cause.
CREATE FUNCTION is_suspect(_crashes integer) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT _crashes >= 2 $$;

-- Smaller claims are bounded by their number alone, so that they cost no accounting.
CREATE FUNCTION is_large(_bytes bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT _bytes > 64 * 1024 $$;

-- The bytes that a claim carries. Their length is known without reading the texts.
CREATE FUNCTION size_of(_payload_bytes integer, _progress text, _lane_state text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
  SELECT _payload_bytes::bigint + coalesce(octet_length(_progress), 0) + coalesce(octet_length(_lane_state), 0)
$$;

CREATE FUNCTION head_size(_queue integer, _key text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (
    SELECT size_of(bytes, progress, (SELECT state FROM lane_states WHERE key = i.lane_key AND queue = _queue))
    FROM items i WHERE key = _key AND queue = _queue);
END $$;

-- The fields that most claims lack.
CREATE FUNCTION rare_fields(_place tid, _reason text) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    SELECT json_strip_nulls(json_build_object('low', nullif(low, false), 'reason', _reason,
      'timers', nullif(timers, 0), 'questions', nullif(questions, 0),
      -- As MAX_TIMERS_FOR_TAGS.
      'tags', CASE WHEN questions > 0 AND timers + questions <= 32 THEN (
        SELECT string_agg(nullif(array_to_string(tags, ' '), ''), ' ') FROM timers t
        WHERE t.lane_key = l.key AND t.queue = l.queue AND kind = 'question') END))
    FROM lanes l LEFT JOIN LATERAL (SELECT * FROM timer_counts WHERE queue = l.queue AND key = l.key LIMIT 1) c ON true
    WHERE l.ctid = _place);
END $$;

-- Claims these heads, in this order, until it has taken _most_bytes. Unless _is_checked, it claims
-- no suspect and no large head: it marks their lanes for the functions that do, and says so.
CREATE FUNCTION take(_by claimant, _heads head[], _state text, _most_bytes bigint, _is_checked boolean,
  OUT claims json[], OUT bytes bigint, OUT has_marked boolean) LANGUAGE plpgsql AS $$
DECLARE _token text := gen_random_uuid(); _clock float8 := clock_ms(); _taken tid[]; _suspects tid[]; _large head[];
BEGIN
  has_marked := false;
  IF cardinality(_heads) = 0 THEN bytes := 0; RETURN; END IF;
  WITH sorted AS (
    SELECT place, i.*, s.state AS lane_state, size, CASE
      WHEN _is_checked THEN 'taken' WHEN is_suspect(i.crashes) THEN 'suspect' WHEN is_large(size) THEN 'large'
      ELSE 'taken' END AS kind
    FROM unnest(_heads)
    CROSS JOIN LATERAL (SELECT * FROM items WHERE key = item AND queue = _by.queue LIMIT 1) i
    LEFT JOIN LATERAL (SELECT state FROM lane_states WHERE key = i.lane_key AND queue = _by.queue LIMIT 1) s ON true
    CROSS JOIN LATERAL (SELECT size_of(i.bytes, i.progress, s.state) AS size) measured
  ), heads AS (
    SELECT *, sum(size) FILTER (WHERE kind = 'taken') OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM sorted)
  SELECT array_agg(place) FILTER (WHERE kind = 'suspect'), array_agg((place, key)::head) FILTER (WHERE kind = 'large'),
    array_agg(place) FILTER (WHERE kind = 'taken'), coalesce(sum(size) FILTER (WHERE kind = 'taken'), 0),
    array_agg(json_build_array(
      _token || lane_key, id, lane, payload, progress, lane_state,
      received_at, queued_at + (SELECT ms FROM stepped(_by.queue, h.seq)), attempts + (reason IS NULL)::integer,
      last_error, control, seq, attempts + (reason IS NULL)::integer - excused,
      CASE WHEN low OR reason IS NOT NULL OR EXISTS (SELECT FROM timer_counts WHERE queue = _by.queue)
        THEN rare_fields(place, reason) END
    )) FILTER (WHERE kind = 'taken')
  INTO _suspects, _large, _taken, bytes, claims FROM heads h WHERE kind <> 'taken' OR bytes_before < _most_bytes;
  UPDATE lanes SET state = _state, due_at = _clock + _by.lease_ms, renewed_at = _clock,
    token = _token, host = _by.host, claimed_at = _by.now
  WHERE ctid = ANY (_taken);

  has_marked := _suspects IS NOT NULL OR _large IS NOT NULL;
  IF _suspects IS NOT NULL THEN PERFORM set_apart(_by.queue, _suspects); END IF;
  IF _large IS NOT NULL THEN
    UPDATE lanes l SET bytes = head_size(_by.queue, item) FROM unnest(_large) WHERE l.ctid = place;
  END IF;
END $$;

-- Claims one head, unless it is large and does not fit beside the large claims that the host holds.
CREATE FUNCTION take_any_size(_by claimant, _head head, _control boolean, _state text,
  OUT claims json[], OUT bytes bigint) LANGUAGE plpgsql AS $$
DECLARE _size bigint := head_size(_by.queue, _head.item);
BEGIN
  IF is_large(_size) AND _size + (
    SELECT sum(l.bytes) FROM lanes l
    WHERE l.bytes IS NOT NULL AND host = _by.host AND queue % 2 = _by.queue % 2 AND control = _control) > _by.max_bytes
  THEN RETURN; END IF;
  UPDATE lanes SET bytes = CASE WHEN is_large(_size) THEN _size END WHERE ctid = _head.place RETURNING ctid INTO _head.place;
  SELECT t.claims, t.bytes INTO claims, bytes FROM take(_by, ARRAY[_head], _state, 1, true) t;
END $$;

-- Locks the lanes whose turn is next, passing over those that other hosts have locked.
CREATE FUNCTION next_ready(_queue integer, _low boolean, _limit integer) RETURNS head[] LANGUAGE plpgsql AS $$
BEGIN
  RETURN ARRAY(
    SELECT (ctid, head_key)::head FROM lanes
    WHERE queue = _queue AND state = 'ready' AND control = false AND low = _low AND bytes IS NULL
    ORDER BY head LIMIT _limit FOR UPDATE SKIP LOCKED);
END $$;

-- The item with the least id in a lane. An item keeps its place if it is begun, or was given the head.
CREATE FUNCTION first_by_id(_queue integer, _lane text) RETURNS TABLE (key text, id text) LANGUAGE sql STABLE AS $$
  SELECT key, id FROM items WHERE queue = _queue AND lane_key = _lane AND state = 'unfinished'
  ORDER BY NOT is_next, attempts = 0, id LIMIT 1
$$;

-- This order has no index, so each claim reads the lanes that are ready. They are read again once locked.
CREATE FUNCTION next_ready_by_id(_queue integer, _low boolean, _limit integer) RETURNS head[] LANGUAGE plpgsql AS $$
DECLARE _lane tid; _head head; _heads head[] := '{}';
BEGIN
  FOREACH _lane IN ARRAY ARRAY(
    SELECT l.ctid FROM lanes l, first_by_id(_queue, l.key) i
    WHERE l.queue = _queue AND l.state = 'ready' AND NOT l.control AND l.low = _low AND l.bytes IS NULL
    ORDER BY i.id COLLATE "C" LIMIT _limit FOR UPDATE OF l SKIP LOCKED)
  LOOP
    UPDATE lanes l SET head_key = (SELECT key FROM first_by_id(_queue, l.key)) WHERE ctid = _lane
    RETURNING ctid, head_key INTO _head;
    _heads := _heads || _head;
  END LOOP;
  RETURN _heads;
END $$;

-- Claims the large heads that have waited longest, while they fit.
CREATE FUNCTION claim_large(_by claimant, _low boolean, _limit integer, _most_bytes bigint,
  OUT claims json[], OUT bytes bigint) LANGUAGE plpgsql AS $$
DECLARE _head head; _took record;
BEGIN
  claims := '{}';
  bytes := 0;
  WHILE cardinality(claims) < _limit AND bytes < _most_bytes LOOP
    SELECT ctid, head_key INTO _head FROM lanes l
    WHERE queue = _by.queue AND control = false AND low = _low AND l.bytes IS NOT NULL AND token IS NULL
    ORDER BY head LIMIT 1 FOR UPDATE SKIP LOCKED;
    EXIT WHEN NOT FOUND;
    _took := take_any_size(_by, _head, false, 'claimed');
    EXIT WHEN _took.claims IS NULL;
    claims := claims || _took.claims;
    bytes := bytes + _took.bytes;
  END LOOP;
END $$;

-- A control row goes to the host that holds its lane, or to any if none does.
CREATE FUNCTION claim_controls(_by claimant, _limit integer) RETURNS json[] LANGUAGE plpgsql AS $$
DECLARE _lane lanes; _item record; _holder text; _locked record; _took record; _claims json[] := '{}';
BEGIN
  WHILE cardinality(_claims) < _limit LOOP
    SELECT * INTO _lane FROM lanes
    WHERE queue = _by.queue AND state = 'ready' AND control = true AND low = false AND head > coalesce(_lane.head, 0)
    ORDER BY head LIMIT 1;
    EXIT WHEN NOT FOUND;
    SELECT target, crashes INTO _item FROM items WHERE key = _lane.head_key AND queue = _by.queue;
    IF EXISTS (SELECT FROM lanes WHERE key = _item.target AND queue = _by.queue) THEN
      SELECT host INTO _holder FROM lanes WHERE key = _item.target AND queue = _by.queue FOR UPDATE SKIP LOCKED;
      CONTINUE WHEN NOT FOUND OR _holder <> _by.host;
    END IF;
    SELECT (ctid, head_key)::head AS head, state INTO _locked FROM lanes WHERE key = _lane.key AND queue = _by.queue FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN _locked.state IS DISTINCT FROM 'ready';
    IF is_suspect(_item.crashes) THEN
      PERFORM set_apart(_by.queue, ARRAY[(_locked.head).place]);
    ELSE
      _took := take_any_size(_by, _locked.head, true, 'claimed');
      _claims := _claims || _took.claims;
      IF _took.claims IS NULL AND _lane.bytes IS NULL THEN
        UPDATE lanes SET bytes = head_size(_by.queue, head_key) WHERE ctid = (_locked.head).place;
      END IF;
    END IF;
  END LOOP;
  RETURN _claims;
END $$;

-- The earliest time at which a lane that is held back may be claimed.
CREATE FUNCTION next_due_at(_queue integer, _host text, _now float8, _is_isolating boolean) RETURNS float8 LANGUAGE plpgsql AS $$
-- A trial or a large claim may be another account's, whose end wakes nobody here.
DECLARE _poll_ms CONSTANT integer := 100;
BEGIN
  RETURN least(
    (SELECT due_at FROM lanes WHERE queue = _queue AND state = 'waiting' ORDER BY due_at LIMIT 1),
    (SELECT least(_now + _poll_ms, (
      SELECT (trial->'until')::float8 FROM hosts WHERE host = _host AND (trial->'until')::float8 > _now))
      FROM lanes WHERE queue = _queue AND state = 'suspect' LIMIT 1),
    (SELECT _now + _poll_ms FROM lanes WHERE queue = _queue AND bytes IS NOT NULL AND token IS NULL LIMIT 1),
    CASE WHEN _is_isolating THEN _now + _poll_ms END);
END $$;

-- Claims a suspect, "lowFirst" low lanes, ordinary lanes, more low lanes and control rows, in that order.
-- Among lanes of one sort, large heads go first. One statement finds out which of these there are, so
-- that a queue pays for none that it lacks. "again_at" is when to claim again.
CREATE FUNCTION claim(_by claimant, _request jsonb, _locked lane_ref[], OUT claims json[], OUT again_at float8)
LANGUAGE plpgsql AS $$
DECLARE
  -- Another host's batch is in the way, and will soon have ended.
  _retry_at CONSTANT float8 := _by.now + 20;
  _limit integer := least((_request->'limit')::float8, 1e9);
  _control_limit integer := least(coalesce((_request->'controlLimit')::float8, 0), 1e9);
  _low_limit integer := least((_request->'lowLimit')::float8, _limit);
  _low_first integer := least(coalesce((_request->'lowFirst')::float8, 0), _low_limit);
  _room_bytes bigint := 32 * 1024 * 1024;
  _found record; _took record; _sort text; _low boolean; _wanted integer; _taken json[];
  _is_isolating boolean := false; _is_cut boolean; _fired integer;
BEGIN
  claims := '{}';
  -- Each round but the last has made lanes ready or has marked heads, for the next to take or to pass over.
  FOR _round IN 1 .. 16 LOOP
    SELECT trial,
      (SELECT due_at FROM lanes WHERE queue = _by.queue AND state = 'waiting' ORDER BY due_at LIMIT 1) AS due_at,
      EXISTS (SELECT FROM lanes WHERE queue = _by.queue AND state = 'suspect') AS has_suspect,
      EXISTS (SELECT FROM lanes WHERE queue = _by.queue AND bytes IS NOT NULL AND token IS NULL) AS has_large,
      EXISTS (SELECT FROM lanes WHERE queue = _by.queue AND state = 'ready' AND (control, low) > (false, false)) AS has_low_or_control,
      EXISTS (SELECT FROM lines WHERE queue = _by.queue AND needs_waking) AS needs_waking,
      (SELECT due_at FROM due_timers(_by.queue, 'Infinity', 1)) AS timer_at
    INTO _found FROM hosts WHERE host = _by.host;

    IF _round = 1 AND (_found.due_at <= _by.now OR _found.needs_waking) THEN
      UPDATE lanes SET state = 'ready', due_at = NULL, waiting_since = NULL WHERE queue = _by.queue AND key = ANY (ARRAY(
        SELECT key FROM lanes WHERE queue = _by.queue AND state = 'waiting' AND due_at <= _by.now FOR UPDATE SKIP LOCKED));
      IF _found.needs_waking THEN PERFORM wake_reserved(_by.queue); END IF;
      CONTINUE;
    END IF;

    IF _by.queue % 2 = 0 AND (_found.has_suspect OR _found.trial IS NOT NULL) THEN
      _took := advance_trial(_by, _found.trial, _limit > 0, _low_limit > 0, _control_limit > 0);
      _is_isolating := coalesce(_took.phase IN ('clearing', 'isolated'), false);
      claims := claims || _took.claims;
      IF _took.claims IS NOT NULL THEN
        _control_limit := _control_limit - _took.control::integer;
        _limit := _limit - (NOT _took.control)::integer;
        _low_limit := _low_limit - _took.low::integer;
      END IF;
    END IF;
    _is_cut := false;
    EXIT WHEN _is_isolating OR _limit <= 0;

    IF _found.timer_at <= _by.now AND _fired IS NULL THEN
      _fired := fire_timers(_by.queue, _by.now, _low_limit, _locked);
      _found.timer_at := (SELECT due_at FROM due_timers(_by.queue, 'Infinity', 1));
    END IF;
    FOREACH _sort IN ARRAY CASE WHEN _found.has_low_or_control OR _fired > 0
      THEN ARRAY['low first', 'ordinary', 'low'] ELSE ARRAY['ordinary'] END
    LOOP
      _low := _sort <> 'ordinary';
      _wanted := least(_limit, CASE WHEN _low THEN _low_limit END, CASE WHEN _sort = 'low first' THEN _low_first END);
      CONTINUE WHEN _wanted <= 0;
      _taken := '{}';
      IF _found.has_large THEN
        _took := claim_large(_by, _low, _wanted, _room_bytes);
        _taken := _took.claims;
        _wanted := _wanted - cardinality(_taken);
        _room_bytes := _room_bytes - _took.bytes;
      END IF;
      _took := take(_by, CASE WHEN _request->>'orderBy' = 'id' THEN next_ready_by_id(_by.queue, _low, _wanted)
        ELSE next_ready(_by.queue, _low, _wanted) END, 'claimed', _room_bytes, false);
      _taken := _taken || _took.claims;
      claims := claims || _taken;
      _limit := _limit - cardinality(_taken);
      _room_bytes := _room_bytes - _took.bytes;
      IF _low THEN
        _low_limit := _low_limit - cardinality(_taken);
        _low_first := _low_first - cardinality(_taken);
      END IF;
      _is_cut := _room_bytes <= 0 OR _took.has_marked;
      EXIT WHEN _is_cut;
    END LOOP;
    EXIT WHEN _room_bytes <= 0 OR NOT _is_cut;
  END LOOP;
  -- Control rows pass a trial, since one of them may be what ends it.
  IF _found.has_low_or_control THEN claims := claims || claim_controls(_by, _control_limit); END IF;

  again_at := least(_found.due_at, CASE WHEN _is_cut THEN _by.now WHEN _found.needs_waking THEN _retry_at END);
  IF _is_isolating OR _found.has_suspect OR _found.has_large OR _found.has_low_or_control THEN
    again_at := least(again_at, next_due_at(_by.queue, _by.host, _by.now, _is_isolating));
  END IF;
  IF _found.timer_at IS NOT NULL AND NOT _is_isolating AND least(_limit, _low_limit) > 0 THEN
    again_at := least(again_at, CASE WHEN _found.timer_at > _by.now OR _fired > 0 THEN _found.timer_at ELSE _retry_at END);
  END IF;
END $$;
`;
