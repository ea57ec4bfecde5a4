/** Finds the item that kills a host. `sqlite/crash-isolation.ts` explains the scheme and its words. */
export const CRASH_ISOLATION = `
-- Suspects take turns, so that kills from outside do not all count against one. A suspect whose
-- trial outlasted its time is less likely to be the cause, and goes further back.
CREATE FUNCTION set_apart(_queue integer, _places tid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE lanes l SET state = 'suspect', bytes = NULL, trial_rank = (
    SELECT attempts - excused + 3 * overtaken FROM items WHERE key = l.head_key AND queue = _queue)
  WHERE ctid = ANY (_places);
END $$;

-- The inbox claims that run on a host.
CREATE FUNCTION running_on(_host text) RETURNS TABLE (place tid, state text, claimed_at float8) LANGUAGE sql STABLE AS $$
  SELECT ctid, state, claimed_at FROM lanes
  WHERE state IN ('claimed', 'on trial') AND host = _host AND queue % 2 = 0 AND excuse IS DISTINCT FROM 'waiting'
$$;

-- Locks the first suspect for which there is room. A control row is left to the host that holds its lane.
CREATE FUNCTION next_suspect(_by claimant, _has_room boolean, _has_low_room boolean, _has_control_room boolean,
  OUT head head, OUT lane text, OUT control boolean, OUT low boolean, OUT isolation_ms float8) LANGUAGE plpgsql AS $$
BEGIN
  SELECT l.ctid, l.head_key, l.key, l.control, l.low, i.isolation_ms INTO head.place, head.item, lane, control, low, isolation_ms
  FROM lanes l, LATERAL (SELECT * FROM items WHERE key = l.head_key AND queue = _by.queue LIMIT 1) i
  WHERE l.queue = _by.queue AND l.state = 'suspect' AND CASE WHEN NOT l.control THEN _has_room AND (_has_low_room OR NOT l.low) ELSE
    _has_control_room AND coalesce((SELECT host FROM lanes WHERE key = i.target AND queue = _by.queue), _by.host) = _by.host END
  ORDER BY l.trial_rank, l.head LIMIT 1 FOR UPDATE OF l SKIP LOCKED;
END $$;

CREATE FUNCTION begin_phase(_by claimant, _phase text, _ms float8, _lane text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  UPDATE hosts SET trial = CASE WHEN _phase IS NOT NULL THEN jsonb_build_object(
    'phase', _phase, 'queue', _by.queue, 'lane', _lane, 'since', _by.now, 'until', _by.now + _ms) END
  WHERE host = _by.host;
  RETURN _phase;
END $$;

-- Ends the host's trial if it is over, and begins the next suspect's if it is due. A host has one at
-- a time, for all its inboxes. The phase is shared, clearing, isolated or resting.
CREATE FUNCTION advance_trial(_by claimant, _trial jsonb, _has_room boolean, _has_low_room boolean, _has_control_room boolean,
  OUT phase text, OUT claims json[], OUT control boolean, OUT low boolean) LANGUAGE plpgsql AS $$
DECLARE
  _head_start_ms CONSTANT float8 := 1000;
  -- When there are many suspects, their head starts share this time.
  _all_head_starts_ms CONSTANT float8 := 20000;
  -- After an isolated trial, ordinary items get this long to start.
  _rest_ms CONSTANT float8 := 500;
  _queue integer := _trial->'queue';
  _left_ms float8 := CASE WHEN _by.now >= (_trial->'since')::float8 THEN (_trial->'until')::float8 - _by.now ELSE '-Infinity' END;
  _suspect record; _is_clearing boolean;
BEGIN
  phase := _trial->>'phase';
  IF _left_ms > 0 AND (phase = 'resting' OR (
    SELECT state = 'on trial' AND host = _by.host AND excuse IS DISTINCT FROM 'waiting'
    FROM lanes WHERE key = _trial->>'lane' AND queue = _queue)) THEN RETURN; END IF;
  IF phase = 'isolated' THEN phase := begin_phase(_by, 'resting', _rest_ms); RETURN; END IF;
  -- Another inbox gets a moment to begin the trial for which it has cleared the way.
  IF phase = 'clearing' AND _queue <> _by.queue AND _left_ms > -_rest_ms THEN RETURN; END IF;

  _is_clearing := coalesce(phase = 'clearing' AND _queue = _by.queue, false);
  _suspect := next_suspect(_by, _has_room, _has_low_room, _has_control_room);
  IF _suspect.isolation_ms > 0 AND EXISTS (SELECT FROM running_on(_by.host)) THEN
    IF NOT _is_clearing THEN phase := begin_phase(_by, 'clearing', _suspect.isolation_ms); RETURN; END IF;
    IF _left_ms > 0 THEN RETURN; END IF;
  END IF;

  control := _suspect.control;
  low := _suspect.low;
  IF _suspect.lane IS NOT NULL THEN claims := (take_any_size(_by, _suspect.head, control, 'on trial')).claims; END IF;
  IF claims IS NULL THEN
    phase := begin_phase(_by, NULL, 0);
  ELSIF _suspect.isolation_ms > 0 THEN
    phase := begin_phase(_by, 'isolated', _suspect.isolation_ms, _suspect.lane);
  ELSE
    phase := begin_phase(_by, 'shared', least(_head_start_ms, _all_head_starts_ms / (
      SELECT count(*) + 1 FROM lanes WHERE queue = _by.queue AND state = 'suspect')), _suspect.lane);
  END IF;
END $$;
`;
