/** Timers and questions. Each function changes them only in lanes that are locked. */
export const TIMERS = `
-- A table, so that it is inlined.
CREATE FUNCTION due_timers(_queue integer, _now float8, _limit integer)
RETURNS TABLE (place tid, queue integer, lane_key text, due_at float8) LANGUAGE sql STABLE AS $$
  SELECT ctid, queue, lane_key, due_at FROM timers WHERE queue = _queue AND NOT has_fired AND due_at <= _now
  ORDER BY due_at, seq LIMIT _limit
$$;

-- Adds to a lane's counts and to its queue's.
CREATE FUNCTION count_timers(_queue integer, _key text, _lane text, _timers bigint, _questions bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE _left integer;
BEGIN
  IF (_timers, _questions) = (0, 0) THEN RETURN; END IF;
  INSERT INTO timer_counts AS c VALUES (_queue, _key, _lane, _timers, _questions)
  ON CONFLICT (queue, key) DO UPDATE SET timers = c.timers + _timers, questions = c.questions + _questions
  RETURNING timers + questions INTO _left;
  IF _left = 0 THEN DELETE FROM timer_counts WHERE queue = _queue AND key = _key; END IF;
  PERFORM tally(_queue, 0, 0, 0, 0, _timers, _questions);
END $$;

-- Deletes the timers that added these items. A newer timer of the same name has another item, and stays.
CREATE FUNCTION delete_fired_timers(_queue integer, _items text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _lane record;
BEGIN
  FOR _lane IN
    WITH deleted AS (
      DELETE FROM timers WHERE ctid = ANY (ARRAY(
        SELECT t.ctid FROM unnest(_items) k,
          LATERAL (SELECT lane_key, timer FROM items WHERE key = k AND queue = _queue LIMIT 1) i,
          LATERAL (SELECT ctid, item FROM timers WHERE lane_key = i.lane_key AND queue = _queue AND key = i.timer LIMIT 1) t
        WHERE t.item = k))
      RETURNING lane_key, kind)
    SELECT lane_key AS key, count(*) FILTER (WHERE kind = 'timer') AS timers, count(*) FILTER (WHERE kind = 'question') AS questions
    FROM deleted GROUP BY lane_key
  LOOP
    PERFORM count_timers(_queue, _lane.key, NULL, -_lane.timers, -_lane.questions);
  END LOOP;
END $$;

-- A change has the columns of a timer, or only "key" and "kind" if it removes one.
CREATE FUNCTION change_timers(_queue integer, _key text, _lane text, _changes jsonb, _now float8)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE _new timers; _old record; _added integer; _timers integer := 0; _questions integer := 0; _cancelled text[];
BEGIN
  FOR _new IN SELECT * FROM jsonb_populate_recordset(NULL::timers, _changes) LOOP
    SELECT ctid, item, due_at, rule, has_fired INTO _old FROM timers WHERE lane_key = _key AND queue = _queue AND key = _new.key;
    -- The same id shows a call that is repeated because its answer was lost.
    CONTINUE WHEN _old.item IS NOT DISTINCT FROM _new.item;
    DELETE FROM timers WHERE ctid = _old.ctid;
    IF _old.has_fired THEN _cancelled := _cancelled || _old.item; END IF;
    IF _new.item IS NOT NULL THEN
      INSERT INTO timers VALUES (_key, _queue, _new.key, _lane, _new.kind, _new.name, _new.item, _new.id, nextval('admissions'),
        CASE WHEN _old.rule = _new.rule THEN _old.due_at ELSE _new.due_at END, false, _new.rule, _new.tags, _new.payload);
    END IF;
    _added := (_new.item IS NOT NULL)::integer - (_old.item IS NOT NULL)::integer;
    IF _new.kind = 'timer' THEN _timers := _timers + _added; ELSE _questions := _questions + _added; END IF;
  END LOOP;
  PERFORM count_timers(_queue, _key, _lane, _timers, _questions);
  IF _cancelled IS NOT NULL THEN PERFORM complete_rows(_queue, _cancelled, _now); END IF;
END $$;

CREATE FUNCTION schedule(_queue integer, _call jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _key text := _call->>'key'; _change jsonb := _call->'change';
BEGIN
  IF _change ? 'item'
    AND NOT EXISTS (SELECT FROM timers WHERE lane_key = _key AND queue = _queue AND key = _change->>'key')
    AND (_call->'max')::float8 < 1 + coalesce((
      SELECT CASE _change->>'kind' WHEN 'timer' THEN timers ELSE questions END
      FROM timer_counts WHERE queue = _queue AND key = _key), 0)
  THEN RETURN false; END IF;
  PERFORM change_timers(_queue, _key, _call->>'lane', jsonb_build_array(_change), (_call->'now')::float8);
  RETURN true;
END $$;

-- Fires as many timers as the ready low lanes leave of _limit, and says how many. A lane's timers are
-- all passed over unless this batch has locked it, so they keep their order. "IS TRUE" has the
-- planner hash the list of lanes, which it would otherwise search once for each timer.
CREATE FUNCTION fire_timers(_queue integer, _now float8, _limit integer, _locked lane_ref[]) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE _rows new_row[]; _added text[]; _row new_row;
BEGIN
  _limit := _limit - (SELECT count(*) FROM (
    SELECT FROM lanes WHERE queue = _queue AND state = 'ready' AND control = false AND low = true AND bytes IS NULL
    LIMIT _limit) ready);
  WITH fired AS (
    UPDATE timers SET has_fired = true WHERE ctid = ANY (ARRAY(
      SELECT place FROM due_timers(_queue, _now, least(_limit, 10000))
      WHERE (lane_key IN (SELECT key FROM unnest(_locked) WHERE queue = _queue)) IS TRUE))
    RETURNING *)
  SELECT array_agg((NULL, item, id, lane, lane_key, false, NULL, true, NULL, key, payload, NULL)::new_row ORDER BY due_at, seq)
  INTO _rows FROM fired;
  IF _rows IS NULL THEN RETURN 0; END IF;
  _added := add_rows(_queue, _rows, _now);
  -- A timer whose id was already known adds no row, so no row's end would delete it.
  IF cardinality(_added) < cardinality(_rows) THEN
    FOR _row IN SELECT * FROM unnest(_rows) WHERE key NOT IN (SELECT unnest(_added)) LOOP
      PERFORM count_timers(_queue, lane_key, lane, -(kind = 'timer')::integer, -(kind = 'question')::integer)
      FROM timers WHERE lane_key = _row.lane_key AND queue = _queue AND key = _row.timer;
      DELETE FROM timers WHERE lane_key = _row.lane_key AND queue = _queue AND key = _row.timer;
    END LOOP;
  END IF;
  RETURN cardinality(_rows);
END $$;
`;
