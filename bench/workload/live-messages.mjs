import { quantile } from '../harness/statistics.mjs';

/**
 * Sends messages at a steady rate, each in a conversation of its own, until `done` resolves. Each is
 * timed from when it was due until its reply leaves, so a stall counts against all that it holds up.
 */
export async function liveWaitsUntil(done, application, perSecond) {
  const beganAt = performance.now();
  const replies = [];
  const nextDueAt = () => beganAt + (replies.length * 1000) / perSecond;

  function sendThoseDue() {
    for (let dueAt = nextDueAt(); dueAt <= performance.now(); dueAt = nextDueAt()) {
      const replied = application.turnIn(`live-${crypto.randomUUID()}`);
      replies.push(replied.then(() => performance.now() - dueAt));
    }
  }
  sendThoseDue();
  const timer = setInterval(sendThoseDue, 1);
  await done.finally(() => clearInterval(timer));
  sendThoseDue();

  const waits = await Promise.all(replies);
  return { p99: quantile(waits, 0.99), worst: quantile(waits, 1), count: waits.length };
}
