export type LogLevel = 'debug' | 'info' | 'warn' | 'error';
export type LogFields = Record<string, unknown>;

/** Where Hawser reports. `console` fits. A logger that throws harms nothing. */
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

export const silentLogger: Logger = toLogger(() => {});

/** Warnings and errors on stderr, one line each. Fields are JSON, so they cannot forge a line. */
export const stderrLogger: Logger = toLogger((level, message, fields) => {
  if (level === 'warn' || level === 'error') {
    console.error('hawser %s: %s %j', level, message, fields ?? {});
  }
});

/** Adds `base` to every record, redacts its strings, and absorbs whatever the logger throws. */
export function guardLogger(
  logger: Logger,
  base: LogFields,
  redact: (text: string) => string,
): Logger {
  return toLogger((level, message, fields) => {
    const entries = Object.entries({ ...base, ...fields }).map(([key, value]) => [
      key,
      typeof value === 'string' ? redact(value) : value,
    ]);
    try {
      const written: unknown = logger[level](redact(message), Object.fromEntries(entries));
      if (written instanceof Promise) written.catch(() => {});
    } catch {
      // A broken logger leaves nowhere to report that it is broken.
    }
  });
}
