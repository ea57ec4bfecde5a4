import { limited, unlimited } from './deadline.walk.ts';
import { given, on } from './support/scenario.ts';

// prettier-ignore
export default [
  given('with a limit', undefined, [on('begin', { ports: limited })], [
    [[], 'timed', 'start run, arm timeLimit 500'],
    ['done run', 'met'],
    ['after timeLimit', 'expired', 'expire, stop run'],
    ['abandon', 'abandoned', 'abandon, stop run'],
  ]),
  given('without one', undefined, [on('begin', { ports: unlimited })], [
    [[], 'unlimited', 'start run'],
    ['done run', 'met'],
    ['abandon', 'abandoned', 'abandon, stop run'],
  ]),
];
