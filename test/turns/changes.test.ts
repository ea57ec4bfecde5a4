import { PlatformMessageRejectedError } from 'hawser';
import { expect, test } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';
import { describeOnStores, ROOM } from './world.ts';

const TEA = [[{ label: 'Tea', value: 'tea' }]];
const LONG = ['a', 'b', 'c'].map((letter) => letter.repeat(50)).join('\n\n');
/** Runs the function that a message's text names. */
const scripted = (scripts) => ({
  onMessage: (message, turn) => scripts[message.text](turn, message),
  onEvent() {},
});

describeOnStores('edits, deletions and reactions', (start) => {
  test('they keep their order among the replies, and none leaves before the commit', async () => {
    const screen = createScreen();
    const go = (turn) => {
      turn.reply({ text: `menu ${turn.attempt}`, buttons: TEA }, { name: 'menu' });
      turn.react('👍');
      turn.edit('menu', { markdown: '**done**' });
      turn.reply('note', { name: 'note' });
      turn.react('🔥', 'note');
      turn.delete('note');
      turn.delete({ id: 'm1' });
      if (turn.attempt === 1) throw new Error('Not yet.');
    };
    const world = await start(scripted({ go }), screen);
    await world.tell('go');
    expect(screen.calls).toEqual([
      'post menu 2',
      'react m1 👍',
      'edit p1 <b>done</b>',
      'post note',
      'react p2 🔥',
      'delete p2',
      'delete m1',
    ]);
    expect(screen.shown()).toMatchObject([{ formatting: { html: true }, buttons: [] }]);
  });

  test("a name outlives a restart, is its conversation's own, and the newest counts", async () => {
    const screen = createScreen();
    const world = await start(
      scripted({
        post: (turn) => turn.reply('old', { name: 'menu' }),
        edit: (turn) => turn.edit('menu', { text: 'new', buttons: TEA }),
      }),
      screen,
    );
    for (const place of [{}, {}, { threadId: '1' }, { to: 'hall' }])
      await world.tell('post', place);
    await world.restart();
    await world.tell('edit');
    expect(screen.texts()).toEqual(['old', 'new', 'old', 'old']);
    expect(screen.shown()[1].buttons).toEqual(TEA);
  });

  test('a name that is unknown, forgotten or never posted gives an undelivered event', async () => {
    const screen = createScreen();
    screen.before = (call) => {
      if (call === 'post refused') throw new PlatformMessageRejectedError('No.');
    };
    const world = await start(
      scripted({
        post: (turn) => turn.reply('first', { name: 'menu' }),
        fail: (turn) => turn.reply('refused', { name: 'menu' }),
        edit: (turn) => turn.edit('menu', 'edited'),
      }),
      screen,
    );
    for (const text of ['edit', 'post', 'fail', 'edit', 'post']) await world.tell(text);
    await world.runtime.forget(ROOM);
    await world.tell('edit');
    expect(world.events.map(({ kind, name, error }) => `${kind} ${name} ${error.message}`)).toEqual(
      [
        expect.stringMatching(/^undelivered menu No message .* is named "menu".* as \{ id \}/),
        'undelivered menu No.',
        expect.stringMatching(/^undelivered menu .* not known to have been posted/),
        expect.stringMatching(/^undelivered menu No message .* is named "menu"/),
      ],
    );
    expect(screen.texts()).toEqual(['first', 'first']);
  });

  test('a reply of several messages is replaced or deleted whole, through rate limits', async () => {
    const screen = createScreen();
    const files = [{ url: 'https://example.com/a.png' }];
    const world = await start(
      scripted({
        post: (turn) => turn.reply({ text: LONG, files }, { name: 'long' }),
        edit: (turn) => turn.edit('long', 'short'),
        delete: (turn) => turn.delete('long'),
      }),
      screen,
    );
    await world.tell('post');
    // Only one deletion passes between two refusals.
    let deletions = 0;
    screen.before = (call) => {
      if (call.startsWith('delete') && ++deletions % 2 === 0)
        throw new PlatformMessageRejectedError('Slow.', { retryable: true, retryAfterMs: 1 });
    };
    await world.tell('edit');
    expect(screen.texts()).toEqual(['short', '']);
    screen.before = undefined;
    await world.tell('delete');
    expect(screen.texts()).toEqual([]);
  });

  test('a change whose answer is lost is repeated, and never parked', async () => {
    const screen = createScreen();
    screen.before = (call) => {
      const isFirst = screen.calls.filter((each) => each === call).length === 1;
      if (isFirst && !call.startsWith('post')) throw new Error('The socket was reset.');
    };
    const go = (turn) => {
      turn.reply('one', { name: 'one' });
      turn.edit('one', 'two');
      turn.react('👍', 'one');
      turn.delete('one');
    };
    const world = await start({ ...scripted({ go }), sending: { baseMs: 1 } }, screen);
    await world.tell('go');
    const twice = ['edit p1 two', 'react p1 👍', 'delete p1'].flatMap((call) => [call, call]);
    expect([screen.calls, world.events]).toEqual([['post one', ...twice], []]);
  });
});

