import { accountChart, type AccountPorts } from '../../src/machines/account.ts';
import { defineWalk, inert, listener, timePasses } from './support/define.ts';

const ports = inert<AccountPorts>({ id: 'a', drainGraceMs: 700 });
export const input = { ports, replyTo: listener, isStaged: true };
export const restarted = { ...input, isStaged: false };

const states = [
  'idle',
  'connecting',
  'open',
  'standby',
  'reconnecting',
  'closed',
  'stopped',
] as const;
export const error = { code: 'refused', message: 'The token was refused.' };
const SENDING = 'created.committed.sending';

export default defineWalk(accountChart, {
  samples: {
    inputs: [input, restarted],
    events: {
      'endpoint.state': states.map((state) => ({
        name: 'a',
        state,
        retries: 0,
        error: state === 'closed' ? error : undefined,
      })),
    },
  },
  invariants: {
    'a staged account has no sender, and starts nothing unless told to connect': (graph) => {
      graph.everyState(({ children }) => !children.includes('sender'), { where: 'created.staged' });
      graph.everyStep('connect', {
        where: (step) => step.to.matches('created.staged') && step.did('send start'),
      });
    },

    'the sender is told that the link is up when, and only when, it opens': (graph) =>
      graph.everyStep((step) => step.did('send link.up') === (step.event.state === 'open'), {
        where: ({ from }) => from.matches(SENDING),
      }),

    'a sender that was told of an open link hears when it is no longer open': (graph) =>
      graph.never(
        ({ name, event, from }) =>
          name === 'endpoint.state' && event.state !== 'open' && from.children.includes('sender'),
        { after: 'send link.up', until: 'send link.down' },
      ),

    "a retired account's sender is held, and never told that the link is up": (graph) => {
      const retires = ({ to }: (typeof graph.steps)[number]) =>
        to.matches('created.committed.retiring');
      graph.everyStep('send link.down', {
        where: (step) => retires(step) && step.from.matches(SENDING),
      });
      graph.never('send link.up', { after: retires });
    },

    'a stop finishes deliveries, flushes, waits for lookups, closes the socket, then settles': (
      graph,
    ) => {
      const waits = [
        ['send drain', `${SENDING}.flushing`],
        ['ingress.drained', `${SENDING}.flushing`],
        ['done sender', 'created.awaitingLeases'],
        [['done socketUnused', 'after drainGrace', 'abandon'], 'created.disconnecting'],
        [['done release', 'after hookDeadline'], 'created.settling'],
      ] as const;
      for (const [until, phase] of waits) graph.never(({ to }) => to.matches(phase), { until });
      graph.never('start close', { until: ['expireLookups', 'abandon'] });
    },

    "a stop ends by deadlines, its own and its children's": (graph) =>
      graph.alwaysReachable('stopped', {
        using: (step) =>
          ['stop', 'ingress.drained', 'done sender', 'done ingress'].includes(step.name) ||
          timePasses(step),
      }),

    "the adapter's last hooks run on every way out once its endpoint exists": (graph) => {
      graph.never('start release', { until: 'start close' });
      graph.never(({ to }) => to.done, { after: 'done create', until: 'start release' });
    },

    'readiness is reported once': (graph) =>
      graph.never('send account.ready', { after: 'send account.ready' }),
  },
});
