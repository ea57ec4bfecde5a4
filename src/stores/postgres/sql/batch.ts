/**
 * A batch of calls is one statement, and so one transaction and one round trip. A host that freezes
 * or is cut off cannot leave it open, and a transaction pooler has no session to keep.
 */
export const BATCH = `
CREATE FUNCTION texts(_array jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements_text(_array));
END $$;

CREATE FUNCTION account_of(_key text) RETURNS integer LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
  RETURN (SELECT account FROM accounts WHERE key = _key);
END $$;

-- Waits for any batch of this host that is still running. After it, none up to _batch can commit.
CREATE FUNCTION find_out(_host text, _batch bigint) RETURNS text LANGUAGE plpgsql
SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
DECLARE _answer text;
BEGIN
  INSERT INTO hosts (host, alive_until, batch) VALUES (_host, clock_ms(), _batch)
  ON CONFLICT (host) DO UPDATE
  SET batch = greatest(hosts.batch, _batch), answer = CASE WHEN hosts.batch >= _batch THEN hosts.answer END
  RETURNING answer INTO _answer;
  RETURN _answer;
END $$;

-- Returns null in place of a long answer, which would keep the locks held until the host had read it.
CREATE FUNCTION run(_host text, _batch bigint, _lease_ms float8, _request jsonb) RETURNS text LANGUAGE plpgsql
SET search_path FROM CURRENT SET lock_timeout = '5s' SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
  _last bigint; _new jsonb; _locked lanes[]; _lane lanes; _call jsonb; _account integer; _queue integer;
  _holds boolean; _result jsonb; _results jsonb[] := '{}'; _changed integer[] := '{}'; _answer text;
BEGIN
  SELECT batch INTO _last FROM hosts WHERE host = _host FOR UPDATE;
  IF NOT FOUND THEN
    INSERT INTO hosts (host, alive_until) VALUES (_host, clock_ms() + _lease_ms)
    ON CONFLICT (host) DO UPDATE SET batch = hosts.batch RETURNING batch INTO _last;
  END IF;
  IF _last >= _batch THEN RAISE 'Batch % came after its host had given it up.', _batch; END IF;

  FOR _new IN SELECT a FROM jsonb_array_elements(_request->'accounts') a WHERE account_of(a->>'key') IS NULL ORDER BY a->>'key' LOOP
    INSERT INTO accounts (key, channel, name) VALUES (_new->>'key', _new->>'channel', _new->>'name')
    ON CONFLICT DO NOTHING RETURNING account INTO _account;
    IF FOUND THEN INSERT INTO leases (account) VALUES (_account); END IF;
  END LOOP;

  -- Every lane that may have to be waited for is locked now, in one order, so that hosts do not deadlock.
  WITH wanted AS MATERIALIZED (
    SELECT 2 * account_of(w->>'account') + (w->'out')::integer AS queue, w FROM jsonb_array_elements(_request->'locks') w
  ), named AS (
    SELECT queue, unnest(texts(w->'lanes')) COLLATE "C" AS key FROM wanted
    UNION SELECT wanted.queue, (SELECT key FROM lanes WHERE token = t AND queue = wanted.queue) FROM wanted, unnest(texts(w->'tokens')) t
    UNION SELECT wanted.queue, (SELECT lane_key FROM items WHERE key = k AND queue = wanted.queue) FROM wanted, unnest(texts(w->'ids')) k
  ), made AS (
    INSERT INTO lanes (key, queue, state) SELECT key, queue, 'idle' FROM named WHERE key IS NOT NULL ORDER BY queue, key
    ON CONFLICT (key, queue) DO UPDATE SET state = lanes.state WHERE false RETURNING lanes
  ) SELECT ARRAY(SELECT lanes FROM made) INTO _locked;

  FOR _call IN SELECT jsonb_array_elements(_request->'calls') LOOP
    _account := account_of(_call->>'account');
    _queue := 2 * _account + (_call->'out')::integer;
    _holds := true;
    IF _call ? 'fenced' THEN _holds := holds(_account, _host); END IF;
    _result := 'null';
    CASE _call->>'name'
      WHEN 'append' THEN _result := append(_queue, _call, _holds);
      WHEN 'exchange' THEN _result := exchange(_queue, _call, _host, _holds OR _queue % 2 = 0);
      WHEN 'sweep' THEN _result := sweep(_queue, _call, _holds OR _queue % 2 = 0);
      WHEN 'prune' THEN _result := prune(_queue, _call);
      WHEN 'resubmit' THEN _result := to_jsonb(resubmit(_queue, _call));
      WHEN 'discard' THEN _result := to_jsonb(discard_row(_queue, _call));
      WHEN 'withdraw' THEN _result := to_jsonb(withdraw(_queue, _call));
      WHEN 'bid' THEN _result := to_jsonb(bid(_account, _host, _lease_ms, (_call->'bids')::integer));
      WHEN 'letGo' THEN PERFORM let_go(_account, _host, (_call->'forGood')::boolean);
      WHEN 'remember' THEN PERFORM remember(texts(_call->'keys'), (_call->'ttlMs')::float8);
      WHEN 'recalls' THEN
        _result := to_jsonb(EXISTS (
          SELECT FROM unnest(texts(_call->'keys')) k WHERE (SELECT ends_at FROM memos WHERE key = k) > clock_ms()));
      WHEN 'acquire' THEN PERFORM acquire(_host);
      WHEN 'post' THEN UPDATE hosts SET notice = _call->>'notice' WHERE host = _host AND acquired;
      WHEN 'close' THEN
        UPDATE hosts SET closed = true WHERE host = _host;
        PERFORM let_go(account, _host, true) FROM bids WHERE host = _host;
    END CASE;
    IF _call ? 'wakes' OR (_result->'recovered')::integer > 0 THEN _changed := _changed || _queue; END IF;
    IF _call ? 'wakesOutbox' THEN _changed := _changed || (_queue # 1); END IF;
    _results := array_append(_results, _result);
  END LOOP;

  FOREACH _lane IN ARRAY _locked LOOP
    DELETE FROM lanes WHERE key = _lane.key AND queue = _lane.queue AND state = 'idle';
  END LOOP;
  PERFORM pg_notify(current_schema(), concat_ws(' ', _host,
    (SELECT key FROM accounts WHERE account = q / 2), CASE q % 2 WHEN 0 THEN 'in' ELSE 'out' END))
  FROM (SELECT DISTINCT unnest(_changed) AS q) changed
  WHERE EXISTS (SELECT FROM lanes WHERE queue = q AND state = 'ready');

  _answer := to_jsonb(_results)::text;
  UPDATE hosts SET batch = _batch, answer = _answer, alive_until = clock_ms() + _lease_ms,
    acquired = acquired OR _request ? 'acquired'
  WHERE host = _host;
  RETURN CASE WHEN octet_length(_answer) <= 65536 THEN _answer END;
END $$;
`;
