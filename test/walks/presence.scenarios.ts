import { ports } from './presence.walk.ts';
import { given } from './support/scenario.ts';

// prettier-ignore
export default [
  given('without the store', ports, [], [
    [[], 'silent'],
    ['changed', 'silent'],
    ['held', 'posting', 'start post'],
  ]),
  given('with the store', ports, ['held'], [
    ['done post', 'resting', 'arm beat 10000'],
    ['error post', 'resting', 'arm beat 10000'],
    [['done post', 'after beat'], 'posting', 'start post'],
    [['done post', 'changed'], 'gathering', 'arm gatherTime 200'],
    [['changed', 'done post'], 'gathering', 'arm gatherTime 200'],
    [['changed', 'done post', 'after gatherTime'], 'posting', 'start post'],
    [['changed', 'done post', 'after gatherTime', 'done post'], 'resting', 'arm beat 10000'],
    [['done post', 'released'], 'silent'],
  ]),
];
