/** How rows enter a queue. Each function expects their lanes to be locked. */
export const APPEND = `
-- "n" numbers, from 1, the entry or the write that brings the row. An id that is its key is left out.
CREATE TYPE new_row AS (
  n integer, key text COLLATE "C", id text, lane text, lane_key text COLLATE "C",
  control boolean, target text, low boolean, about text, timer text, payload text, files text[]
);

-- Gives the keys of the rows that it added. Of two rows with one key, the first stands.
-- An ordinary row raises a low lane.
CREATE FUNCTION add_rows(_queue integer, _rows new_row[], _now float8) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE _added text[]; _bytes bigint; _has_low boolean; _has_files boolean;
BEGIN
  WITH added AS (
    INSERT INTO items (key, queue, seq, state, id, lane, lane_key, control, target, low, about, timer,
      received_at, queued_at, bytes, payload, has_files)
    SELECT key, _queue, nextval('admissions'), 'unfinished', coalesce(id, key), lane, lane_key,
      control IS TRUE, target, low IS TRUE, about, timer, _now, _now, octet_length(payload), payload, files IS NOT NULL
    FROM unnest(_rows)
    ON CONFLICT DO NOTHING RETURNING key, seq, lane_key, control, low, bytes, has_files
  ), opened AS (
    INSERT INTO lanes (key, queue, state, control, head, head_key, low)
    SELECT DISTINCT ON (lane_key) lane_key, _queue, 'ready', control, seq, key, low FROM added ORDER BY lane_key, seq
    ON CONFLICT (key, queue) DO UPDATE
    SET state = coalesce(nullif(lanes.state, 'idle'), 'ready'), control = excluded.control, low = excluded.low,
      head = coalesce(lanes.head, excluded.head), head_key = coalesce(lanes.head_key, excluded.head_key)
    WHERE lanes.state = 'idle' OR lanes.low AND NOT excluded.low
  )
  SELECT coalesce(array_agg(key), '{}'), coalesce(sum(bytes), 0), bool_or(low), bool_or(has_files)
  INTO _added, _bytes, _has_low, _has_files FROM added;
  IF _has_files THEN PERFORM use_files(_queue, _rows, _added); END IF;
  IF _has_low THEN
    UPDATE lanes SET low = false WHERE queue = _queue AND low AND key = ANY (ARRAY(
      SELECT lane_key FROM items WHERE key = ANY (_added) AND queue = _queue AND NOT low));
  END IF;
  PERFORM tally(_queue, cardinality(_added), _bytes, 0, 0);
  RETURN _added;
END $$;

-- The number of the first new row for which the account has no room, if there is one.
CREATE FUNCTION first_refused(_queue integer, _rows new_row[], _limits jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE _room float8; _room_bytes float8;
BEGIN
  SELECT (_limits->'maxEvents')::float8 - coalesce(sum(backlog), 0),
    (_limits->'maxBytes')::float8 - coalesce(sum(bytes), 0)
  INTO _room, _room_bytes FROM tallies WHERE queue IN (_queue, _queue # 1);
  IF cardinality(_rows) <= _room AND (SELECT sum(octet_length(payload)) FROM unnest(_rows)) <= _room_bytes THEN
    RETURN NULL;
  END IF;
  RETURN (
    SELECT min(n) FROM (
      SELECT n, count(*) OVER (ORDER BY n) AS count, sum(bytes) OVER (ORDER BY n) AS bytes
      FROM (SELECT DISTINCT ON (key) key, n, octet_length(payload) AS bytes FROM unnest(_rows) ORDER BY key, n) r
      WHERE (SELECT seq FROM items WHERE key = r.key AND queue = _queue) IS NULL) running
    WHERE count - 1 >= _room OR bytes > _room_bytes);
END $$;

CREATE FUNCTION move_cursors(_queue integer, _moves jsonb, _before integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _move record;
BEGIN
  FOR _move IN
    SELECT DISTINCT ON (key) key, value FROM jsonb_to_recordset(_moves) AS (n integer, key text COLLATE "C", value text)
    WHERE _before IS NULL OR n < _before ORDER BY key, n DESC
  LOOP
    IF _move.value IS NULL THEN
      DELETE FROM cursors WHERE key = _move.key AND queue = _queue;
    ELSE
      INSERT INTO cursors VALUES (_move.key, _queue, _move.value)
      ON CONFLICT (key, queue) DO UPDATE SET value = excluded.value;
    END IF;
  END LOOP;
END $$;

-- Answers with the exceptions alone: the entry from which on nothing was written, and the known rows by entry.
CREATE FUNCTION append(_queue integer, _call jsonb, _may_move boolean) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  _rows new_row[] := ARRAY(SELECT r FROM jsonb_populate_recordset(NULL::new_row, _call->'rows') r);
  _fitting new_row[] := _rows; _full_at integer; _added text[]; _known json; _is_any_gone boolean;
BEGIN
  IF _call ? 'limits' THEN _full_at := first_refused(_queue, _rows, _call->'limits'); END IF;
  IF _full_at IS NOT NULL THEN _fitting := ARRAY(SELECT r FROM unnest(_rows) r WHERE n < _full_at); END IF;
  _added := add_rows(_queue, _fitting, (_call->'now')::float8);

  IF cardinality(_added) < cardinality(_rows) THEN
    WITH known AS MATERIALIZED (
      SELECT n, row_of(_queue, key) AS stored
      FROM (SELECT key, n, min(n) OVER (PARTITION BY key) AS first FROM unnest(_rows)) r
      WHERE n > first OR key NOT IN (SELECT unnest(_added)))
    SELECT json_object_agg(n, stored), bool_or(stored IS NULL AND (_full_at IS NULL OR n < _full_at))
    INTO _known, _is_any_gone FROM known;
    IF _is_any_gone THEN
      RAISE serialization_failure USING MESSAGE = 'an id was forgotten while it was being offered again';
    END IF;
  END IF;
  IF _call ? 'moves' AND _may_move THEN PERFORM move_cursors(_queue, _call->'moves', _full_at); END IF;
  RETURN json_build_object('fullAt', _full_at, 'known', _known);
END $$;
`;
