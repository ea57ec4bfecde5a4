// A broadcast with low priority: while it is enqueued, beside a few live messages, and under full load.
import { addressOf, startApplication } from '../workload/application.mjs';
import { createLedger } from '../workload/ledger.mjs';
import { liveWaitsUntil } from '../workload/live-messages.mjs';

export default async function run(settings) {
  const { recipients, perTurn, phaseSends, livePerSecond, busy, paceMs } = settings;
  const ledger = createLedger({ events: recipients, laneOf: (seq) => seq });
  const sent = { low: 0, ordinary: 0 };
  const whenAllSent = ledger.whenFull();
  let onLowSend;
  const application = await startApplication({
    ...settings,
    onSend(text, to) {
      ledger.record(to === `reader-${text}` ? Number(text) : undefined);
      sent.low++;
      onLowSend?.();
    },
  });

  /** Resolves at the first low send at which `isOver`, with what has been sent since this call. */
  function sendsUntil(isOver) {
    const [before, beganAt] = [{ ...sent }, performance.now()];
    const reached = new Promise((resolve) => {
      onLowSend = () => {
        const since = { low: sent.low - before.low, ordinary: sent.ordinary - before.ordinary };
        if (isOver(since)) resolve({ ...since, seconds: (performance.now() - beganAt) / 1000 });
      };
    });
    const ranOut = whenAllSent.then(() => {
      throw new Error('The broadcast ended before it was measured. Use a larger --size.');
    });
    return Promise.race([reached, ranOut]);
  }

  async function enqueue() {
    const beganAt = performance.now();
    for (let first = 0; first < recipients; first += perTurn) {
      await application.turnIn('editor', (turn) => {
        for (let seq = first; seq < Math.min(recipients, first + perTurn); seq++)
          turn.sendTo(addressOf(`reader-${seq}`), String(seq), { priority: 'low' });
      });
    }
    return (performance.now() - beganAt) / 1000;
  }

  /** It is counted from one low send to another, so that no part of a cycle is left over. */
  async function shareUnderLoad() {
    let isLoaded = true;
    const load = Array.from({ length: busy }, async (_, n) => {
      for (; isLoaded; sent.ordinary++) await application.turnIn(`busy-${n}`);
    });
    await sendsUntil(({ ordinary }) => ordinary >= phaseSends / 10);
    const { low, ordinary } = await sendsUntil((since) => since.low + since.ordinary >= phaseSends);
    isLoaded = false;
    await Promise.all(load);
    return low / (low + ordinary);
  }

  const enqueued = enqueue();
  const enqueueing = await liveWaitsUntil(enqueued, application, livePerSecond);
  const alone = sendsUntil(({ low }) => low >= phaseSends);
  const { p99, worst } = await liveWaitsUntil(alone, application, livePerSecond);
  const lowShare = await shareUnderLoad();

  if (!paceMs) {
    await whenAllSent;
    await application.idle();
  }
  await application.stop();
  ledger.verify({ stored: (await application.counts('out')).backlog });
  await application.store.close();

  const { low, seconds } = await alone;
  return {
    ...(paceMs ? { worstPaces: worst / paceMs } : { worst, p99 }),
    enqueueSeconds: await enqueued,
    enqueueWorst: enqueueing.worst,
    sendRate: low / seconds,
    lowShare,
  };
}
