/**
 * One connection that stays up: connect, backoff, watchdog, polling, handover and stop.
 *
 * The chart decides and waits. The actions marked `unbound` do I/O, and are implemented in
 * `actors/endpoint`. Frames never pass through it one by one.
 *
 * Invariants:
 * - Only `start` leaves `idle`, `closed` or `stopped`, and none of them holds a timer or a socket.
 * - `stop` reaches `stopped` from every state in one step.
 * - At most one attempt is current and one retry armed; a handover adds one draining link.
 * - An event about any attempt but the current one changes nothing.
 * - Every failure, a missed deadline included, arrives as one `link.lost`.
 * - `retries` returns to zero only on `start`, or once a connection has lasted `minUptimeMs`.
 * - A connection that may have missed frames reports a gap once, after it is announced as open.
 * - A suspended link is kept, read and watched, but is never announced as open.
 * - At most one poll is in flight, and the next waits until its frames are accepted.
 * - `online` dials at once in place of any link, attempt or wait, unless reconnection is off.
 * - `restarted` does the same, even then.
 * - A deadline that is off or unlimited arms no timer.
 */
import { assign, enqueueActions, raise, setup } from 'xstate';
import { clampDelay } from '../core/clock.ts';
import type { EndpointReport, EndpointState } from '../core/connection/report.ts';
import { unbound, unboundActions } from './endpoint/performed.ts';
import { isTimed, isWait, toPolicy } from './endpoint/policy.ts';
import type { EndpointChartInput, EndpointContext } from './endpoint/types.ts';
import type { EndpointCommand, EndpointFact } from './endpoint/types.ts';

export type { EndpointChartInput, EndpointContext };

const MAX_RESUME_REFUSALS = 3;

type Event = EndpointCommand | EndpointFact;
// prettier-ignore
const typedEnqueue =
  enqueueActions<EndpointContext, Event, undefined, Event, never, never, never, never, EndpointReport>;

/** Reports the public state, unless it, the retry count and the retry's time are all unchanged. */
function announce(state: EndpointState): ReturnType<typeof typedEnqueue> {
  return typedEnqueue(({ context, enqueue }) => {
    const { name, retries, retry, error, announced, replyTo } = context;
    const isSame = state === announced.state && retries === announced.retries;
    if (isSame && retry?.dueAt === announced.nextRetryAt) return;
    const report: EndpointReport = {
      type: 'endpoint.state',
      name,
      state,
      retries,
      ...(retry && { nextRetryAt: retry.dueAt }),
      ...(error && { error }),
    };
    enqueue.assign({ announced: report });
    enqueue.emit(report);
    if (replyTo) enqueue.sendTo(replyTo, report);
  });
}

/** What a first attempt and a retry have in common. */
const attempt = {
  initial: 'untimed',
  states: {
    untimed: { always: { guard: 'hasConnectTimeout', target: 'timed' } },
    timed: { after: { connectTimeout: { actions: 'dropOverdue' } } },
  },
} as const;

const suspend = { guard: 'isCurrent', target: '#suspended', actions: 'recordSuspension' } as const;

/** `online` replaces even an open link, since a socket from an earlier network may be dead and not know it. */
const redial = { target: '#dialing', actions: ['hangUp', 'endHeartbeat'] } as const;
const startOver = { ...redial, target: 'connecting', reenter: true } as const;

/** Beats or polls begin once a link is in use, even if its peer cannot serve yet. */
const beginWatching = [
  { guard: 'pollsOnceOpen', target: 'polling' },
  { guard: 'beatsOnceOpen', target: 'beating' },
] as const;

/** Beats and polls end with their link. */
const untilLinkEnds = {
  'heartbeat.stop': 'off',
  'link.lost': { guard: 'isCurrent', target: 'off' },
  'link.retiring': { guard: 'isCurrent', target: 'off' },
} as const;