test("a press's default target is the message with the button", async () => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    onMessage(message, turn) {
      if (message.kind !== 'press') return turn.reply({ text: 'menu', buttons: TEA });
      turn.edit('ordered');
      turn.react('👍');
      turn.delete();
    },
  });
  await bot.say('hello');
  await bot.say('tea', { id: 'p1:7', control: true });
  expect(screen.calls).toEqual(['post menu', 'edit p1:7 ordered', 'react p1:7 👍', 'delete p1:7']);
});

test('a change that has timed out makes no more calls when its answer comes', async () => {
  const [screen, answer] = [createScreen(), gate()];
  screen.before = (call) => (call.startsWith('edit') ? answer.opened : undefined);
  const bot = await startBot({
    message: screen.message,
    sending: { timeoutMs: 1000, maxAttempts: 1 },
    onMessage(_, turn) {
      turn.reply(LONG, { name: 'long' });
      turn.edit('long', 'short');
    },
  });
  await bot.say('go');
  await bot.clock.advance(1000);
  answer.open();
  await bot.clock.advance(0);
  expect(screen.calls.slice(3)).toEqual(['edit p3 short']);
});

test('without the ability, an edit is posted and a reaction is a reply', async () => {
  const bot = await startBot({
    onMessage(_, turn) {
      turn.reply('one', { name: 'one' });
      turn.edit('one', { markdown: '**two**' });
      turn.react('👍');
      expect(() => turn.delete('one')).toThrow('The chat adapter cannot delete messages');
    },
  });
  await bot.say('go', { id: 'm1' });
  expect(bot.posts).toMatchObject([
    { text: 'one' },
    { text: 'two' },
    { text: '👍', replyToId: 'm1' },
  ]);
});

test.each([
  [(turn) => turn.edit('new text'), /needs a target in this turn/],
  [(turn) => turn.delete(), /needs a target in this turn/],
  [(turn) => turn.edit({ id: 7 }, 'a'), /the target.*as a string/],
  [(turn) => turn.edit('a', ' '), /the new text is empty/],
  [(turn) => turn.edit('a', { buttons: TEA }), /the whole new text or markdown/],
  [(turn) => turn.edit('a', { text: 'a', files: [] }), /the whole new text or markdown/],
  [(turn) => turn.react(''), /the emoji/],
])('%s throws at the call', async (call, problem) => {
  let thrown;
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    onMessage: (_, turn) => (async () => call(turn))().catch((error) => (thrown = error)),
  });
  await bot.say('go');
  expect([thrown?.message, screen.calls]).toEqual([expect.stringMatching(problem), []]);
});

test("an interaction is named on its own conversation's sends, and dismissed if there is none", async () => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    merge: { windowMs: 0 },
    async onMessage({ text }, turn) {
      if (text === '/sent') await turn.send('sent');
      if (text === '/replied') turn.reply('replied');
      if (text === '/quiet') turn.sendTo({ ...ROOM, id: 'hall' }, 'elsewhere');
    },
  });
  const commands = ['/sent', '/replied', '/quiet'];
  await Promise.all(commands.map((id) => bot.say(id, { id, isInteraction: true })));
  await bot.say('/replied');
  const calls = screen.calls.map((call, n) => `${call}: ${screen.contexts[n].interactionId}`);
  expect(calls.sort()).toEqual([
    'dismiss /quiet: undefined',
    'post elsewhere: undefined',
    'post replied: /replied',
    'post replied: undefined',
    'post sent: /sent',
  ]);
});
