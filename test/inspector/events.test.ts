// What operators are told of rows that are not plain messages, and what they can do with them.
import { PermanentError, type RuntimeOptions } from 'hawser';
import { serveInspector, type Operator } from 'hawser/inspector';
import { describe, expect, it, onTestFinished } from 'vitest';
import { toOwnRow, type OwnEvent } from '../../src/actors/turns/stored-event.ts';
import { removeButtons, type Question } from '../../src/actors/turns/questions/close.ts';
import type { TurnHost } from '../../src/actors/turns/host.ts';
import { contentsOf, needsPayload, subjectOf } from '../../src/inspector/operator/contents.ts';
import { ENDPOINT, onBothStores, startEventBot } from './event-bot.ts';

async function lettersOf(operator: Operator) {
  const letters = [];
  for await (const letter of operator.letters()) letters.push(letter);
  return letters;
}

describe('the words for a row', () => {
  const base = { key: 'k', conversation: { id: 'help' }, name: 'pay', data: { order: 7 } };
  const error = { code: 'refused', message: 'No luck' };
  const message = { id: '1', conversation: base.conversation, text: 'hello' };
  const failed = { kind: 'message', key: 'm', message } as const;

  it.each<[OwnEvent, string, string]>([
    [{ ...base, kind: 'timer', dueAt: 0 }, 'Timer "pay"', 'pay {"order":7}'],
    [{ ...base, kind: 'app', data: undefined }, 'Event "pay"', 'pay'],
    [{ ...base, kind: 'answer', value: 'yes' }, 'Answer to "pay"', 'pay = "yes" {"order":7}'],
    [{ ...base, kind: 'answer' }, 'Answer to "pay"', 'pay (timed out) {"order":7}'],
    [
      { ...base, kind: 'question', choices: [] },
      'Deadline of the question "pay"',
      'pay (timed out) {"order":7}',
    ],
    [
      { ...base, kind: 'cron', cron: '0 9 * * *', timeZone: 'UTC' },
      'Repeating timer "pay"',
      'pay (0 9 * * * UTC) {"order":7}',
    ],
    [{ ...base, kind: 'undelivered', error }, 'Undelivered event "pay"', 'pay: No luck'],
    [
      { kind: 'failure', key: 'k', conversation: base.conversation, failed, receivedAt: 0, error },
      'Failure event',
      'message hello: No luck',
    ],
  ])('tell its kind, name and content (%#)', (event, subject, summary) => {
    const { id, payload } = toOwnRow(event);
    const contents = contentsOf('in', id, JSON.parse(payload));
    expect(contents).toMatchObject({ kind: event.kind, summary });
    expect(subjectOf(id, contents)).toContain(subject);
  });

  it('tell a removal of buttons from a send', () => {
    const removal = { kind: 'removeButtons', sendId: 's', part: { kind: 'text', text: 'Pay?' } };
    const host = { endpoint: { id: ENDPOINT, adapter: 'chat' } } as TurnHost;
    const { id, payload } = removeButtons(host, { ...base, removal } as Question)[0]!;
    expect(needsPayload('out', id)).toBe(true);
    expect(contentsOf('out', id, JSON.parse(payload))).toEqual({
      kind: 'removeButtons',
      summary: 'Remove the buttons of a closed question: Pay?',
    });
  });

  it.each([undefined, null, 'not JSON', { kind: 'timer', name: 5, parts: [null] }])(
    'are found for the payload %j',
    (payload) => {
      expect(contentsOf('in', 'help/1', payload).kind).toBe('message');
      expect(contentsOf('in', 'hawser:failure/k', payload).kind).toBe('failure');
      expect(contentsOf('out', 'k.0', payload).kind).toBe('send');
    },
  );
});

it.each<[string, RuntimeOptions['onEvent'], string]>([
  ['permanent', () => Promise.reject(new PermanentError('No such order')), 'PermanentError'],
  ['no-event-handler', undefined, 'Give the bot an onEvent'],
  ['step-not-stored', (_, turn) => turn.step('pay', () => 1n), 'Have the step return JSON'],
])('lists and explains an event that was set aside as %s', async (reason, onEvent, remedy) => {
  const { command, operator } = await startEventBot(undefined, { onEvent });
  await command('dispatch', 'help', 'pay', '--data', '7', '--id', 'x');
  await expect
    .poll(async () => (await operator.why('help'))[0])
    .toMatchObject({
      problem: expect.stringContaining(`Event "pay" (hawser:app/help/x) was set aside (${reason})`),
      remedy: expect.stringContaining(remedy),
    });
  expect((await command('dead list')).stdout).toMatch(
    new RegExp(`^hawser:app/help/x .* help +app .* ${reason} +pay 7 `, 'm'),
  );
});

