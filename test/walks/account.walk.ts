import { accountChart, type AccountWork } from '../../src/machines/account.ts';
import { defineWalk, inert, listener, timePasses } from './support/define.ts';

export const input = { work: inert<AccountWork>({ id: 'a' }), replyTo: listener };

const states = ['idle', 'connecting', 'open', 'reconnecting', 'closed', 'stopped'] as const;

export default defineWalk(accountChart, {
  samples: {
    input,
    events: { 'endpoint.state': states.map((state) => ({ name: 'a', state, retries: 0 })) },
  },
  invariants: {
    'the sender is told that the link is up when, and only when, it opens': (graph) =>
      graph.everyStep((step) => step.did('send link.up') === (step.event.state === 'open'), {
        where: ({ from }) => from.matches('created.sending'),
      }),

    'a sender that was told of an open link hears when it is no longer open': (graph) =>
      graph.never(
        ({ name, event, from }) =>
          name === 'endpoint.state' && event.state !== 'open' && from.children.includes('sender'),
        { after: 'send link.up', until: 'send link.down' },
      ),

    'a stop finishes deliveries, flushes the sender, closes the socket, then settles appends': (
      graph,
    ) => {
      const phases = ['finishing', 'flushing'].map((phase) => `created.sending.${phase}`);
      const waits = [
        ['ingress.drained', phases[1]!],
        ['done sender', 'created.disconnecting'],
        [['done release', 'after hookDeadline'], 'created.settling'],
      ] as const;
      for (const [until, phase] of waits) graph.never(({ to }) => to.matches(phase), { until });
      graph.never('start release', { until: ({ from }) => from.matches('created.disconnecting') });
      graph.never(({ to }) => to.matches(phases[1]!), { until: 'send drain' });
    },

    "a stop ends by deadlines, its own and its children's": (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) =>
          ['stop', 'ingress.drained', 'done sender', 'done ingress'].includes(step.name) ||
          timePasses(step),
      }),

    "the adapter's stop hook runs on every way out once its endpoint exists": (graph) =>
      graph.never(({ to }) => to.done, { after: 'done create', until: 'start release' }),

    'readiness is reported once': (graph) =>
      graph.never('send account.ready', { after: 'send account.ready' }),
  },
});
