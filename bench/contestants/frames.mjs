// Receiving 200-byte text frames and parsing each as JSON.
import { clients } from '../workload/clients.mjs';
import { ledgerFor, rateOf } from '../workload/events.mjs';
import { startServer } from '../workload/far-end.mjs';

export default async function run({ client, frames }) {
  const feed = new URL('../workload/feed-server.mjs', import.meta.url);
  const { url } = await startServer(feed, { frames });
  const ledger = ledgerFor({ events: frames, lanes: 1 });
  const link = await clients[client](url, (text) => ledger.record(JSON.parse(text).seq));

  const frameRate = await rateOf(frames, () => Promise.all([link.send('go'), ledger.whenFull()]));
  ledger.verify();
  return { frameRate };
}
