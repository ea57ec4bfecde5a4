/** What takes a store, and the hosts that still run on it, out of format 1. */

/** Every batch begins with `hosts`. So this waits for those that are running, and holds later ones back. */
export const STOP_BATCHES = `
LOCK TABLE hosts IN ACCESS EXCLUSIVE MODE;
`;

/** Fills in what format 1 did not record. */
export const BACKFILL = String.raw`
-- As escapePart in core/lanes.ts.
CREATE FUNCTION escape_part(_part text) RETURNS text LANGUAGE sql AS $$
  SELECT replace(replace(replace(_part, '%', '%25'), '/', '%2F'), ':', '%3A')
$$;

-- As laneOf in core/lanes.ts. The payload's escapes are escaped once more, since lanes are stored with
-- theirs, and since PostgreSQL cannot read the escape of a NUL.
CREATE FUNCTION about_intent(_payload text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE _conversation json;
BEGIN
  _conversation := replace(replace(replace(replace(replace(_payload,
    E'\\\\', chr(1)), E'\\"', chr(2)), E'\\', E'\\\\'), chr(1), E'\\\\\\\\'), chr(2), E'\\\\\\"')::json->'conversation';
  RETURN coalesce(nullif(_conversation->>'kind', 'channel') || ':', '') || escape_part(_conversation->>'id')
    || coalesce('/' || escape_part(_conversation->>'threadId'), '');
EXCEPTION WHEN data_exception OR statement_too_complex THEN
  RETURN NULL;
END $$;

UPDATE items SET about = about_intent(payload) WHERE queue % 2 = 1 AND strpos(payload, '"conversation"') > 0;
DROP FUNCTION about_intent, escape_part;

WITH names AS (
  SELECT DISTINCT queue, lane_key, lane FROM items WHERE is_hash(lane_key) AND lane IS NOT NULL
), states AS (
  UPDATE lane_states s SET lane = n.lane FROM names n WHERE s.queue = n.queue AND s.key = n.lane_key
)
UPDATE items i SET about = n.lane FROM names n WHERE i.queue = n.queue AND i.target = n.lane_key;
UPDATE items SET about = target WHERE NOT is_hash(target);

UPDATE items SET progress = NULL WHERE queue % 2 = 0 AND reason = 'discarded' AND state = 'completed' AND progress IS NOT NULL;
`;

/**
 * Release 0.1.0 reads the format only when it opens the store. Its batches begin in `run`, and one
 * that has been waiting there for the migration goes on to call `account_of`, as its reads do.
 */
export const REFUSE_OLD_HOSTS = `
CREATE FUNCTION account_of(text) RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
  RAISE 'its store has been migrated to a newer format. Upgrade Hawser on this host';
END $$;

CREATE FUNCTION run(text, bigint, float8, jsonb) RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  RETURN account_of('');
END $$;
`;
