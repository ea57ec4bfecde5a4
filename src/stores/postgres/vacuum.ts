import type { RequestOf } from '../../core/queue.ts';
import type { Database } from './database.ts';
import type { AnyCall } from './encode.ts';

const WRITES_PER_VACUUM = 20_000;
const TABLES = ['lanes', 'hosts', 'timers', 'lines', 'memos'];

/**
 * Each turn leaves a dead entry at the start of the index of ready lanes, which every claim must
 * skip until a vacuum. So it is with timers, lines and memos, and each batch leaves a dead row in
 * `hosts`. Autovacuum runs only once a minute, so a busy host vacuums by itself. Returns a function
 * to call with each committed call.
 */
export function createVacuum({ schema, query }: Database): (call: AnyCall) => void {
  const sql = `VACUUM (SKIP_LOCKED, TRUNCATE false) ${TABLES.map((table) => `${schema}.${table}`).join()}`;
  let writes = 0;
  let isRunning = false;

  async function vacuum(): Promise<void> {
    isRunning = true;
    writes = 0;
    // What this leaves undone, autovacuum does.
    await query(sql).catch(() => {});
    isRunning = false;
  }

  return (call) => {
    if (call.name !== 'exchange') return;
    writes += (call.request as RequestOf<'exchange'>).writes.length;
    if (writes >= WRITES_PER_VACUUM && !isRunning) void vacuum();
  };
}
