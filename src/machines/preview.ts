/**
 * A preview shows a reply while it is being written: a draft posted through the outbox, then edited
 * in place. It does not send the final text, and only ensures that no update can arrive after it.
 *
 * Invariants:
 * - One update is in flight at a time, after a pause and at the destination's pace.
 * - The pause grows while updates fail.
 * - No update starts after `seal` or `cancel`, or after one was refused for good.
 * - A preview is sealed only once its last update has ended, or is past its deadline.
 */
import { assertEvent, assign, fromPromise, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import type { Booking } from '../core/outbound.ts';
import { backoff } from './shared/backoff.ts';
import { portsOf } from './shared/ports-of.ts';

/** `failed` may be retried, and `refused` is permanent. An update that had to wait, or had nothing to show, is `done`. */
export type UpdateOutcome = 'done' | 'failed' | 'refused';

export interface PreviewPorts {
  readonly throttleMs: number;
  readonly timeoutMs: number;
  /** Stores the draft, or takes over an earlier run's, and waits until it is posted. Rejects if it never is. */
  openDraft(signal: AbortSignal): Promise<void>;
  /** Answers with `text` if some is waiting, and with `flush` if a caller is waiting too. */
  checkWaiting(): void;
  /** Answers with `booked`. */
  book(): void;
  /** Shows the newest text. It never rejects: text that could not be shown goes on waiting. */
  update(): Promise<UpdateOutcome>;
  whenUpdateEnded(): Promise<void>;
  abortUpdate(): void;
  /** Drops the waiting text, and answers whoever waits for it to be shown. */
  discard(): void;
}

export type PreviewEvent =
  | { type: 'text' }
  | { type: 'flush' }
  | ({ type: 'booked' } & Booking)
  | { type: 'seal' }
  | { type: 'finalized' }
  | { type: 'cancel' };

export interface PreviewContext {
  ports: PreviewPorts;
  booking: Booking | undefined;
  /** Updates that have failed in a row. */
  failures: number;
}

const BACKOFF_BASE_MS = 1000;
const BACKOFF_MAX_MS = 30_000;

export const previewChart = setup({
  types: {} as { context: PreviewContext; events: PreviewEvent; input: PreviewPorts },
  actors: {
    openDraft: fromPromise<void, PreviewPorts>(({ input, signal }) => input.openDraft(signal)),
    update: fromPromise<UpdateOutcome, PreviewPorts>(({ input }) => input.update()),
    lastUpdate: fromPromise<void, PreviewPorts>(({ input }) => input.whenUpdateEnded()),
  },
  guards: {
    isFreeNow: ({ event }) => event.type === 'booked' && event.isReserved && event.waitMs === 0,
    isBooked: ({ context }) => context.booking!.isReserved,
    wasRefused: (_, outcome: UpdateOutcome) => outcome === 'refused',
  },
  actions: {
    checkWaiting: ({ context }) => context.ports.checkWaiting(),
    book: ({ context }) => context.ports.book(),
    noteBooking: assign(({ event }) => {
      assertEvent(event, 'booked');
      return { booking: { waitMs: event.waitMs, isReserved: event.isReserved } };
    }),
    noteOutcome: assign({
      failures: ({ context }, outcome: UpdateOutcome) =>
        outcome === 'failed' ? context.failures + 1 : 0,
    }),
    abortUpdate: ({ context }) => context.ports.abortUpdate(),
    discard: ({ context }) => context.ports.discard(),
  },
  delays: {
    throttle: ({ context: { ports, failures } }) =>
      Math.max(
        clampDelay(ports.throttleMs),
        failures > 0 ? backoff(failures - 1, BACKOFF_BASE_MS, BACKOFF_MAX_MS) : 0,
      ),
    pace: ({ context }) => clampDelay(context.booking!.waitMs),
    callTimeout: ({ context }) => clampDelay(context.ports.timeoutMs),
  },
}).createMachine({
  id: 'preview',
  context: ({ input }) => ({ ports: input, booking: undefined, failures: 0 }),
  initial: 'idle',
  states: {
    idle: {
      on: { text: 'previewing', seal: 'finalizing.sealed', cancel: 'cancelled' },
    },
    previewing: {
      exit: 'discard',
      on: { seal: 'finalizing', cancel: 'cancelled' },
      initial: 'opening',
      states: {
        opening: {
          invoke: {
            id: 'openDraft',
            src: 'openDraft',
            input: portsOf,
            onDone: 'resting',
            onError: 'draftless',
          },
        },
        // The draft was never posted, or cannot be edited.
        draftless: {},
        resting: {
          entry: 'checkWaiting',
          after: { throttle: 'current' },
          on: { flush: 'booking' },
        },
        current: {
          entry: 'checkWaiting',
          on: { text: 'booking' },
        },
        booking: {
          entry: 'book',
          on: {
            booked: [
              { guard: 'isFreeNow', target: 'updating' },
              { target: 'pacing', actions: 'noteBooking' },
            ],
          },
        },
        pacing: {
          after: { pace: [{ guard: 'isBooked', target: 'updating' }, { target: 'booking' }] },
        },
        updating: {
          invoke: {
            id: 'update',
            src: 'update',
            input: portsOf,
            onDone: [
              {
                guard: { type: 'wasRefused', params: ({ event }) => event.output },
                target: 'draftless',
                actions: 'discard',
              },
              {
                target: 'resting',
                actions: { type: 'noteOutcome', params: ({ event }) => event.output },
              },
            ],
          },
          after: { callTimeout: { target: 'resting', actions: 'abortUpdate' } },
        },
      },
    },
    finalizing: {
      on: { cancel: 'cancelled' },
      initial: 'landing',
      states: {
        landing: {
          invoke: { id: 'lastUpdate', src: 'lastUpdate', input: portsOf, onDone: 'sealed' },
          after: { callTimeout: { target: 'sealed', actions: 'abortUpdate' } },
        },
        sealed: {
          on: { finalized: '#preview.finalized' },
        },
      },
    },
    finalized: { type: 'final' },
    cancelled: { type: 'final', entry: 'abortUpdate' },
  },
});
