import { expect, test } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';

async function start(options = {}) {
  const bot = await startBot(options);
  const { ingress } = bot.context;
  /** Resolves to the code of the refusal, if there is one. */
  function admit(id: string, cursorKey?: string, more = {}) {
    const message = { id, conversation: { id: 'room' }, text: id, ...more };
    return bot
      .stepUntil(ingress.admit(message, cursorKey ? { cursorKey, cursor: id } : {}))
      .catch(({ code }) => code);
  }
  async function admitWhileFailing(id: string, cursorKey?: string) {
    bot.store.failing.add('append');
    expect(await admit(id, cursorKey)).toBe('store_full');
    bot.store.failing.clear();
  }
  return { bot, ingress, admit, admitWhileFailing };
}

test("reading one cursor does not close another's gap, and a gap stops no other cursor", async () => {
  const { ingress, admit, admitWhileFailing } = await start();
  await admit('1', 'B');
  await admitWhileFailing('2', 'B');
  await ingress.cursor('A');
  expect(await admit('3', 'B')).toBe('cursor_gap');
  expect(await admit('4', 'C')).toBeUndefined();

  expect(await ingress.cursor('B')).toBe('1');
  expect([await admit('2', 'B'), await ingress.cursor('B')]).toEqual([undefined, '2']);
});

test('a full backlog leaves a gap on the cursor of the event that it refused', async () => {
  const busy = gate();
  const { bot, ingress, admit } = await start({
    backlog: { maxEvents: 1 },
    onMessage: () => busy.opened,
  });
  await admit('1', 'B');
  expect(await admit('2', 'B')).toBe('backlog_full');
  busy.open();
  await bot.clock.advance(0);
  await ingress.cursor('A');
  expect([await admit('3', 'B'), await ingress.cursor('B')]).toEqual(['cursor_gap', '1']);
});

test('a cursor that is never read moves again once its source has resumed at the refused event', async () => {
  const { ingress, admit, admitWhileFailing } = await start();
  await admitWhileFailing('2', 'B');
  expect(await admit('2', 'B')).toBe('cursor_gap');
  await ingress.cursor();
  expect(await admit('3', 'B')).toBe('cursor_gap');
  expect([await admit('2', 'B'), await admit('3', 'B')]).toEqual([undefined, undefined]);
});

test('a refused event that moved no cursor stops each cursor that its source resumes from', async () => {
  const { ingress, admit, admitWhileFailing } = await start();
  await ingress.cursor('B');
  await admitWhileFailing('1');
  expect(await admit('2', 'refused meanwhile')).toBe('cursor_gap');
  await ingress.cursor('A');
  expect(await admit('3', 'A')).toBeUndefined();
  expect(await admit('4', 'never read')).toBeUndefined();
  expect(await admit('5', 'B')).toBe('cursor_gap');
  expect(await admit('6', 'refused meanwhile')).toBe('cursor_gap');
});

test('an invalid event is refused, and leaves no gap', async () => {
  const { ingress, admit } = await start();
  expect(await admit('1', 'B', { conversation: undefined })).toBeDefined();
  expect([await admit('2', 'B'), await ingress.cursor('B')]).toEqual([undefined, '2']);
});
