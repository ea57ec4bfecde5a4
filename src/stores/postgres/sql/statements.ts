/**
 * Runs the application's own statements. The function keeps the connection's settings, and so names
 * nothing in our schema. `user-sql.ts` explains the transaction around it.
 */

const WATCHED_SETTINGS = `(
    SELECT name, current_setting(name) AS setting, true AS is_set FROM unnest(ARRAY['session_authorization', 'role']) name
    UNION ALL SELECT name, setting, source = 'session' FROM pg_catalog.pg_settings) watched`;

/** Selects, as a JSON object, the settings that this connection has been given since it was made. */
export const SAVE_SETTINGS = `SELECT jsonb_object_agg(name, setting)::text AS saved FROM ${WATCHED_SETTINGS} WHERE is_set`;

/** Puts back each setting that differs from `saved`, and selects its name. NULL resets a setting. */
export function restoreSettings(saved: string): string {
  return `SELECT name, set_config(name, ${saved}->>name, false) FROM ${WATCHED_SETTINGS}
    WHERE (is_set OR ${saved} ? name) AND setting IS DISTINCT FROM ${saved}->>name`;
}

/** The SQLSTATE with which any failure of theirs ends the transaction. Its detail is the original one. */
export const STATEMENT_FAILED = 'HW001';

export const STATEMENTS = `
-- "_writes" has the statements of each write, with the indexes of its call and of itself in that call.
-- Only the writes that were applied run theirs: "_written" has that part of each call's answer.
CREATE FUNCTION run_statements(_writes jsonb, _written jsonb, _saved jsonb, _lock text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _path text := current_setting('search_path');
  _write jsonb; _statement record; _prepare text; _cursor refcursor; _needed integer; _changed text[];
BEGIN
  -- Two hosts that each run several turns' statements could lock the same rows in different orders.
  IF _lock IS NOT NULL THEN PERFORM pg_advisory_xact_lock(hashtext(_lock), 0); END IF;
  FOR _write IN SELECT jsonb_array_elements(_writes) LOOP
    CONTINUE WHEN _written #> ARRAY[_write->>'call', _write->>'write'] <> 'true';
    FOR _statement IN SELECT * FROM jsonb_to_recordset(_write->'statements') AS (text text, params text[]) LOOP
      -- PREPARE infers the parameters' types, and takes nothing that could end the transaction.
      _prepare := 'PREPARE hawser_statement AS ' || _statement.text;
      -- The server's parser counts the statements. It opens no cursor on one or on several, but names only the one.
      IF strpos(_statement.text, ';') > 0 THEN
        BEGIN
          OPEN _cursor FOR EXECUTE _prepare;
        EXCEPTION WHEN invalid_cursor_definition THEN
          IF strpos(SQLERRM, 'PREPARE') = 0 THEN RAISE 'the text holds more than one statement'; END IF;
        END;
      END IF;
      EXECUTE _prepare;
      SELECT cardinality(parameter_types) INTO _needed FROM pg_prepared_statements WHERE name = 'hawser_statement';
      IF _needed <> cardinality(_statement.params) THEN
        RAISE 'the statement takes % parameters, and was given %', _needed, cardinality(_statement.params);
      END IF;
      EXECUTE 'EXECUTE hawser_statement' || coalesce(
        (SELECT '(' || string_agg(quote_nullable(param), ', ') || ')' FROM unnest(_statement.params) param), '');
      DEALLOCATE hawser_statement;
    END LOOP;
    SET CONSTRAINTS ALL IMMEDIATE;
    SET CONSTRAINTS ALL DEFERRED;
  END LOOP;

  -- The transaction has itself changed the three that are left out.
  IF current_setting('search_path') <> _path THEN _changed := '{search_path}'; END IF;
  SELECT _changed || array_agg(name) FILTER (WHERE name NOT IN
    ('search_path', 'statement_timeout', 'idle_in_transaction_session_timeout')) INTO _changed
  FROM (${restoreSettings('_saved')} OFFSET 0) restored;
  IF _changed IS NOT NULL AND jsonb_array_length(_writes) > 1 THEN
    RAISE 'one turn has changed % for the next', _changed;
  END IF;
EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
  -- A rollback leaves prepared statements as they are.
  IF EXISTS (SELECT FROM pg_prepared_statements WHERE name = 'hawser_statement') THEN DEALLOCATE hawser_statement; END IF;
  RAISE USING ERRCODE = '${STATEMENT_FAILED}', MESSAGE = SQLERRM, DETAIL = SQLSTATE;
END $$;
`;
