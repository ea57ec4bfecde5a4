/** What an account reports, and the line that each report writes in the log. */
import type { LinkStatus } from '../core/connection/report.ts';
import type { LogLevel, Logger } from '../core/logger.ts';
import type { Fault, IngressReport, SenderReport } from '../core/reports.ts';

export type AccountReport =
  | IngressReport
  | SenderReport
  | LinkStatus
  /** Events may have been missed while the link was down. */
  | { type: 'endpoint.gap' }
  /** An adapter's hook threw. */
  | { type: 'adapter.failed'; hook: string; error: Fault }
  /** The endpoint's actors failed, and will be started again. */
  | { type: 'account.crashed'; error: Fault };

/** The endpoint logs its own link, and routine success is not logged at all. */
const LINES: Partial<Record<AccountReport['type'], [LogLevel, string]>> = {
  'store.failed': ['error', 'The store is failing; nothing unstored is acknowledged or sent'],
  'store.restored': ['info', 'The store works again'],
  'store.recovered': ['info', 'Resuming work that was interrupted'],
  'store.stalled': [
    'error',
    'The event loop stalled for longer than leaseMs, so other hosts may take over its work. Make the handler yield, or raise leaseMs',
  ],
  'ingress.retrying': ['warn', 'A turn failed and will be retried'],
  'ingress.dead': ['error', 'A message was set aside as a dead letter'],
  'sender.retrying': ['warn', 'A send failed and will be retried'],
  'sender.waiting': ['warn', 'The platform is holding sends back'],
  'sender.plain': ['warn', 'The platform refused the markup, so the text is sent plain'],
  'sender.failed': ['error', 'A send failed for good'],
  'sender.parked': ['error', 'A send may or may not have arrived, and is parked'],
  'sender.hookFailed': ['warn', 'A send hook threw'],
  'sender.unprotected': ['error', 'A message is being sent without having been stored'],
  'sender.incomplete': ['warn', 'A streamed reply is incomplete'],
  'adapter.failed': ['error', 'A hook failed'],
  'account.crashed': ['error', 'The endpoint crashed and will be restarted'],
};

export function logReport(logger: Logger, report: AccountReport): void {
  if (report.type === 'store.pruned' && report.failed > 0) {
    logger.warn('Dead letters past their retention were deleted', { count: report.failed });
  }
  if (report.type === 'sender.waiting' && !report.error) return;
  const line = LINES[report.type];
  if (!line) return;
  const { type: _, ...fields } = report;
  logger[line[0]](
    line[1],
    'error' in fields ? { ...fields, error: fields.error?.message } : fields,
  );
}
