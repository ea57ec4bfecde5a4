/** The running hosts, their leases on accounts, and the keys that they remember for each other. */
export const HOSTS = `
-- The lock keeps the lease from changing hands before this transaction ends.
CREATE FUNCTION holds(_account integer, _host text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM leases WHERE account = _account AND host = _host AND ends_at > clock_ms() FOR KEY SHARE;
  RETURN FOUND;
END $$;

-- A lease that is being handed over already counts for its heir.
CREATE FUNCTION load_of(_host text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT count(*) FROM leases WHERE coalesce(heir, host) = _host COLLATE "C");
END $$;

-- A free lease goes to its heir, to a bidder below its even share, or to the least loaded one.
CREATE FUNCTION bid(_account integer, _host text, _lease_ms float8, _bids integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE _now float8 := clock_ms(); _lease leases; _rivals text[]; _rival record; _load bigint;
BEGIN
  INSERT INTO bids VALUES (_account, _host, _now + _lease_ms, _now)
  ON CONFLICT (account, host) DO UPDATE SET ends_at = excluded.ends_at, renewed_at = _now;
  SELECT * INTO _lease FROM leases WHERE account = _account;
  -- The database's clock has been stepped back, so the lease begins again now.
  IF _lease.renewed_at > future(clock_ms()) THEN
    UPDATE leases SET ends_at = _now + ends_at - renewed_at, renewed_at = _now WHERE account = (
      SELECT account FROM leases WHERE account = _account AND renewed_at > future(_now) FOR UPDATE SKIP LOCKED);
  END IF;
  IF _lease.host <> _host AND _lease.ends_at > _now THEN RETURN 'elsewhere'; END IF;
  SELECT * INTO _lease FROM leases WHERE account = _account FOR UPDATE SKIP LOCKED;
  IF NOT FOUND OR (_lease.host <> _host AND _lease.ends_at > _now) THEN RETURN 'elsewhere'; END IF;

  _rivals := ARRAY(
    SELECT host FROM bids WHERE account = _account AND host <> _host AND ends_at > _now AND renewed_at <= future(clock_ms()));
  SELECT rival AS host, load_of(rival) AS load INTO _rival FROM unnest(_rivals) rival ORDER BY 2 LIMIT 1;
  IF _rival.host IS NOT NULL THEN _load := load_of(_host); END IF;

  IF _lease.host = _host THEN
    IF NOT coalesce(_lease.heir = ANY (_rivals), false) THEN
      _lease.heir := CASE WHEN _load > _rival.load + 1 THEN _rival.host END;
    END IF;
  ELSIF _lease.heir = ANY (_rivals) OR (_lease.heir IS DISTINCT FROM _host
    AND _load > _rival.load AND _load >= _bids / (cardinality(_rivals) + 1)) THEN
    RETURN 'elsewhere';
  ELSE
    _lease.heir := NULL;
  END IF;
  UPDATE leases SET host = _host, heir = _lease.heir, ends_at = _now + _lease_ms, renewed_at = _now WHERE account = _account;
  RETURN CASE WHEN _lease.heir IS NULL THEN 'held' ELSE 'surplus' END;
END $$;

CREATE FUNCTION let_go(_account integer, _host text, _for_good boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM bids WHERE _for_good AND account = _account AND host = _host;
  UPDATE leases SET host = NULL, ends_at = 0 WHERE account = _account AND host = _host;
  IF FOUND THEN
    PERFORM pg_notify(current_schema(), concat_ws(' ', _host, key, 'lease')) FROM accounts WHERE account = _account;
  END IF;
END $$;

-- Hosts that have stopped, or been silent for a day, are forgotten when another starts.
CREATE FUNCTION acquire(_host text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _long_ago float8 := clock_ms() - 24 * 3600 * 1000;
BEGIN
  UPDATE hosts SET acquired = true WHERE host = _host;
  DELETE FROM hosts WHERE host IN (
    SELECT host FROM hosts WHERE host <> _host AND (closed OR alive_until < _long_ago) FOR UPDATE SKIP LOCKED);
  DELETE FROM bids WHERE (account, host) IN (
    SELECT account, host FROM bids WHERE ends_at < _long_ago FOR UPDATE SKIP LOCKED);
END $$;

-- Each call deletes more expired keys than it adds, so the table levels off.
CREATE FUNCTION remember(_keys text[], _ttl_ms float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _now float8 := clock_ms();
BEGIN
  INSERT INTO memos SELECT DISTINCT unnest(_keys), _now + _ttl_ms
  ON CONFLICT (key) DO UPDATE SET ends_at = excluded.ends_at;
  DELETE FROM memos WHERE key = ANY (ARRAY(
    SELECT key FROM memos WHERE ends_at < _now ORDER BY ends_at LIMIT 2 * cardinality(_keys) FOR UPDATE SKIP LOCKED));
END $$;
`;
