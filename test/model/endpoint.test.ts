import { createTestModel } from '@xstate/test';
import { createEndpoint } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { SnapshotFrom } from 'xstate';
import { silentLogger } from '../../src/core/logger.ts';
import { MAX_RETRIES, observer } from './observer.ts';
import { startServer } from './servers.ts';

type Snapshot = SnapshotFrom<typeof observer>;
type Kind = Parameters<typeof startServer>[0];

const RETRY_AFTER_S = 40;
const SSE_ONLY = ['noContent', 'bareId', 'emptyId'];
const keyOf = ({ value, context }: Snapshot) => JSON.stringify([value, context]);
const eventually = (check: () => void) => vi.waitFor(check, { interval: 1, timeout: 30_000 });

/** One path for each event in each state of the model, by the shortest way there. */
function plan(kind: Kind) {
  const model = createTestModel(observer as never, {
    serializeState: keyOf as never,
    serializeTransition: () => '',
  });
  const canHappen = ({ type }: { type: string }) => kind === 'sse' || !SSE_ONLY.includes(type);
  const ways = new Map([[keyOf(model.getAllStates()[0] as never), [] as { type: string }[]]]);
  const paths = [];
  // The edges come breadth first, so the first way to each state is a shortest one.
  for (const { state, event, nextState } of model.getAdjacencyList()) {
    const way = ways.get(keyOf(state as Snapshot));
    if (!way || !canHappen(event)) continue;
    const events = [...way, event];
    const next = keyOf(nextState as Snapshot);
    if (!ways.has(next)) ways.set(next, events);
    const [path] = model.getPathsFromEvents(events as never);
    paths.push({ title: events.map(({ type }) => type).join(', '), events, path: path! });
  }
  return paths;
}

async function observe(kind: Kind) {
  const { transport, visits, live } = await startServer(kind);
  const clock = createSteppingClock();
  let skippedTo: string | undefined;
  const endpoint = createEndpoint({
    name: kind,
    transport,
    clock,
    logger: silentLogger,
    random: () => 0.5,
    skip: ({ lastEventId }) => void (skippedTo = lastEventId),
    reconnect: { maxAttempts: MAX_RETRIES },
  });
  onTestFinished(() => endpoint.stop());
  const sent: string[] = [];
  const heard: unknown[] = [];
  const starts: string[] = [];
  let openedAt = 0;
  let lastId: string | undefined;
  endpoint.messages$.subscribe(({ data }) => heard.push(data));

  const visit = () => visits.at(-1)!;
  const answer = (status: number, retryAfter?: number) => {
    visit().isAnswered = true;
    if (status === 200) visit().accept();
    else visit().refuse(status, retryAfter);
  };
  /** Nothing happens a millisecond early. */
  const untilDeadline = async (ms: number) => {
    const before = endpoint.status;
    await clock.advance(ms - 1);
    expect(endpoint.status).toEqual(before);
    await clock.advance(1);
  };

  const moveTo = async (id: string) => {
    visit().moveTo!(id);
    if (id !== lastId) await eventually(() => expect(skippedTo).toBe(id));
    lastId = id;
  };

  const events = {
    start() {
      const index = starts.push('pending') - 1;
      endpoint.start().then(
        () => (starts[index] = 'resolved'),
        () => (starts[index] = 'rejected'),
      );
    },
    stop: () => endpoint.stop(),
    reconnectNow: () => endpoint.reconnectNow(),
    accept: () => ((openedAt = clock.now()), answer(200)),
    noContent: () => answer(204),
    unauthorized: () => answer(401),
    notFound: () => answer(404),
    tooManyRequests: () => answer(429, RETRY_AFTER_S),
    unavailable: () => answer(503),
    noAnswer: () => untilDeadline(20_000),
    frame: () => visit().send((lastId = String(sent.push(String(sent.length + 1))))),
    bareId: () => moveTo('bare'),
    emptyId: () => moveTo(''),
    cut: () => void visit().request.socket.destroy(),
    goodbye: () => visit().goodbye(),
    lasts: () => clock.advance(5000),
    async silence() {
      await clock.advance(openedAt + 60_000 - clock.now());
      await untilDeadline(30_000);
    },
    waitEnds: () => untilDeadline(endpoint.status.nextRetryAt! - clock.now()),
    hourPasses: () => clock.advance(3_600_000),
  };

  async function check(snapshot: Snapshot) {
    const { retries, isThrottled } = snapshot.context;
    const [state] =
      typeof snapshot.value === 'string' ? [snapshot.value] : Object.keys(snapshot.value);
    const isDialing = state === 'connecting' || snapshot.matches({ reconnecting: 'dialing' });
    const isStarted = ['connecting', 'open', 'reconnecting'].includes(state!);
    const hasFailed = snapshot.matches({ idle: 'failed' });

    await eventually(() => {
      expect([endpoint.state, endpoint.started]).toEqual([state, isStarted]);
      expect(live().map(({ isAnswered = false }) => isAnswered)).toEqual(
        isDialing ? [false] : state === 'open' ? [true] : [],
      );
      expect(heard).toEqual(sent);
      expect(starts.includes('pending')).toBe(state === 'connecting');
      if (isStarted) expect(endpoint.status.retries).toBe(retries);
      const waitMs = isThrottled ? RETRY_AFTER_S * 1000 : 5000 * 2 ** retries + 125;
      if (state !== 'reconnecting') expect(endpoint.status.nextRetryAt).toBeUndefined();
      else if (!isDialing) expect(endpoint.status.nextRetryAt).toBe(clock.now() + waitMs);
    });
    if (hasFailed) expect(starts.at(-1)).toBe('rejected');
    if (state === 'open') expect(starts.at(-1)).toBe('resolved');
    if (hasFailed || snapshot.matches({ closed: 'failed' })) {
      expect(endpoint.status.error?.message).toMatch(/\S/);
    }
    if (!isStarted) expect(clock.armed).toBe(0);
    if (isDialing && kind === 'sse') {
      expect(visit().request.headers['last-event-id']).toBe(lastId || undefined);
    }
    if (state !== 'open' || kind === 'sse') return expect(endpoint.send('x')).rejects.toThrow();
    const before = visit().received.length;
    await endpoint.send('x');
    return eventually(() => expect(visit().received).toHaveLength(before + 1));
  }

  return { events, states: { '*': check } };
}

describe.each(['websocket', 'sse'] as const)('over %s', (kind) => {
  for (const { title, path, events } of plan(kind)) {
    test(title, async () => {
      const checks = await observe(kind);
      const taken = path.steps.map(({ event }) => event).slice(1);
      expect(taken).toEqual(events);
      await path.test(checks as never);
    });
  }
});
