/**
 * The files of outbox rows. A batch only notes how their counts of uses change, and applies that last
 * of all, in order of id. So whoever has locked a file waits for no lane, and hosts do not deadlock.
 */

/** The cursor that holds a batch's bytes, where `run_batch` cannot be given a parameter. */
export const BYTES_CURSOR = 'hawser_bytes';

export const FILES = `
-- A setting carries the changes to the end of the batch, as "id change,id change,".
CREATE FUNCTION noted_file_changes() RETURNS text LANGUAGE sql STABLE AS $$
  SELECT coalesce(current_setting('hawser.files', true), '')
$$;

CREATE FUNCTION note_file_changes(_files text[], _change integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF _files = '{}' THEN RETURN; END IF;
  PERFORM set_config('hawser.files', noted_file_changes() || string_agg(id || ' ' || change || ',', ''), true)
  FROM (SELECT id, count(*) * _change AS change FROM unnest(_files) id GROUP BY id) counted;
END $$;

-- "_added" are the keys of those of "_rows" that were new. Of two rows with one key, it was the first.
CREATE FUNCTION use_files(_queue integer, _rows new_row[], _added text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _files text[];
BEGIN
  WITH used AS (
    INSERT INTO file_uses SELECT key, _queue, files
    FROM (SELECT DISTINCT ON (key) key, files FROM unnest(_rows) WITH ORDINALITY ORDER BY key, ordinality) r
    WHERE files IS NOT NULL AND (key IN (SELECT unnest(_added))) IS TRUE RETURNING files)
  SELECT ARRAY(SELECT unnest(files) FROM used) INTO _files;
  PERFORM note_file_changes(_files, 1);
END $$;

CREATE FUNCTION release_files(_queue integer, _keys text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _files text[];
BEGIN
  WITH released AS (DELETE FROM file_uses WHERE item = ANY (_keys) AND queue = _queue RETURNING files)
  SELECT ARRAY(SELECT unnest(files) FROM released) INTO _files;
  PERFORM note_file_changes(_files, -1);
END $$;

-- "_places" gives, by id, the offset and the length in "_bytes" of every file that the batch brings.
-- So one that another host has just deleted can be stored again.
CREATE FUNCTION apply_file_changes(_places jsonb, _bytes bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _id text; _change bigint; _uses bigint;
BEGIN
  FOR _id, _change IN
    SELECT split_part(noted, ' ', 1) COLLATE "C", sum(split_part(noted, ' ', 2)::bigint)
    FROM unnest(string_to_array(rtrim(noted_file_changes(), ','), ',')) noted GROUP BY 1 ORDER BY 1
  LOOP
    CONTINUE WHEN _change = 0;
    UPDATE files SET uses = uses + _change WHERE id = _id RETURNING uses INTO _uses;
    IF _uses = 0 THEN
      DELETE FROM files WHERE id = _id;
    ELSIF _uses IS NULL AND _change > 0 THEN
      INSERT INTO files VALUES (_id, _change, substr(_bytes, (_places->_id->0)::integer + 1, (_places->_id->1)::integer))
      ON CONFLICT (id) DO UPDATE SET uses = files.uses + _change;
    END IF;
  END LOOP;
END $$;

CREATE FUNCTION staged_bytes() RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE _cursor refcursor := '${BYTES_CURSOR}'; _bytes bytea;
BEGIN
  FETCH _cursor INTO _bytes;
  CLOSE _cursor;
  RETURN _bytes;
END $$;
`;
