import { substituteEnv } from '../../src/cli/config/substitute-env.ts';
import { expect, it } from 'vitest';

const env = {
  HOST: 'example.org',
  PORT: '80',
  EMPTY: '',
  NESTED: '${HOST}',
  DOLLAR: '$&',
  _a_1: 'x',
};

it.each([
  ['ws://${HOST}:${PORT}/', 'ws://example.org:80/'],
  ['${PORT}', '80'],
  ['${_a_1}', 'x'],
  ['${PORT:-a}', '80'],
  ['${EMPTY}', ''],
  ['${EMPTY:-a}', 'a'],
  ['${UNSET:-}', ''],
  ['${UNSET:-a}b}', 'ab}'],
  ['${constructor:-a}', 'a'],
  ['${NESTED}', '${HOST}'],
  ['${DOLLAR}', '$&'],
  ['${1A} ${} ${A-b} $HOST ${HOST', '${1A} ${} ${A-b} $HOST ${HOST'],
])('turns %s into %s', (text, expected) => {
  expect(substituteEnv(text, env)).toBe(expected);
});

it('copies arrays and plain objects, and leaves keys, instances and its input alone', () => {
  const url = new URL('http://a/');
  const shared = Object.freeze(['${PORT}', 1, null]);
  const result = substituteEnv(Object.freeze({ '${HOST}': shared, again: shared, url }), env);
  expect(result).toEqual({ '${HOST}': ['80', 1, null], again: ['80', 1, null], url });
  expect(result.url).toBe(url);
});

it('names every unset variable and where it stands', () => {
  expect(() => substituteEnv({ a: [{ b: '${HOST}${ONE}' }], c: '${TWO}' }, env)).toThrow(
    /a\[0\]\.b: the variable ONE is not set.* c: the variable TWO is not set/,
  );
});

it('refuses a cycle', () => {
  const loop: Record<string, unknown> = {};
  loop.a = [loop];
  expect(() => substituteEnv(loop, env)).toThrow('a[0]: contains itself');
});
