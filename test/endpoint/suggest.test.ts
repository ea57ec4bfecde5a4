import { expect, it } from 'vitest';
import { distance, suggest } from '../../src/core/option-errors.ts';

it('suggests the first of the nearest names, or else lists them all', () => {
  expect(suggest('prot', ['host', 'prod', 'plot'])).toBe('Did you mean "prod"?');
  expect(suggest('timeout', ['host', 'url'])).toBe('Use one of: host, url.');
});

it('measures each name once, since a runtime may have thousands of endpoints', () => {
  let reads = 0;
  const name = new Proxy(Object('bot-x'), { get: (text, key) => (reads++, text[key]) });
  const known = Array.from({ length: 200 }, (_, index) => `bot-${(index * 73) % 200}`);
  for (const each of known) distance(name, each);
  const once = reads;
  reads = 0;
  expect(suggest(name, known)).toBe('Did you mean "bot-0"?');
  expect(reads).toBeLessThan(2 * once);
});
