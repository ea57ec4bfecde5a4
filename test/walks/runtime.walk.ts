import { runtimeChart, type RuntimePorts } from '../../src/machines/runtime.ts';
import type { WalkStep } from '../../src/testing/index.ts';
import { defineWalk, inert, timePasses } from './support/define.ts';

export const ports = inert<RuntimePorts>({ stopDeadlineMs: 900 });
export const busy = Object.assign(new Error('Another runtime has the store.'), {
  code: 'store_busy',
});

type Step = WalkStep<typeof runtimeChart>;

const ACCOUNTS = ['a', 'b', 'c'];
const accountsIn = ({ children }: Step['to']) => children.filter((id) => ACCOUNTS.includes(id));
const isAccountEnding = ({ cause }: Step) => 'child' in cause && ACCOUNTS.includes(cause.child);
const fromEachAccount = (state: Step['to']) => accountsIn(state).map((id) => ({ id }));

/** Keeps `a`, and puts whichever of the others is not running in the place of the other. */
function plans({ context: { members, live } }: Step['to']) {
  const next = members.includes('b') ? 'c' : 'b';
  return [live.includes(next) ? members : ['a', next]];
}

const sent = ({ effects }: Step, type: string) =>
  effects.filter(({ name }) => name === `send ${type}`).length;

export default defineWalk(runtimeChart, {
  samples: {
    input: ports,
    events: { 'account.ready': fromEachAccount, 'account.broken': fromEachAccount },
    outputs: {
      plan: plans,
      account: [undefined],
      generation: [{ isReady: true }, { isReady: false }],
    },
    errors: {
      acquireStore: [busy, new Error('No such folder.')],
      account: [new Error('Crashed.')],
      generation: [],
    },
    distinguish: ({ members, planned, live, connecting, reloads }) => [
      [members, planned, live, connecting].map((ids) => ACCOUNTS.filter((id) => ids.includes(id))),
      reloads > 0,
    ],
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
      graph.everyStep(['endAccount', 'endAllAccounts'], {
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

    'only members of the current generation are restarted': (graph) =>
      graph.everyStep(
        (step) =>
          ACCOUNTS.every((id) => !step.did(`start ${id}`) || step.to.context.members.includes(id)),
        { where: (step) => !step.did('start generation') },
      ),

    'one generation is staged at a time': (graph) =>
      graph.never('start plan', { after: 'start generation', until: ['done generation', 'stop'] }),

    'only a ready generation commits, and only a commit retires accounts': (graph) => {
      graph.everyStep(({ event }) => event.output?.isReady === true, { where: 'commit' });
      graph.everyStep('commit', { where: ['send retire', 'send commit'] });
    },

    'reloads wait for the start and for each other, and a stop refuses all that wait': (graph) => {
      graph.never('takeReload', { after: 'start acquireStore', until: 'commit' });
      graph.everyStep((step) => step.to.matches('serving.reloading'), { where: 'takeReload' });
      graph.everyStep((step) => {
        const asked = step.from.context.reloads + Number(step.name === 'reload');
        const answered = Number(step.did('takeReload') || step.did('refuseReload'));
        return step.to.context.reloads === (step.did('refuseQueued') ? 0 : asked - answered);
      });
      graph.everyState(
        (state) =>
          state.context.reloads === 0 || state.matches('preparing') || state.matches('serving'),
      );
    },

    'an account that both generations share is never retired or staged by a reload': (graph) => {
      graph.everyStep((step) => step.to.matches('stopping'), { where: 'send stop' });
      graph.everyStep(
        (step) => {
          const { members, planned, live } = step.from.context;
          const only = (these: string[], not: string[]) =>
            these.filter((id) => !not.includes(id) && live.includes(id)).length;
          return (
            sent(step, 'retire') === only(members, planned) &&
            sent(step, 'commit') === only(planned, members)
          );
        },
        { where: 'commit' },
      );
    },

    'no account starts after a stop until a new start': (graph) =>
      graph.never(['start a', 'start b', 'start c'], { after: 'stop', until: 'start' }),

    'a stop reaches stopped from every state, by deadlines alone': (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) => step.name === 'stop' || timePasses(step),
      }),
  },
});
