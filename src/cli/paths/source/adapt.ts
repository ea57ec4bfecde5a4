import { optionsIn, passes, type Test } from './checks.ts';
import { tidy } from './numbers.ts';
import type { Subject } from './subjects.ts';

/** A greater `size` is a file's, and not the length of a `Set`. */
const MAX_SIZE = 100;
const MAX_PARTS = 1000;

/** Turns a test of an expression, such as `name.length + 1`, into tests of the name in it. */
export function adapt(test: Test, subject: Subject): Test[] {
  const { name, length = false, scale = 1, offset = 0, separator } = subject;
  const undo = (value: number): number => tidy((value - offset) / scale);
  if (separator) return adaptToParts(adapt(test, { ...subject, separator: undefined }), separator);
  if (test.kind === 'bound') {
    if (length && subject.partial && test.limit > MAX_SIZE) return [];
    return [{ ...test, kind: length ? 'length' : 'bound', limit: undo(test.limit) }];
  }
  // `roles.includes('admin')` asks about a list, and `email.includes('@')` about a text.
  if (test.kind === 'includes' && /[^s]s$|list$/i.test(name) && /^\w/.test(test.text)) {
    return [{ kind: 'oneOf', values: [test.text] }];
  }
  if (!length && scale === 1 && offset === 0) return [test];
  if (test.kind !== 'oneOf') return [];
  const numbers = test.values.filter((value) => typeof value === 'number').map(undo);
  return length
    ? numbers.map((limit) => ({ kind: 'length', operator: '===', limit }))
    : [{ kind: 'oneOf', values: numbers }];
}

/** For tests of `name.split(separator)`: texts with so many parts, or with such a part. */
function adaptToParts(tests: readonly Test[], separator: string): Test[] {
  return tests.flatMap((test): Test[] => {
    if (test.kind !== 'length') {
      return optionsIn(test).map((part) =>
        separator === '@' || separator === '.'
          ? { kind: 'endsWith', text: separator + part }
          : { kind: 'startsWith', text: part + separator },
      );
    }
    const holds = (count: number): number => Number(passes({ ...test, kind: 'bound' }, count));
    const values = [test.limit, test.limit + 1, test.limit - 1]
      .filter((count) => Number.isInteger(count) && count > 0 && count <= MAX_PARTS)
      .sort((a, b) => holds(b) - holds(a))
      .map((count) => Array.from({ length: count }, () => 'word').join(separator));
    return [{ kind: 'oneOf', values }];
  });
}
