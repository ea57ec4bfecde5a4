import type { RequestOf } from '../../core/queue.ts';
import type { Database } from './database.ts';
import type { AnyCall } from './requests.ts';

const WRITES_BETWEEN = 20_000;

/**
 * Each turn leaves a dead entry at the front of the index of ready lanes, which every claim steps
 * over until a vacuum, and each batch a dead answer. Autovacuum comes once a minute, so a busy host
 * does not wait for it. Returns the function to tell of each committed call.
 */
export function createVacuum({ schema, query }: Database): (call: AnyCall) => void {
  const sql = `VACUUM (SKIP_LOCKED, TRUNCATE false) ${schema}.lanes, ${schema}.hosts`;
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
    if (writes >= WRITES_BETWEEN && !isRunning) void vacuum();
  };
}
