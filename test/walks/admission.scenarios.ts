import { delayed, eager } from './admission.walk.ts';
import { given } from './support/scenario.ts';

const failure = ['error append', 'after tryDelay'];

// prettier-ignore
export default [
  given('idle', eager, [], [
    [[], 'idle', 'rest, start offers'],
    ['offered', 'appending', 'start append'],
  ]),
  given('appending', eager, ['offered'], [
    ['offered', 'appending'],
    ['done append', 'idle', 'rest'],
    ['error append', 'waiting', 'arm tryDelay 10'],
    [failure, 'appending', 'start append'],
    [[...failure, 'error append'], 'waiting', 'arm tryDelay 20'],
    [[...failure, ...failure, 'error append'], 'idle', 'refuseBatch, rest', { failures: 0 }],
  ]),
  given('with a wait before the first try', delayed, [], [['offered', 'waiting', 'arm tryDelay 5']]),
];
