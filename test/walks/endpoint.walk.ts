import { endpointChart, type EndpointContext } from '../../src/machines/endpoint.ts';
import type { WalkState, WalkStep } from '../../src/testing/index.ts';
import { defineWalk, isInert, listener } from './support/define.ts';

/** Every deadline on. */
export const timed = {
  name: 'timed',
  reconnect: { maxAttempts: 1 },
  heartbeat: { intervalMs: 300, watchdogMisses: 1 },
  connectTimeoutMs: 200,
  minUptimeMs: 50,
  dataTimeoutMs: 900,
  drainTimeoutMs: 700,
};

/** Every deadline off. */
export const untimed = {
  name: 'untimed',
  autoStart: false,
  replyTo: listener,
  reconnect: { maxAttempts: 3, retryFirstConnect: true },
  heartbeat: { intervalMs: 0, watchdogMisses: 0 },
  connectTimeoutMs: 0,
  minUptimeMs: 0,
  dataTimeoutMs: Infinity,
  drainTimeoutMs: Infinity,
};

export const polled = {
  name: 'polled',
  transport: {
    connect: () => Promise.resolve({}),
    polling: { timeoutMs: 600, minIntervalMs: 30 },
  },
  reconnect: { maxAttempts: 1 },
  minUptimeMs: 0,
};

type State = { context: EndpointContext };
type Step = WalkStep<typeof endpointChart>;

const error = { code: 'lost', message: 'Lost.' };
const currentAndStale = ({ context: { attempt } }: State) => [
  { attempt },
  { attempt: attempt - 1 },
];
const isStale = ({ event, from }: Step) =>
  'attempt' in event && event.attempt !== from.context.attempt;
const isLoss = (step: Step) => step.name === 'link.lost' && !isStale(step);
const isAtRest = (state: WalkState<typeof endpointChart>) =>
  state.matches('idle', 'closed', 'stopped');

