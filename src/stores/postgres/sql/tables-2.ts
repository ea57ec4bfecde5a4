/** What format 2 adds to the tables in `tables.ts`, which are format 1's and never change. */
export const TABLES_2 = `
-- A table without a key cannot be updated while a publication includes it.
ALTER TABLE hawser_format ADD PRIMARY KEY (version);

ALTER TABLE items
  -- Attempts that ended in a crash for which the item is not blamed.
  ADD excused integer NOT NULL DEFAULT 0,
  -- Trials that it gave back, or that had made way for another suspect's when a crash came.
  ADD overtaken integer NOT NULL DEFAULT 0,
  -- How long its next trial may have a host to itself.
  ADD isolation_ms float8 NOT NULL DEFAULT 0,
  -- Claims that it lost while its host was alive, but stood still.
  ADD stalls integer NOT NULL DEFAULT 0,
  ADD low boolean NOT NULL DEFAULT false,
  -- For a control row or an outbox row, the inbox lane of its conversation.
  ADD about text,
  -- It took a settled item's place at the head of its lane, and with it that item's seq.
  ADD is_next boolean NOT NULL DEFAULT false,
  -- The key of the timer that it came from.
  ADD timer text COLLATE "C",
  ADD has_steps boolean NOT NULL DEFAULT false,
  ADD has_files boolean NOT NULL DEFAULT false,
  -- Its place in the lines for shared keys, from a conflict until a claim ends without one.
  ADD ticket bigint;

ALTER TABLE lanes
  -- Why a crash would not count against the claim: it is 'waiting', or it has been found to have
  -- 'shared' its host with other claims, or to have been 'overtaken' by a later trial.
  ADD excuse text,
  -- Suspects are tried in this order.
  ADD trial_rank integer NOT NULL DEFAULT 0,
  -- The size of a head that has been found to be large, while it is ready or claimed.
  ADD bytes bigint,
  -- When the wait began, on a host's clock, and when the lease did, on the database's.
  ADD waiting_since float8,
  ADD renewed_at float8,
  -- All its unfinished items are low.
  ADD low boolean NOT NULL DEFAULT false,
  -- The unfinished items before this seq are low, except perhaps the head. So none is examined twice.
  ADD low_until bigint;
UPDATE lanes l SET waiting_since = (SELECT last_attempt_at FROM items WHERE key = l.head_key AND queue = l.queue)
WHERE state = 'waiting';
DROP INDEX lanes_ready, lanes_suspect, lanes_on_trial;
CREATE INDEX lanes_ready ON lanes (queue, control, low, head) WHERE state = 'ready';
CREATE INDEX lanes_suspect ON lanes (queue, trial_rank, head) WHERE state = 'suspect';
CREATE INDEX lanes_large ON lanes (queue, control, low, head) WHERE bytes IS NOT NULL;
CREATE INDEX lanes_waiting_since ON lanes (queue, waiting_since) WHERE waiting_since IS NOT NULL;

-- Where the host's trials stand: see advance_trial.
ALTER TABLE hosts ADD trial jsonb;
ALTER TABLE leases ADD renewed_at float8 NOT NULL DEFAULT 0;
ALTER TABLE bids ADD renewed_at float8 NOT NULL DEFAULT 0;

-- The latest steps of the hosts' clocks. The dates of the items before "seq" are off by "ms".
CREATE TABLE clock_steps (
  queue integer NOT NULL,
  seq bigint NOT NULL,
  ms float8 NOT NULL,
  earliest float8 NOT NULL,
  latest float8 NOT NULL,
  PRIMARY KEY (queue, seq)
);

-- "lane" is the lane's name, where its key is a hash.
ALTER TABLE lane_states ADD lane text, DROP CONSTRAINT lane_states_pkey, ADD PRIMARY KEY (queue, key);

ALTER TABLE tallies ADD timers bigint NOT NULL DEFAULT 0, ADD questions bigint NOT NULL DEFAULT 0;

-- Only a batch that has locked a lane changes its timers. "key" stands for the kind and the name
-- together, and "item" is the key of the item that the timer adds when it fires.
CREATE TABLE timers (
  lane_key text COLLATE "C" NOT NULL,
  queue integer NOT NULL,
  key text COLLATE "C" NOT NULL,
  lane text,
  -- timer or question
  kind text NOT NULL,
  name text NOT NULL,
  item text COLLATE "C" NOT NULL,
  id text NOT NULL,
  seq bigint NOT NULL,
  due_at float8,
  has_fired boolean NOT NULL,
  rule text,
  tags text[],
  payload text NOT NULL,
  PRIMARY KEY (lane_key, queue, key)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX timers_due ON timers (queue, due_at, seq) WHERE NOT has_fired AND due_at IS NOT NULL;
CREATE INDEX timers_by_kind ON timers (kind, queue, due_at, seq) WHERE NOT has_fired;

-- One row for each lane that has timers.
CREATE TABLE timer_counts (
  queue integer NOT NULL,
  key text COLLATE "C" NOT NULL,
  lane text,
  timers integer NOT NULL,
  questions integer NOT NULL,
  PRIMARY KEY (queue, key)
) WITH (fillfactor = 70);

CREATE TABLE steps (
  item text COLLATE "C" NOT NULL,
  queue integer NOT NULL,
  key text COLLATE "C" NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (item, queue, key)
);

-- "id" is the SHA-256 of "bytes", in hexadecimal. "uses" is how often "file_uses" names it, and never 0.
CREATE TABLE files (
  id text COLLATE "C" PRIMARY KEY,
  uses bigint NOT NULL,
  bytes bytea NOT NULL
) WITH (fillfactor = 70);
-- Most files are compressed already, and few stay long.
ALTER TABLE files ALTER bytes SET STORAGE EXTERNAL;

-- One row for each unfinished or failed item that has files.
CREATE TABLE file_uses (
  item text COLLATE "C" NOT NULL,
  queue integer NOT NULL,
  files text[] NOT NULL,
  PRIMARY KEY (item, queue)
);

-- "item" is the key of the result's id, and "lane" the inbox lane with which it is erased. For an
-- outbox row that was about none, "lane" is what "unmarked" makes of its destination.
CREATE TABLE results (
  item text COLLATE "C" NOT NULL,
  queue integer NOT NULL,
  lane text COLLATE "C",
  keep_until float8 NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (item, queue)
);
CREATE INDEX results_by_end ON results (queue, keep_until);
CREATE INDEX results_by_lane ON results (queue, left(lane, 200));

-- "name" is the application's key, without escapes so that it sorts by its bytes.
CREATE TABLE shared (
  key text COLLATE "C" PRIMARY KEY,
  name text COLLATE "C" NOT NULL,
  version bigint NOT NULL,
  value text NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX shared_by_name ON shared (left(name, 500));

-- The items that wait for each shared key. "place" is the item's ticket, or 0 once the key is
-- reserved for it. Meanwhile its lane is waiting, with no "due_at".
CREATE TABLE lines (
  key text COLLATE "C" NOT NULL,
  place bigint NOT NULL,
  ticket bigint NOT NULL,
  name text COLLATE "C" NOT NULL,
  queue integer NOT NULL,
  lane_key text COLLATE "C" NOT NULL,
  reserved_at float8,
  -- The key is reserved, but the lane was locked and has yet to be made ready.
  needs_waking boolean NOT NULL DEFAULT false,
  PRIMARY KEY (key, place)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE INDEX lines_by_ticket ON lines (ticket);
CREATE INDEX lines_reserved ON lines (reserved_at) WHERE reserved_at IS NOT NULL;
CREATE INDEX lines_to_wake ON lines (queue) WHERE needs_waking;
`;
