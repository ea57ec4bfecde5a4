/**
 * What someone outside sees of `createEndpoint`, with its default timings and two retries. It is
 * written from the documented behaviour and shares nothing with the endpoint's own chart. It has
 * only guards and assigns, since `@xstate/test` can plan nothing else.
 */
import { assign, setup } from 'xstate';

export const MAX_RETRIES = 2;

export interface Seen {
  /** Failed retries since the last connection that lasted. */
  retries: number;
  /** The server has named a wait longer than the backoff. */
  isThrottled: boolean;
  /** An id has arrived and not been cleared, so there is a place to resume from. */
  hasHeard: boolean;
}

const lose = (actions: ('countRetry' | 'throttle')[] = []) =>
  [
    { guard: 'isLastRetry', target: '#observer.closed.failed' },
    { target: '#observer.reconnecting.waiting', actions: ['countRetry', ...actions] },
  ] as const;

export const observer = setup({
  types: {} as { context: Seen },
  guards: { isLastRetry: ({ context }) => context.retries + 1 >= MAX_RETRIES },
  actions: {
    countRetry: assign({ retries: ({ context }) => context.retries + 1 }),
    forgetRetries: assign({ retries: 0 }),
    throttle: assign({ isThrottled: true }),
    unthrottle: assign({ isThrottled: false }),
    hear: assign({ hasHeard: true }),
    forget: assign({ hasHeard: false }),
  },
}).createMachine({
  id: 'observer',
  context: { retries: 0, isThrottled: false, hasHeard: false },
  // Each command may be given in any state, and does nothing unless the state says otherwise.
  on: { start: {}, reconnectNow: {}, stop: '.stopped' },
  initial: 'idle',
  states: {
    idle: {
      initial: 'new',
      states: { new: {}, failed: {} },
      on: { start: 'connecting', hourPasses: {} },
    },
    connecting: {
      on: {
        accept: 'open',
        unavailable: 'idle.failed',
        tooManyRequests: 'idle.failed',
        unauthorized: 'idle.failed',
        notFound: 'idle.failed',
        noAnswer: 'idle.failed',
        noContent: 'closed.ended',
      },
    },
    open: {
      on: {
        frame: { actions: 'hear' },
        bareId: { actions: 'hear' },
        emptyId: { actions: 'forget' },
        reconnectNow: 'reconnecting.dialing',
        silence: { target: 'reconnecting.waiting', actions: 'forgetRetries' },
      },
      initial: 'young',
      states: {
        young: { on: { lasts: 'proven', cut: lose(), goodbye: lose() } },
        proven: {
          entry: 'forgetRetries',
          on: { cut: '#observer.reconnecting', goodbye: '#observer.reconnecting' },
        },
      },
    },
    reconnecting: {
      initial: 'waiting',
      states: {
        waiting: { exit: 'unthrottle', on: { waitEnds: 'dialing', reconnectNow: 'dialing' } },
        dialing: {
          on: {
            accept: '#observer.open',
            unavailable: lose(),
            tooManyRequests: lose(['throttle']),
            // The address has worked, and two retries do not use up its ten minutes of grace.
            notFound: lose(),
            noAnswer: lose(),
            unauthorized: '#observer.closed.failed',
            noContent: '#observer.closed.ended',
          },
        },
      },
    },
    closed: {
      entry: 'forgetRetries',
      initial: 'failed',
      states: { failed: {}, ended: {} },
      on: { start: 'connecting', hourPasses: {} },
    },
    stopped: { entry: 'forgetRetries', on: { start: 'connecting', hourPasses: {} } },
  },
});
