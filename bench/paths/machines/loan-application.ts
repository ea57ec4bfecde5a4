import { assign, fromPromise, or, setup } from 'xstate';

export interface Application {
  applicant: { name: string; income: number };
  amount: number;
}

interface CreditReport {
  score: number;
  defaults: string[];
}

type Decision = 'approved' | 'declined';

const outbox: object[] = [];

export const loanWorkflow = setup({
  types: {
    input: {} as Application,
    context: {} as Application & { report?: CreditReport; decision?: Decision; note?: string },
    events: {} as { type: 'REVIEWED'; verdict: Decision; note: string },
    output: {} as { decision?: Decision; amount: number },
  },
  actors: {
    checkCredit: fromPromise<CreditReport, { name: string }>(async () => ({
      score: 700,
      defaults: [],
    })),
  },
  guards: {
    unaffordable: ({ context }) => context.amount > context.applicant.income * 5,
    poorScore: ({ context }) => context.report!.score < 580,
    hasDefaulted: ({ context }) => context.report!.defaults.length > 0,
    lowRisk: ({ context }) => context.report!.score >= 740 && context.amount <= 50_000,
  },
  actions: { notify: (_, mail: { to: string; template: string }) => void outbox.push(mail) },
}).createMachine({
  id: 'loan',
  context: ({ input }) => ({ applicant: input.applicant, amount: input.amount }),
  initial: 'screening',
  states: {
    screening: { always: [{ guard: 'unaffordable', target: 'declined' }, { target: 'checking' }] },
    checking: {
      invoke: {
        src: 'checkCredit',
        input: ({ context }) => ({ name: context.applicant.name }),
        onDone: { target: 'deciding', actions: assign({ report: ({ event }) => event.output }) },
        onError: 'manualReview',
      },
    },
    deciding: {
      always: [
        { guard: or(['poorScore', 'hasDefaulted']), target: 'declined' },
        { guard: 'lowRisk', target: 'approved' },
        { target: 'manualReview' },
      ],
    },
    manualReview: {
      entry: { type: 'notify', params: { to: 'underwriting', template: 'review' } },
      on: {
        REVIEWED: [
          { guard: ({ event }) => event.verdict === 'approved', target: 'approved' },
          { target: 'declined', actions: assign({ note: ({ event }) => event.note }) },
        ],
      },
    },
    approved: {
      type: 'final',
      entry: [
        assign({ decision: 'approved' }),
        {
          type: 'notify',
          params: ({ context }) => ({ to: context.applicant.name, template: 'offer' }),
        },
      ],
    },
    declined: { type: 'final', entry: assign({ decision: 'declined' }) },
  },
  output: ({ context }) => ({ decision: context.decision, amount: context.amount }),
});
