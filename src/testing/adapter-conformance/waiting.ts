import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import type { AdapterSubject } from './types.ts';

const POLL_MS = 5;

/** Polls until `holds` is true, and fails at the subject's timeout. */
export async function until(
  { timeoutMs = 20_000 }: AdapterSubject,
  holds: () => boolean,
  describeFailure: () => string,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  while (!holds()) {
    if (performance.now() > deadline) assert.fail(describeFailure());
    await delay(POLL_MS);
  }
}

/** Awaits `work`, and fails if it hangs. */
export async function withTimeout(
  subject: AdapterSubject,
  what: string,
  work: unknown,
): Promise<void> {
  const outcome = Promise.resolve(work);
  let isSettled = false;
  await Promise.race([
    outcome.finally(() => (isSettled = true)),
    until(
      subject,
      () => isSettled,
      () => `${what} never finished.`,
    ),
  ]);
}

/** Posts to an endpoint that should not be listening, and gives it time to misbehave. */
export async function postAndPause(subject: AdapterSubject, text: string): Promise<void> {
  // A platform that calls us is refused, or kept waiting, and either is right.
  void (async () => subject.post?.(text))().catch(() => {});
  await delay(subject.quietMs ?? 200);
}
