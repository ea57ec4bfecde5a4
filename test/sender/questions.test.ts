import { PlatformMessageRejectedError } from 'hawser';
import { describe, expect, it } from 'vitest';
import { startOutbox } from '../support/outbox.ts';

const QUESTION = { isQuestion: true };
const lost = () => Promise.reject(new Error('The answer was lost.'));
const refused = () => Promise.reject(new PlatformMessageRejectedError('No.'));
const limited = () =>
  Promise.reject(
    new PlatformMessageRejectedError('Slow down.', { retryable: true, retryAfterMs: 5000 }),
  );

/** Answers the first calls in these ways, and posts the rest. */
const inTurn =
  (...answers) =>
  (_call, post, count) =>
    (answers[count - 1] ?? ((accept) => accept()))(post);

describe("a question's date", () => {
  it('is stored before its call, and only for a question', async () => {
    const seen = [];
    const bot = await startOutbox({
      answer: async ({ text }, post) => (seen.push((await bot.progressOf(text)).startedAt), post()),
    });
    await bot.send('question', QUESTION);
    await bot.send('reply');
    expect(seen).toEqual([bot.clock.now(), undefined]);
  });

  it("is its first part's, also after an operator's retry of a later part", async () => {
    const limits = { text: { max: 4, unit: 'utf16' }, pace: { perDestinationMs: 1000 } };
    const bot = await startOutbox({ adapter: { limits }, answer: inTurn(undefined, refused) });
    const first = bot.clock.now();
    await bot.send('q', { ...QUESTION, payloads: [{ text: 'one two' }] });
    await bot.clock.advance(5000);
    await bot.queue.resubmit({ now: bot.clock.now(), id: 'q' });
    await bot.clock.advance(0);
    expect([await bot.stateOf('q'), bot.calls.length]).toEqual(['completed', 3]);
    expect((await bot.progressOf('q')).startedAt).toBe(first);
  });

  it.each([
    ['refused', refused],
    ['rate limited', limited],
    ['skipped by the adapter', () => ({ outcome: 'not_sent' })],
  ])('is absent after a call that was %s', async (_how, answer) => {
    const bot = await startOutbox({ answer });
    await bot.send('q', QUESTION);
    expect([bot.calls.length, (await bot.progressOf('q')).startedAt]).toEqual([1, undefined]);
  });

  const notFound = { reconcileUnknownSend: async () => ({ status: 'not_sent' }) };
  it.each([
    ['a rate limit', {}, [limited], 1],
    ['a call that is found not to have arrived', notFound, [lost], 1],
    ['a repeat under its key', { idempotencyWindowMs: 60_000 }, [lost, limited], 0],
    ['a resend', { onUnknown: 'resend' }, [lost, limited], 0],
  ])('is that of the first call that may have arrived, after %s', async (...row) => {
    const [, durableFinal, answers, call] = row;
    const bot = await startOutbox({ adapter: { durableFinal }, answer: inTurn(...answers) });
    await bot.send('q', QUESTION);
    await bot.clock.advance(30_000);
    expect([await bot.stateOf('q'), bot.calls.length]).toEqual(['completed', answers.length + 1]);
    expect((await bot.progressOf('q')).startedAt).toBe(bot.calls[call].at);
  });

  it('is kept while it is parked, and when it is sent again', async () => {
    const bot = await startOutbox({ answer: inTurn(lost) });
    await bot.send('q', QUESTION);
    expect(await bot.progressOf('q')).toMatchObject({ setAside: true, startedAt: bot.calls[0].at });
    await bot.clock.advance(1000);
    await bot.queue.resubmit({ now: bot.clock.now(), id: 'q' });
    await bot.clock.advance(0);
    expect(await bot.progressOf('q')).toMatchObject({ revived: true, startedAt: bot.calls[0].at });
  });
});

describe('removing buttons', () => {
  const channelData = { buttons: [[{ label: 'Yes', value: 'yes' }]] };
  const part = { kind: 'payload', text: 'two', payload: { text: 'two', channelData } } as const;
  const removal = (sendId: string, to = 'room') => ({
    to,
    payloads: [],
    action: { kind: 'removeButtons', sendId, part } as const,
  });

  async function start({ remove = async () => {}, limits, ...options } = {}) {
    const removed = [];
    const buttons = {
      limits: { perRow: 5, rows: 5, label: 20 },
      remove: (context) => (removed.push({ ...context, at: bot.clock.now() }), remove()),
    };
    const adapter = { buttons, limits: { text: { max: 4, unit: 'utf16' }, ...limits } };
    const bot = await startOutbox({ adapter, ...options });
    const ask = (id: string, to = 'room', more = {}) =>
      bot.add(id, { ...QUESTION, to, payloads: [{ text: 'one two', channelData, ...more }] });
    return { ...bot, removed, ask };
  }

  it('waits for the question, and changes the last of its messages', async () => {
    const bot = await start({ answer: inTurn(limited), limits: { maxAttachments: 1 } });
    const hooked = [];
    bot.outbox.services.hooks.on('message_sent', ({ content }) => hooked.push(content));
    await bot.ask('q', 'room', { mediaUrls: ['a.png', 'b.png'] });
    await bot.send('removal', removal('q'));
    await bot.clock.advance(5000);
    expect(bot.calls.slice(1).map(({ kind }) => kind)).toEqual([
      'media',
      'media',
      'text',
      'payload',
    ]);
    expect(bot.calls.at(-1).payload).toMatchObject(part.payload);
    expect(bot.removed).toMatchObject([{ to: 'room', messageId: 'p4', part }]);
    expect([await bot.stateOf('removal'), hooked]).toEqual(['completed', ['one two']]);
  });

  it.each([
    ['is not on record', 'other', inTurn()],
    ['was refused at its first part', 'q', inTurn(refused)],
    ['was parked at its last part', 'q', inTurn(undefined, lost)],
  ])('does nothing if the question %s', async (_how, sendId, answer) => {
    const bot = await start({ answer });
    await bot.ask('q');
    await bot.send('removal', removal(sendId));
    expect([await bot.stateOf('removal'), bot.removed]).toEqual(['completed', []]);
  });

  it('does nothing if the adapter cannot remove them', async () => {
    const bot = await startOutbox();
    await bot.send('q');
    await bot.send('removal', removal('q'));
    expect([await bot.stateOf('removal'), bot.calls.length]).toEqual(['completed', 1]);
  });

  it('is repeated after a lost answer, and never parked', async () => {
    const answers = [lost];
    const bot = await start({ remove: async () => answers.pop()?.() });
    await bot.ask('q');
    await bot.send('removal', removal('q'));
    await bot.clock.advance(5000);
    expect([await bot.stateOf('removal'), bot.removed.length]).toEqual(['completed', 2]);
  });

  it('keeps to the pace of edits', async () => {
    const bot = await start({ limits: { editPace: { overallMs: 700 } } });
    for (const to of ['a', 'b']) {
      await bot.ask(to, to);
      await bot.send(`removal ${to}`, removal(to, to));
    }
    await bot.clock.advance(5000);
    expect(bot.removed[1].at - bot.removed[0].at).toBe(700);
  });
});