export const endpointChart = setup({
  types: {} as {
    input: EndpointChartInput;
    context: EndpointContext;
    events: Event;
    emitted: EndpointReport;
    tags: EndpointState;
  },
  guards: {
    isCurrent: ({ context, event }) => 'attempt' in event && event.attempt === context.attempt,
    failsFast: ({ context: { attempt, policy }, event }) =>
      event.type === 'link.lost' &&
      event.attempt === attempt &&
      (event.verdict === 'fatal' ||
        (event.verdict === 'retry' && !policy.reconnect.retryFirstConnect)),
    mayRetry: ({ context }) =>
      context.verdict === 'retry' && context.retries < context.policy.reconnect.maxAttempts,
    reconnects: ({ context }) => context.policy.reconnect.maxAttempts > 0,
    isResumeHopeless: ({ context }) => context.refusals >= MAX_RESUME_REFUSALS,
    hasConnectTimeout: ({ context }) => isTimed(context.policy.connectTimeoutMs),
    hasMinUptime: ({ context }) => context.policy.minUptimeMs > 0,
    hasDataTimeout: ({ context }) => isTimed(context.policy.dataTimeoutMs),
    leavesGap: ({ context: { feed, policy }, event }) =>
      feed === 'stale' ||
      (feed === 'live' && !policy.catchesUp && !(event.type === 'link.ready' && event.resumed)),
    isDataStale: ({ context, event }) =>
      event.type === 'data.checked' && event.quietMs >= context.policy.dataTimeoutMs,
    beatsOnceOpen: ({ context: { attempt, policy }, event }) =>
      'attempt' in event && event.attempt === attempt && isTimed(policy.heartbeat.intervalMs),
    pollsOnceOpen: ({ context: { attempt, policy }, event }) =>
      'attempt' in event && event.attempt === attempt && policy.polling !== undefined,
    isPolled: ({ context }) => context.policy.polling !== undefined,
    namesPace: ({ event }) => event.type === 'heartbeat.start' && isTimed(event.intervalMs),
    isPeerSilent: ({ context: { beat, policy }, event }) =>
      event.type === 'pulse.taken' &&
      !event.alive &&
      policy.heartbeat.watchdogMisses > 0 &&
      beat.misses + 1 > policy.heartbeat.watchdogMisses,
    boundsDrain: ({ context: { attempt, policy }, event }) =>
      'attempt' in event && event.attempt === attempt && isTimed(policy.drainTimeoutMs),
  },
  delays: {
    connectTimeout: ({ context }) => clampDelay(context.policy.connectTimeoutMs),
    minUptime: ({ context }) => clampDelay(context.policy.minUptimeMs),
    dataTimeout: ({ context }) => clampDelay(context.policy.dataTimeoutMs - context.quietMs),
    drainTimeout: ({ context }) => clampDelay(context.policy.drainTimeoutMs),
    retryWait: ({ context }) => clampDelay(context.retry?.waitMs ?? 0),
    pollTimeout: ({ context }) => clampDelay(context.policy.polling!.timeoutMs),
    pollPause: ({ event }) => clampDelay('pauseMs' in event ? event.pauseMs : 0),
    nextBeat: ({ context }) => clampDelay(context.beat.nextMs),
  },
  actions: {
    ...unboundActions,
    bind: unbound,
    write: unbound,
    request: unbound,

    startIfAutomatic: enqueueActions(({ context, enqueue }) => {
      if (context.autoStart) enqueue.raise({ type: 'start' });
    }),
    announceIdle: announce('idle'),
    announceConnecting: announce('connecting'),
    announceOpen: announce('open'),
    announceReconnecting: announce('reconnecting'),
    announceClosed: announce('closed'),
    announceStopped: announce('stopped'),
    relay: enqueueActions(({ context, event, enqueue }) => {
      if (event.type !== 'report') return;
      enqueue.emit(event.report);
      if (context.replyTo) enqueue.sendTo(context.replyTo, event.report);
    }),
    announceGap: raise(({ context: { name } }) => ({
      type: 'report' as const,
      report: { type: 'endpoint.gap' as const, name },
    })),
    forgetReplyTo: assign({ replyTo: undefined }),
    markLive: assign({ feed: 'live' }),
    markStale: assign({ feed: 'stale' }),
    endHeartbeat: raise({ type: 'heartbeat.stop' }),
    supersede: assign({ attempt: ({ context }) => context.attempt + 1 }),
    countRetry: assign({ retries: ({ context }) => context.retries + 1 }),
    resetRetries: assign({ retries: 0 }),
    resetRefusals: assign({ refusals: 0 }),
    clearFailure: assign({ error: undefined, verdict: 'retry' }),
    recordFailure: assign(({ context, event }) => {
      if (event.type !== 'link.lost') return {};
      const refusals = { refused: context.refusals + 1, invalid: MAX_RESUME_REFUSALS, none: 0 };
      const { error, verdict, resume = 'none' } = event;
      return { error, verdict, refusals: refusals[resume] };
    }),
    recordSuspension: assign(({ event }) =>
      event.type === 'link.suspended' ? { error: event.error } : {},
    ),
    recordRetry: assign(({ event }) =>
      event.type === 'retry.planned' ? { retry: { waitMs: event.waitMs, dueAt: event.dueAt } } : {},
    ),
    clearRetry: assign({ retry: undefined }),
    recordQuiet: assign({ quietMs: ({ event }) => ('quietMs' in event ? event.quietMs : 0) }),
    setPace: assign(({ context, event }) => {
      const { intervalMs } = event.type === 'heartbeat.start' ? event : context.policy.heartbeat;
      const firstMs = event.type === 'heartbeat.start' ? event.firstBeatAfterMs : undefined;
      return { beat: { intervalMs, nextMs: isWait(firstMs) ? firstMs : intervalMs, misses: 0 } };
    }),
    countMiss: assign(({ context: { beat }, event }) => {
      const earlier = event.type === 'pulse.taken' && event.alive ? 0 : beat.misses;
      return { beat: { ...beat, nextMs: beat.intervalMs, misses: earlier + 1 } };
    }),
  },
}).createMachine({
  id: 'endpoint',
  description: 'One connection that stays up',
  context: ({ input }) => ({
    name: input.name,
    replyTo: input.replyTo,
    autoStart: input.autoStart ?? true,
    policy: toPolicy('endpointMachine', input),
    attempt: 0,
    retries: 0,
    refusals: 0,
    error: undefined,
    verdict: 'retry',
    retry: undefined,
    beat: { intervalMs: 0, nextMs: 0, misses: 0 },
    quietMs: 0,
    feed: 'new',
    announced: { state: 'idle', retries: 0 },
  }),
  entry: ['bind', 'startIfAutomatic'],
  always: { guard: 'isResumeHopeless', actions: ['forgetCursor', 'resetRefusals'] },
  on: {
    stop: '.stopped',
    send: { actions: 'write' },
    request: { actions: 'request' },
    report: { actions: 'relay' },
    orphaned: { actions: 'forgetReplyTo' },
  },
  initial: 'idle',
  states: {
    idle: {
      tags: 'idle',
      description: 'Waits to be started',
      entry: 'announceIdle',
      on: { start: 'started' },
    },
    closed: {
      tags: 'closed',
      description: 'Has given up',
      entry: ['giveUp', 'announceClosed'],
      on: { start: 'started' },
    },
    stopped: {
      tags: 'stopped',
      description: 'Reached from any state',
      entry: ['discardUnread', 'announceStopped'],
      on: { start: 'started' },
    },
    started: {
      type: 'parallel',
      entry: ['resetRetries', 'clearFailure'],
      exit: ['hangUp', 'hangUpRetired'],
      states: {
        link: {
          initial: 'connecting',
          on: { online: { ...redial, guard: 'reconnects' }, restarted: redial },
          states: {
            connecting: {
              ...attempt,
              tags: 'connecting',
              description: 'Dials for the first time',
              entry: ['supersede', 'dial', 'announceConnecting'],
              on: {
                online: { ...startOver, guard: 'reconnects' },
                restarted: startOver,
                'link.ready': { guard: 'isCurrent', target: 'open' },
                'link.suspended': suspend,
                'link.lost': [
                  { guard: 'failsFast', target: '#endpoint.idle', actions: 'recordFailure' },
                  { guard: 'isCurrent', target: 'down', actions: 'recordFailure' },
                ],
              },
            },
            open: {
              tags: 'open',
              description: 'Frames flow',
              type: 'parallel',
              entry: ['clearFailure', 'noteOpen'],
              on: {
                reconnect: redial,
                'link.suspended': suspend,
              },
              states: {
                uptime: {
                  initial: 'new',
                  states: {
                    new: {
                      always: [{ guard: 'hasMinUptime', target: 'unproven' }, { target: 'stable' }],
                    },
                    unproven: {
                      entry: 'announceOpen',
                      after: { minUptime: 'stable' },
                      on: {
                        'link.lost': {
                          guard: 'isCurrent',
                          target: '#down',
                          actions: ['recordFailure', 'countRetry'],
                        },
                        // Backs off, in case the peer asks to hand over every new link.
                        'link.retiring': {
                          guard: 'isCurrent',
                          target: '#down',
                          actions: ['retire', 'countRetry'],
                        },
                      },
                    },
                    stable: {
                      entry: ['resetRetries', 'resetRefusals', 'announceOpen'],
                      on: {
                        'link.lost': {
                          guard: 'isCurrent',
                          target: '#down',
                          actions: 'recordFailure',
                        },
                        'link.retiring': {
                          guard: 'isCurrent',
                          target: '#dialing',
                          actions: 'retire',
                        },
                      },
                    },
                  },
                },
                data: {
                  initial: 'joining',
                  states: {
                    joining: {
                      exit: 'markLive',
                      always: [
                        { guard: 'leavesGap', target: 'unwatched', actions: 'announceGap' },
                        { target: 'unwatched' },
                      ],
                    },
                    unwatched: { always: { guard: 'hasDataTimeout', target: 'fresh' } },
                    fresh: { entry: 'recordQuiet', after: { dataTimeout: 'checking' } },
                    checking: {
                      entry: 'checkData',
                      on: {
                        'data.checked': [
                          { guard: 'isDataStale', target: 'stale' },
                          { target: 'fresh' },
                        ],
                      },
                    },
                    stale: { entry: ['markStale', 'dropStale'] },
                  },
                },
              },
            },
            suspended: {
              tags: 'reconnecting',
              description: 'Connected, but the peer cannot serve',
              id: 'suspended',
              on: {
                'link.ready': { guard: 'isCurrent', target: 'open' },
                'link.lost': {
                  guard: 'isCurrent',
                  target: 'down',
                  actions: ['recordFailure', 'countRetry'],
                },
                'link.retiring': {
                  guard: 'isCurrent',
                  target: 'down',
                  actions: ['retire', 'countRetry'],
                },
                reconnect: redial,
              },
              initial: 'scheduling',
              states: {
                scheduling: { entry: 'planRetry', on: { 'retry.planned': 'scheduled' } },
                scheduled: {
                  entry: ['recordRetry', 'announceReconnecting'],
                  exit: 'clearRetry',
                  after: { retryWait: { target: 'scheduling', actions: 'recheck' } },
                },
              },
            },
            down: {
              description: 'Retry, or give up?',
              id: 'down',
              entry: 'supersede',
              always: [
                { guard: 'mayRetry', target: 'reconnecting' },
                { target: '#endpoint.closed' },
              ],
            },
            reconnecting: {
              tags: 'reconnecting',
              description: 'Backs off, then dials again',
              initial: 'planning',
              states: {
                planning: {
                  entry: 'planRetry',
                  on: { 'retry.planned': 'waiting', reconnect: 'dialing' },
                },
                waiting: {
                  entry: ['recordRetry', 'announceReconnecting'],
                  exit: 'clearRetry',
                  after: { retryWait: 'dialing' },
                  on: { reconnect: 'dialing' },
                },
                dialing: {
                  ...attempt,
                  id: 'dialing',
                  entry: ['supersede', 'dial', 'announceReconnecting'],
                  on: {
                    'link.ready': { guard: 'isCurrent', target: '#endpoint.started.link.open' },
                    'link.suspended': suspend,
                    'link.lost': {
                      guard: 'isCurrent',
                      target: '#down',
                      actions: ['recordFailure', 'countRetry'],
                    },
                  },
                },
              },
            },
          },
        },
        heartbeat: {
          description:
            'The watchdog. Pings or polls, and reports link.lost when the peer goes silent',
          initial: 'off',
          on: {
            'heartbeat.start': [
              // Polls take the place of beats.
              { guard: 'isPolled' },
              { guard: 'namesPace', target: '.beating' },
              { target: '.off' },
            ],
          },
          states: {
            off: { on: { 'link.ready': beginWatching, 'link.suspended': beginWatching } },
            polling: {
              on: untilLinkEnds,
              initial: 'asking',
              states: {
                asking: {
                  entry: 'poll',
                  after: { pollTimeout: { actions: 'dropUnanswered' } },
                  on: { 'poll.answered': { guard: 'isCurrent', target: 'accepting' } },
                },
                accepting: { on: { 'poll.accepted': { guard: 'isCurrent', target: 'pausing' } } },
                pausing: { after: { pollPause: 'asking' } },
              },
            },
            beating: {
              entry: ['setPace', 'resetPulse'],
              on: untilLinkEnds,
              initial: 'resting',
              states: {
                resting: { after: { nextBeat: 'listening' } },
                listening: {
                  entry: 'takePulse',
                  on: {
                    'pulse.taken': [
                      {
                        guard: 'isPeerSilent',
                        target: '#endpoint.started.heartbeat.off',
                        actions: 'dropSilent',
                      },
                      { target: 'resting', actions: ['countMiss', 'beat'] },
                    ],
                  },
                },
              },
            },
          },
        },
        handover: {
          description: 'Drains a retiring link while the next one opens',
          initial: 'none',
          on: {
            'link.retiring': { guard: 'isCurrent', target: '.overlapping' },
            'link.drained': '.none',
          },
          states: {
            none: {},
            overlapping: { on: { 'link.ready': { guard: 'boundsDrain', target: 'draining' } } },
            draining: { after: { drainTimeout: { target: 'none', actions: 'hangUpRetired' } } },
          },
        },
      },
    },
  },
});
