/** Seeded schedules on a stepping clock: gaps, slow and refused reads, and kills before and after any commit. */
import { createRuntime, defineAdapter, PlatformMessageRejectedError } from 'hawser';
import { createSteppingClock } from 'hawser/testing';
import { expect, test } from 'vitest';
import { silentLogger } from '../../src/core/logger.ts';
import { createEngine, IN_MEMORY } from '../../src/stores/sqlite/engine.ts';
import { startProcess } from '../../src/testing/test-runtime-process.ts';

const PLACES = [{ id: 'a' }, { id: 'b' }, { id: 'b', threadId: '1' }];
const LANES = ['a', 'b', 'b/1'];
const INBOX = { channel: 'chat', accountId: 'default', direction: 'in' } as const;
const SEEDS = Number(process.env.HAWSER_TEST_SEEDS ?? 8);

async function play(seed: number) {
  let state = seed * 7919;
  const below = (limit: number) => (state = (state * 48_271) % 2_147_483_647) % limit;
  const clock = createSteppingClock();
  const engine = createEngine(IN_MEMORY);
  const posted = [];
  let commitsLeft = Infinity;
  let gaps = 0;
  let bot;
  /** Resolves to the ingress once the gap before this link is stored. Absent while there is no link. */
  let link;

  function start() {
    const process_ = startProcess(engine, clock, (calls, commit) => {
      const isWrite = calls.some(({ name }) => name === 'append' || name === 'exchange');
      if (!isWrite || commitsLeft-- > 0) return commit();
      if (below(2)) commit();
      [commitsLeft, link] = [Infinity, undefined];
      process_.kill();
      return [];
    });
    const sleep = (ms: number) =>
      new Promise<void>((resolve) => process_.clock.setTimeout(resolve, ms));

    async function read({ conversation: { id, threadId }, after, cursor = 0 }) {
      await sleep(below(300));
      if (below(8) === 0)
        throw new PlatformMessageRejectedError('Wait.', { retryable: true, retryAfterMs: 200 });
      const found = posted.filter(
        ({ conversation, timestamp }) =>
          conversation.id === id && conversation.threadId === threadId && timestamp >= after,
      );
      const end = Number(cursor) + 4;
      await sleep(below(300));
      return {
        messages: found.slice(Number(cursor), end),
        next: end < found.length ? String(end) : undefined,
      };
    }

    const chat = defineAdapter({
      id: 'chat',
      capabilities: ['inbound'],
      create({ ingress }) {
        bot.connect = () => (link = ingress.catchUp().then(() => ingress));
        return { history: { maxAgeMs: 86_400_000, paceMs: 50, read } };
      },
    });
    const runtime = createRuntime({
      store: process_.store,
      clock: process_.clock,
      adapters: [chat()],
      logger: silentLogger,
      onMessage({ text }, turn) {
        turn.state = [...((turn.state as string[] | undefined) ?? []), text];
      },
    });
    runtime.events$.subscribe(({ type }) => (gaps += Number(type === 'endpoint.gap')));
    bot = { process: process_, runtime };
    void runtime.start();
  }

  async function connect() {
    if (!bot?.process.isAlive) start();
    await clock.advance(0);
    if (!link && bot.process.isAlive) bot.connect();
  }

  async function post(conversation = PLACES[below(PLACES.length)]) {
    const text = `m${posted.length}`;
    const message = { id: text, text, conversation, timestamp: clock.now() };
    posted.push(message);
    void link?.then((ingress) => ingress.admit(message));
    await clock.advance(1 + below(50));
  }

  await connect();
  for (const place of PLACES) await post(place);
  for (let step = 0; step < 60; step++) {
    const move = below(20);
    if (move < 9) await post();
    else if (move < 13) await connect();
    else if (move < 15) link = undefined;
    else if (move < 17) commitsLeft = below(8);
    else await clock.advance(move === 19 ? 100_000 : below(500));
  }
  commitsLeft = Infinity;
  await connect();
  await clock.advance(60_000);

  const inbox = bot.process.store.queue(INBOX);
  const states = await Promise.all(LANES.map((lane) => inbox.laneState({ lane })));
  const { backlog, failed } = await inbox.count({});
  bot.process.kill();
  const expected = PLACES.map((place) =>
    posted.filter(({ conversation }) => conversation === place).map(({ text }) => text),
  );
  expect(states.map((each) => JSON.parse(each))).toEqual(expected);
  expect({ backlog, failed, gaps }).toEqual({ backlog: 0, failed: 0, gaps: 0 });
}

// In seed 197, the row that is next in a lane is not its oldest when a live message hurries it.
test.each([...Array.from({ length: SEEDS }, (_, index) => index + 1), 197])(
  'handles each message once and in order, with seed %i',
  play,
);
