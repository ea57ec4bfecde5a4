/** Erases a conversation. `_erasure` is what `encodeErasure` makes, and `_inbox` the queue of its lane. */
export const ERASURE = `
CREATE FUNCTION is_within(_name text, _lane text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
  SELECT _name = _lane OR starts_with(_name, _lane || '/')
$$;

-- Where the keys of a conversation's lanes lie: its own, its threads', control rows' and hashed ones.
CREATE FUNCTION key_ranges(_erasure jsonb) RETURNS TABLE (first text, beyond text) LANGUAGE sql IMMUTABLE AS $$
  VALUES (_erasure->>'key', (_erasure->>'key') || chr(1)),
    (left(_erasure->>'lane', 200) || '/', left(_erasure->>'lane', 200) || '0'),
    (chr(92) || '#', chr(92) || '$'), (chr(92) || '=', chr(92) || '>')
$$;

CREATE FUNCTION items_to_erase(_inbox integer, _erasure jsonb)
RETURNS TABLE (queue integer, lane_key text, key text) LANGUAGE sql STABLE AS $$
  SELECT queue, lane_key, key FROM (
    SELECT i.* FROM key_ranges(_erasure), LATERAL (
      SELECT * FROM items WHERE queue = _inbox AND state = 'unfinished' AND lane_key >= first AND lane_key < beyond OFFSET 0) i
    UNION ALL SELECT * FROM items WHERE queue = _inbox AND state = 'failed') inbox
  WHERE is_within(CASE WHEN control THEN about ELSE lane END, _erasure->>'lane') OR target = _erasure->>'key'
  UNION
  SELECT queue, lane_key, key FROM (
    SELECT * FROM items WHERE queue = _inbox | 1 AND state = 'unfinished' AND lane_key = _erasure->>'destination'
    UNION ALL SELECT * FROM items WHERE queue = _inbox | 1 AND state = 'failed' AND lane_key = _erasure->>'destination') outbox
  WHERE coalesce(is_within(about, _erasure->>'lane'), _erasure->'includesUnmarked' = 'true')
    AND starts_with(id, _erasure->>'keepPrefix') IS NOT TRUE
$$;

-- The keys of the conversation's lanes that have a state or timers.
CREATE FUNCTION lanes_with_data(_inbox integer, _erasure jsonb) RETURNS TABLE (key text) LANGUAGE sql STABLE AS $$
  SELECT DISTINCT key FROM key_ranges(_erasure), LATERAL (
    SELECT key, lane FROM lane_states WHERE queue = _inbox AND key >= first AND key < beyond
    UNION ALL SELECT key, lane FROM timer_counts WHERE queue = _inbox AND key >= first AND key < beyond OFFSET 0) found
  WHERE key = _erasure->>'key' OR is_within(coalesce(lane, key), _erasure->>'lane')
$$;

CREATE FUNCTION lanes_to_erase(_inbox integer, _erasure jsonb) RETURNS lane_ref[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    SELECT (queue, key)::lane_ref FROM (
      VALUES (_inbox, _erasure->>'key'), (_inbox | 1, _erasure->>'destination')
      UNION SELECT queue, lane_key FROM items_to_erase(_inbox, _erasure)
      UNION SELECT _inbox, key FROM lanes_with_data(_inbox, _erasure)) found (queue, key));
END $$;

-- A result that is locked is being pruned, or replaced.
CREATE FUNCTION erase_results(_queue integer, _lane text, _with_threads boolean DEFAULT true) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM results WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM results
    WHERE queue = _queue AND left(lane, 200) >= left(_lane, 200) AND left(lane, 200) < left(_lane, 200) || '0'
      AND is_within(lane, _lane) AND (_with_threads OR lane = _lane)
    FOR UPDATE SKIP LOCKED));
END $$;

-- A lane that the batch has not locked was empty when the batch began, so what it holds came afterwards.
CREATE FUNCTION erase(_inbox integer, _erasure jsonb, _now float8, _locked lane_ref[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _found record; _lanes text[]; _timers bigint; _questions bigint;
BEGIN
  FOR _found IN
    SELECT queue, array_agg(key) AS keys FROM items_to_erase(_inbox, _erasure)
    WHERE ((queue, lane_key) IN (SELECT * FROM unnest(_locked))) IS TRUE GROUP BY queue
  LOOP
    PERFORM complete_rows(_found.queue, _found.keys, _now);
    UPDATE items SET reason = 'discarded' WHERE key = ANY (_found.keys) AND queue = _found.queue;
  END LOOP;

  _lanes := ARRAY(SELECT key FROM lanes_with_data(_inbox, _erasure) INTERSECT SELECT key FROM unnest(_locked) WHERE queue = _inbox);
  DELETE FROM lane_states WHERE queue = _inbox AND key = ANY (_lanes);
  DELETE FROM timers WHERE lane_key = ANY (_lanes) AND queue = _inbox;
  WITH deleted AS (DELETE FROM timer_counts WHERE queue = _inbox AND key = ANY (_lanes) RETURNING timers, questions)
  SELECT coalesce(sum(timers), 0), coalesce(sum(questions), 0) INTO _timers, _questions FROM deleted;
  PERFORM tally(_inbox, 0, 0, 0, 0, -_timers, -_questions);
  PERFORM erase_results(_inbox, _erasure->>'lane'), erase_results(_inbox | 1, _erasure->>'lane');
  IF _erasure->'includesUnmarked' = 'true' THEN PERFORM erase_results(_inbox | 1, unmarked(_erasure->>'destination'), false); END IF;

  IF _erasure ? 'sharedPrefix' THEN
    DELETE FROM shared WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM shared WHERE starts_with(name, _erasure->>'sharedPrefix')
        AND left(name, 500) BETWEEN left(_erasure->>'sharedPrefix', 500) AND last_stem(_erasure->>'sharedPrefix')));
  END IF;
END $$;
`;
