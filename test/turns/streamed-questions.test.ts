/** What a turn streams before it waits is part of its question. */
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { faultyStore, receipt, startBot } from '../support/chat-platform.ts';

/** Runtimes that follow one another on one store, and the chat as it reads after their edits. */
function deployment(canEdit) {
  const store = { ...faultyStore(), close: async () => {} };
  const clock = createSteppingClock();
  const chat = [];
  const message = {
    limits: { text: { max: 20, unit: 'utf16' } },
    ...(canEdit && {
      live: { capabilities: { draftPreview: true } },
      edit: async ({ messageId, text }) => ((chat[messageId] = text), receipt(messageId)),
    }),
  };

  async function* model(pieces) {
    for (const piece of pieces) {
      yield piece;
      await new Promise((resolve) => clock.setTimeout(resolve, 100));
    }
  }

  async function boot(pieces, then) {
    const bot = await startBot({
      store,
      clock,
      message,
      stopTimeoutMs: 0,
      answer: ({ text }) => receipt(String(chat.push(text) - 1)),
      isControl: ({ text }) => text === 'yes' || text === 'no',
      onControl: (_, control) => control.forward(),
      onMessage: async (_, turn) => then(turn, await turn.stream(model(pieces))),
    });
    if (chat.length === 0) await bot.say('clean');
    await clock.advance(5000);
    return bot;
  }
  return { boot, chat };
}

const confirm = async (turn) => turn.reply(`heard ${(await turn.nextControl()).text}`);
const CACHE = ['Delete', ' the', ' cache?'];
const BACKUPS = ['Delete', ' the', ' backups?'];

describe.each([
  ['can edit', true],
  ['cannot edit', false],
])('where the platform %s, a streamed question', (_, canEdit) => {
  test('is shown whole while the turn waits, and once', async () => {
    const { boot, chat } = deployment(canEdit);
    const bot = await boot(['Delete the cache', ' and', ' the backups?'], confirm);
    expect(chat.join('')).toBe('Delete the cache and the backups?');
    await bot.say('yes');
    expect(chat.join('')).toBe('Delete the cache and the backups?heard yes');
  });

  test('is left alone by a rerun that streams the same', async () => {
    const { boot, chat } = deployment(canEdit);
    await (await boot(CACHE, confirm)).stop();
    const bot = await boot(CACHE, confirm);
    expect(chat).toEqual(['Delete the cache?']);
    await bot.say('yes');
    expect(chat).toEqual(['Delete the cache?', 'heard yes']);
  });

  test('is posted anew if it differs, before what follows it, and drops the old answer', async () => {
    const { boot, chat } = deployment(canEdit);
    const ask = (turn) => turn.send('Sure?').then(() => turn.nextControl());
    const first = await boot(CACHE, (turn) => ask(turn).then(() => turn.nextControl()));
    await first.say('yes');
    await first.stop();
    const shown = [...chat];
    const askAndTell = async (turn) => turn.reply(`heard ${(await ask(turn)).text}`);
    await (await boot(BACKUPS, askAndTell)).stop();
    await (await boot(BACKUPS, askAndTell)).say('no');
    expect(chat).toEqual([...shown, 'Delete the backups?', 'Sure?', 'heard no']);
  });

  test.each([
    ['the same', CACHE, []],
    ['another', BACKUPS, ['Delete the backups?']],
  ])('stands when a rerun commits %s text without asking', async (__, pieces, added) => {
    const { boot, chat } = deployment(canEdit);
    await (await boot(CACHE, confirm)).stop();
    await boot(pieces, () => {});
    expect(chat).toEqual(['Delete the cache?', ...added]);
  });
});

test('a poll leaves the final text for the commit', async () => {
  const { boot, chat } = deployment(false);
  await boot(CACHE, (turn) => turn.nextControl({ timeoutMs: 0 }).then(() => new Promise(() => {})));
  expect(chat).toEqual([]);
});
