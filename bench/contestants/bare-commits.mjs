// The floor for one lane: a loop that inserts each event in a synced transaction, and does no more.
import { eventAt, ledgerFor, rateOf } from '../workload/events.mjs';

/** The driver that Hawser's store uses on this Node. */
const driver = parseInt(process.versions.node) >= 24 ? 'node:sqlite' : '@photostructure/sqlite';

export default async function run({ path, events }) {
  const { DatabaseSync } = await import(driver);
  const database = new DatabaseSync(path);
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  database.exec('CREATE TABLE events (payload TEXT)');
  const insert = database.prepare('INSERT INTO events VALUES (?)');

  const rate = await rateOf(events, () => {
    for (let seq = 0; seq < events; seq++) insert.run(JSON.stringify(eventAt(seq, 1)));
  });

  const ledger = ledgerFor({ events, lanes: 1 });
  for (const { payload } of database.prepare('SELECT payload FROM events ORDER BY rowid').all())
    ledger.record(JSON.parse(payload).seq);
  database.close();
  ledger.verify();
  return { rate };
}
