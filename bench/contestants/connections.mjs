// What it costs to open many connections, hear one frame on each, and hold them.
import { clients } from '../workload/clients.mjs';
import { ledgerFor, rateOf } from '../workload/events.mjs';
import { startServer } from '../workload/far-end.mjs';
import { liveHeap } from '../workload/memory.mjs';

/** Well within a listener's backlog, so that no dial waits for a retransmission. */
const DIALS_AT_ONCE = 100;

async function openAll(connect, url, count) {
  const ledger = ledgerFor({ events: count, lanes: count });
  const onText = (text) => ledger.record(Number(text));
  const links = [];
  let next = 0;
  async function dial() {
    while (next < count) links.push(await connect(`${url}/${next++}`, onText));
  }
  await Promise.all([...Array.from({ length: DIALS_AT_ONCE }, dial), ledger.whenFull()]);
  return { links, ledger };
}

export default async function run({ client, endpoints }) {
  const { url } = await startServer(new URL('../workload/feed-server.mjs', import.meta.url), {});
  // These load and compile what all connections share, which is no one connection's cost.
  const first = await openAll(clients[client], url, DIALS_AT_ONCE);

  const heapBefore = liveHeap();
  let measured;
  const rate = await rateOf(endpoints, async () => {
    measured = await openAll(clients[client], url, endpoints);
  });
  const heapBytes = liveHeap() - heapBefore;

  for (const { links, ledger } of [first, measured]) {
    ledger.verify();
    const lost = links.filter((link) => link.state !== 'open' && link.readyState !== 1);
    if (lost.length > 0) throw new Error(`${lost.length} connections did not stay open.`);
  }
  return { timeEach: 1e6 / rate, memoryEach: heapBytes / endpoints / 1000 };
}
