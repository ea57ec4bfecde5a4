/** How claims end and rows leave their lanes. Each function expects those lanes to be locked. */
export const SETTLE = `
-- What becomes of an unfinished item: a settlement's kind, or "withdraw". If the item is its lane's head,
-- the next four fields are that lane's: where its row stands, its key, its head and its claim's time.
-- An empty "progress" erases the item's.
CREATE TYPE outcome AS (
  item text COLLATE "C", place tid, lane text COLLATE "C", head bigint, claimed_at float8,
  kind text, progress text, due_at float8, refund boolean, error text, reason text
);

-- Makes low those of these lanes in which only low items are left.
CREATE FUNCTION lower_lanes(_queue integer, _keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE lanes l SET low = ordinary.seq IS NULL, low_until = coalesce(ordinary.seq, nextval('admissions'))
  FROM (SELECT DISTINCT unnest(_keys) AS key) k
  CROSS JOIN LATERAL (SELECT ctid, * FROM lanes WHERE key = k.key AND queue = _queue AND NOT low LIMIT 1) found
  CROSS JOIN LATERAL (SELECT FROM items WHERE key = found.head_key AND queue = _queue AND low LIMIT 1) low_head
  LEFT JOIN LATERAL (
    SELECT seq FROM items
    WHERE queue = _queue AND lane_key = found.key AND state = 'unfinished' AND NOT low
      AND seq >= greatest(found.head, found.low_until)
    ORDER BY seq LIMIT 1) ordinary ON true
  WHERE l.ctid = found.ctid;
END $$;

-- Ends any claim on these lanes. Where the head has left, the next item takes its place or the lane goes.
CREATE FUNCTION free_lanes(_queue integer, _outcomes outcome[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _maybe_low text[];
BEGIN
  WITH freed AS (
    SELECT o.place, o.due_at, next.seq, next.low, CASE WHEN o.kind = 'release' THEN o.item ELSE next.key END AS key
    FROM unnest(_outcomes) o LEFT JOIN LATERAL (
      SELECT seq, key, low FROM items
      WHERE queue = _queue AND lane_key = o.lane AND state = 'unfinished' AND seq >= o.head
      ORDER BY seq LIMIT 1) next ON true
    WHERE o.place IS NOT NULL AND o.kind <> 'hold'
  ), emptied AS (
    DELETE FROM lanes WHERE ctid = ANY (ARRAY(SELECT place FROM freed WHERE seq IS NULL))
  ), moved AS (
    UPDATE lanes l SET state = CASE WHEN f.due_at > 0 THEN 'waiting' ELSE 'ready' END, due_at = f.due_at,
      waiting_since = CASE WHEN f.due_at > 0 THEN _now END, head = f.seq, head_key = f.key,
      token = NULL, host = NULL, claimed_at = NULL, excuse = NULL, bytes = NULL
    FROM freed f WHERE l.ctid = f.place AND f.seq IS NOT NULL
    RETURNING l.key, f.low AND NOT l.low AS may_be_low
  )
  SELECT array_agg(key) INTO _maybe_low FROM moved WHERE may_be_low;
  IF _maybe_low IS NOT NULL THEN PERFORM lower_lanes(_queue, _maybe_low); END IF;
END $$;

-- Deals with what these items leave behind, now that they have been released or settled.
CREATE FUNCTION tidy_after(_queue integer, _keys text[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _shortened text[]; _with_steps text[]; _with_files text[]; _from_timers text[]; _in_line text[];
BEGIN
  SELECT array_agg(lane_key) FILTER (WHERE NOT low),
    array_agg(key) FILTER (WHERE has_steps AND state = 'completed'),
    array_agg(key) FILTER (WHERE has_files AND state = 'completed'),
    array_agg(key) FILTER (WHERE timer IS NOT NULL AND state <> 'unfinished'),
    array_agg(key) FILTER (WHERE ticket IS NOT NULL)
  INTO _shortened, _with_steps, _with_files, _from_timers, _in_line FROM items WHERE key = ANY (_keys) AND queue = _queue;
  IF _shortened IS NOT NULL THEN PERFORM lower_lanes(_queue, _shortened); END IF;
  IF _with_steps IS NOT NULL THEN DELETE FROM steps WHERE item = ANY (_with_steps) AND queue = _queue; END IF;
  IF _with_files IS NOT NULL THEN PERFORM release_files(_queue, _with_files); END IF;
  IF _from_timers IS NOT NULL THEN PERFORM delete_fired_timers(_queue, _from_timers); END IF;
  IF _in_line IS NOT NULL THEN PERFORM leave_lines(_queue, _in_line, _now); END IF;
END $$;

-- No item may have two outcomes. A claim that ends hands its attempt from the lane to the item.
-- An unfinished item with a reason is one that a sweep has given up on, and its attempts stand still.
CREATE FUNCTION conclude(_queue integer, _outcomes outcome[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _completed bigint; _failed bigint; _bytes bigint; _untidy text[];
BEGIN
  IF cardinality(_outcomes) = 0 THEN RETURN; END IF;
  WITH changed AS (
    UPDATE items i SET
      state = CASE o.kind WHEN 'complete' THEN 'completed' WHEN 'fail' THEN 'failed' ELSE i.state END,
      settled_at = CASE WHEN o.kind IN ('complete', 'fail') THEN _now END,
      attempts = i.attempts + (o.claimed_at IS NOT NULL AND o.kind <> 'hold' AND o.refund IS NOT TRUE AND i.reason IS NULL)::integer,
      -- A suspect that gives its trial back may be waiting for another suspect, so it lets the others go first.
      overtaken = i.overtaken + (o.refund IS TRUE AND is_suspect(i.crashes))::integer,
      -- An item that was queued in the future shows a step back that nobody saw. Its age is counted from now.
      queued_at = CASE WHEN o.kind <> 'release' THEN i.queued_at
        ELSE (SELECT CASE WHEN i.queued_at + ms > future(_now) THEN _now - ms ELSE i.queued_at END FROM stepped(_queue, i.seq)) END,
      progress = CASE WHEN o.progress IS NULL THEN i.progress ELSE nullif(o.progress, '') END,
      reason = CASE WHEN o.kind <> 'complete' THEN coalesce(o.reason, i.reason) END,
      payload = CASE WHEN o.kind <> 'complete' THEN i.payload END,
      last_attempt_at = CASE WHEN o.kind <> 'complete' THEN coalesce(o.claimed_at, i.last_attempt_at) END,
      last_error = CASE WHEN o.kind <> 'complete' THEN coalesce(o.error, i.last_error) END
    FROM unnest(_outcomes) o, LATERAL (SELECT ctid FROM items WHERE key = o.item AND queue = _queue LIMIT 1) found
    WHERE i.ctid = found.ctid AND (o.kind <> 'hold' OR o.progress IS NOT NULL)
    RETURNING i.key, i.bytes, o.kind,
      o.place IS NULL OR i.has_steps OR i.has_files OR i.timer IS NOT NULL OR i.ticket IS NOT NULL AS is_untidy)
  SELECT count(*) FILTER (WHERE kind = 'complete'), count(*) FILTER (WHERE kind = 'fail'),
    coalesce(sum(bytes) FILTER (WHERE kind <> 'release'), 0), array_agg(key) FILTER (WHERE is_untidy)
  INTO _completed, _failed, _bytes, _untidy FROM changed WHERE kind <> 'hold';
  PERFORM free_lanes(_queue, _outcomes, _now), tally(_queue, -_completed - _failed, -_bytes, _completed, _failed);
  IF _untidy IS NOT NULL THEN PERFORM tidy_after(_queue, _untidy, _now); END IF;
END $$;

-- The same outcome for each of these items that is unfinished, whether or not it is claimed.
-- It locks for itself, since another host may have added one of them after the batch took its locks.
CREATE FUNCTION outcomes_for(_queue integer, _keys text[], _kind text,
  _progress text DEFAULT NULL, _error text DEFAULT NULL, _reason text DEFAULT NULL) RETURNS outcome[] LANGUAGE plpgsql AS $$
DECLARE _lanes text[];
BEGIN
  _lanes := ARRAY(
    SELECT l.key FROM (
      SELECT DISTINCT (SELECT lane_key FROM items WHERE key = k AND queue = _queue AND settled_at IS NULL) FROM unnest(_keys) k) i,
      LATERAL (SELECT key FROM lanes WHERE key = i.lane_key AND queue = _queue LIMIT 1 FOR UPDATE) l);
  RETURN ARRAY(
    SELECT (i.key, l.ctid, l.key, l.head, l.claimed_at, _kind, _progress, NULL, NULL, _error, _reason)::outcome
    FROM (SELECT DISTINCT unnest(_keys) AS k) given
    CROSS JOIN LATERAL (SELECT key, lane_key, settled_at FROM items WHERE key = k AND queue = _queue LIMIT 1) i
    LEFT JOIN LATERAL (SELECT ctid, * FROM lanes WHERE key = i.lane_key AND queue = _queue LIMIT 1) l ON l.head_key = i.key
    WHERE i.settled_at IS NULL AND (i.lane_key IN (SELECT unnest(_lanes))) IS TRUE);
END $$;

-- Turns these items, unfinished or failed, into tombstones with no progress.
CREATE FUNCTION complete_rows(_queue integer, _keys text[], _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _outcomes outcome[] := outcomes_for(_queue, _keys, 'complete', ''); _failed text[];
BEGIN
  PERFORM conclude(_queue, _outcomes, _now);
  IF cardinality(_outcomes) = cardinality(_keys) THEN RETURN; END IF;
  WITH completed AS (
    UPDATE items i SET state = 'completed', settled_at = _now, reason = NULL,
      payload = NULL, progress = NULL, last_attempt_at = NULL, last_error = NULL
    FROM unnest(_keys) k, LATERAL (SELECT ctid, state FROM items WHERE key = k AND queue = _queue LIMIT 1) found
    WHERE i.ctid = found.ctid AND found.state = 'failed' RETURNING key)
  SELECT ARRAY(SELECT key FROM completed) INTO _failed;
  DELETE FROM steps WHERE item = ANY (_failed) AND queue = _queue;
  PERFORM release_files(_queue, _failed), tally(_queue, 0, 0, cardinality(_failed), -cardinality(_failed));
END $$;

CREATE FUNCTION withdraw(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _outcomes outcome[] := outcomes_for(_queue, ARRAY[_call->>'key'], 'withdraw'); _item items;
BEGIN
  SELECT * INTO _item FROM items WHERE key = _outcomes[1].item AND queue = _queue AND (progress IS NULL OR EXISTS (
    SELECT FROM lanes WHERE ctid = _outcomes[1].place AND key = _call->>'lane' AND token = _call->>'token'));
  IF NOT FOUND THEN RETURN false; END IF;
  IF _item.has_steps THEN DELETE FROM steps WHERE item = _item.key AND queue = _queue; END IF;
  IF _item.has_files THEN PERFORM release_files(_queue, ARRAY[_item.key]); END IF;
  IF _item.timer IS NOT NULL THEN PERFORM delete_fired_timers(_queue, ARRAY[_item.key]); END IF;
  IF _item.ticket IS NOT NULL THEN PERFORM leave_lines(_queue, ARRAY[_item.key], clock_ms()); END IF;
  DELETE FROM items WHERE key = _item.key AND queue = _queue;
  PERFORM free_lanes(_queue, _outcomes, NULL), tally(_queue, -1, -_item.bytes, 0, 0);
  PERFORM lower_lanes(_queue, ARRAY[_item.lane_key]);
  RETURN true;
END $$;
`;
