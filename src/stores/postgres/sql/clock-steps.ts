/** Keeps waits, leases and ages at their length when a wall clock is stepped. */
export const CLOCK_STEPS = `
-- Dates beyond this can only have been set before a step back.
CREATE FUNCTION future(_now float8) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$ SELECT _now + 250 $$;

-- How far the clock has been stepped since an item was admitted, as a table so that it is inlined.
-- An item's dates stay as they are, because there may be millions.
CREATE FUNCTION stepped(_queue integer, _seq bigint) RETURNS TABLE (ms float8) LANGUAGE sql STABLE AS $$
  SELECT coalesce(sum(ms), 0) FROM clock_steps WHERE queue = _queue AND seq > _seq
$$;

-- Hosts whose clocks are stepped together each tell of it, and the first one's word stands.
CREATE FUNCTION apply_steps(_queue integer, _steps jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _kept CONSTANT integer := 100; _step record;
BEGIN
  IF NOT pg_try_advisory_xact_lock(hashtext(current_schema() || ' clock'), _queue) THEN RETURN; END IF;
  FOR _step IN SELECT * FROM jsonb_to_recordset(_steps) AS (ms float8, "from" float8, "to" float8) LOOP
    CONTINUE WHEN EXISTS (SELECT FROM clock_steps
      WHERE queue = _queue AND abs(ms - _step.ms) < 250 AND latest >= _step."from" AND earliest <= _step."to");
    INSERT INTO clock_steps VALUES (_queue, nextval('admissions'), _step.ms, _step."from", _step."to");
    UPDATE lanes SET due_at = due_at + _step.ms, waiting_since = waiting_since + _step.ms
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM lanes WHERE queue = _queue AND state = 'waiting' FOR UPDATE SKIP LOCKED));
  END LOOP;
  DELETE FROM clock_steps WHERE queue = _queue AND seq <= (
    SELECT seq FROM clock_steps WHERE queue = _queue ORDER BY seq DESC OFFSET _kept LIMIT 1);
END $$;

-- A wait or a lease that began in the future shows a step back that nobody saw. It begins again now.
CREATE FUNCTION limit_waits(_queue integer, _now float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _clock float8 := clock_ms();
BEGIN
  UPDATE lanes SET due_at = _clock + due_at - renewed_at, renewed_at = _clock WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM lanes WHERE queue = _queue AND state IN ('claimed', 'on trial') AND renewed_at > future(_clock)
    FOR UPDATE SKIP LOCKED));
  UPDATE lanes SET due_at = _now + due_at - waiting_since, waiting_since = _now WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM lanes WHERE queue = _queue AND waiting_since > future(_now) FOR UPDATE SKIP LOCKED));
END $$;
`;
