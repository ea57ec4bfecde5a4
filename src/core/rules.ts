/**
 * Checks the options of `hawser/endpoint`, whose browser bundle has no room for zod. The other layers
 * use the schemas of `options.ts`, which are made from these rules where both need the same one.
 */
import type { Clock } from './clock.ts';
import type { Logger } from './logger.ts';
import { describeNonObject, describeUnknownKeys, OptionsError } from './option-errors.ts';

/** Tells of a problem with a value, or with the member of it that the dotted `path` names. */
type Refuse = (message: string, path?: string) => void;

/** Checks a value, and returns it with its defaults filled in. */
export type Rule<T> = (value: unknown, refuse: Refuse) => T;

/** What a set of rules makes of an object. */
export type Checked<Shape> = {
  [Key in keyof Shape]: Shape[Key] extends Rule<infer T> ? T : never;
};

type Rules = Record<string, Rule<unknown>>;

/** Takes a value as it is, if it passes `test`. `description` follows "must be". */
export function rule<T>(description: string, test: (value: unknown) => boolean): Rule<T> {
  return (value, refuse) => {
    if (!test(value)) refuse(`must be ${description}`);
    return value as T;
  };
}

/** Lets a value be left out. A `fallback` is checked in its place, so `{}` gets an object's defaults. */
export function optional<T>(inner: Rule<T>): Rule<T | undefined>;
export function optional<T>(inner: Rule<T>, fallback: Partial<T>): Rule<T>;
export function optional<T>(inner: Rule<T>, fallback?: unknown): Rule<T | undefined> {
  return (value = fallback, refuse) => (value === undefined ? value : inner(value, refuse));
}

export const anything: Rule<unknown> = (value) => value;

export const flag = rule<boolean>('true or false', (value) => typeof value === 'boolean');

/** It takes `Infinity`, which means no limit. */
export const nonNegative = rule<number>(
  'a number, zero or more',
  (value) => typeof value === 'number' && value >= 0,
);

/** It takes `Infinity` too. */
export const positive = rule<number>(
  'a number above zero',
  (value) => typeof value === 'number' && value > 0,
);

export const nonBlank: Rule<string> = (value, refuse) => {
  if (typeof value !== 'string') refuse('must be a string');
  else if (!value.trim()) refuse('must not be blank');
  return value as string;
};

export const callable = rule<unknown>('a function', (value) => typeof value === 'function');

/** A function that may be left out. */
export const hook = optional(callable);

export function oneOf<const T extends string>(...choices: T[]): Rule<T> {
  return rule(`"${choices.join('" or "')}"`, (value) => choices.includes(value as T));
}

/** An object that has these methods, such as a store or a logger. It is not copied. */
export function port<T>(description: string, ...methods: (keyof T & string)[]): Rule<T> {
  return rule(description, (value) =>
    methods.every((method) => typeof Object(value)[method] === 'function'),
  );
}

export const signal = rule<AbortSignal>('an AbortSignal', (value) => value instanceof AbortSignal);

export const clock = port<Clock>('a clock', 'now', 'setTimeout', 'clearTimeout');

export const logger = port<Logger>(
  'a logger with debug, info, warn and error, such as console',
  'debug',
  'info',
  'warn',
  'error',
);

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** An object with these members. Another key is refused with the one that was meant, unless it is `ignored`. */
export function object<Shape extends Rules>(
  shape: Shape,
  otherKeys?: 'ignored',
): Rule<Checked<Shape>> {
  const known = Object.keys(shape);
  return (value, refuse) => {
    const checked: Record<string, unknown> = {};
    if (isObject(value)) {
      for (const key of known) {
        const member = shape[key]!(value[key], (message, path) =>
          refuse(message, path ? `${key}.${path}` : key),
        );
        if (member !== undefined) checked[key] = member;
      }
      const unknown: string[] = [];
      if (!otherKeys) for (const key in value) if (!known.includes(key)) unknown.push(key);
      if (unknown.length > 0) refuse(describeUnknownKeys(unknown, known));
    } else refuse(describeNonObject(known));
    return checked as Checked<Shape>;
  };
}

/** Checks options and fills in their defaults. `where` names the function that took them. */
export function check<T>(where: string, rules: Rule<T>, options: unknown): T {
  const problems: string[] = [];
  const checked = rules(options, (message, path) =>
    problems.push(path ? `${path}: ${message}` : message),
  );
  if (problems.length > 0) throw new OptionsError(`${where}: ${problems.join('; ')}`);
  return checked;
}
