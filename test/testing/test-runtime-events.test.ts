import { readFile } from 'node:fs/promises';
import { PermanentError, PlatformMessageNotDispatchedError } from 'hawser';
import { createTestRuntime } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { root } from '../support/child.ts';

const DAY = 86_400_000;
const CART = { endpoint: 'local~default', id: 'cart' };
const choices = [
  { label: 'Yes', value: 'yes' },
  { label: 'No', value: 'no' },
];
const never = () => new Promise<void>(() => {});

/** Counts events, and replies with each one's name. */
function tally(event, turn) {
  turn.state = (turn.state ?? 0) + 1;
  turn.reply(event.name);
}

describe('calls from outside', () => {
  test('take a bare id, and resolve to what was posted', async () => {
    const bot = await createTestRuntime({ onEvent: tally });
    expect(await bot.send('chat', 'hello', { id: 'a' })).toEqual(['hello']);
    expect(await bot.send('chat', 'hello', { id: 'a' })).toEqual([]);
    expect(await bot.dispatch('chat', { name: 'ping' })).toEqual(['ping']);
    expect(await bot.schedule('chat', 'now', { inMs: 0 })).toEqual(['now']);
    expect(await bot.schedule('chat', 'never', { inMs: 1000 })).toEqual([]);
    expect(await bot.unschedule('chat', 'never')).toEqual([]);
    expect(await bot.advance(1000)).toEqual([]);
    expect(await bot.state()).toBe(2);
    for await (const conversation of bot.conversations()) await bot.forget(conversation);
    expect(await bot.state()).toBeUndefined();
  });

  test('reach the local endpoint, whose replies are only returned', async () => {
    const bot = await createTestRuntime({ onEvent: tally });
    const start = bot.clock.now();
    expect(await bot.dispatch(CART, { name: 'add' })).toEqual([]);
    const result = await bot.dispatch(CART, { name: 'add' }, { waitMs: 5000 });
    expect(result).toEqual({ state: 2, replies: [{ text: 'add' }] });
    expect([await bot.state(CART), bot.replies, bot.clock.now()]).toEqual([2, [], start]);
  });

  test('a wait rejects with a dead letter, with what the handler threw, or at its time', async () => {
    const bot = await createTestRuntime({
      async onEvent(event, turn) {
        if (event.kind !== 'app') return;
        if (event.name === 'stuck') await turn.nextControl();
        throw event.name === 'doomed' ? new PermanentError('Declined') : new Error('Down');
      },
      onControl() {},
    });
    const wait = (name: string) => bot.dispatch(name, { name }, { waitMs: 5000 });
    const start = bot.clock.now();
    await expect(wait('doomed')).rejects.toMatchObject({ code: 'dead_letter' });
    await expect(wait('stuck')).rejects.toMatchObject({ code: 'timeout' });
    expect(bot.clock.now()).toBe(start + 5000);
    await expect(wait('flaky')).rejects.toThrow(new Error('Down'));
  });

  test('a forget ends a turn that is running', async () => {
    const bot = await createTestRuntime({ onMessage: never });
    await bot.post('work');
    await bot.forget('chat');
    expect(await bot.idle()).toEqual([]);
  });

  test('steps, shared data and tables outlive a crash before the commit', async () => {
    let charges = 0;
    const bot = await createTestRuntime({
      async onEvent(_, turn) {
        const id = await turn.step('charge', () => ++charges);
        turn.sql('INSERT INTO orders VALUES (?)', [id]);
        turn.shared.set('attempt', turn.attempt);
      },
    });
    await bot.store.query('CREATE TABLE orders (id INTEGER)');
    await bot.dispatch(CART, { name: 'pay' }, { crash: 'beforeCommit' });
    expect(await bot.query('SELECT * FROM orders')).toEqual([{ id: 1 }]);
    expect(await bot.shared.list({ prefix: '' })).toEqual([{ key: 'attempt', value: 2 }]);
  });

  test('more endpoints can be sent to, and spoken on', async () => {
    const bot = await createTestRuntime({
      endpoints: ['ntfy~alerts'],
      onMessage({ endpoint }, turn) {
        turn.sendTo({ endpoint: 'ntfy~alerts', id: 'ops' }, `from ${endpoint.id}`);
      },
    });
    expect(await bot.say('a')).toEqual(['from test~default']);
    expect(await bot.say('a', { endpoint: 'ntfy~alerts' })).toEqual(['from ntfy~alerts']);
    expect(bot.replies[0]).toMatchObject({ endpoint: 'ntfy~alerts', conversation: 'ops' });
    await expect(bot.say('a', { endpoint: 'ntfy~other' })).rejects.toThrow('add it to "endpoints"');
    await expect(bot.timers({ endpoint: 'ntfy~other', id: 'a' })).rejects.toThrow('no endpoint');
    await expect(createTestRuntime({ onEvent: tally, endpoints: ['ntfy'] })).rejects.toThrow(
      'such as "ntfy~default"',
    );
  });
});

