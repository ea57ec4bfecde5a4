import { busy, ports } from './runtime.walk.ts';
import { given, on } from './support/scenario.ts';

const ready = (id: string) => on('account.ready', { id });
const acquiring = ['start', on('done plan', ['a', 'b'])];
const staged = on('done generation', { isReady: true });
const rolledBack = on('done generation', { isReady: false });
const staging = [...acquiring, 'done acquireStore'];
const connecting = [...staging, staged];
const running = [...connecting, ready('a'), ready('b')];
const restaging = [...running, 'reload', on('done plan', ['a', 'c'])];
const crash = ['error a', 'after restartDelay'];
const STOPS = 'discard, refuseQueued, send stop, send stop, arm stopDeadline 900';
const CALM = 'arm stableTime 60000';
const CLOSES = 'start closeStore, arm closeDeadline 10000';

// prettier-ignore
export default [
  given('planning', ports, ['start'], [
    [[], 'planning', 'start plan'],
    ['error plan', 'closing', `refuseQueued, ${CLOSES}`],
    ['stop', 'closing', `refuseQueued, stop plan, ${CLOSES}`],
    ['reload', 'preparing.planning', '', { reloads: 1 }],
    [['reload', 'error plan'], 'closing', `refuseQueued, ${CLOSES}`, { reloads: 0 }],
  ]),
  given('acquiring the store', ports, acquiring, [
    [[], 'acquiring', 'start acquireStore'],
    ['done acquireStore', 'staging', 'start a, start b, start generation'],
    [on('error acquireStore', busy), 'waitingForStore', 'logWaiting, arm storeRetry 200'],
    [[on('error acquireStore', busy), 'after storeRetry'], 'acquiring', 'start acquireStore'],
    ['error acquireStore', 'closing', `refuseQueued, ${CLOSES}`],
  ]),
  given('staging', ports, staging, [
    [staged, 'connecting', 'commit, send commit, send commit', { members: ['a', 'b'] }],
    [rolledBack, 'stopping', STOPS],
  ]),
  given('connecting', ports, connecting, [
    ['reload', 'connecting', '', { reloads: 1 }],
    [['reload', ready('a'), ready('b')], 'reloading.planning', 'takeReload, start plan', { reloads: 0 }],
    [ready('a'), 'connecting'],
    [[ready('a'), ready('b')], 'running', 'arm stableTime 60000'],
    [on('account.broken', { id: 'a' }), 'stopping', STOPS],
  ]),
  given('running', ports, running, [
    ['error a', 'restarting', 'endAccount, arm restartDelay 1000', { live: ['b'] }],
    ['done a', 'restarting', 'endAccount, arm restartDelay 1000', { live: ['b'] }],
    [['error a', 'error b'], 'restarting', 'endAccount'],
    [['error a', 'done b'], 'restarting', 'endAccount'],
    [crash, 'running', 'start a, arm stableTime 60000', { restarts: 1 }],
    [[...crash, ...crash, ...crash, ...crash, ...crash, 'error a'], 'restarting', 'endAccount, arm restartDelay 60000'],
    [[...crash, 'after stableTime'], 'running', '', { restarts: 0 }],
  ]),
  given('asked to reload', ports, running, [
    ['reload', 'reloading.planning', 'takeReload, start plan'],
    [['error a', 'reload'], 'reloading.planning', 'takeReload, start plan'],
    [['reload', 'error plan'], 'running', `discard, ${CALM}`],
    [['reload', 'reload', 'reload'], 'reloading.planning', '', { reloads: 2 }],
    [['reload', 'reload', 'reload', 'error plan'], 'reloading.planning', 'discard, takeReload, start plan', { reloads: 1 }],
    [['reload', 'reload', 'stop'], 'stopping', 'discard, refuseQueued, send stop, send stop, stop plan, arm stopDeadline 900', { reloads: 0 }],
  ]),
  given('reloading', ports, restaging, [
    [[], 'reloading.staging', 'start c, start generation'],
    [staged, 'running', `commit, send retire, send commit, send retry, ${CALM}`, { members: ['a', 'c'] }],
    [[staged, 'done b'], 'running', 'endAccount', { live: ['a', 'c'] }],
    [['done b', staged], 'running', `commit, send commit, send retry, ${CALM}`],
    [['done c', rolledBack], 'running', `discard, ${CALM}`, { members: ['a', 'b'] }],
    [['done b', 'done c', rolledBack], 'running', `discard, start b, ${CALM}`],
    ['stop', 'stopping', 'discard, refuseQueued, send stop, send stop, send stop, stop generation, arm stopDeadline 900'],
  ]),
  given('started again', ports, [...running, ...crash, 'stop', 'after stopDeadline', 'done closeStore'], [
    ['start', 'planning', 'start plan', { members: [], restarts: 0 }],
  ]),
  given('stopping', ports, [...running, 'stop'], [
    [[], 'stopping', STOPS],
    ['reload', 'stopping', 'refuseReload', { reloads: 0 }],
    ['done a', 'stopping', 'endAccount'],
    ['error a', 'stopping', 'endAccount'],
    [['done a', 'error b'], 'closing', `endAccount, ${CLOSES}`],
    [['error a', 'done b'], 'closing', `endAccount, ${CLOSES}`],
    ['after stopDeadline', 'closing', `endAllAccounts, stop a, stop b, ${CLOSES}`],
  ]),
  given('closing', ports, ['start', 'error plan'], [
    ['done closeStore', 'stopped'],
    ['error closeStore', 'stopped'],
    ['after closeDeadline', 'stopped', 'stop closeStore'],
  ]),
];
