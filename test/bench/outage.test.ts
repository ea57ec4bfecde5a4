import { readFileSync } from 'node:fs';
import { sse, websocket } from 'hawser/transports';
import { expect, it, onTestFinished } from 'vitest';
import { answers, startFeed } from '../../bench/outage/feed.mjs';
import { outages } from '../../bench/outage/outages.mjs';
import { tableOf } from '../../bench/outage/report.mjs';
import { observed, until } from '../endpoint/harness.ts';

it.each([
  ['replays to a client that names its last message', sse, 'http', true],
  ['skips ahead for a client that does not', websocket, 'ws', false],
])('after an outage, the feed %s', async (_, transport, scheme, isWhole) => {
  const feed = await startFeed(10);
  onTestFinished(() => feed.close());
  const { endpoint, data } = observed({
    transport: transport({ url: `${scheme}://127.0.0.1:${feed.port}/0` }),
    reconnect: { delay: () => 5 },
  });
  const seqs = () => data.map((text) => JSON.parse(String(text)).seq as number);
  await endpoint.start();
  await until(() => data.length > 0);

  feed.answerFor = () => answers.badGateway;
  feed.cut();
  const backAt = feed.latest + 3;
  await until(() => feed.latest >= backAt && endpoint.status.error?.code === 'server_unavailable');
  feed.answerFor = () => answers.serve;
  await until(() => seqs().at(-1)! >= backAt);
  expect(seqs().every((seq, index, [first]) => seq === first! + index)).toBe(isWhole);
});

it('shows a client that never recovered, and one that crashed', () => {
  const figures = { recoveryMs: [Infinity, 1200, 300], dials: 2, lost: 7, repeated: 1 };
  const table = tableOf('drop', [
    { name: 'eventsource', isTuned: false, figures },
    { name: 'partysocket', isTuned: true, figures: { hasCrashed: true } },
  ]);
  expect(table.split('\n').slice(2)).toEqual([
    '| eventsource | defaults | 1.2 s | never | 2 | 7, 1 repeated |',
    '| partysocket | best | crashed | crashed | crashed | crashed |',
  ]);
});

it('has a place in the manual for the table of each outage', () => {
  const page = readFileSync('docs/outages.md', 'utf8');
  const places = [...page.matchAll(/<!-- (\w+) -->.*<!-- \/\1 -->/gs)].map(([, name]) => name);
  expect(places).toEqual(['machine', ...Object.keys(outages)]);
});
