/** Reads an endpoint's errors. Every log record, fault and copy made here is redacted. */
import { ConnectionError } from '../../core/connection/failure.ts';
import type { ConnectionFailure, Verdict } from '../../core/connection/failure.ts';
import { codeOf, isInstance, memberOf, messageOf } from '../../core/errors.ts';
import { stderrLogger, type LogLevel } from '../../core/logger.ts';
import type { Fault } from '../../core/reports.ts';
import { redact } from '../../core/secrets.ts';
import { contain } from '../contain.ts';
import { host } from './host.ts';
import type { EndpointInput } from './input.ts';

function redactFor(input: EndpointInput, text: string): string {
  try {
    const known = input.transport.redact?.(text) ?? text;
    return redact(input.redact?.(known) ?? known);
  } catch {
    return 'a message that could not be redacted';
  }
}

type LogFields = Record<string, string | number | undefined>;

export function log(input: EndpointInput, level: LogLevel, text: string, fields?: LogFields): void {
  const { logger = stderrLogger, name } = input;
  // The default logger drops these, so they are not worth redacting.
  if (logger === stderrLogger && (level === 'debug' || level === 'info')) return;
  const safe: LogFields = { name, ...fields };
  for (const [key, value] of Object.entries(safe))
    if (typeof value === 'string') safe[key] = redactFor(input, value);
  contain(() => logger[level](redactFor(input, text), safe));
}

export function notifyError(input: EndpointInput, what: string, error: unknown): void {
  log(input, 'warn', what, { error: host.describeError(error) });
}

function isCloseCode(value: unknown): value is number {
  return typeof value === 'number' && value >= 1000 && value <= 4999;
}

/** Reads what a classifier needs from anything thrown, including a `CloseEvent` or a `Response`. */
export function toFailure(error: unknown): ConnectionFailure {
  const keys = ['status', 'closeCode', 'code', 'retryAfter', 'headers'];
  const [status, closeCode, code, retryAfter, headers] = keys.map((key) => memberOf(error, key));
  const hint = isInstance(headers, Headers) ? headers.get('retry-after') : retryAfter;
  return {
    error,
    status: typeof status === 'number' ? status : undefined,
    closeCode: [closeCode, code].find(isCloseCode),
    retryAfter: typeof hint === 'string' || typeof hint === 'number' ? String(hint) : undefined,
  };
}

/** Anything thrown, as a fault. A fatal verdict's message replaces the error's own. */
export function toConnectionFault(input: EndpointInput, reason: unknown, verdict?: Verdict): Fault {
  const code = codeOf(reason);
  const message = verdict?.kind === 'fatal' ? verdict.message : undefined;
  return {
    code: typeof code === 'string' ? redactFor(input, code) : 'connection_failed',
    message: redactFor(input, message ?? messageOf(reason)),
  };
}

/** A copy of anything thrown, without its stack, causes and other members. */
export function toConnectionError(
  input: EndpointInput,
  reason: unknown,
  verdict = isInstance(reason, ConnectionError) ? reason.verdict : undefined,
): ConnectionError {
  const { code, message } = toConnectionFault(input, reason, verdict);
  const { status, closeCode, retryAfter } = toFailure(reason);
  return new ConnectionError(code, message, '', {
    status,
    closeCode,
    retryAfter: retryAfter && redactFor(input, retryAfter),
    verdict: verdict && copyVerdict(verdict),
  });
}

/** A classifier may return an object that holds more than a verdict. */
function copyVerdict(verdict: Verdict): Verdict {
  if (verdict.kind !== 'retry') return { kind: verdict.kind };
  const { kind, afterMs, resume } = verdict;
  return { kind, ...(afterMs !== undefined && { afterMs }), ...(resume && { resume }) };
}
