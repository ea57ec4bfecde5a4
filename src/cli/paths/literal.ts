import { HawserError } from '../../core/errors.ts';

export const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** JavaScript source for a value. Throws `not_literal` for one that has none, such as a function. */
export function toLiteral(value: unknown, ancestors: readonly unknown[] = []): string {
  const inner = (each: unknown): string => toLiteral(each, [...ancestors, value]);
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function' || typeof value === 'symbol') throw refuse(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null) return String(value);
  if (ancestors.includes(value)) throw refuse('a reference to itself');
  if (Array.isArray(value)) return `[${value.map(inner).join(', ')}]`;
  if (value instanceof Date) return `new Date(${inner(value.toJSON())})`;
  if (value instanceof Map) return `new Map(${inner([...value])})`;
  if (value instanceof Set) return `new Set(${inner([...value])})`;

  const fields = Object.entries(value).map(([key, each]) => {
    // Written plainly, this one key would set the prototype.
    const name = key === '__proto__' ? `[${quote(key)}]` : IDENTIFIER.test(key) ? key : quote(key);
    return `${name}: ${inner(each)}`;
  });
  const object = fields.length > 0 ? `{ ${fields.join(', ')} }` : '{}';
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return object;
  if (prototype !== Error.prototype) throw refuse(`a ${value.constructor.name}`);
  const error = `new Error(${quote((value as Error).message)})`;
  return fields.length > 0 ? `Object.assign(${error}, ${object})` : error;
}

function quote(text: string): string {
  const escaped = JSON.stringify(text)
    .slice(1, -1)
    .replace(/\\.|'/g, (match) => (match === '\\"' ? '"' : match === "'" ? "\\'" : match));
  return `'${escaped}'`;
}

function refuse(what: string): HawserError {
  return new HawserError(
    'not_literal',
    `A sample holds ${what}, which cannot be written into a test.`,
    'Use plain data, or put it in a list (not a function) in a JavaScript or TypeScript samples file.',
  );
}
