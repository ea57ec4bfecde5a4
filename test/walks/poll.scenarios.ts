import { ports } from './poll.walk.ts';
import { given, on } from './support/scenario.ts';

const someLeft = on('done read', 250);

// prettier-ignore
export default [
  given('with nobody waiting', ports, [], [
    [[], 'idle'],
    ['added', 'gathering', 'arm gatherTime 10'],
    [['added', 'added'], 'gathering'],
    [['added', 'after gatherTime'], 'reading', 'start read'],
  ]),
  given('while reading', ports, ['added', 'after gatherTime'], [
    ['emptied', 'idle', 'stop read'],
    [[someLeft, 'emptied'], 'idle'],
    [someLeft, 'resting', 'arm restTime 250'],
    [[someLeft, 'after restTime'], 'reading', 'start read'],
    [[someLeft, 'added'], 'gathering', 'arm gatherTime 10'],
    [['added', someLeft], 'gathering', 'arm gatherTime 10'],
    [['added', someLeft, 'after gatherTime', someLeft], 'resting', 'arm restTime 250'],
  ]),
];
