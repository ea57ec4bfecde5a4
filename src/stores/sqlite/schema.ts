/** Marks a file as Hawser's: "Hwsr" in ASCII. */
export const APPLICATION_ID = 0x48777372;

/**
 * Part of format 2: fills in `about` from the conversation at `path` in each payload, as `laneOf`
 * would name it. `->` keeps JSON's escapes. A payload that is not one of ours leaves it NULL.
 */
function fillAbout(path: string, condition: string): string {
  const part = (name: string): string => {
    const quoted = `(payload -> '${path}.${name}')`;
    const text = `substr(${quoted}, 2, length(${quoted}) - 2)`;
    const escaped = `replace(replace(replace(${text}, '%', '%25'), '/', '%2F'), ':', '%3A')`;
    return `iif(json_type(payload, '${path}.${name}') = 'text', ${escaped}, NULL)`;
  };
  const lane = `coalesce(nullif(${part('kind')}, 'channel') || ':', '')
    || ${part('id')} || coalesce('/' || ${part('threadId')}, '')`;
  const fill = `SET about = iif(json_valid(payload), ${lane}, NULL) WHERE ${condition};`;
  return `UPDATE hawser_items ${fill} UPDATE hawser_failures ${fill}`;
}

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

  -- "about" is the inbox lane to which an outbox row or a control row belongs.
  ALTER TABLE hawser_items ADD low INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hawser_items ADD about TEXT;
  ALTER TABLE hawser_failures ADD low INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hawser_failures ADD about TEXT;
  ${fillAbout('$.conversation', `queue IN (SELECT queue FROM hawser_queues WHERE direction = 'out')`)}
  ${fillAbout('$.message.conversation', 'control = 1')}
  CREATE INDEX hawser_items_in_order ON hawser_items (queue, seq, lane, control, low);
  CREATE INDEX hawser_items_controls ON hawser_items (queue, about) WHERE control = 1;
  CREATE INDEX hawser_failures_controls ON hawser_failures (queue, about) WHERE control = 1;
  CREATE INDEX hawser_failures_by_lane ON hawser_failures (queue, lane);
  UPDATE hawser_tombstones SET progress = NULL
  WHERE reason = 'discarded' AND queue IN (SELECT queue FROM hawser_queues WHERE direction = 'in');

  -- The item took the place of a settled one, and so goes before the older items of its lane.
  ALTER TABLE hawser_heads ADD is_next INTEGER NOT NULL DEFAULT 0;
  -- Why a sweep has given up on the item, which its worker must now fail.
  ALTER TABLE hawser_heads ADD reason TEXT;
  -- Its place in every line for a shared key. While it waits there, "state" is 'in line'.
  ALTER TABLE hawser_heads ADD place INTEGER;
  -- Its reservation has expired.
  ALTER TABLE hawser_heads ADD is_late INTEGER NOT NULL DEFAULT 0;

  -- How many timers, questions, steps, places in line and uses of files a queue has. At 0, no row
  -- looks for any.
  ALTER TABLE hawser_queues ADD timers INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hawser_queues ADD questions INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hawser_queues ADD steps INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hawser_queues ADD places INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hawser_queues ADD file_uses INTEGER NOT NULL DEFAULT 0;
  -- How often a lane's wait in line has ended. It shows the owner when another process ended one.
  ALTER TABLE hawser_queues ADD wakes INTEGER NOT NULL DEFAULT 0;

  -- "kind" is timer or question, and "seq" the order in which they were set. "tags" has spaces
  -- between its words. Once a timer has fired, "row_seq" is its item.
  CREATE TABLE hawser_timers (
    seq INTEGER PRIMARY KEY,
    queue INTEGER NOT NULL,
    kind TEXT NOT NULL,
    lane TEXT NOT NULL,
    name TEXT NOT NULL,
    id TEXT NOT NULL,
    due_at REAL,
    rule TEXT,
    tags TEXT,
    row_seq INTEGER,
    payload TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX hawser_timers_by_name ON hawser_timers (queue, kind, lane, name);
  CREATE INDEX hawser_timers_due ON hawser_timers (queue, kind, due_at) WHERE row_seq IS NULL;
  CREATE INDEX hawser_timers_fired ON hawser_timers (row_seq) WHERE row_seq IS NOT NULL;

  -- For each lane that has any timers.
  CREATE TABLE hawser_timer_counts (
    queue INTEGER NOT NULL,
    lane TEXT NOT NULL,
    timers INTEGER NOT NULL,
    questions INTEGER NOT NULL,
    PRIMARY KEY (queue, lane)
  ) STRICT, WITHOUT ROWID;

  -- "seq" is that of an item or a failure.
  CREATE TABLE hawser_steps (
    seq INTEGER NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (seq, name)
  ) STRICT;

  -- "id" is the SHA-256 of "bytes", in hexadecimal.
  CREATE TABLE hawser_files (
    file INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    bytes BLOB NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX hawser_files_by_id ON hawser_files (id);

  -- "seq" is that of an item or a failure. A file is deleted with its last use.
  CREATE TABLE hawser_file_uses (
    seq INTEGER NOT NULL,
    file INTEGER NOT NULL,
    PRIMARY KEY (seq, file)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX hawser_file_uses_by_file ON hawser_file_uses (file);

  -- "lane" is the inbox lane with which it is erased. For an outbox row that was about none, it is
  -- a backslash, an @ and the destination.
  CREATE TABLE hawser_results (
    queue INTEGER NOT NULL,
    id TEXT NOT NULL,
    lane TEXT NOT NULL,
    keep_until REAL NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (queue, id)
  ) STRICT;
  CREATE INDEX hawser_results_by_age ON hawser_results (queue, keep_until);
  CREATE INDEX hawser_results_by_lane ON hawser_results (queue, lane);

  -- Keys are stored as they are, with no escapes. Versions and places are drawn from "last_seq".
  CREATE TABLE hawser_shared (
    key TEXT NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL,
    value TEXT NOT NULL
  ) STRICT;

  -- The items that wait for each shared key. From "reserved_at" on, the key is that item's alone.
  CREATE TABLE hawser_lines (
    key TEXT NOT NULL,
    place INTEGER NOT NULL,
    queue INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    reserved_at REAL,
    PRIMARY KEY (key, place)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX hawser_lines_by_item ON hawser_lines (seq);
  CREATE INDEX hawser_lines_reserved ON hawser_lines (key) WHERE reserved_at IS NOT NULL;
  `,
];
