/** How claims end and rows leave their lanes. Each function expects those lanes to be locked. */
export const SETTLE = `
-- What becomes of an unfinished item: a settlement's kind, or "withdraw". If the item is its lane's head,
-- the next four fields are that lane's: where its row stands, its key, its head and its claim's time.
CREATE TYPE outcome AS (
  item text COLLATE "C", place tid, lane text COLLATE "C", head bigint, claimed_at float8,
  kind text, progress text, due_at float8, refund boolean, error text, reason text
);

-- Ends any claim on these lanes. Where the head has left, the next item takes its place or the lane goes.
CREATE FUNCTION free_lanes(_queue integer, _outcomes outcome[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH freed AS (
    SELECT o.place, o.due_at, next.seq, CASE WHEN o.kind = 'release' THEN o.item ELSE next.key END AS key
    FROM unnest(_outcomes) o LEFT JOIN LATERAL (
      SELECT seq, key FROM items
      WHERE queue = _queue AND lane_key = o.lane AND state = 'unfinished' AND seq >= o.head
      ORDER BY seq LIMIT 1) next ON true
    WHERE o.place IS NOT NULL AND o.kind <> 'hold'
  ), emptied AS (
    DELETE FROM lanes WHERE ctid = ANY (ARRAY(SELECT place FROM freed WHERE seq IS NULL))
  )
  UPDATE lanes l SET state = CASE WHEN f.due_at > 0 THEN 'waiting' ELSE 'ready' END, due_at = f.due_at,
    waiting_since = CASE WHEN f.due_at > 0 THEN _now END, head = f.seq, head_key = f.key,
    token = NULL, host = NULL, claimed_at = NULL, excuse = NULL, bytes = NULL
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
      -- A suspect that gives its trial back may be waiting for another suspect, so it lets the others go first.
      overtaken = i.overtaken + (o.refund IS TRUE AND is_suspect(i.crashes))::integer,
      -- An item that was queued in the future shows a step back that nobody saw. Its age is counted from now.
      queued_at = CASE WHEN o.kind <> 'release' THEN i.queued_at
        ELSE (SELECT CASE WHEN i.queued_at + ms > future(_now) THEN _now - ms ELSE i.queued_at END FROM stepped(_queue, i.seq)) END,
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
  PERFORM free_lanes(_queue, _outcomes, _now), tally(_queue, -_completed - _failed, -_bytes, _completed, _failed);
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

  IF _round ? 'waits' THEN
    UPDATE lanes l SET excuse = CASE WHEN w.waiting THEN 'waiting' END
    FROM jsonb_to_recordset(_round->'waits') AS w (n integer, lane text, waiting boolean),
      LATERAL (SELECT ctid FROM lanes WHERE key = w.lane AND queue = _queue LIMIT 1) found
    WHERE l.ctid = found.ctid AND _written[n];
  END IF;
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
  PERFORM free_lanes(_queue, _outcomes, NULL), tally(_queue, -1, -_bytes, 0, 0);
  RETURN true;
END $$;
`;
