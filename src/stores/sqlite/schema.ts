/** Marks a file as Hawser's: "Hwsr" in ASCII. */
export const APPLICATION_ID = 0x48777372;

/**
 * Each entry takes the schema from its index to the next version. Released entries never change.
 *
 * A commit costs what the pages that it changes cost. So whatever every row passes through is kept
 * in order of admission, where the rows of one commit are neighbours, and never by id or by lane.
 * Ids, lanes, cursors and error texts are stored with JSON's escapes.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE queues (
    queue INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    account TEXT NOT NULL,
    direction TEXT NOT NULL,
    backlog INTEGER NOT NULL DEFAULT 0,
    backlog_bytes INTEGER NOT NULL DEFAULT 0,
    completed INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    UNIQUE (channel, account, direction)
  ) STRICT;

  -- Unfinished rows, never updated. "seq" is the order of admission across all queues, and is never
  -- used twice. A row leaves for "failures" or "tombstones" under the same "seq".
  CREATE TABLE items (
    seq INTEGER PRIMARY KEY,
    queue INTEGER NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    control INTEGER NOT NULL,
    received_at REAL NOT NULL,
    queued_at REAL NOT NULL,
    payload TEXT NOT NULL
  ) STRICT;
  CREATE INDEX items_in_order ON items (queue, seq, lane, control);

  -- What has happened to an item at the head of its lane. An item without an entry is untried.
  -- "state" is ready, waiting, claimed, suspect or 'on trial'.
  -- "due_at" is the end of the wait or of the lease, and 0 in the other states.
  CREATE TABLE heads (
    queue INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    state TEXT NOT NULL,
    due_at REAL NOT NULL,
    token TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    last_attempt_at REAL,
    last_error TEXT,
    progress TEXT,
    PRIMARY KEY (queue, seq)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX heads_on_trial ON heads (token) WHERE state = 'on trial';

  CREATE TABLE failures (
    seq INTEGER PRIMARY KEY,
    queue INTEGER NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    control INTEGER NOT NULL,
    received_at REAL NOT NULL,
    attempts INTEGER NOT NULL,
    last_attempt_at REAL,
    last_error TEXT NOT NULL,
    settled_at REAL NOT NULL,
    reason TEXT NOT NULL,
    progress TEXT,
    payload TEXT NOT NULL
  ) STRICT;
  CREATE INDEX failures_by_age ON failures (queue, settled_at);
  CREATE INDEX failures_by_reason ON failures (queue, reason);

  CREATE TABLE tombstones (
    queue INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    received_at REAL NOT NULL,
    attempts INTEGER NOT NULL,
    settled_at REAL NOT NULL,
    reason TEXT,
    progress TEXT,
    PRIMARY KEY (queue, seq)
  ) STRICT, WITHOUT ROWID;

  -- Where each id is on record, by a hash of its queue and text: "ids" with "ids_added", less "ids_removed".
  CREATE TABLE ids (
    hash INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (hash, seq)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE ids_added (seq INTEGER PRIMARY KEY, hash INTEGER NOT NULL) STRICT;
  CREATE TABLE ids_removed (seq INTEGER NOT NULL, hash INTEGER NOT NULL) STRICT;

  CREATE TABLE lane_states (
    queue INTEGER NOT NULL,
    lane TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (queue, lane)
  ) STRICT;

  CREATE TABLE cursors (
    queue INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (queue, key)
  ) STRICT, WITHOUT ROWID;

  -- What the latest owner last said of itself: one row at most.
  CREATE TABLE notices (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    at REAL NOT NULL,
    status TEXT NOT NULL
  ) STRICT;

  -- One row: the last "seq" given out, and the seed of this store's hashes.
  CREATE TABLE store (last_seq INTEGER NOT NULL, seed INTEGER NOT NULL) STRICT;
  INSERT INTO store VALUES (0, random() >> 32);
  `,
  `
  -- The application's tables share the file, so all our names get a prefix.
  ALTER TABLE queues RENAME TO hawser_queues;
  ALTER TABLE items RENAME TO hawser_items;
  ALTER TABLE heads RENAME TO hawser_heads;
  ALTER TABLE failures RENAME TO hawser_failures;
  ALTER TABLE tombstones RENAME TO hawser_tombstones;
  ALTER TABLE ids RENAME TO hawser_ids;
  ALTER TABLE ids_added RENAME TO hawser_ids_added;
  ALTER TABLE ids_removed RENAME TO hawser_ids_removed;
  ALTER TABLE lane_states RENAME TO hawser_lane_states;
  ALTER TABLE cursors RENAME TO hawser_cursors;
  ALTER TABLE notices RENAME TO hawser_notices;
  ALTER TABLE store RENAME TO hawser_store;
  DROP INDEX items_in_order;
  DROP INDEX heads_on_trial;
  DROP INDEX failures_by_age;
  DROP INDEX failures_by_reason;
  CREATE INDEX hawser_items_in_order ON hawser_items (queue, seq, lane, control);
  CREATE INDEX hawser_heads_on_trial ON hawser_heads (token) WHERE state = 'on trial';
  CREATE INDEX hawser_failures_by_age ON hawser_failures (queue, settled_at);
  CREATE INDEX hawser_failures_by_reason ON hawser_failures (queue, reason);

  -- Attempts that ended in a crash for which the item is not blamed.
  ALTER TABLE hawser_heads ADD excused INTEGER NOT NULL DEFAULT 0;
  -- Trials that it gave back, or that had made way for another suspect's when a crash came.
  ALTER TABLE hawser_heads ADD overtaken INTEGER NOT NULL DEFAULT 0;
  -- How long its next trial may have the process to itself.
  ALTER TABLE hawser_heads ADD isolation_ms REAL NOT NULL DEFAULT 0;
  -- Why a crash would not count against the claim: it is 'waiting', or it has been found to have
  -- 'shared' its process with other claims, or to have been 'overtaken' by a later trial.
  ALTER TABLE hawser_heads ADD excuse TEXT;
  -- The size of a claim that is large.
  ALTER TABLE hawser_heads ADD bytes INTEGER;
  CREATE INDEX hawser_heads_large ON hawser_heads (bytes) WHERE bytes IS NOT NULL;
  -- When the wait began.
  ALTER TABLE hawser_heads ADD since REAL;
  UPDATE hawser_heads SET since = last_attempt_at WHERE state = 'waiting';
  CREATE INDEX hawser_heads_since ON hawser_heads (queue, since) WHERE since IS NOT NULL;

  -- The latest steps of the wall clock. The dates of the rows before "seq" are off by "ms".
  CREATE TABLE hawser_clock_steps (
    queue INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    ms REAL NOT NULL,
    earliest REAL NOT NULL,
    latest REAL NOT NULL,
    PRIMARY KEY (queue, seq)
  ) STRICT, WITHOUT ROWID;
  `,
];
