import { sendChart, type Outcome, type SendJob, type SendPolicy } from '../../src/machines/send.ts';
import type { WalkStep } from '../../src/testing/index.ts';
import { defineWalk, inert } from './support/define.ts';

const job = inert<SendJob>();

/** A platform with no keys, no read-back and no pace, unless `policy` says otherwise. */
export const platform = (policy: Partial<SendPolicy> = {}) => ({
  pool: { offer() {}, jobOf: () => job },
  policy: {
    maxAttempts: 2,
    baseMs: 1,
    maxMs: 9,
    timeoutMs: 100,
    isPaced: false,
    canReconcile: false,
    hasKeys: false,
    onUnknown: 'park' as const,
    retainsDraft: false,
    ...policy,
  },
});

type Step = WalkStep<typeof sendChart>;

const outcomes: Outcome[] = [
  ...(['accepted', 'absent', 'markup', 'retryable', 'refused', 'unknown'] as const).map((kind) => ({
    kind,
  })),
  { kind: 'wait', waitMs: 30 },
];
const SETTLEMENTS = ['finish', 'retryLater', 'postpone', 'giveBack', 'park'];
const isTold = ({ event, transitions }: Step, ...parts: string[]) =>
  transitions.length > 0 && parts.includes(event.part);
const isCalling = (state: Step['from']) =>
  state.matches('held.calling.dispatching') || state.matches('held.doubting.reconciling');
const isInDoubt = (step: Step) =>
  step.from.matches('held.calling.dispatching') &&
  step.from.context.operation === 'message' &&
  (['after callTimeout', 'abort', 'lost'].includes(step.name) || step.event.kind === 'unknown');

export default defineWalk(sendChart, {
  samples: {
    inputs: [
      platform(),
      platform({ hasKeys: true, isPaced: true, retainsDraft: true }),
      platform({ canReconcile: true }),
      platform({ onUnknown: 'resend' }),
      platform({ canReconcile: true, onUnknown: 'resend' }),
    ],
    events: {
      job: [{ attempts: 1 }, { attempts: 2 }, { attempts: 3 }],
      next: [
        ...(['none', 'unsent', 'keyed', 'unknown', 'barred'] as const).map((part) => ({
          part,
          operation: 'message' as const,
        })),
        { part: 'unsent', operation: 'action' },
        { part: 'unsent', operation: 'draft' },
      ],
      booked: [
        { waitMs: 20, isReserved: true },
        { waitMs: 20, isReserved: false },
        { waitMs: 0, isReserved: true },
      ],
      marked: [{ isValid: true }, { isValid: false }],
      ended: outcomes,
    },
    distinguish: ({ policy, attempts, operation, booking }) => ({
      policy,
      attempts,
      operation,
      booking,
    }),
  },
  invariants: {
    'no part is dispatched before its attempt is stored': (graph) =>
      graph.everyStep(({ name, event }) => name === 'marked' && event.isValid, {
        where: 'dispatch',
      }),

    'only a part that is unsent, or whose key the platform still knows, is marked': (graph) =>
      graph.never('mark', {
        after: 'findNextPart',
        until: (step) => isTold(step, 'unsent', 'keyed') && !step.did('findNextPart'),
      }),

    'a call whose outcome is in doubt keeps its mark, and ends the job': (graph) =>
      graph.everyStep((step) => !step.did('unmark', 'forgetAttempt') && step.to.matches('idle'), {
        where: isInDoubt,
      }),

    'a part that may have arrived counts as unsent only if found absent, or under resend': (
      graph,
    ) =>
      graph.everyStep(
        ({ event, from }) =>
          (from.matches('held.doubting') && event.kind === 'absent') ||
          from.context.policy.onUnknown === 'resend',
        { where: 'forgetAttempt' },
      ),

    'a platform that can be asked is asked before the policy decides': (graph) =>
      graph.everyStep('reconcile', {
        where: (step) => isTold(step, 'unknown') && step.from.context.policy.canReconcile,
      }),

    'rate limits, time offline, a settling time and a stop spend no attempt and forget none': (
      graph,
    ) =>
      graph.everyStep(
        (step) => step.did('postpone', 'giveBack') && !step.did('retryLater', 'forgetAttempt'),
        {
          where: ({ name, event, from }) =>
            (from.matches('held') && name === 'abort') ||
            (isCalling(from) && event.kind === 'wait'),
        },
      ),

    'a job is settled exactly once, unless its claim was lost': (graph) =>
      graph.everyStep(({ name, from, to, effects }) => {
        const ends = from.matches('held') && to.matches('idle') && name !== 'lost';
        return (
          effects.filter((effect) => SETTLEMENTS.includes(effect.name)).length === Number(ends)
        );
      }),

    'an action is never parked, and a draft never fails its intent': (graph) => {
      const calls = (operation: string) => (step: Step) =>
        step.from.matches('held.calling') && step.from.context.operation === operation;
      graph.everyStep((step) => !step.did('park'), { where: calls('action') });
      graph.everyStep((step) => !step.did('park', 'failPart'), { where: calls('draft') });
    },

    'a call is aborted before anything else is done with its job': (graph) =>
      graph.everyStep(({ effects }) => effects[0]?.name === 'abortCall', {
        where: ({ from, transitions }) => isCalling(from) && transitions.length > 0,
      }),

    'a stop frees the send in one step': (graph) =>
      graph.everyStep(({ to }) => to.matches('idle'), { where: 'abort' }),
  },
});
