import { runtimeChart, type RuntimeWork } from '../../src/machines/runtime.ts';
import type { WalkStep } from '../../src/testing/index.ts';
import { defineWalk, inert, timePasses } from './support/define.ts';

export const work = inert<RuntimeWork>({ stopDeadlineMs: 900 });
export const busy = Object.assign(new Error('Another runtime has the store.'), {
  code: 'store_busy',
});

type Step = WalkStep<typeof runtimeChart>;

const ACCOUNTS = ['a', 'b'];
const accountsIn = ({ children }: Step['to']) => children.filter((id) => ACCOUNTS.includes(id));
const isAccountEnding = ({ cause }: Step) => 'child' in cause && ACCOUNTS.includes(cause.child);
const fromEachAccount = (state: Step['to']) => accountsIn(state).map((id) => ({ id }));

export default defineWalk(runtimeChart, {
  samples: {
    input: work,
    events: { 'account.ready': fromEachAccount, 'account.broken': fromEachAccount },
    outputs: { plan: [ACCOUNTS], account: [undefined] },
    errors: {
      acquireStore: [busy, new Error('No such folder.')],
      account: [new Error('Crashed.')],
    },
    distinguish: ({ live, connecting, due }) =>
      [live, connecting, due].map((ids) => [...new Set(ids)].sort()),
  },
  invariants: {
    'no account runs before the store is held': (graph) =>
      graph.never(({ to }) => accountsIn(to).length > 0, {
        after: ['init', 'start closeStore'],
        until: 'done acquireStore',
      }),

    'the store closes only after the last account has ended': (graph) =>
      graph.everyStep(({ to }) => accountsIn(to).length === 0, { where: 'start closeStore' }),

    'an account that ends, for whatever reason, is removed and its signal aborted': (graph) => {
      graph.everyStep(['bury', 'buryAll'], {
        where: ({ from, to }) => accountsIn(to).length < accountsIn(from).length,
      });
      graph.everyState(
        (state) => String(state.context.live.toSorted()) === String(accountsIn(state)),
      );
    },

    'a crash of one account never ends another': (graph) =>
      graph.everyStep(
        (step) =>
          !step.did('send stop') && accountsIn(step.to).length === accountsIn(step.from).length - 1,
        {
          where: isAccountEnding,
        },
      ),

    'no account starts after a stop until a new start': (graph) =>
      graph.never(['start a', 'start b'], { after: 'stop', until: 'start' }),

    'a stop reaches stopped from every state, by deadlines alone': (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) => step.name === 'stop' || timePasses(step),
      }),
  },
});
