import { busy, work } from './runtime.walk.ts';
import { given, on } from './support/scenario.ts';

const ready = (id: string) => on('account.ready', { id });
const acquiring = ['start', on('done plan', ['a', 'b'])];
const connecting = [...acquiring, 'done acquireStore'];
const running = [...connecting, ready('a'), ready('b')];
const crash = ['error a', 'after restartDelay'];
const CLOSES = 'start closeStore, arm closeDeadline 10000';

// prettier-ignore
export default [
  given('planning', work, ['start'], [
    [[], 'planning', 'start plan'],
    ['error plan', 'closing', CLOSES],
    ['stop', 'closing', `stop plan, ${CLOSES}`],
  ]),
  given('acquiring the store', work, acquiring, [
    [[], 'acquiring', 'start acquireStore'],
    ['done acquireStore', 'connecting', 'start a, start b'],
    [on('error acquireStore', busy), 'waitingForStore', 'sayWaiting, arm storeRetry 200'],
    [[on('error acquireStore', busy), 'after storeRetry'], 'acquiring', 'start acquireStore'],
    ['error acquireStore', 'closing', CLOSES],
  ]),
  given('connecting', work, connecting, [
    [ready('a'), 'connecting'],
    [[ready('a'), ready('b')], 'running', 'arm calmTime 60000'],
    [on('account.broken', { id: 'a' }), 'stopping', 'send stop, send stop, arm stopDeadline 900'],
  ]),
  given('running', work, running, [
    ['error a', 'restarting', 'bury, arm restartDelay 1000', { live: ['b'] }],
    ['done a', 'restarting', 'bury, arm restartDelay 1000', { live: ['b'] }],
    [['error a', 'error b'], 'restarting', 'bury'],
    [['error a', 'done b'], 'restarting', 'bury'],
    [crash, 'running', 'start a, arm calmTime 60000', { restarts: 1 }],
    [[...crash, ...crash, ...crash, ...crash, ...crash, 'error a'], 'restarting', 'bury, arm restartDelay 60000'],
    [[...crash, 'after calmTime'], 'running', '', { restarts: 0 }],
  ]),
  given('stopping', work, [...running, 'stop'], [
    [[], 'stopping', 'send stop, send stop, arm stopDeadline 900'],
    ['done a', 'stopping', 'bury'],
    ['error a', 'stopping', 'bury'],
    [['done a', 'error b'], 'closing', `bury, ${CLOSES}`],
    [['error a', 'done b'], 'closing', `bury, ${CLOSES}`],
    ['after stopDeadline', 'closing', `buryAll, stop a, stop b, ${CLOSES}`],
  ]),
  given('closing', work, ['start', 'error plan'], [
    ['done closeStore', 'stopped'],
    ['error closeStore', 'stopped'],
    ['after closeDeadline', 'stopped', 'stop closeStore'],
  ]),
];
