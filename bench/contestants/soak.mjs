// A runtime under steady traffic, while conversations come and go and its connection is cut.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { lateGrowth } from '../harness/statistics.mjs';
import { startChatBot } from '../workload/chat-bot.mjs';
import { rateOf } from '../workload/events.mjs';
import { liveHeap } from '../workload/memory.mjs';

const SAMPLES = 60;

const sizeOf = (file) => (existsSync(file) ? statSync(file).size : 0);
const countHandles = () => process.getActiveResourcesInfo().length + readdirSync('/dev/fd').length;

export default async function run({ seconds, ...settings }) {
  const { path, perSecond } = settings;
  const events = Math.ceil(seconds * perSecond);
  const sampleMs = (seconds * 1000) / SAMPLES;
  const bot = await startChatBot({
    ...settings,
    events,
    cutEveryMs: sampleMs / 2,
    // The defaults would take a month to fill. These fill in the first tenth of the run.
    retention: {
      completedMaxEntries: Math.ceil(events / 10),
      pruneIntervalMs: Math.ceil(sampleMs / 3),
    },
    link: { reconnect: { initialIntervalMs: 50, jitterMs: 50 }, minUptimeMs: 0 },
    // Every cut is a warning.
    logger: { debug() {}, info() {}, warn() {}, error: console.error },
  });

  const series = { heap: [], resident: [], handles: [], file: [] };
  // Work in flight holds timers for a moment, so a sample is the least count since the last one.
  let fewestHandles = Infinity;
  const probe = () => (fewestHandles = Math.min(fewestHandles, countHandles()));
  const prober = setInterval(probe, sampleMs / 50);
  const sampler = setInterval(() => {
    series.heap.push(liveHeap() / 1e6);
    series.resident.push(process.memoryUsage.rss() / 1e6);
    series.handles.push(probe());
    fewestHandles = Infinity;
    series.file.push((sizeOf(path) + sizeOf(`${path}-wal`)) / 1e6);
    process.send({ progress: `sample ${series.heap.length} of ${SAMPLES}` });
  }, sampleMs);
  const rate = await rateOf(events, () => bot.converse());
  clearInterval(prober);
  clearInterval(sampler);
  const { cuts } = await bot.stopAndVerify();
  if (cuts === 0) throw new Error('The connection was never cut.');

  return {
    series,
    cuts,
    pace: rate / perSecond,
    heap: series.heap.at(-1),
    resident: series.resident.at(-1),
    handles: series.handles.at(-1),
    file: series.file.at(-1),
    ...Object.fromEntries(
      Object.entries(series).map(([name, samples]) => [`${name}Growth`, lateGrowth(samples)]),
    ),
  };
}
