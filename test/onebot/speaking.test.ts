import { join } from 'node:path';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startOneBot, text } from '../support/onebot-server.ts';
import { startQq } from './harness.ts';

const GROUP = { group_id: 9 };

describe('content', () => {
  it('sends Markdown and buttons as one text, in which no code or mention is live', async () => {
    const markdown = '**Hi** @all [CQ:at,qq=all] `[CQ:face,id=1]`';
    const buttons = [[{ label: 'Track', url: 'https://shop.test/1' }]];
    const { server } = await startQq({ onMessage: (_, turn) => turn.reply({ markdown, buttons }) });
    server.say('go', GROUP);
    await expect
      .poll(() => server.calls[1]?.params.message)
      .toEqual([text('Hi @all [CQ:at,qq=all] [CQ:face,id=1]\n\nTrack: https://shop.test/1')]);
  });

  it('sends bytes as the kind of their name, and an address as the kind of its type', async () => {
    const bytes = Buffer.from('hi');
    const files = ['a.png', 'a.mp3', 'a.mp4', '报告.pdf'].map((name) => ({ name, bytes }));
    const url = 'https://media.example/report';
    const { server } = await startQq({
      onMessage(_, turn) {
        turn.reply({ text: 'bytes', files });
        turn.reply({ text: 'address', files: [{ url, type: 'application/pdf' }] });
      },
    });
    server.say('go');
    const file = 'base64://aGk=';
    await expect
      .poll(() => server.sent.map(({ message }) => message))
      .toEqual([
        [text('bytes'), { type: 'image', data: { file } }],
        [{ type: 'record', data: { file } }],
        [{ type: 'video', data: { file } }],
        [{ type: 'file', data: { file, name: '报告.pdf' } }],
        [text('address')],
        [{ type: 'file', data: { file: url, name: 'report' } }],
      ]);
  });
});

it('refuses an ephemeral message, which the whole group would see', async () => {
  const { server, reports } = await startQq({
    onMessage: (_, turn) => turn.reply({ text: 'secret', channelData: { ephemeral: true } }),
  });
  server.say('go', GROUP);
  await expect
    .poll(() => JSON.stringify(reports('sender.failed')))
    .toContain('channelData.ephemeral');
  expect(server.sent).toEqual([]);
});

describe('a reaction', () => {
  const reacting = (server = {}) =>
    startQq({ server, onMessage: (message, turn) => turn.react(message.text) });

  it.each([{ napcat: true }, { lagrange: true }])('is added on %j', async (flavour) => {
    const { server } = await reacting(flavour);
    for (const emoji of ['👍', '☀️', 'face:76', '👌🏽']) server.say(emoji, GROUP);
    await expect
      .poll(() => [...server.reactions])
      .toEqual([
        [1, ['128077']],
        [2, ['9728']],
        [3, ['76']],
        [4, ['128076']],
      ]);
  });

  it('is a reply in a private chat, and for an emoji that QQ has no number for', async () => {
    const { server } = await reacting();
    server.say('👍');
    server.say('🇳🇴', GROUP);
    await expect.poll(() => server.texts().sort()).toEqual(['🇳🇴', '👍']);
    expect(server.reactions.size).toBe(0);
  });

  it.each([
    [{ napcat: false }, 'cannot react. Reply instead'],
    [{ napcat: true }, 'too many'],
  ])('fails, and says why, when %j does not add it', async (flavour, why) => {
    const { server, reports } = await reacting(flavour);
    if (flavour.napcat)
      server.override.set_msg_emoji_like = (call) => call.answer({ result: 1, errMsg: 'too many' });
    server.say('👍', GROUP);
    await expect
      .poll(() => reports('sender.failed'))
      .toMatchObject([{ error: { message: expect.stringContaining(why) } }]);
  });
});

it.each([
  [true, 2],
  [false, 1],
])(
  'shows typing in private chats, unless the server cannot (NapCat: %s)',
  async (napcat, count) => {
    const { server, endpoint } = await startQq({ server: { napcat } });
    for (const to of ['group:9', 'private:42', 'private:42'])
      await endpoint.message!.actions!.typing!({ cfg: {}, to });
    const call = { action: 'set_input_status', params: { user_id: 42, event_type: 1 } };
    expect(server.calls.slice(1)).toMatchObject(Array.from({ length: count }, () => call));
  },
);

it('parks a file, and repeats a reaction and a deletion, when a SIGKILL loses their answers', async () => {
  const server = await startOneBot();
  const cwd = tempFolder({
    'bot.mjs': `export default function ({ text, id }, turn) {
      if (text === 'file') turn.reply({ files: [{ name: 'a.pdf', bytes: Buffer.from('bytes') }] });
      if (text === 'react') turn.react('👍');
      if (text === 'delete') turn.delete({ id });
      turn.reply('after ' + text);
    }`,
    'hawser.json': JSON.stringify({
      store: 'bot.db',
      handler: './bot.mjs',
      adapters: { onebot: server.config },
    }),
  });
  const called = (action: string) => server.calls.filter((call) => call.action === action).length;
  const actions = ['send_group_msg', 'set_msg_emoji_like', 'delete_msg'];
  for (const action of actions)
    server.override[action] = (call) => ((call.answer = () => {}), call.perform());

  const first = startHawser(['run', 'hawser.json'], { cwd });
  await expect.poll(() => called('get_login_info')).toBe(1);
  const [, liked, deleted] = ['file', 'react', 'delete'].map(
    (said, n) => server.say(said, { group_id: n + 1 }).message_id,
  );
  await expect.poll(() => actions.map(called)).toEqual([1, 1, 1]);
  await first.kill('SIGKILL');
  for (const action of actions) server.override[action] = undefined;
  startHawser(['run', 'hawser.json'], { cwd });

  await expect
    .poll(() => server.texts().sort())
    .toEqual(['', 'after delete', 'after file', 'after react']);
  expect(server.shown().flatMap(({ files }) => files.map(String))).toEqual(['bytes']);
  expect([called('set_msg_emoji_like'), called('delete_msg')]).toEqual([2, 2]);
  expect([server.reactions.get(liked), server.messages.has(deleted)]).toEqual([['128077'], false]);
  const store = sqliteStore({ path: join(cwd, 'bot.db') });
  onTestFinished(() => store.close());
  const outbox = store.queue({ channel: 'onebot', accountId: 'default', direction: 'out' });
  expect(await outbox.list({ state: 'failed', limit: 9 })).toMatchObject([{ lane: '1' }]);
});
