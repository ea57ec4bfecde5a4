import { sendTo } from 'xstate';
import type { Chart } from '../walks/support/charts.ts';
import { edited, type Mutant, type StateConfig } from './mutants.ts';

type Fault = [
  title: string,
  statePath: string,
  addition: Pick<StateConfig, 'on'> & { after?: object },
];

/** Bugs put in by hand, chiefly for invariants that no mutant breaks. Each must break one. */
// prettier-ignore
const faults: Record<string, Fault[]> = {
  endpoint: [
    ['a late loss reconnects after a stop', 'stopped', { on: { 'link.lost': 'started' } }],
    ['a backoff timer survives a stop', 'stopped', { after: { retryWait: 'started' } }],
    ['a late close from an old socket kills the new one', 'started.link.open.uptime.stable', { on: { 'link.lost': '#down' } }],
    ['a deadline skips the one path of failure', 'started.link.connecting.timed', { after: { connectTimeout: { target: '#down', actions: 'dropOverdue' } } }],
  ],
  admission: [
    ['a second batch overtakes the first', 'appending', { on: { offered: { target: 'appending', reenter: true } } }],
    ['the next batch is asked for before the commit', 'appending', { on: { offered: { actions: 'endBatch' } } }],
  ],
  upkeep: [
    ['a second prune overtakes the first', 'history.pruning', { on: { overLimit: { target: 'pruning', reenter: true } } }],
    ['pruning restarts the wait for a renewal', 'leases.fresh', { on: { overLimit: { target: 'fresh', reenter: true } } }],
  ],
  delivery: [
    ['an event is completed before its handler ends', 'held.timed.handling', { on: { defer: { target: '#delivery.idle', actions: 'complete' } } }],
    ['an adopted event is signalled and given back', 'adopted', { on: { abort: { actions: ['signalStop', 'giveBack'] } } }],
    ['a lost claim is written', 'held', { on: { lost: { target: 'idle', actions: 'giveBack' } } }],
    ['a stop charges an attempt', 'aborted', { on: { failed: { target: 'idle', actions: 'retryLater' } } }],
    ['a stalled handler completes', 'stalled', { on: { returned: { target: 'idle', actions: 'complete' } } }],
  ],
  send: [
    ['an unknown send is sent again blindly', 'held.calling.dispatching', { after: { callTimeout: 'marking' } }],
    ['a part leaves before its attempt is stored', 'held.calling.pacing', { after: { pace: 'dispatching' } }],
  ],
  sender: [
    ['the pump resumes while throttled', 'sending.held.throttled', { on: { 'link.up': { actions: 'resumePump' } } }],
    ['an intent is dropped during a stop', 'closing', { on: { send: {} } }],
  ],
  account: [
    ['a staged account delivers', 'created.staged', { on: { 'endpoint.gap': { actions: 'startIngress' } } }],
    ['a retired account sends again', 'created.committed.retiring', { on: { 'endpoint.state': { actions: ['noteLink', 'notifySender'] } } }],
    ['readiness is reported at every gap', 'created', { on: { 'endpoint.gap': { actions: sendTo('endpoint', { type: 'account.ready' }) } } }],
  ],
  poll: [
    ['a second read overtakes the first', 'polling.reading', { on: { added: { target: 'reading', reenter: true } } }],
  ],
  gate: [
    ['held events overtake the old account', 'awaitingPredecessor', { on: { open: 'open' } }],
    ['a late commit opens a shut gate', 'shut', { on: { open: 'open' } }],
  ],
  lease: [
    ['a spent socket is opened again', 'started.tenure.retiring', { on: { freed: 'bidding' } }],
  ],
  generation: [
    ['a slow endpoint is opened regardless', 'connecting', { after: { connectGrace: 'opening' } }],
    ['a successor connects beside its rival', 'makingRoom', { after: { connectGrace: 'takingOver' } }],
    ['a rollback ends ready', 'closing', { after: { hookDeadline: 'ready' } }],
  ],
  runtime: [
    ['a crash ends the other accounts', 'serving.running', { on: { 'xstate.error.actor.*': { actions: ['endAccount', 'removeAccount', 'stopAccounts'] } } }],
    ['a reload disturbs every account', 'serving.running', { on: { reload: { actions: ['queueReload', 'stopAccounts'] } } }],
    ['a reload is forgotten during the start', 'preparing', { on: { reload: {} } }],
    ['a second reload overtakes the first', 'serving.reloading.staging', { on: { reload: 'planning' } }],
    ['accounts start without the store', 'preparing.waitingForStore', { after: { storeRetry: { target: '#runtime.serving', actions: 'stageAccounts' } } }],
    ['the store closes under running accounts', 'serving', { on: { stop: 'closing' } }],
  ],
};

export function faultsOf({ name, machine }: Chart): Mutant[] {
  return (faults[name] ?? []).map(([id, path, { on, after }]) => ({
    id,
    create: () =>
      edited(machine, path, (state) => {
        state.on = { ...state.on, ...on };
        state.after = { ...(state.after as object), ...after };
      }),
  }));
}
