// Every way to look at a bot must tell what its store holds.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RuntimeOptions } from 'hawser';
import { createHealth } from 'hawser/health';
import { serveInspector, type Finding, type Overview } from 'hawser/inspector';
import { postgresStore } from 'hawser/postgres';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeWithPostgres } from '../support/postgres.ts';
import chat from './chat.mjs';
import { readStream, startChat, startChatBot } from './harness.ts';

const ID = 'chat~default';
const byName = (a: string, b: string) => a.localeCompare(b);
const ROOMS = Array.from({ length: 14 }, (_, n) => `room${n}`);

/** Rows stamped by this clock have already waited for longer than ordinary work takes. */
const behind: RuntimeOptions['clock'] = { now: () => Date.now() - 6000, setTimeout, clearTimeout };

function situations(shared?: () => { url: string; schema: string }) {
  async function start(options: Partial<RuntimeOptions> = {}) {
    const store = shared?.();
    const bot = await startChatBot({ ...options, ...(store && { store: postgresStore(store) }) });
    const { runtime, folder, hawser, config } = bot;
    const adapters = { chat: { module: join(import.meta.dirname, 'chat.mjs'), ...config } };
    writeFileSync(
      join(folder, 'shared.json'),
      JSON.stringify({ store, handler: 'bot.mjs', adapters }),
    );
    const target = store ? 'shared.json' : 'bot.db';
    const [inspector, health] = [await serveInspector(runtime), createHealth(runtime)];
    onTestFinished(() => inspector.close().then(() => health.close()));
    const page = await readStream(`${inspector.url}stream`);

    async function stored() {
      const [inbox, outbox] = await Promise.all(
        (['in', 'out'] as const).map((direction) =>
          runtime.store
            .queue({ channel: 'chat', accountId: 'default', direction })
            .list({ state: 'unfinished', limit: 1000 }),
        ),
      );
      const lanes = [...new Set([...inbox!, ...outbox!].map(({ lane }) => lane!))].sort(byName);
      return { backlog: [inbox!.length, outbox!.length], lanes };
    }

    const backlogOf = (found?: Record<'inbox' | 'outbox', { backlog: number }>) => [
      found?.inbox.backlog,
      found?.outbox.backlog,
    ];

    /** `causes` has what each conversation that waits must be said to wait for. */
    async function expectAll(backlog: [number, number], causes: Record<string, RegExp>) {
      const lanes = Object.keys(causes).sort(byName);
      await expect.poll(stored).toEqual({ backlog, lanes });
      const told = (findings: Finding[] = []) =>
        Object.fromEntries(findings.map(({ conversation, problem }) => [conversation, problem]));
      const expected = Object.fromEntries(
        lanes.map((lane) => [lane, expect.stringMatching(causes[lane]!)]),
      );
      const total = backlog[0] + backlog[1];

      await expect.poll(() => told(page.latest.trouble?.blocked)).toEqual(expected);
      await expect.poll(() => page.latest.rates?.at(-1)?.backlog).toBe(total);
      await expect
        .poll(() => page.latest.trouble)
        .toMatchObject({ backlog: total, pages: { blocked: { total: lanes.length } } });
      await expect
        .poll(() => {
          const { endpoints, removed } = runtime.status();
          return backlogOf([...endpoints, ...removed].find(({ id }) => id === ID));
        })
        .toEqual(backlog);
      expect((await health.registry.metrics()).split('\n')).toEqual(
        expect.arrayContaining([
          `hawser_backlog{endpoint="${ID}",direction="in"} ${backlog[0]}`,
          `hawser_backlog{endpoint="${ID}",direction="out"} ${backlog[1]}`,
        ]),
      );
      const [status, why] = await Promise.all([
        hawser('status', target, '--json'),
        hawser('why', target, '--json'),
      ]);
      const { endpoints }: Overview = JSON.parse(status.stdout);
      expect(backlogOf(endpoints.find(({ id }) => id === ID))).toEqual(backlog);
      expect(told(JSON.parse(why.stdout))).toEqual(expected);
    }

    return {
      ...bot,
      page,
      stored,
      expectAll,
      why: async () => (await hawser('why', target)).stdout,
    };
  }

  const inEach = (cause: RegExp) => Object.fromEntries(ROOMS.map((room) => [room, cause]));

  it('replies that wait for a link, then for a removed endpoint, then for a bot', async () => {
    let answer!: () => void;
    const allowed = new Promise<void>((resolve) => (answer = resolve));
    const { say, cut, page, runtime, config, stored, expectAll, why } = await start({
      onMessage: ({ text }, turn) => allowed.then(() => turn.reply(text)),
    });
    for (const text of ['one', 'two', 'three']) for (const room of ROOMS) say(room, text);
    await expect.poll(stored).toMatchObject({ backlog: [42, 0] });
    cut();
    await expect.poll(() => runtime.status().endpoints[0]!.state).toBe('reconnecting');
    answer();
    await expectAll([0, 42], inEach(/waits for the link\. 2 more/));
    expect(await why()).toMatch(/^The link is reconnecting/);
    expect(JSON.stringify(page.latest.transitions)).toContain('link.reconnecting');

    const other = { name: 'other', url: (await startChat()).config.url };
    await runtime.reload({ adapters: [chat({ ...config, ...other })] });
    await expectAll([0, 42], inEach(/waits for a bot that has the endpoint chat~default/));

    const outbox = runtime.store.queue({ channel: 'chat', accountId: 'default', direction: 'out' });
    await outbox.withdraw((await outbox.list({ state: 'unfinished', limit: 1 }))[0]!);
    await expect.poll(() => runtime.status().removed[0]!.outbox.backlog).toBe(41);
    await runtime.stop();
    await expectAll([0, 41], inEach(/waits for a bot\./));
    expect(await why()).toMatch(/^No bot is running/);
  }, 120_000);

  it('messages that wait for a free turn', async () => {
    const { say, expectAll } = await start({ concurrency: 1, clock: behind });
    say('first', 'hang');
    for (const room of ROOMS) say(room, 'hello');
    await expectAll([15, 0], { first: /with the handler/, ...inEach(/waits for a free turn/) });
  });

  it('a turn that waits for an answer', async () => {
    const { say, expectAll } = await start({
      clock: behind,
      stopTimeoutMs: 0,
      onMessage: ({ text }, turn) => turn.nextControl(text === 'soon' ? { timeoutMs: 6e6 } : {}),
    });
    for (const room of ['soon', 'never']) say(room, room);
    await expectAll([2, 0], {
      soon: /waits for an answer in nextControl, which times out in/,
      never: /waits for an answer in nextControl, which has no timeout/,
    });
  });

  it('a message and a send that wait to be retried, and a rate limit on one conversation', async () => {
    const wait = { baseMs: 600_000, maxMs: 600_000 };
    const { say, expectAll } = await start({ retryPolicy: wait, sending: wait });
    for (const text of ['boom', 'hello']) say('failing', text);
    say('refused', 'say status 503');
    say('limited', 'say status 429');
    await expectAll([2, 2], {
      failing: /^Message .* has failed 1 time.* next try is in .* 1 more waits/,
      refused: /^Send .* has failed 1 time.* next try is in/,
      limited: /rate limit.* goes on in/,
    });
  });

  it('replies that wait for a rate limit on the whole account', async () => {
    const { say, expectAll } = await start();
    const cause = /waits for a rate limit on the account, which ends in (9|10)m/;
    say('all', 'say status 429');
    await expectAll([0, 1], { all: cause });
    for (const room of ROOMS) say(room, 'say hello');
    await expectAll([0, 15], { all: cause, ...inEach(cause) });
  });
}

describe('on SQLite, the page, status, why and the metrics agree with the store about', () =>
  situations());

describeWithPostgres(
  'on PostgreSQL, the page, status, why and the metrics agree with the store about',
  (server) => situations(() => server.fresh()),
);
