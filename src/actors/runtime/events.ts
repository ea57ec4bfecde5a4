import type { Fault } from '../../core/reports.ts';
import type { AccountReport } from '../report-log.ts';

/** What a reload did. The lists hold the ids of endpoints. */
export interface ReloadResult {
  generation: number;
  added: string[];
  changed: string[];
  removed: string[];
}

/** A cleanup hook that threw or ran out of time. */
export interface CleanupFailure {
  endpoint: string;
  hook: 'close' | 'stop';
  error: Fault;
}

export type ReloadReport =
  /** All that failed among the endpoints that one reload, rollback or shutdown took down. */
  | { type: 'cleanup.failed'; endpoint?: undefined; failures: CleanupFailure[] }
  | ({ type: 'reload.committed'; endpoint?: undefined } & ReloadResult)
  /** `endpoint` is the one at fault, if any is. */
  | { type: 'reload.failed'; endpoint?: string; error: Fault };

/** Something that happened on one endpoint, or a reload. It holds no message content and no credential. */
export type RuntimeReport = (AccountReport & { endpoint: string }) | ReloadReport;