export default defineWalk(endpointChart, {
  samples: {
    inputs: [timed, untimed, polled],
    events: {
      'link.ready': (state) => [
        ...currentAndStale(state),
        { attempt: state.context.attempt, resumed: true },
      ],
      'link.retiring': currentAndStale,
      'link.suspended': (state) => currentAndStale(state).map((fact) => ({ ...fact, error })),
      'link.lost': ({ context: { attempt, name } }) => [
        { attempt, error, verdict: 'retry' } as const,
        { attempt, error, verdict: 'fatal' } as const,
        { attempt, error, verdict: 'ended' } as const,
        { attempt: attempt - 1, error, verdict: 'fatal', resume: 'invalid' } as const,
        // Refusals and deadlines do not touch each other, so they are not multiplied together.
        ...(name === 'untimed'
          ? ([
              { attempt, error, verdict: 'retry', resume: 'refused' },
              { attempt, error, verdict: 'retry', resume: 'invalid' },
            ] as const)
          : []),
      ],
      'retry.planned': [{ waitMs: 10, dueAt: 1010 }],
      'heartbeat.start': ({ context }) =>
        context.name === 'untimed'
          ? [{ intervalMs: 0 }]
          : [{ intervalMs: 40, firstBeatAfterMs: 4 }],
      'pulse.taken': [{ alive: true }, { alive: false }],
      'poll.answered': currentAndStale,
      'poll.accepted': (state) => currentAndStale(state).map((fact) => ({ ...fact, pauseMs: 20 })),
      'data.checked': [{ quietMs: 100 }, { quietMs: 900 }],
      send: [{ data: 'hello' }],
      request: [{ data: 'hello', id: 1 }],
      report: [{ report: { type: 'endpoint.state', name: 'other', state: 'open', retries: 0 } }],
    },
    distinguish: ({ name, retries, refusals, verdict, beat, feed }) => ({
      name,
      feed,
      retries,
      refusals,
      verdict,
      misses: beat.misses,
    }),
  },
  invariants: {
    'its one tag is the state that it announced, or will announce once a retry is planned': (
      graph,
    ) =>
      graph.everyState((state) => {
        const { snapshot, context } = state;
        const isPlanning = state.matches(
          'started.link.reconnecting.planning',
          'started.link.suspended.scheduling',
        );
        return (
          [...snapshot.tags].join() === (isPlanning ? 'reconnecting' : context.announced.state)
        );
      }),

    'nothing connects after a stop until a new start': (graph) =>
      graph.never('dial', { after: 'stop', until: 'start' }),

    'only start leaves idle, closed or stopped for anything but stopped': (graph) =>
      graph.everyStep('start', { where: ({ from, to }) => isAtRest(from) && !isAtRest(to) }),

    'no timer is armed at rest': (graph) =>
      graph.everyState(({ timers }) => timers.length === 0, { where: isAtRest }),

    'coming to rest hangs up the current link and the retired one': (graph) =>
      graph.everyStep((step) => step.did('hangUp') && step.did('hangUpRetired'), {
        where: ({ from, to }) => !isAtRest(from) && isAtRest(to),
      }),

    'stop reaches stopped from every state in one step': (graph) =>
      graph.everyStep(({ to }) => to.matches('stopped'), { where: 'stop' }),

    'a link is lost, hung up or retired before the next is dialled': (graph) =>
      graph.never('dial', {
        after: 'dial',
        until: (step) => isLoss(step) || step.did('hangUp', 'retire'),
      }),

    'each dial has an attempt number of its own': (graph) =>
      graph.everyStep(({ from, to }) => to.context.attempt > from.context.attempt, {
        where: (step) => step.did('dial') && step.name !== 'init',
      }),

    'a link is retired only in a planned handover, which then watches over it': (graph) =>
      graph.everyStep(
        ({ name, to }) =>
          name === 'link.retiring' && (isAtRest(to) || to.matches('started.handover.overlapping')),
        { where: 'retire' },
      ),

    'one retry is armed at most, and none while a link serves or is being dialled': (graph) => {
      graph.everyState(({ timers }) => !timers.includes('retryWait #2'));
      graph.never('arm retryWait', {
        after: 'dial',
        until: (step) => isLoss(step) || step.did('retire') || step.name === 'link.suspended',
      });
      graph.everyStep(({ to }) => !to.timers.includes('retryWait'), { where: 'dial' });
    },

    'coming online, or being restarted, dials at once unless the endpoint is at rest': (graph) =>
      graph.everyStep((step) => step.did('dial') !== isAtRest(step.from), {
        where: ['online', 'restarted'],
      }),

    'a fact about a stale attempt changes nothing': (graph) =>
      graph.everyStep(isInert, { where: isStale }),

    'a missed deadline only drops the link, so that it fails as any other does': (graph) =>
      graph.everyStep(
        ({ from, to }) => to.context.attempt === from.context.attempt && !isAtRest(to),
        { where: ['dropOverdue', 'dropSilent', 'dropStale', 'dropUnanswered'] },
      ),

    'the loss of the current link always takes it out of service': (graph) =>
      graph.everyStep(
        ({ to }) => isAtRest(to) || to.matches('started.link.reconnecting.planning'),
        {
          where: (step) =>
            isLoss(step) &&
            step.from.matches(
              'started.link.connecting',
              'started.link.open',
              'started.link.suspended',
              'started.link.reconnecting.dialing',
            ),
        },
      ),

    'retries return to zero only on start, or once a link has proved stable': (graph) =>
      graph.everyStep(
        ({ name, to }) =>
          ['start', 'after minUptime'].includes(name) ||
          (name === 'link.ready' && to.context.policy.minUptimeMs === 0),
        { where: ({ from, to }) => to.context.retries < from.context.retries },
      ),

    'a link is not polled again until the last answer has been accepted': (graph) =>
      graph.never('poll', {
        after: 'poll',
        until: (step) =>
          ['poll.accepted', 'link.ready', 'link.suspended'].includes(step.name) && !isStale(step),
      }),

    'only a connection that follows another reports a gap, as it opens': (graph) =>
      graph.everyStep(({ name, from }) => name === 'link.ready' && from.context.feed !== 'new', {
        where: 'emit endpoint.gap',
      }),

    'a deadline that is off or unlimited arms no timer': (graph) =>
      graph.everyState(({ timers }) => timers.every((timer) => timer === 'retryWait'), {
        where: ({ context }) => context.name === 'untimed',
      }),
  },
});
