/** Where on Slack a press, an edit or a file goes, and which limit holds back what. */
import { slack } from 'hawser/adapters/slack';
import { createMessageTool } from 'hawser/channels';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { tempFolder } from '../support/folder.ts';
import { startSlack } from '../support/slack-server.ts';
import { createUnstarted } from '../support/watched-bot.ts';

const UPDATE = /chat\.update/;
const FILE = 'data:text/plain;name=notes.txt;base64,aGk=';
const LIMITED = { status: 429, headers: { 'retry-after': '600' } };

async function connected(options = {}, config = {}) {
  const server = await startSlack();
  const bot = await startChatBot(slack({ ...server.config, ...config }), options);
  return { server, bot, act: createMessageTool({ runtime: bot.runtime }).execute };
}

describe('a press on a quoted reply', () => {
  it.each([
    ['a channel', {}, {}, []],
    ['a direct chat', { channel: 'D1' }, {}, []],
    ['a thread', { thread_ts: '1.1' }, {}, []],
    ['a channel that is answered in threads', {}, { replyInThread: true }, []],
    ['a channel, under an upload', {}, {}, [FILE]],
  ])('reaches the turn that asked in %s', async (_place, fields, config, mediaUrls) => {
    const presses: object[] = [];
    const buttons = [[{ label: 'Yes', value: 'yes' }]];
    const { server, bot } = await connected(
      {
        async onMessage(_message, turn) {
          await turn.send({ text: 'Sure?', mediaUrls, channelData: { buttons } }, { quote: true });
          turn.reply(`got ${(await turn.nextControl())!.text}`);
        },
        onControl(press, control) {
          presses.push(press.conversation);
          control.forward();
        },
      },
      config,
    );
    const { channel } = server.say('deploy', fields);
    await expect.poll(() => bot.reported('sender.sent').length).toBe(1);
    server.press('Yes', channel);
    await expect.poll(() => presses.length).toBeGreaterThan(0);
    expect(presses[0]).toEqual(bot.heard[0]!.conversation);
    await expect.poll(() => server.texts(channel).at(-1)).toBe('got yes');
  });
});

it("a press under an upload begins with the receipt's id, and still stands for the message", async () => {
  const presses: string[] = [];
  const { server, bot } = await connected({ onControl: ({ id }) => presses.push(id) });
  const place = { cfg: {}, to: 'C1' };
  const payload = {
    mediaUrls: [FILE],
    channelData: { buttons: [[{ label: 'Yes', value: 'yes' }]] },
  };
  const { receipt } = await bot.sender.send.payload!({
    ...place,
    text: 'Sure?',
    idempotencyKey: 'k',
    payload,
  });
  server.press('Yes');
  await expect.poll(() => presses.length).toBe(1);
  expect(presses[0]!.split(':')[0]).toBe(receipt!.primaryPlatformMessageId);
  await bot.sender.edit!({ ...place, messageId: presses[0]!, text: 'Done' });
  expect(server.texts()).toEqual(['Done']);
  await bot.sender.delete!({ ...place, messageId: presses[0]! });
  expect(server.texts()).toEqual([]);
});

describe('a post to a user or to the name of a channel', () => {
  it.each([
    ['UADA', 'D1'],
    ['#general', 'C1'],
  ])('%s can be changed in %s, also after a restart', async (target, channel) => {
    const folder = tempFolder();
    const { server, bot, act } = await connected({ folder });
    const sent = await act({ action: 'send', target, message: 'first' });
    const messageId = server.posts(channel)[0]!.ts;
    expect(sent).toMatchObject({ receipt: { platformMessageIds: [messageId] } });
    await act({ action: 'edit', target, messageId, message: 'second' });
    expect(server.texts(channel)).toEqual(['second']);
    await bot.runtime.stop();

    const { runtime } = await startChatBot(slack(server.config), { folder });
    const { execute } = createMessageTool({ runtime });
    await execute({ action: 'react', target, messageId, emoji: '👍' });
    await execute({ action: 'delete', target, messageId });
    expect([server.reactions, server.texts(channel)]).toEqual([[`${messageId} +1`], []]);
  });

  it('is found in history when its answer is lost', async () => {
    const { server, act } = await connected();
    await act({ action: 'send', target: 'UADA', message: 'first' });
    server.fail(/chat\.postMessage/, 'lose');
    await act({ action: 'send', target: 'UADA', message: 'second' });
    await expect.poll(() => server.callsTo(/conversations\.history/).length).toBe(1);
    expect(String(server.callsTo(/history/)[0]!.body)).toContain('channel=D1');
  });

  it('can be an upload', async () => {
    const { server, bot } = await connected();
    await bot.sender.send.media!({
      cfg: {},
      to: 'UADA',
      text: '',
      idempotencyKey: 'k',
      mediaUrl: FILE,
    });
    expect(server.posts('D1')).toMatchObject([{ files: [{ name: 'notes.txt' }] }]);
  });
});

describe("Slack's rate limits", () => {
  it('allow 50 edits a minute by default', async () => {
    const { config } = await startSlack();
    const { message } = await createUnstarted(slack({ ...config, paceMs: undefined }));
    expect(60_000 / message.limits.editPace.overallMs).toBe(50);
  });

  it('pace the edits of four streams together', async () => {
    const { server } = await connected(
      {
        async onMessage(_message, turn) {
          async function* words() {
            while (server.callsTo(UPDATE).length < 16)
              yield await new Promise<string>((resolve) => setTimeout(resolve, 10, 'a '));
          }
          await turn.stream(words());
        },
      },
      { paceMs: 100 },
    );
    const startedAt = Date.now();
    for (const channel of ['C1', 'C2', 'C3', 'C4']) server.say('go', { channel });
    await expect.poll(() => server.callsTo(UPDATE).length).toBeGreaterThanOrEqual(16);
    expect(server.callsTo(UPDATE)[15]!.at - startedAt).toBeGreaterThanOrEqual(15 * 120);
  });

  it('hold back no post for a limit on edits', async () => {
    const { server, act } = await connected({
      stopTimeoutMs: 100,
      async onMessage(_message, turn) {
        async function* words() {
          yield 'draft';
          await expect.poll(server.texts).toEqual(['draft']);
          yield ' grown';
          await new Promise((resolve) => turn.signal.addEventListener('abort', resolve));
        }
        await turn.stream(words());
      },
    });
    server.fail(UPDATE, LIMITED);
    server.say('go');
    await expect.poll(() => server.callsTo(UPDATE).length).toBe(1);
    for (const message of ['one', 'two']) await act({ action: 'send', target: 'C1', message });
    expect(server.texts()).toEqual(['draft', 'one', 'two']);
  });

  it('are kept for each method across the workspace, and for posts in each channel', async () => {
    const { server, bot } = await connected();
    const react = (to: string) =>
      bot.sender.actions!.react!({ cfg: {}, to, messageId: '1.1', emoji: 'x' });
    const post = (to: string) =>
      bot.sender.send.text({ cfg: {}, to, text: 'hi', idempotencyKey: to });
    server.fail(/reactions\.add/, LIMITED);
    server.fail(/chat\.postMessage/, LIMITED);
    for (const call of [() => react('C1'), () => react('C2'), () => post('C1')]) {
      await expect(call()).rejects.toMatchObject({ retryable: true, scope: 'destination' });
    }
    await post('C2');
    expect(server.callsTo(/reactions\.add/)).toHaveLength(1);
  });
});