onBothStores('a burst that was set aside together', (shared) => {
  async function start() {
    const seen = { steps: 0, turns: [] as string[] };
    let isFixed = false;
    const bot = await startEventBot(shared, {
      onEvent: undefined,
      merge: { windowMs: 60_000, maxMessages: 3 },
      async onMessage({ text }, turn) {
        await turn.step('pay', () => (seen.steps += 1));
        if (!isFixed) throw new Error('Not yet');
        seen.turns.push(text);
      },
    });
    const ids = ['one', 'two', 'three'].map((text) => bot.say('help', text));
    await bot.untilSetAside(3);
    isFixed = true;

    async function expectOneTurn() {
      await expect
        .poll(async () => (await bot.operator.status()).endpoints[0]!.inbox)
        .toMatchObject({ backlog: 0, dead: 0 });
      expect(seen).toEqual({ steps: 1, turns: ['one\ntwo\nthree'] });
    }
    return { ...bot, ids, expectOneTurn };
  }

  it.each<[string, (ids: string[]) => string[]]>([
    ['a later id', (ids) => [ids[1]!]],
    ['its ids in reverse', (ids) => ids.toReversed()],
    ['--all', () => ['--all']],
  ])('has one turn, which repeats no step, when retried with %s', async (_, pick) => {
    const { command, ids, expectOneTurn } = await start();
    const { code, all } = await command('dead retry', ...pick(ids));
    expect(code, all).toBe(0);
    await expectOneTurn();
  });

  it('is retried by its first id, after which a later one is gone and no error', async () => {
    const { command, ids, expectOneTurn, operator } = await start();
    expect((await operator.why('help'))[0]!.problem).toContain('with 2 later messages');
    await command('dead retry', ids[0]!);
    await expectOneTurn();
    const { code, stderr } = await command('dead retry', ids[2]!);
    expect([code, stderr]).toEqual([0, expect.stringContaining('has been handled with the first')]);
  });

  it('is retried from the page by any of its messages', async () => {
    const { runtime, operator, expectOneTurn } = await start();
    const inspector = await serveInspector(runtime);
    onTestFinished(() => inspector.close());
    const { endpoint, direction, id } = (await lettersOf(operator))[2]!;
    const query = new URLSearchParams({ endpoint, direction, id });
    expect((await fetch(`${inspector.url}retry?${query}`, { method: 'POST' })).status).toBe(200);
    await expectOneTurn();
  });
});

onBothStores('why', (shared) => {
  it('says that a send waits for its low priority, until an ordinary one raises it', async () => {
    const { runtime, operator, at } = await startEventBot(shared, { sending: { concurrency: 1 } });
    const problem = async (name: string) => (await operator.why(name))[0]!.problem;
    await runtime.send(at('busy'), 'no answer');
    await expect.poll(() => problem('busy')).toContain('on its way');
    await runtime.send(at('news'), 'to all', { priority: 'low' });
    expect(await problem('news')).toContain('since its priority is low');
    await runtime.send(at('news'), 'to you');
    expect(await problem('news')).toContain('waits for a free sender');
  });

  it('names the shared key for which a conversation waits in line', async () => {
    const runs = new Map<string, number>();
    let release!: () => void;
    const released = new Promise<void>((resolve) => (release = resolve));
    const { say, operator, runtime } = await startEventBot(shared, {
      async onMessage({ text }, turn) {
        const stock = (await turn.shared.get('stock')) ?? 0;
        runs.set(text, (runs.get(text) ?? 0) + 1);
        // The first to run again has the key reserved, and keeps it.
        if (runs.get(text) === 2) await new Promise((end) => (turn.signal.onabort = end));
        if (text !== 'winner') await released;
        turn.shared.set('stock', stock + 1);
      },
    });
    for (const room of ['a', 'b']) say(room, room);
    await expect.poll(() => runs.size).toBe(2);
    say('c', 'winner');
    await expect.poll(() => runtime.shared.get('stock')).toBe(1);
    release();
    await expect
      .poll(async () => [...(await operator.why('a')), ...(await operator.why('b'))])
      .toContainEqual(
        expect.objectContaining({
          code: 'in_line',
          problem: expect.stringContaining('waits in line for the shared key "stock"'),
        }),
      );
  });
});
