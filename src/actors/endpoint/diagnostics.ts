/** What an endpoint says of itself. All of it is redacted here, on its way out. */
import { ConnectionError, toFailure, type Verdict } from '../../core/connection/failure.ts';
import { codeOf, describeError, isInstance, messageOf } from '../../core/errors.ts';
import { guardLogger, stderrLogger, type LogFields, type LogLevel } from '../../core/logger.ts';
import type { Fault } from '../../core/reports.ts';
import { redact } from '../../core/secrets.ts';
import type { EndpointInput } from './input.ts';

function hide(input: EndpointInput, text: string): string {
  try {
    const known = input.transport.redact?.(text) ?? text;
    return redact(input.redact?.(known) ?? known);
  } catch {
    return 'a message that could not be redacted';
  }
}

export function log(input: EndpointInput, level: LogLevel, text: string, fields?: LogFields): void {
  const { logger = stderrLogger, name } = input;
  // The default logger drops these, so they are not worth redacting.
  if (logger === stderrLogger && (level === 'debug' || level === 'info')) return;
  guardLogger(logger, { name }, (part) => hide(input, part))[level](text, fields);
}

export function reportError(input: EndpointInput, what: string, error: unknown): void {
  log(input, 'warn', what, { error: describeError(error) });
}

/** Anything thrown, as data. A fatal verdict may bring the words for it. */
export function describe(input: EndpointInput, reason: unknown, verdict?: Verdict): Fault {
  const code = codeOf(reason);
  const message = verdict?.kind === 'fatal' ? verdict.message : undefined;
  return {
    code: typeof code === 'string' ? hide(input, code) : 'connection_failed',
    message: hide(input, message ?? messageOf(reason)),
  };
}

/** A copy of anything thrown, without its stack, causes and other members. */
export function toConnectionError(
  input: EndpointInput,
  reason: unknown,
  verdict = isInstance(reason, ConnectionError) ? reason.verdict : undefined,
): ConnectionError {
  const { code, message } = describe(input, reason, verdict);
  const { status, closeCode, retryAfter } = toFailure(reason);
  return new ConnectionError(code, message, '', {
    status,
    closeCode,
    retryAfter: retryAfter && hide(input, retryAfter),
    verdict: verdict && decisionOf(verdict),
  });
}

/** A classifier may return an object that holds more than a verdict. */
function decisionOf(verdict: Verdict): Verdict {
  if (verdict.kind !== 'retry') return { kind: verdict.kind };
  const { kind, afterMs, resume } = verdict;
  return { kind, ...(afterMs !== undefined && { afterMs }), ...(resume && { resume }) };
}
