/**
 * A batch of calls is one statement, and so one transaction and one round trip. A host that freezes
 * or is cut off cannot leave it open, and a transaction pooler has no session to keep.
 */
export const BATCH = `
CREATE FUNCTION announce(_host text, _account_key text, _queue integer) RETURNS void LANGUAGE sql AS $$
  SELECT pg_notify(current_schema(), concat_ws(' ', _host, _account_key, direction_of(_queue)))
$$;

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

-- Commits before the answer is sent. Otherwise the locks would be held until the host had read it.
CREATE PROCEDURE committed(INOUT answer text) LANGUAGE plpgsql AS $$
BEGIN
  COMMIT;
END $$;

-- The lanes in which a batch may fire timers or erase, and the queues that have due timers among them.
-- Two hosts would pick the same timers, so the second leaves them to the first.
CREATE FUNCTION lanes_in_reach(_request jsonb, OUT lanes lane_ref[], OUT due integer[]) LANGUAGE plpgsql AS $$
BEGIN
  SELECT array_agg((t.queue, lane_key)::lane_ref), array_agg(DISTINCT t.queue) INTO lanes, due
  FROM jsonb_array_elements(_request->'firings') f, due_timers(queue_of(f), (f->'now')::float8, (f->'limit')::integer) t
  WHERE pg_try_advisory_xact_lock(hashtext(current_schema() || ' timers'), t.queue);
  -- The calls' own lanes may be given a timer or a row by the calls before.
  lanes := lanes || ARRAY(
    SELECT (queue, key)::lane_ref
    FROM (SELECT queue_of(w) AS queue, w FROM jsonb_array_elements(_request->'locks') w OFFSET 0) wanted,
      jsonb_array_elements_text(w->'lanes') key
    UNION ALL SELECT unnest(lanes_to_erase(queue_of(e), e)) FROM jsonb_array_elements(_request->'erasures') e);
END $$;

-- Answers with each call's result, and last with the queues in which a row that was in line may now go.
-- "_bytes" are those of its files, one after another.
CREATE FUNCTION run_batch(_host text, _batch bigint, _lease_ms float8, _request jsonb, _bytes bytea)
RETURNS text LANGUAGE plpgsql
SET search_path FROM CURRENT SET lock_timeout = '5s' SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
  _accounts jsonb := _request->'accounts'; _calls jsonb := _request->'calls';
  _last bigint; _new jsonb; _idle tid[]; _locked lane_ref[]; _has_timers boolean; _call jsonb; _account integer; _queue integer;
  _holds boolean; _result json; _results json[] := '{}'; _changed integer[]; _due integer[];
  _woken integer[]; _answer text;
BEGIN
  SELECT batch, (SELECT true FROM timer_counts ORDER BY queue LIMIT 1) INTO _last, _has_timers
  FROM hosts WHERE host = _host FOR UPDATE;
  IF NOT FOUND THEN
    _has_timers := true;
    INSERT INTO hosts (host, alive_until) VALUES (_host, clock_ms() + _lease_ms)
    ON CONFLICT (host) DO UPDATE SET batch = hosts.batch RETURNING batch INTO _last;
  END IF;
  IF _last >= _batch THEN RAISE 'Batch % came after its host had given it up.', _batch; END IF;

  FOR _n IN 0 .. jsonb_array_length(_accounts) - 1 LOOP
    _new := _accounts->_n;
    CONTINUE WHEN find_account(_new->>'key') IS NOT NULL;
    INSERT INTO accounts (key, channel, name) VALUES (_new->>'key', _new->>'channel', _new->>'name')
    ON CONFLICT DO NOTHING RETURNING account INTO _account;
    IF FOUND THEN INSERT INTO leases (account) VALUES (_account); END IF;
  END LOOP;

  IF _has_timers OR _request ?| '{erasures, scheduled}' THEN SELECT * INTO _locked, _due FROM lanes_in_reach(_request); END IF;
  -- Every lane that may have to be waited for is locked now, in one order, so that hosts do not deadlock.
  IF _request->'locks' <> '[]' OR _locked <> '{}' THEN
    WITH wanted AS MATERIALIZED (
      SELECT queue_of(w) AS queue, w FROM jsonb_array_elements(_request->'locks') w
    ), named AS (
      SELECT queue, jsonb_array_elements_text(w->'lanes') COLLATE "C" AS key FROM wanted
      UNION ALL SELECT queue, (SELECT lane_key FROM items WHERE key = k AND queue = wanted.queue)
      FROM wanted, jsonb_array_elements_text(w->'ids') k
      UNION ALL SELECT * FROM unnest(_locked)
    ), made AS (
      INSERT INTO lanes (key, queue, state)
      SELECT DISTINCT key, queue, 'idle' FROM named WHERE key IS NOT NULL ORDER BY queue, key
      ON CONFLICT (key, queue) DO UPDATE SET state = lanes.state WHERE false RETURNING ctid
    ) SELECT ARRAY(SELECT ctid FROM made), ARRAY(SELECT queue FROM wanted) INTO _idle, _changed;
  END IF;
  IF _request ? 'usesShared' THEN PERFORM lock_shared(); END IF;

  FOR _n IN 0 .. jsonb_array_length(_calls) - 1 LOOP
    _call := _calls->_n;
    _account := find_account(_call->>'account');
    _queue := 2 * _account + (_call->'out')::integer;
    _holds := true;
    IF _call ? 'fenced' THEN _holds := holds(_account, _host); END IF;
    IF _call ? 'steps' AND (_holds OR _queue % 2 = 0) THEN PERFORM apply_steps(_queue, _call->'steps'); END IF;
    _result := 'null';
    CASE _call->>'name'
      WHEN 'append' THEN _result := append(_queue, _call, _holds);
      WHEN 'exchange' THEN
        _result := exchange(_queue, _call, _host, _holds OR _queue % 2 = 0, _locked);
        -- Without a claim to show for it, two hosts that lock due timers' lanes would wake each other for ever.
        IF _queue = ANY (_due) AND _result->>'claims' <> '[]' THEN _changed := _changed || _queue; END IF;
      WHEN 'sweep' THEN
        _result := sweep(_queue, _call, _host, _holds OR _queue % 2 = 0);
        IF _result->>'recovered' <> '0' THEN _changed := _changed || _queue; END IF;
      WHEN 'prune' THEN _result := prune(_queue, _call);
      WHEN 'resubmit' THEN _result := to_json(resubmit(_queue, _call));
      WHEN 'discard' THEN _result := to_json(discard_row(_queue, _call));
      WHEN 'withdraw' THEN _result := to_json(withdraw(_queue, _call));
      WHEN 'schedule' THEN _result := to_json(schedule(_queue, _call));
      WHEN 'forget' THEN PERFORM erase(_queue, _call->'erasure', (_call->'now')::float8, _locked);
      WHEN 'bid' THEN _result := to_json(bid(_account, _host, _lease_ms, (_call->'bids')::integer));
      WHEN 'letGo' THEN PERFORM let_go(_account, _host, (_call->'forGood')::boolean);
      WHEN 'remember' THEN PERFORM remember(texts(_call->'keys'), (_call->'ttlMs')::float8);
      WHEN 'recalls' THEN
        _result := to_json(EXISTS (
          SELECT FROM unnest(texts(_call->'keys')) k WHERE (SELECT ends_at FROM memos WHERE key = k) > clock_ms()));
      WHEN 'acquire' THEN PERFORM acquire(_host);
      WHEN 'post' THEN UPDATE hosts SET notice = _call->>'notice' WHERE host = _host AND acquired;
      WHEN 'close' THEN
        UPDATE hosts SET closed = true WHERE host = _host;
        PERFORM let_go(account, _host, true) FROM bids WHERE host = _host;
    END CASE;
    _results := array_append(_results, _result);
  END LOOP;

  -- A lane that was opened meanwhile has a new ctid.
  IF cardinality(_idle) > 0 THEN DELETE FROM lanes WHERE ctid = ANY (_idle); END IF;
  -- Even a lane that was only locked may have been passed over by another host.
  IF _changed IS NOT NULL THEN
    PERFORM announce(_host, (SELECT key FROM accounts WHERE account = q / 2), q) FROM (SELECT DISTINCT unnest(_changed) AS q) changed
    WHERE (SELECT true FROM lanes WHERE queue = q AND state = 'ready' ORDER BY control DESC, low DESC, head DESC LIMIT 1);
  END IF;
  IF _request ?| '{erasures, scheduled}' THEN
    PERFORM announce(_host, s->>'account', queue_of(s)) FROM jsonb_array_elements(_request->'scheduled') s;
    PERFORM announce(_host, e->>'account', queue_of(e)), announce(_host, e->>'account', queue_of(e) | 1)
    FROM jsonb_array_elements(_request->'erasures') e;
  END IF;
  _woken := woken_queues();
  _result := '[]';
  IF _woken <> '{}' THEN
    PERFORM announce(_host, key, q) FROM unnest(_woken) q JOIN accounts ON account = q / 2;
    SELECT json_agg(json_build_array(channel, name, direction_of(q))) INTO _result
    FROM unnest(_woken) q JOIN accounts ON account = q / 2;
  END IF;

  IF noted_file_changes() <> '' THEN PERFORM apply_file_changes(_request->'files', _bytes); END IF;

  _answer := to_json(array_append(_results, _result))::text;
  UPDATE hosts SET batch = _batch, answer = _answer, alive_until = clock_ms() + _lease_ms,
    acquired = acquired OR _request ? 'acquired'
  WHERE host = _host;
  RETURN _answer;
END $$;
`;
