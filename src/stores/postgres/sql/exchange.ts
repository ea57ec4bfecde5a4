/** An exchange: its writes with their effects, and then its claims. The writes' lanes must be locked. */
export const EXCHANGE = `
-- "_items" are the keys of the items that a round's writes are for, with NULL for a lost claim.
-- A next row takes the seq of the item that it follows, so it is the oldest for as long as it stays.
CREATE FUNCTION add_next_rows(_queue integer, _nexts jsonb, _items text[], _now float8) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE _added text[]; _bytes bigint;
BEGIN
  WITH added AS (
    INSERT INTO items (key, queue, seq, state, id, lane, lane_key, control, target, low, about, is_next,
      received_at, queued_at, bytes, payload)
    SELECT r.key, _queue, i.seq, 'unfinished', coalesce(r.id, r.key), i.lane, i.lane_key, i.control, i.target,
      r.low IS TRUE AND NOT i.control, i.about, true, _now, _now - ms, octet_length(r.payload), r.payload
    FROM jsonb_populate_recordset(NULL::new_row, _nexts) r,
      LATERAL (SELECT * FROM items WHERE key = _items[r.n] AND queue = _queue LIMIT 1) i, stepped(_queue, i.seq)
    ON CONFLICT DO NOTHING RETURNING key, bytes)
  SELECT coalesce(array_agg(key), '{}'), coalesce(sum(bytes), 0) INTO _added, _bytes FROM added;
  PERFORM tally(_queue, cardinality(_added), _bytes, 0, 0);
  RETURN _added;
END $$;

CREATE FUNCTION make_heads(_queue integer, _keys text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE lanes l SET head_key = i.key, low = l.low AND i.low
  FROM unnest(_keys) k, LATERAL (SELECT key, lane_key, low FROM items WHERE key = k AND queue = _queue LIMIT 1) i,
    LATERAL (SELECT ctid FROM lanes WHERE key = i.lane_key AND queue = _queue LIMIT 1) found
  WHERE l.ctid = found.ctid;
END $$;

CREATE FUNCTION set_states(_queue integer, _states jsonb, _items text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH given AS (
    SELECT * FROM jsonb_to_recordset(_states) AS (n integer, lane text, state text) WHERE _items[n] IS NOT NULL
  ), erased AS (
    DELETE FROM lane_states WHERE key = ANY (ARRAY(SELECT lane FROM given WHERE state IS NULL)) AND queue = _queue
  )
  INSERT INTO lane_states (key, queue, state, lane)
  SELECT lane, _queue, state, CASE WHEN is_hash(lane) THEN lane_name(_queue, _items[n]) END FROM given WHERE state IS NOT NULL
  ON CONFLICT (queue, key) DO UPDATE SET state = excluded.state, lane = excluded.lane;
END $$;

CREATE FUNCTION lane_name(_queue integer, _item text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT lane FROM items WHERE key = _item AND queue = _queue);
END $$;

CREATE FUNCTION add_steps(_queue integer, _steps jsonb, _items text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WITH added AS (
    INSERT INTO steps SELECT _items[n], _queue, key, value
    FROM jsonb_to_recordset(_steps) AS (n integer, key text, value text) WHERE _items[n] IS NOT NULL
    ON CONFLICT DO NOTHING RETURNING item)
  UPDATE items SET has_steps = true WHERE key = ANY (ARRAY(SELECT item FROM added)) AND queue = _queue AND NOT has_steps;
END $$;

-- Of two results with one key, the later stands. Without a key, a result has its item's.
CREATE FUNCTION add_results(_queue integer, _results jsonb, _items text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO results SELECT DISTINCT ON (1) coalesce(r.key, i.key), _queue,
    CASE WHEN _queue % 2 = 1 THEN coalesce(about, unmarked(lane_key)) WHEN control THEN about ELSE lane END, keep_until, value
  FROM jsonb_to_recordset(_results) AS r (n integer, key text, keep_until float8, value text),
    LATERAL (SELECT key, lane, lane_key, control, about FROM items WHERE key = _items[n] AND queue = _queue LIMIT 1) i
  ORDER BY 1, n DESC
  ON CONFLICT (item, queue) DO UPDATE SET lane = excluded.lane, keep_until = excluded.keep_until, value = excluded.value;
END $$;

-- A round is a run of writes none of which bears on a later one. Gives, for each, whether it was applied.
-- "completes" are its last write's. With "shared", "also", "forget" or "rows", it has only one write.
CREATE FUNCTION settle(_queue integer, _round jsonb, _now float8, _may_hold boolean, _locked lane_ref[])
RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE _written boolean[]; _items text[]; _outcomes outcome[]; _nexts text[]; _each jsonb;
BEGIN
  SELECT array_agg(l.ctid IS NOT NULL), array_agg(l.head_key),
    array_agg((l.head_key, l.ctid, w.lane, l.head, l.claimed_at,
      w.kind, w.progress, w.due_at, w.refund, w.error, w.reason)::outcome) FILTER (WHERE l.ctid IS NOT NULL)
  INTO _written, _items, _outcomes
  FROM jsonb_to_recordset(_round->'writes')
    AS w (lane text, token text, kind text, progress text, due_at float8, refund boolean, error text, reason text)
  LEFT JOIN LATERAL (
    SELECT ctid, head, head_key, claimed_at FROM lanes
    WHERE key = w.lane AND queue = _queue AND token = w.token AND (_may_hold OR w.kind <> 'hold') LIMIT 1) l ON true;
  IF _outcomes IS NULL THEN RETURN _written; END IF;
  IF _round ? 'shared' AND has_conflict(_queue, _items[1], _round->'shared') THEN
    PERFORM join_lines(_queue, _outcomes[1], _round->'shared', _now);
    RETURN ARRAY[false];
  END IF;

  IF _round ? 'nexts' THEN _nexts := add_next_rows(_queue, _round->'nexts', _items, _now); END IF;
  PERFORM conclude(_queue, _outcomes, _now);
  IF _nexts IS NOT NULL THEN PERFORM make_heads(_queue, _nexts); END IF;
  IF _round ? 'also' THEN
    PERFORM conclude(_queue,
      outcomes_for(_queue, texts(_round->'also'), 'fail', NULL, _outcomes[1].error, _outcomes[1].reason), _now);
  END IF;
  IF _round ? 'waits' THEN
    UPDATE lanes l SET excuse = CASE WHEN w.waiting THEN 'waiting' END
    FROM jsonb_to_recordset(_round->'waits') AS w (n integer, lane text, waiting boolean),
      LATERAL (SELECT ctid FROM lanes WHERE key = w.lane AND queue = _queue LIMIT 1) found
    WHERE l.ctid = found.ctid AND _written[n];
  END IF;

  IF _round ? 'forget' THEN PERFORM erase(_queue, _round->'forget', _now, _locked); END IF;
  IF _round ? 'states' THEN PERFORM set_states(_queue, _round->'states', _items); END IF;
  IF _round ? 'steps' THEN PERFORM add_steps(_queue, _round->'steps', _items); END IF;
  IF _round ? 'results' THEN PERFORM add_results(_queue, _round->'results', _items); END IF;
  IF _round ? 'shared' THEN PERFORM write_shared(_round->'shared'->'writes'); END IF;
  IF _round ? 'outbound' THEN
    PERFORM add_rows(_queue | 1, ARRAY(
      SELECT r FROM jsonb_populate_recordset(NULL::new_row, _round->'outbound') r WHERE _written[n]), _now);
  END IF;
  IF _round ? 'rows' THEN
    FOR _each IN SELECT jsonb_array_elements(_round->'rows') LOOP
      PERFORM add_rows(queue_of(_each), ARRAY(SELECT r FROM jsonb_populate_recordset(NULL::new_row, _each->'rows') r), _now);
    END LOOP;
  END IF;
  IF _round ? 'completes' AND _written[cardinality(_written)] THEN
    PERFORM complete_rows(_queue, texts(_round->'completes'), _now);
  END IF;
  IF _round ? 'timers' THEN
    FOR _each IN SELECT t FROM jsonb_array_elements(_round->'timers') t WHERE _written[(t->'n')::integer] LOOP
      PERFORM change_timers(_queue, _each->>'lane', lane_name(_queue, _items[(_each->'n')::integer]), _each->'changes', _now);
    END LOOP;
  END IF;
  RETURN _written;
END $$;

CREATE FUNCTION exchange(_queue integer, _call jsonb, _host text, _may_claim boolean, _locked lane_ref[])
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _now float8 := _call->'now'; _claim jsonb := _call->'claim'; _rounds jsonb := _call->'rounds';
  _written boolean[] := '{}'; _claims json[] := '{}'; _due_at float8; _took record;
BEGIN
  FOR _n IN 0 .. jsonb_array_length(_rounds) - 1 LOOP
    _written := _written || settle(_queue, _rounds->_n, _now, _may_claim, _locked);
  END LOOP;

  IF _may_claim AND _claim IS NOT NULL THEN
    _took := claim((_queue, _host, _now, _claim->'leaseMs', _claim->'maxBytes')::claimant, _claim, _locked);
    _claims := _took.claims;
    _due_at := _took.again_at;
  ELSIF _may_claim THEN
    _due_at := next_due_at(_queue, _host, _now, false);
  END IF;
  RETURN json_build_object('written', _written, 'claims', _claims, 'nextDueAt', _due_at, 'counts', counts(_queue));
END $$;
`;
