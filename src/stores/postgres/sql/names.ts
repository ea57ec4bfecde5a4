/** How a request's names become accounts, queues and lanes. */
export const NAMES = `
CREATE TYPE lane_ref AS (queue integer, key text COLLATE "C");

CREATE FUNCTION texts(_array jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements_text(_array));
END $$;

CREATE FUNCTION find_account(_key text) RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT account FROM accounts WHERE key = _key);
END $$;

-- Takes any part of a request that has "account" and "out".
CREATE FUNCTION queue_of(_named jsonb) RETURNS integer LANGUAGE sql STABLE AS $$
  SELECT 2 * find_account(_named->>'account') + (_named->'out')::integer
$$;

CREATE FUNCTION direction_of(_queue integer) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE _queue % 2 WHEN 0 THEN 'in' ELSE 'out' END
$$;

-- See UNMARKED in columns.ts.
CREATE FUNCTION unmarked(_lane_key text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT chr(92) || '@' || _lane_key $$;

-- See keys.ts.
CREATE FUNCTION is_hash(_key text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT starts_with(_key, chr(92) || '=') $$;
`;
