// Hawser's inbox as the scenarios use it: with its defaults, but for the options passed in.
import { createChannelIngressMonitor } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';

/** Above anything that a scenario stores, so that nothing is pruned or refused. */
const ROOMY = {
  retention: { completedMaxEntries: 100_000_000 },
  backlog: { maxEvents: 100_000_000, maxBytes: 2 ** 40 },
};

export async function openInbox(options) {
  const { path, postgresUrl, concurrency, retryPolicy, deliver, logger } = options;
  const store = postgresUrl
    ? (await import('hawser/postgres')).postgresStore({ url: postgresUrl })
    : sqliteStore({ path });
  const address = { channel: 'bench', accountId: 'default' };
  const monitor = createChannelIngressMonitor({
    ...ROOMY,
    queue: store.ingressQueue(address),
    pollIntervalMs: 1000,
    drain: { startLimit: concurrency, retryPolicy },
    inspect: ({ id, lane }) => ({ eventId: id, laneKey: lane }),
    payload: {
      version: 1,
      storage: 'raw-event',
      serialize: (event) => JSON.stringify(event),
      deserialize: (body) => JSON.parse(body),
      createClaimError: (kind) => new Error(kind),
    },
    deliver,
    logger,
  });
  await monitor.start();
  await monitor.waitForIdle();

  return {
    admit: (event) => monitor.admit(event),
    idle: () => monitor.waitForIdle(),
    counts: () => store.queue({ ...address, direction: 'in' }).count({}),
    close: () => monitor.stop().then(() => store.close()),
  };
}

/** Asks the store itself, so that no clock stops before the last completion is committed. */
export async function expectCounts(inbox, expected) {
  const { completed, backlog, failed } = await inbox.counts();
  if (completed === expected.completed && backlog === expected.backlog && failed === 0) return;
  throw new Error(
    `The store holds ${completed} completed, ${backlog} unfinished and ${failed} failed events, ` +
      `where ${expected.completed}, ${expected.backlog} and 0 were due.`,
  );
}
