import { expect, it } from 'vitest';
import { root, startChild } from '../support/child.ts';

it('has declarations that a strict application can use in all three layers', async () => {
  const flags = '--ignoreConfig --noEmit --strict --declaration --module nodenext --types node';
  const args = [...flags.split(' '), 'test/project/consumer.ts'];
  const { code, all } = await startChild(`${root}node_modules/.bin/tsc`, args).exited;
  expect(code, all).toBe(0);
}, 120_000);
