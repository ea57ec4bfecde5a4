/** Checks the application's own SQL at the call, so that a bad value never reaches a shared commit. */
import type { SqlStatement, SqlValue } from './effects.ts';
import { HawserError } from './errors.ts';
import { MAX_STORED_BYTES } from './json.ts';
import { OptionsError } from './options.ts';

/** SQLite's own limit. */
const MAX_PARAMS = 32_766;

/** Text that either database would refuse or change. */
export const UNSTORABLE_TEXT = /[\0\p{Surrogate}]/u;

function toValue(where: string, value: unknown, index: number): SqlValue {
  const refuse = (problem: string): never => {
    throw new OptionsError(`${where}: params[${index}] ${problem}`);
  };
  if (value === null || typeof value === 'boolean' || typeof value === 'bigint') return value;
  if (value instanceof Uint8Array) return Uint8Array.from(value);
  if (value instanceof Date) return value.toJSON() ?? refuse('is an invalid date.');
  if (typeof value === 'number') return Number.isNaN(value) ? refuse('is NaN.') : value;
  if (typeof value === 'string') {
    return UNSTORABLE_TEXT.test(value)
      ? refuse('holds NUL or half a surrogate pair. Remove it, or store the text as JSON.')
      : value;
  }
  return refuse(
    `is ${value === undefined ? 'undefined' : `of the type ${typeof value}`}. Give a string, number, bigint, boolean, Date, Uint8Array or null; for anything else, its JSON.`,
  );
}

export function sizeOfStatement({ text, params }: SqlStatement): number {
  return params.reduce<number>(
    (bytes, value) =>
      bytes +
      (typeof value === 'string' || value instanceof Uint8Array ? Buffer.byteLength(value) : 8),
    Buffer.byteLength(text),
  );
}

/** A copy of the arguments as they stand. A date becomes its ISO 8601 text. */
export function toStatement(where: string, text: unknown, params: unknown = []): SqlStatement {
  if (typeof text !== 'string' || text.trim() === '' || UNSTORABLE_TEXT.test(text))
    throw new OptionsError(`${where} takes one SQL statement, as a string.`);
  if (!Array.isArray(params) || params.length > MAX_PARAMS)
    throw new OptionsError(`${where}: params must be an array of up to ${MAX_PARAMS} values.`);
  const statement = { text, params: Array.from(params, (value, n) => toValue(where, value, n)) };
  if (sizeOfStatement(statement) <= MAX_STORED_BYTES) return statement;
  throw new HawserError(
    'too_large',
    `${where}: the statement is over the limit of 32 MiB.`,
    'Keep large content elsewhere and store a reference to it.',
  );
}
