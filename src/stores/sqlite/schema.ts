/** Marks a file as Hawser's: "Hwsr" in ASCII. */
export const APPLICATION_ID = 0x48777372;

/**
 * Each entry takes the schema from its index to the next version. Released entries never change.
 *
 * Claims look only at `lanes`, so their cost does not depend on what waits behind a blocked lane.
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

  -- Every id on record, with the place of its row in "items" or "tombstones".
  CREATE TABLE ids (
    queue INTEGER NOT NULL,
    id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (queue, id)
  ) STRICT, WITHOUT ROWID;

  -- Unfinished and failed rows. "seq" is the order of admission across all queues.
  CREATE TABLE items (
    seq INTEGER PRIMARY KEY,
    queue INTEGER NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    control INTEGER NOT NULL,
    received_at REAL NOT NULL,
    queued_at REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    last_attempt_at REAL,
    last_error TEXT,
    reason TEXT,
    failed_at REAL,
    progress TEXT,
    payload TEXT NOT NULL
  ) STRICT;
  CREATE INDEX items_by_lane ON items (queue, lane) WHERE failed_at IS NULL;
  CREATE INDEX items_failed ON items (queue, failed_at) WHERE failed_at IS NOT NULL;
  CREATE INDEX items_by_reason ON items (queue, reason) WHERE reason IS NOT NULL;

  -- One row for each lane with unfinished items; "head" is the item that is claimed or is next.
  -- "state" is ready, waiting, claimed, suspect or 'on trial'. A CHECK would cost each update an index.
  -- "due_at" is the end of the wait or of the lease, and 0 in the other states.
  CREATE TABLE lanes (
    queue INTEGER NOT NULL,
    lane TEXT NOT NULL,
    state TEXT NOT NULL,
    due_at REAL NOT NULL,
    control INTEGER NOT NULL,
    head INTEGER NOT NULL,
    token TEXT,
    PRIMARY KEY (queue, lane)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX lanes_by_turn ON lanes (state, queue, due_at, control, head);
  CREATE INDEX lanes_waiting ON lanes (queue, head) WHERE state = 'waiting';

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

  CREATE TABLE sequence (last INTEGER NOT NULL) STRICT;
  INSERT INTO sequence VALUES (0);
  `,
];
