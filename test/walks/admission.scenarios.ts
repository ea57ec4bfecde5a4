import { delayed, eager } from './admission.walk.ts';
import { given } from './support/scenario.ts';

const failure = ['appendFailed', 'after tryDelay'];

// prettier-ignore
export default [
  given('idle', eager, [], [
    [[], 'idle', 'endBatch, start offers'],
    ['offered', 'appending', 'append'],
  ]),
  given('appending', eager, ['offered'], [
    ['offered', 'appending'],
    ['appended', 'idle', 'endBatch'],
    ['appendFailed', 'waiting', 'arm tryDelay 10'],
    [failure, 'appending', 'append'],
    [[...failure, 'appendFailed'], 'waiting', 'arm tryDelay 20'],
    [[...failure, ...failure, 'appendFailed'], 'idle', 'refuseBatch, endBatch', { failures: 0 }],
  ]),
  given('with a wait before the first try', delayed, [], [['offered', 'waiting', 'arm tryDelay 5']]),
];