describe('questions', () => {
  const attempts: number[] = [];
  const asking = {
    onMessage: (_, turn) =>
      turn.ask('go', 'Go?', { choices, from: 'user', timeoutMs: DAY, data: 7 }),
    onEvent(event, turn) {
      attempts.push(turn.attempt);
      turn.reply(event.timedOut ? 'Too late' : `${event.value} to ${event.data}`);
    },
  };

  test('are shown as text, listed while open, and answered or timed out', async () => {
    const bot = await createTestRuntime(asking);
    expect(await bot.say('ask')).toEqual(['Go?\n\n• Yes\n• No']);
    const dueAt = bot.clock.now() + DAY;
    expect(await bot.questions()).toEqual([{ name: 'go', choices, from: 'user', dueAt, data: 7 }]);
    await expect(bot.press('Yes')).rejects.toThrow('"buttons: true"');
    expect(await bot.say('yes')).toEqual(['yes to 7']);
    expect(await bot.questions()).toEqual([]);
    await bot.say('ask');
    expect([await bot.advance(DAY - 1), await bot.advance(1)]).toEqual([[], ['Too late']]);
  });

  test('with buttons take one press, by the right author on the right reply', async () => {
    const bot = await createTestRuntime({ ...asking, buttons: true });
    const conversation = { kind: 'group' as const, id: 'g', threadId: 't' };
    expect(await bot.say('ask', { conversation })).toEqual(['Go?']);
    await bot.say('ask again', { conversation });
    expect(bot.replies.map((reply) => 'channelData' in reply)).toEqual([false, true]);
    await expect(bot.press('Maybe')).rejects.toThrow('Use one of "Yes", "No".');
    expect(await bot.press('Yes', { reply: bot.replies[0]!.id })).toEqual([]);
    expect(await bot.press('Yes', { author: 'stranger' })).toEqual([]);
    attempts.length = 0;
    expect(await bot.press('No', { crash: 'beforeCommit' })).toEqual(['no to 7']);
    expect(attempts).toEqual([1, 2]);
    expect(await bot.press('Yes')).toEqual([]);
  });

  test("a press on a reply's own button goes to onControl", async () => {
    const bot = await createTestRuntime({
      onMessage: (_, turn) => turn.reply({ text: 'Pick', channelData: { buttons: [choices] } }),
      onControl: ({ text }, control) => control.reply(`Pressed ${text}`),
    });
    await bot.say('menu');
    expect(await bot.press('No')).toEqual(['Pressed no']);
  });
});

describe('failures', () => {
  function onMessage({ text }) {
    throw text === 'doomed' ? new PermanentError('Declined') : new Error('Down');
  }
  const apologise = (event, turn) => turn.reply(`${event.kind}: ${event.error.message}`);

  test("resolve to the bot's apology, at once or after the last retry", async () => {
    const bot = await createTestRuntime({ onMessage, onEvent: apologise });
    expect(await bot.say('doomed')).toEqual(['failure: Declined']);
    await expect(bot.say('flaky')).rejects.toThrow('Down');
    expect(await bot.advance(DAY)).toEqual(['failure: Down']);
  });

  test('reject if there is no onEvent, or if the apology fails too', async () => {
    const deaf = await createTestRuntime({ onMessage });
    await expect(deaf.say('doomed')).rejects.toThrow('Declined');
    const onEvent = () => Promise.reject(new PermanentError('No words'));
    const broken = await createTestRuntime({ onMessage, onEvent });
    await expect(broken.say('doomed')).rejects.toThrow('No words');
  });

  test('of sends give undelivered, or are retried until they are let through', async () => {
    const bot = await createTestRuntime({
      onEvent: (event, turn) => turn.sendTo({ endpoint: 'test~default', id: 'ops' }, event.kind),
    });
    const restore = bot.failSends('ann');
    expect(await bot.send('ann', 'hi')).toEqual(['undelivered']);
    restore();
    const reconnect = bot.failSends('ann', new PlatformMessageNotDispatchedError('No route'));
    expect(await bot.send('ann', 'again')).toEqual([]);
    reconnect();
    expect(await bot.advance(2000)).toEqual(['again']);
  });
});

