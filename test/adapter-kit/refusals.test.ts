import { expect, it } from 'vitest';
import { toRefusal, type RefusalRule } from '../../src/adapter-kit/refusals.ts';

const RULES: RefusalRule[] = [
  { reason: 'busy', outcome: 'retry' },
  { reason: 'slow', outcome: 'rate_limit', waitMs: 60, scope: 'account' },
  { reason: 'partly', outcome: 'unknown' },
  { description: /parse/, markup: true },
  { status: [401, 403], remedy: 'Check the token.' },
  { status: 429, outcome: 'http' },
  { remedy: 'See the log.' },
];

it.each([
  [{}, { code: 'message_rejected', retryable: false, message: 'No. See the log.' }],
  [
    { status: 403, reason: 'busy' },
    { retryable: true, message: 'No. Check the token.' },
  ],
  [{ reason: 'slow' }, { retryable: true, retryAfterMs: 60, scope: 'account' }],
  [{ reason: 'slow', askedMs: 0 }, { retryAfterMs: 0 }],
  [{ reason: 'partly' }, { name: 'Error' }],
  [{ description: 'cannot parse' }, { markup: true, retryable: false }],
  [{ status: 429, headers: new Headers({ 'retry-after': '2' }) }, { retryAfterMs: 2000 }],
  [{ status: 500, reason: 'busy' }, { name: 'Error' }],
  [
    { status: 503, askedMs: 9 },
    { code: 'platform_unavailable', retryAfterMs: 9 },
  ],
])('reads the refusal %j', (said, expected) => {
  const call = { problem: 'No.', status: 400, headers: new Headers(), ...said };
  expect(toRefusal(RULES, call, 0)).toMatchObject(expected);
});
