// The other files here are only ever compiled, against the built declarations, as an application's are.
import { expect, it } from 'vitest';
import { root, startChild } from '../support/child.ts';

it.each([
  ['that checks its libraries', []],
  ['with exactOptionalPropertyTypes', ['--exactOptionalPropertyTypes', '--skipLibCheck']],
])(
  'has declarations that hold in a strict application %s',
  async (_, flags) => {
    const args = ['--project', 'test/types', ...flags];
    const { code, all } = await startChild(`${root}node_modules/.bin/tsc`, args).exited;
    expect(code, all).toBe(0);
  },
  120_000,
);
