import { expect, test } from 'vitest';
import { findPayloadProblem } from '../../src/messages/payload-keys.ts';

test("only a payload's own keys are taken for misspellings", () => {
  expect(findPayloadProblem({ text: 'a', test: 1 })).toContain('Did you mean "text"?');
  expect(
    findPayloadProblem(Object.assign(Object.create({ test: 1 }), { text: 'a' })),
  ).toBeUndefined();
});
