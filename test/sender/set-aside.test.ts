import { PlatformMessageRejectedError } from 'hawser';
import { describe, expect, it } from 'vitest';
import { createPreview } from '../../src/actors/sender/preview.ts';
import { startOutbox } from '../support/outbox.ts';

const INBOX = { channel: 'chat', accountId: 'default', direction: 'in' } as const;
const refuse = () => Promise.reject(new PlatformMessageRejectedError('No.'));

async function start(options) {
  const bot = await startOutbox({
    onSetAside: ({ name }, { code }) => ({
      rows: [{ address: INBOX, row: { id: `${name} ${code}`, payload: '{}' } }],
    }),
    ...options,
  });
  const list = () => bot.store.queue(INBOX).list({ state: 'unfinished', limit: 10 });
  return { ...bot, notices: async () => (await list()).map(({ id }) => id) };
}

describe('what commits with an intent that is set aside', () => {
  it.each([
    ['is refused', { answer: refuse }, {}, 'message_rejected'],
    ['is parked', { answer: () => new Promise(() => {}) }, {}, 'send_timeout'],
    ['expires', {}, { expiresAt: 0 }, 'expired'],
  ])('is stored when it %s', async (_how, options, batch, code) => {
    const bot = await start(options);
    await bot.send('a', { name: 'bill', ...batch });
    await bot.clock.advance(30_000);
    expect([await bot.stateOf('a'), await bot.notices()]).toEqual(['failed', [`bill ${code}`]]);
  });

  it('is stored only once the attempts are spent', async () => {
    const busy = new PlatformMessageRejectedError('Busy.', { retryable: true });
    const bot = await start({ answer: () => Promise.reject(busy), sending: { maxAttempts: 2 } });
    await bot.send('a', { name: 'bill' });
    expect([bot.calls.length, await bot.notices()]).toEqual([1, []]);
    await bot.clock.advance(5000);
    expect([bot.calls.length, await bot.notices()]).toEqual([2, ['bill message_rejected']]);
  });

  it('is nothing for a quiet intent, an unreadable one or a draft', async () => {
    const live = { capabilities: { draftPreview: true } };
    const bot = await start({ answer: refuse, adapter: { live, edit: async () => {} } });
    const { outbox } = bot;
    await bot.send('quiet', { isQuiet: true });
    await outbox.offers.offer({ row: { id: 'unreadable', lane: 'room', payload: '{}' } });
    const store = (row) => outbox.offers.offer({ row });
    createPreview({ outbox, place: { to: 'room' }, draftId: 'draft', store }).update('Well');
    await bot.clock.advance(0);
    const states = await Promise.all(['quiet', 'unreadable', 'draft'].map(bot.stateOf));
    expect([states, await bot.notices()]).toEqual([['failed', 'failed', 'failed'], []]);
  });

  it('is reported if it cannot be made, and the intent is still set aside', async () => {
    const bot = await start({
      answer: refuse,
      onSetAside() {
        throw new Error('Too large.');
      },
    });
    await bot.send('a');
    expect(await bot.stateOf('a')).toBe('failed');
    expect(bot.reports).toContainEqual(
      expect.objectContaining({ type: 'sender.hookFailed', id: 'a', hook: 'onSetAside' }),
    );
  });
});
