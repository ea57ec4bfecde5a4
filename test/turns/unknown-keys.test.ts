import { expect, test } from 'vitest';
import { startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';
import { ROOM } from './world.ts';

const warnedKeys = ({ logs }) => logs.flatMap(({ level, key }) => (level === 'warn' ? key : []));

test.each([
  [{ markdown: 'a', ephemeral: true }, /unknown key "ephemeral".* in channelData/],
  [{ text: 'a', buttons: [], name: 'card' }, /unknown key "name".* in the options/],
  [{ files: [{ url: 'https://example.com/a' }], channelData: {}, embeds: [] }, /key "embeds"/],
])('%j throws at the call', async (content, problem) => {
  for (const message of [createScreen().message, undefined]) {
    const bot = await startBot({
      message,
      retryPolicy: { maxAttempts: 1 },
      onMessage: (_, turn) => turn.reply(content),
    });
    await bot.say('go');
    expect(await bot.dead()).toMatchObject([{ lastError: expect.stringMatching(problem) }]);
    await expect(bot.runtime.send(ROOM, content)).rejects.toThrow(problem);
  }
});

test('beside text, an unknown key is left out with one warning', async () => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    async onMessage(_, turn) {
      await turn.send({ text: 'a', ephemeral: true });
      turn.reply({ text: 'b', channelData: {}, embeds: [], unset: undefined });
    },
  });
  for (const text of ['one', 'two']) await bot.say(text);
  await bot.stepUntil(bot.runtime.send(ROOM, { text: 'c', embeds: [], name: 'card' }));
  expect(screen.texts().slice(0, 4)).toEqual(['a', 'b', 'a', 'b']);
  expect(warnedKeys(bot)).toEqual(['ephemeral', 'embeds', 'name']);
});

test('a key that is passed on to an adapter that may use it gives no warning', async () => {
  const bot = await startBot({
    onMessage(_, turn) {
      turn.reply({ text: 'a', channelData: {}, fields: [1] });
      turn.reply({ text: 'b', embeds: [] });
    },
  });
  await bot.say('go');
  expect(warnedKeys(bot)).toEqual(['embeds']);
});
