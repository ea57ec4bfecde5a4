import { createActor } from 'xstate';
import type { Claim, NewRow } from '../../core/queue.ts';
import { sendChart, type SendEvent } from '../../machines/send.ts';
import type { Outbox } from './outbox.ts';
import { Send } from './send.ts';
import type { SendEnd } from './waiters.ts';

/** It has no row to resume from, so it is parked where a stored send would wait. */
class UnstoredSend extends Send {
  onEnded!: (end: SendEnd) => void;

  override giveBack(): void {
    this.park();
  }

  protected override answerCallers(end: SendEnd): void {
    this.onEnded(end);
  }
}

/** Gives an intent that could not be stored one attempt, in a send actor whose writes go nowhere. */
export async function sendUnprotected(
  outbox: Outbox,
  { id, lane, payload }: NewRow,
): Promise<SendEnd> {
  const { clock } = outbox;
  const policy = {
    ...outbox.policy,
    maxAttempts: 1,
    hasKeys: false,
    canReconcile: false,
    onUnknown: 'park' as const,
  };
  const now = clock.now();
  const claim: Claim = {
    token: '',
    id,
    lane,
    payload,
    progress: undefined,
    laneState: undefined,
    receivedAt: now,
    queuedAt: now,
    attempts: 1,
    // The cause if it ends before any call.
    lastError: 'It had to wait for a rate limit, and could not be stored.',
    control: false,
    order: 0,
    countedAttempts: 1,
  };

  const pool = { offer() {}, jobOf: () => job };
  const actor = createActor(sendChart, { clock, input: { pool, policy } }).start();
  const slot = { send: (event: SendEvent) => actor.send(event), write: async () => true };
  const job: UnstoredSend = new UnstoredSend(claim, slot, outbox);
  const ended = new Promise<SendEnd>((resolve) => (job.onEnded = resolve));
  actor.send({ type: 'job', attempts: 1 });
  return ended.finally(() => actor.stop());
}
