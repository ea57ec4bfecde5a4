import { styleText } from 'node:util';
import { toLogger, type LogFields, type Logger, type LogLevel } from '../core/logger.ts';
import { printable } from './terminal.ts';

const COLOURS = { debug: 'gray', info: 'cyan', warn: 'yellow', error: 'red' } as const;
export const LEVELS = Object.keys(COLOURS);

function toJsonLine(level: LogLevel, message: string, fields: LogFields): string {
  const record = { time: new Date().toISOString(), level, message };
  // Spread twice: these keys come first, and no field replaces them.
  return JSON.stringify({ ...record, ...fields, ...record });
}

function toReadableLine(level: LogLevel, message: string, fields: LogFields): string {
  const paint = (colour: (typeof COLOURS)[LogLevel], text: string): string =>
    process.stderr.hasColors() ? styleText(colour, text, { stream: process.stderr }) : text;
  const details = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      const isWord = typeof value === 'string' && /^[^\s"]+$/.test(value);
      return paint('gray', printable(`${key}=${isWord ? value : JSON.stringify(value)}`));
    });
  const time = paint('gray', new Date().toTimeString().slice(0, 8));
  return [time, paint(COLOURS[level], level.padEnd(5)), printable(message), ...details].join(' ');
}

/** Logs to stderr: readable lines on a terminal, JSON lines anywhere else. */
export function createLogger(minLevel: LogLevel): Logger {
  const format = process.stderr.isTTY ? toReadableLine : toJsonLine;
  return toLogger((level, message, fields = {}) => {
    if (LEVELS.indexOf(level) >= LEVELS.indexOf(minLevel)) {
      console.error('%s', format(level, message, fields));
    }
  });
}
