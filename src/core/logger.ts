import { isInstance, messageOf } from './errors.ts';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';
export type LogFields = Record<string, unknown>;

/** Where Hawser logs. `console` will do. Errors thrown by a logger are ignored. */
export type Logger = Record<LogLevel, (message: string, fields?: LogFields) => void>;

/** Builds a logger from one function that takes every level. */
export function toLogger(
  write: (level: LogLevel, message: string, fields?: LogFields) => void,
): Logger {
  return {
    debug: (message, fields) => write('debug', message, fields),
    info: (message, fields) => write('info', message, fields),
    warn: (message, fields) => write('warn', message, fields),
    error: (message, fields) => write('error', message, fields),
  };
}

export const silentLogger: Logger = /* @__PURE__ */ toLogger(() => {});

/** Warnings and errors on stderr, one line each. Fields are JSON, so they cannot forge a line. */
export const stderrLogger: Logger = toLogger((level, message, fields) => {
  if (level === 'warn' || level === 'error') {
    // A browser's console has no `%j`.
    console.error('hawser %s: %s %s', level, message, JSON.stringify(fields ?? {}));
  }
});

const MAX_DEPTH = 5;

/** A copy as plain data. An error keeps only its message, since its stack and cause repeat secrets. */
function redactDeeply(value: unknown, redact: (text: string) => string, outer: object[]): unknown {
  if (typeof value === 'string' || value instanceof URL) return redact(String(value));
  if (isInstance(value, Error)) return redact(messageOf(value));
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (ArrayBuffer.isView(value)) return `[${value.byteLength} bytes]`;
  if (outer.length > MAX_DEPTH || outer.includes(value)) return '[...]';
  const copy = (child: unknown): unknown => redactDeeply(child, redact, [...outer, value]);
  return Array.isArray(value)
    ? value.map(copy)
    : Object.fromEntries(Object.entries(value).map(([key, child]) => [key, copy(child)]));
}

/** Adds `base` to every record, redacts its fields, and ignores whatever the logger throws. */
export function guardLogger(
  logger: Logger,
  base: LogFields,
  redact: (text: string) => string,
): Logger {
  return toLogger((level, message, fields) => {
    try {
      const safe = redactDeeply({ ...base, ...fields }, redact, []) as LogFields;
      const written: unknown = logger[level](redact(message), safe);
      if (written !== undefined) Promise.resolve(written).catch(() => {});
    } catch {
      // A broken logger leaves nowhere to report that it is broken.
    }
  });
}
