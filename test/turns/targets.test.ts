/** Which message a name stands for, when something comes between the call and the change. */
import { PlatformMessageRejectedError } from 'hawser';
import { createOperator } from 'hawser/inspector';
import { expect, test } from 'vitest';
import { startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';
import { describeOnStores, YES_NO } from './world.ts';

const scripted = (scripts) => ({
  onMessage: ({ text }, turn) => scripts[text](turn),
  onEvent() {},
});
const post = (turn) => turn.reply('old', { name: 'menu' });

/** Like Slack, it removes buttons by writing the whole message again. */
function createRewritingScreen() {
  const screen = createScreen();
  screen.message.buttons.remove = (context) =>
    screen.message.edit({ ...context, text: context.part.text, buttons: [] });
  return screen;
}

describeOnStores('a change by name', (start) => {
  test('is made by a turn that forgets, and leaves the name forgotten', async () => {
    const screen = createScreen();
    const world = await start(
      scripted({
        post,
        async leave(turn) {
          await turn.send('Erasing', { name: 'status' });
          await expect.poll(() => world.reports.filter(isSent)).toHaveLength(2);
          turn.edit('menu', 'Closed');
          turn.delete('status');
          turn.forget();
        },
        edit: (turn) => turn.edit('menu', 'Again'),
      }),
      screen,
    );
    const isSent = ({ type }) => type === 'sender.sent';
    for (const text of ['post', 'leave']) await world.tell(text);
    expect([screen.texts(), world.events]).toEqual([['Closed'], []]);
    await world.tell('edit');
    expect(world.events).toMatchObject([{ kind: 'undelivered', name: 'menu' }]);
  });

  test('keeps its message when an operator retries it, and so does a send its file', async () => {
    const screen = createScreen();
    const files = [{ name: 'a.txt', bytes: Buffer.from('abc') }];
    const world = await start(
      scripted({
        post,
        close: (turn) => (turn.edit('menu', 'closed'), turn.reply({ text: 'file', files })),
        edit: (turn) => turn.edit('menu', 'newest'),
      }),
      screen,
    );
    await world.tell('post');
    screen.before = () => Promise.reject(new PlatformMessageRejectedError('No.'));
    await world.tell('close');
    screen.before = undefined;
    await world.tell('post');
    const operator = createOperator(world.store);
    for await (const letter of operator.letters()) await operator.retry(letter);
    await world.idle();
    expect(screen.shown()).toMatchObject([{ text: 'closed' }, { text: 'old' }, { files }]);
    await world.tell('edit');
    expect(screen.texts()).toEqual(['closed', 'newest', 'file']);
  });
});

test.each([
  ['edit unask', ['Void']],
  ['edit,react,unask', ['Void']],
  ['ask edit unask', ['<b>Sure?</b>', 'Void']],
  ['edit ask', ['Void', '<b>Sure?</b>']],
  ['edit,ask', ['Void', '<b>Sure?</b>']],
  ['edit,wait', ['Void']],
  ['delete,wait', []],
  ['react,wait', ['<b>Sure?</b>']],
])("the removal of a question's buttons undoes no change (%s)", async (turns, texts) => {
  const screen = createRewritingScreen();
  const calls = {
    ask: (turn) => turn.ask('q', { markdown: '**Sure?**' }, { choices: YES_NO, timeoutMs: 1000 }),
    edit: (turn) => turn.edit('q', 'Void'),
    react: (turn) => turn.react('👍', 'q'),
    delete: (turn) => turn.delete('q'),
    unask: (turn) => turn.unask('q'),
    wait() {},
  };
  const bot = await startBot({
    message: screen.message,
    onMessage: ({ text }, turn) => text.split(' ').forEach((name) => calls[name](turn)),
    onEvent() {},
  });
  for (const text of ['ask', ...turns.split(',')]) await bot.say(text);
  await bot.clock.advance(2000);
  expect([screen.texts(), await bot.dead('out')]).toEqual([texts, []]);
  expect(screen.shown().flatMap(({ buttons }) => buttons)).toEqual([]);
});

test("a question's files go ahead of it, and stay when it is edited", async () => {
  const screen = createRewritingScreen();
  const files = [{ name: 'a.txt', bytes: Buffer.from('abc') }];
  const bot = await startBot({
    message: screen.message,
    onMessage: (_, turn) => turn.ask('q', { markdown: '**Sure?**', files }, { choices: YES_NO }),
    onEvent: ({ value }, turn) => turn.edit('q', value),
  });
  await bot.say('go');
  await bot.say(screen.shown()[1].buttons[0][0].value, { control: true });
  expect(screen.shown()).toMatchObject([{ files }, { text: 'yes', buttons: [] }]);
});

test.each(['reply', 'send'])(
  'a change to a %s that a hook has cancelled leaves the older message of its name',
  async (verb) => {
    const screen = createScreen();
    async function hide(turn) {
      await turn[verb]('secret', { name: 'menu' });
      turn.delete('menu');
    }
    const bot = await startBot({ message: screen.message, ...scripted({ post, hide }) });
    bot.runtime.hooks.on('message_sending', ({ content }) => ({ cancel: content === 'secret' }));
    for (const text of ['post', 'hide']) await bot.say(text);
    expect(screen.calls).toEqual(['post old']);
    expect(bot.logs).toContainEqual(expect.objectContaining({ level: 'warn', name: 'menu' }));
  },
);

test.each([
  ['send', 'new'],
  ['stream', ['new']],
])('a %s cannot take the name that an earlier change is waiting for', async (verb, content) => {
  const screen = createScreen();
  async function replace(turn) {
    turn.delete('menu');
    await turn[verb](content, { name: 'menu' });
  }
  const bot = await startBot({
    message: screen.message,
    retryPolicy: { maxAttempts: 1 },
    ...scripted({ post, replace }),
  });
  for (const text of ['post', 'replace']) await bot.say(text);
  expect(screen.calls).toEqual(['post old']);
  expect(await bot.dead()).toMatchObject([{ lastError: expect.stringContaining('another name') }]);
});

test('a stream, a sendTo and a runtime.send each give a name', async () => {
  const screen = createScreen();
  const room = { endpoint: 'chat~default', id: 'room' };
  const bot = await startBot({
    message: screen.message,
    ...scripted({
      stream: (turn) => turn.stream(['**a', 'b**'], { name: 'stream', format: 'markdown' }),
      sendTo: (turn) => turn.sendTo(room, 'b', { name: 'sendTo' }),
      edit: (turn) => ['stream', 'sendTo', 'send'].forEach((name) => turn.edit(name, name)),
    }),
  });
  await bot.say('stream');
  await bot.say('sendTo', { to: 'hall' });
  await bot.stepUntil(bot.runtime.send(room, 'c', { name: 'send' }));
  await bot.say('edit');
  expect(screen.texts()).toEqual(['stream', 'sendTo', 'send']);
});
