import type { Pool } from '../../src/machines/pump.ts';
import { sendChart, type Outcome, type SendJob, type SendPolicy } from '../../src/machines/send.ts';
import type { WalkStep } from '../../src/testing/index.ts';
import { defineWalk, inert } from './support/define.ts';

/** A platform with no keys, no read-back and no pace, unless `policy` says otherwise. */
export const platform = (policy: Partial<SendPolicy> = {}) => ({
  pool: inert<Pool>(),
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
export const job = (attempts: number) => inert<SendJob>({ attempts });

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
const isInDoubt = (step: Step) =>
  step.from.matches('held.calling.dispatching') &&
  step.from.context.nature === 'message' &&
  (['after callTimeout', 'abort', 'lost'].includes(step.name) ||
    step.event.output?.kind === 'unknown');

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
      job: [{ job: job(1) }, { job: job(2) }, { job: job(3) }],
      next: [
        ...(['none', 'unsent', 'keyed', 'unknown', 'barred'] as const).map((part) => ({
          part,
          nature: 'message' as const,
        })),
        { part: 'unsent', nature: 'action' },
        { part: 'unsent', nature: 'draft' },
      ],
      booked: [
        { waitMs: 20, isFirm: true },
        { waitMs: 20, isFirm: false },
        { waitMs: 0, isFirm: true },
      ],
    },
    outputs: { mark: ['marked', 'lapsed', 'lost'], dispatch: outcomes, reconcile: outcomes },
    distinguish: ({ policy, attempts, nature, booking }) => ({ policy, attempts, nature, booking }),
  },
  invariants: {
    'no part is dispatched before its attempt is stored': (graph) =>
      graph.everyStep(({ name, event }) => name === 'done mark' && event.output === 'marked', {
        where: 'start dispatch',
      }),

    'only a part that is unsent, or whose key the platform still knows, is marked': (graph) =>
      graph.never('start mark', {
        after: 'look',
        until: (step) => isTold(step, 'unsent', 'keyed') && !step.did('look'),
      }),

    'a call whose outcome is in doubt keeps its mark, and ends the job': (graph) =>
      graph.everyStep((step) => !step.did('unmark', 'forgetAttempt') && step.to.matches('idle'), {
        where: isInDoubt,
      }),

    'a part that may have arrived counts as unsent only if found absent, or under resend': (
      graph,
    ) =>
      graph.everyStep(
        ({ name, event, from }) =>
          (name === 'done reconcile' && event.output.kind === 'absent') ||
          from.context.policy.onUnknown === 'resend',
        { where: 'forgetAttempt' },
      ),

    'a platform that can be asked is asked before the policy decides': (graph) =>
      graph.everyStep('start reconcile', {
        where: (step) => isTold(step, 'unknown') && step.from.context.policy.canReconcile,
      }),

    'rate limits, time offline, a settling time and a stop spend no attempt and forget none': (
      graph,
    ) =>
      graph.everyStep(
        (step) => step.did('postpone', 'giveBack') && !step.did('retryLater', 'forgetAttempt'),
        {
          where: ({ name, event, from }) =>
            from.matches('held') && (name === 'abort' || event.output?.kind === 'wait'),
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
      const calls = (nature: string) => (step: Step) =>
        step.from.matches('held.calling') && step.from.context.nature === nature;
      graph.everyStep((step) => !step.did('park'), { where: calls('action') });
      graph.everyStep((step) => !step.did('park', 'failPart'), { where: calls('draft') });
    },

    'a stop frees the send in one step': (graph) =>
      graph.everyStep(({ to }) => to.matches('idle'), { where: 'abort' }),
  },
});
