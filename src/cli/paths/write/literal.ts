import { HawserError } from '../../../core/errors.ts';
import { isPlainObject } from '../../../core/plain-object.ts';

export const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
const WIDTH = 100;

/** Source text within a value. With `inner`, it is a call that takes that value. */
export class Code {
  readonly text: string;
  readonly inner: readonly unknown[] | undefined;

  constructor(text: string, inner?: readonly unknown[]) {
    this.text = text;
    this.inner = inner;
  }
}

export interface Layout {
  /** The indent of the line that the value starts on, and how much of that line is taken. */
  readonly indent: string;
  readonly used: number;
}

export interface LiteralOptions {
  /** Breaks a long value into lines. Default: one line. */
  readonly layout?: Layout | undefined;
  readonly isTyped?: boolean;
}

/** Source for a value. Throws `not_literal` for one that has none, such as a function. */
export function toLiteral(
  value: unknown,
  options: LiteralOptions = {},
  ancestors: readonly unknown[] = [],
): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function' || typeof value === 'symbol') throw refuse(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null)
    return Object.is(value, -0) ? '-0' : String(value);
  if (ancestors.includes(value)) throw refuse('a reference to itself');

  const { layout } = options;
  const inner = (each: unknown, at?: Layout): string =>
    toLiteral(each, { ...options, layout: at }, [...ancestors, value]);
  if (!Array.isArray(value) && !isPlainObject(value)) {
    const { text, inner: args } = toCode(value, options);
    const at = layout && { ...layout, used: layout.used + text.length + 2 };
    return args ? `${text}(${args.map((each) => inner(each, at)).join(', ')})` : text;
  }

  const entries: [string, unknown][] = Array.isArray(value)
    ? Array.from(value, (each) => ['', each])
    : Object.entries(value).map(([key, each]) => [`${keyOf(key)}: `, each]);
  const [open, close, pad] = Array.isArray(value) ? ['[', ']', ''] : ['{', '}', ' '];
  if (entries.length === 0) return open + close;
  const line =
    open + pad + entries.map(([key, each]) => key + inner(each)).join(', ') + pad + close;
  if (!layout || layout.indent.length + layout.used + line.length <= WIDTH) return line;
  const indent = `${layout.indent}  `;
  if (Array.isArray(value) && value.every((each) => Object(each) !== each)) {
    return `[\n${fill(
      value.map((each) => `${inner(each)},`),
      indent,
    )}\n${layout.indent}]`;
  }
  const lines = entries.map(
    ([key, each]) => `${indent}${key}${inner(each, { indent, used: key.length + 1 })},\n`,
  );
  return `${open}\n${lines.join('')}${layout.indent}${close}`;
}

/** As many words on each line as fit. */
function fill(words: readonly string[], indent: string): string {
  const lines: string[] = [];
  for (const word of words) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && longer.length <= WIDTH) lines[lines.length - 1] = longer;
    else lines.push(indent + word);
  }
  return lines.join('\n');
}

/** How to read this key of something. */
export function toAccess(key: string | number): string {
  return typeof key === 'string' && IDENTIFIER.test(key) ? `.${key}` : `[${toLiteral(key)}]`;
}

function toCode(value: object, { isTyped }: LiteralOptions): Code {
  if (value instanceof Code) return value;
  if (value instanceof Date) return new Code('new Date', [value.toJSON() ?? NaN]);
  if (value instanceof Map)
    return new Code(`new Map${isTyped ? '<unknown, unknown>' : ''}`, [[...value]]);
  if (value instanceof Set) return new Code('new Set', [[...value]]);
  if (Object.getPrototypeOf(value) !== Error.prototype) throw refuse(`a ${value.constructor.name}`);
  const error = new Code('new Error', [(value as Error).message]);
  const fields = Object.entries(value);
  return fields.length > 0 ? new Code('Object.assign', [error, Object.fromEntries(fields)]) : error;
}

function keyOf(key: string): string {
  // Written plainly, this one key would set the prototype.
  if (key === '__proto__') return `[${quote(key)}]`;
  return IDENTIFIER.test(key) || /^(0|[1-9]\d{0,14})$/.test(key) ? key : quote(key);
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
    'Use plain data, or put it in a JavaScript or TypeScript samples file.',
  );
}
