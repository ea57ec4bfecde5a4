import { automatic, manual } from './ingress.walk.ts';
import { given, on } from './support/scenario.ts';

const CLOSES = 'start lastAppends, arm flushDeadline 5000';

// prettier-ignore
export default [
  given('waiting to be started', manual, [], [
    [[], 'idle', 'start admission, start reports'],
    ['start', 'running', 'send resume, start pump'],
    ['drain', 'drained', 'emit ingress.drained, send ingress.drained'],
    ['stop', 'closing', CLOSES],
  ]),
  given('delivering', automatic, [], [
    [[], 'running', 'send resume, start admission, start pump, start reports'],
    [on('admit', { id: 'a' }), 'running', 'admit'],
    [on('report', { report: { type: 'news' } }), 'running', 'emit news'],
    ['pause', 'paused', 'send pause'],
    [['pause', 'start'], 'running', 'send resume'],
    ['stop', 'stopping', 'send stop'],
    [['stop', 'done pump'], 'closing', CLOSES],
  ]),
  given('draining', automatic, ['drain'], [
    [[], 'draining', 'send stop'],
    ['stop', 'stopping'],
    ['done pump', 'drained', 'emit ingress.drained'],
    [['done pump', 'stop'], 'closing', CLOSES],
  ]),
  given('closing', manual, ['stop'], [
    [on('admit', { id: 'a' }), 'closing', 'admit'],
    ['done lastAppends', 'stopped', 'stop admission, stop reports'],
    ['after flushDeadline', 'stopped', 'stop admission, stop lastAppends, stop reports'],
  ]),
];
