// Loads the machine afresh, years from now, and replays tests on it. What its module computes on
// loading, such as today's date or a random id, then comes out differently than in the parent.
import { once } from 'node:events';
import { loadMachine } from '../../load-machine.ts';
import { loadSamples } from '../../load-samples.ts';
import type { ReplayRequest } from './elsewhere.ts';
import { replay } from './replay.ts';

/** Ten years, and enough more to change the month, the weekday and the hour. */
const SHIFT_MS = (3_652 + 45) * 86_400_000 + 7 * 3_600_000;

process.on('unhandledRejection', () => {});

const RealDate = Date;
const now = (): number => RealDate.now() + SHIFT_MS;
globalThis.Date = new Proxy(RealDate, {
  construct: (real, args, target) =>
    Reflect.construct(real, args.length > 0 ? args : [now()], target),
  get: (real, key) => (key === 'now' ? now : Reflect.get(real, key)),
});

const [{ specifier, name, samplesFile, bodies }] = (await once(process, 'message')) as [
  ReplayRequest,
];
const { machine } = await loadMachine(specifier, name);
const samples = samplesFile === undefined ? {} : (await loadSamples(samplesFile)).samples;
// Backwards, to show a test that needs what an earlier one left in the module.
const replayed = replay(bodies.toReversed(), { machine, samples }).toReversed();
process.send!(replayed, () => process.exit(0));