describe('advance', () => {
  test('lets each timer finish its real I/O before the next is due', async () => {
    const bot = await createTestRuntime({
      async onEvent(event, turn) {
        await readFile(`${root}LICENSE`);
        turn.reply(`${event.conversation.id} on day ${(bot.clock.now() - start) / DAY}`);
        if (event.conversation.id === 'a' && !turn.state) turn.schedule('again', { inMs: 2 * DAY });
        turn.state = true;
      },
    });
    const start = bot.clock.now();
    await bot.schedule('b', 'first', { inMs: 2 * DAY });
    await bot.schedule('a', 'first', { inMs: DAY, data: 1 });
    expect(await bot.timers('a')).toEqual([{ name: 'first', dueAt: start + DAY, data: 1 }]);
    await bot.crash();
    expect(await bot.advance(3 * DAY)).toEqual(['a on day 1', 'b on day 2', 'a on day 3']);
  });

  test('goes on for a handler that sleeps on the clock, or never ends', async () => {
    const bot = await createTestRuntime({
      async onEvent(event, turn) {
        if (event.kind === 'failure') return turn.reply(event.error.code);
        if (event.conversation.id === 'stuck') await never();
        await new Promise<void>((wake) => bot.clock.setTimeout(wake, 1000));
        turn.reply('rested');
      },
    });
    await bot.schedule('sleepy', 'timer', { inMs: 1000 });
    await bot.schedule('stuck', 'timer', { inMs: 5000 });
    expect(await bot.advance(DAY)).toEqual(['rested', 'delivery_stalled']);
  });

  test.each([
    ['nothing to do', undefined, 0, 100],
    ['a timer waiting', { inMs: 400 * DAY }, 0, 200],
    ['a daily cron', { cron: '0 9 * * *' }, 365, 1000],
  ])('crosses a year with %s in few ticks', async (_, when, turns, maxTicks) => {
    const bot = await createTestRuntime({ onEvent: tally });
    if (when) await bot.schedule('chat', 'timer', when);
    let ticks = 0;
    const setTimeout = bot.clock.setTimeout.bind(bot.clock);
    bot.clock.setTimeout = (fire, ms) => setTimeout(() => (ticks++, fire()), ms);
    expect(await bot.advance(365 * DAY)).toHaveLength(turns);
    expect(ticks).toBeLessThan(maxTicks);
    expect(await bot.dispatch('chat', { name: 'alive' })).toEqual(['alive']);
  });

  test('keeps the claim of a turn that waits for a year', async () => {
    const bot = await createTestRuntime({
      onMessage: async (_, turn) =>
        turn.reply(`${(await turn.nextControl())!.text} ${turn.attempt}`),
      onControl: (_, control) => control.forward(),
    });
    await bot.say('wait');
    await bot.advance(365 * DAY);
    expect(await bot.say('go', { control: true })).toEqual(['go 1']);
  });

  test('still forgets an id once its retention is over', async () => {
    const bot = await createTestRuntime({ onEvent: tally });
    const event = { name: 'once', id: 'a' };
    await bot.dispatch('chat', event);
    await bot.advance(29 * DAY);
    expect(await bot.dispatch('chat', event)).toEqual([]);
    await bot.advance(2 * DAY);
    expect(await bot.dispatch('chat', event)).toEqual(['once']);
  });

  test('adds up two calls that overlap, and refuses a span that never ends', async () => {
    const bot = await createTestRuntime({ onEvent: tally });
    const start = bot.clock.now();
    await Promise.all([bot.advance(DAY), bot.advance(DAY)]);
    expect(bot.clock.now()).toBe(start + 2 * DAY);
    await expect(bot.advance(Infinity)).rejects.toThrow('must be a finite number');
  });
});
