import { after, ports } from './gate.walk.ts';
import { given, on } from './support/scenario.ts';

// prettier-ignore
export default [
  given('holding', ports, [], [
    [[], 'holding'],
    ['open', 'open', 'admitHeld'],
    [on('open', { after }), 'awaitingPredecessor', 'start predecessor'],
    ['shut', 'shut', 'refuseHeld'],
    [['open', 'shut'], 'shut', 'refuseHeld'],
  ]),
  given('replacing an account', ports, [on('open', { after })], [
    ['done predecessor', 'open', 'admitHeld'],
    ['shut', 'shut', 'refuseHeld, stop predecessor'],
  ]),
];
