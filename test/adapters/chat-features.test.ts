/** What a handler can count on alike on Discord and on Slack. */
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { verifyChannelMessageAdapter } from 'hawser/channels';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { CHANNEL, startDiscord } from '../support/discord-server.ts';
import { sendHookedReply } from '../support/hooked-reply.ts';
import { startSlack } from '../support/slack-server.ts';

const buttons = [
  [
    { label: 'Yes', value: 'yes' },
    { label: 'Stop', value: 'stop' },
  ],
];
const FILE = 'data:image/png;base64,aGk=';

const platforms = {
  async Discord() {
    const server = await startDiscord();
    return {
      server,
      adapter: discord(server.config),
      to: CHANNEL,
      edits: /^PATCH/,
      refusedEdit: { status: 404, body: { code: 10008, message: 'Unknown Message' } },
      isPressAnswered: () => server.callsTo(/callback$/).length === 1,
      proofs: (send) => ({
        text: () => send('text', {}, { content: 'text' }),
        media: () => send('media', { mediaUrl: FILE }, { attachments: [{ filename: 'file.png' }] }),
        payload: () =>
          send('payload', { payload: { channelData: { buttons } } }, { components: [{ type: 1 }] }),
        silent: () => send('text', { silent: true }, { flags: 4096 }),
        replyTo: () =>
          send('text', { replyToId: '42' }, { message_reference: { message_id: '42' } }),
        thread: () => send('text', { threadId: '77' }, { channel_id: '77' }, '77'),
      }),
    };
  },
  async Slack() {
    const server = await startSlack();
    return {
      server,
      adapter: slack(server.config),
      to: 'C1',
      edits: /chat\.update/,
      refusedEdit: { body: { ok: false, error: 'message_not_found' } },
      isPressAnswered: () => server.unacknowledged.size === 0,
      proofs: (send, sender) => ({
        text: () => send('text', {}, { text: 'text' }),
        media: () => send('media', { mediaUrl: FILE }, { files: [{ name: 'file.png' }] }),
        payload: () =>
          send(
            'payload',
            { payload: { channelData: { buttons } } },
            { blocks: [{ type: 'section' }, { type: 'actions' }] },
          ),
        replyTo: () =>
          send('text', { replyToId: '1.1' }, { thread_ts: '1.1', reply_broadcast: 'true' }),
        thread: () => send('text', { threadId: '1.2' }, { thread_ts: '1.2' }),
        async reconcileUnknownSend() {
          const { receipt } = await send('text', { idempotencyKey: 'known' }, {});
          const ask = (idempotencyKey) =>
            sender.durableFinal.reconcileUnknownSend({
              to: 'C1',
              idempotencyKey,
              platformSendStartedAt: 0,
            });
          expect(await ask('other')).toMatchObject({ status: 'unresolved' });
          expect((await ask('known')).receipt.platformMessageIds).toEqual(
            receipt.platformMessageIds,
          );
        },
      }),
    };
  },
};

/** What the store refuses comes again only if the platform was not told that it had arrived. */
async function proveAcknowledgement(start) {
  const { server, adapter } = await start();
  let release!: () => void;
  const held = new Promise<void>((resolve) => (release = resolve));
  const bot = await startChatBot(adapter, { backlog: { maxEvents: 2 }, onMessage: () => held });
  const texts = ['a', 'b', 'c'];
  for (const text of texts) server.say(text);
  await expect.poll(() => bot.status().refused).toBeGreaterThan(0);
  release();
  await expect.poll(bot.texts).toEqual(texts);
}

describe.each(Object.entries(platforms))('on %s', (_name, start) => {
  it('every declared capability has its proof, streamed replies included', async () => {
    const { server, adapter, to, edits, refusedEdit, proofs } = await start();
    let finish!: () => void;
    const bot = await startChatBot(adapter, {
      async onMessage({ text }, turn) {
        const finished = new Promise<void>((resolve) => (finish = resolve));
        await turn.stream(
          (async function* () {
            yield `${text} <!here> @everyone`;
            await finished;
            yield ' done';
          })(),
        );
      },
    });
    let sends = 0;
    async function send(kind: string, more: object, expected: object, channel = to) {
      const result = await bot.sender.send[kind]({
        to,
        text: 'text',
        idempotencyKey: `k${++sends}`,
        ...more,
      });
      expect(server.posts(channel).at(-1)).toMatchObject(expected);
      return result;
    }
    const showing = (word: string) => server.texts().filter((text) => text?.startsWith(word));
    async function draft(word: string) {
      server.say(word);
      await expect.poll(() => showing(word)).toEqual([expect.stringMatching(/@everyone$/)]);
    }
    async function complete(word: string) {
      finish();
      await expect.poll(() => showing(word)).toEqual([expect.stringMatching(/ done$/)]);
    }
    let drafted: unknown;

    const results = await verifyChannelMessageAdapter({
      adapter: bot.sender,
      proofs: {
        ...proofs(send, bot.sender),
        async messageSendingHooks() {
          await sendHookedReply(bot.runtime, adapter.adapter, to);
          await expect.poll(server.texts).toContain('filtered');
        },
        async draftPreview() {
          await draft('first');
          drafted = server.posts().at(-1);
        },
        previewFinalization: () => complete('first'),
        finalEdit: () => expect(server.posts().at(-1)).toBe(drafted),
        async normalFallback() {
          await draft('second');
          const unedited = server.posts().at(-1);
          server.fail(edits, refusedEdit, refusedEdit);
          await complete('second');
          expect(server.posts()).not.toContain(unedited);
        },
        after_receive_record: () => proveAcknowledgement(start),
      },
    });
    expect(results.filter(({ status }) => status === 'verified')).toHaveLength(12);
    expect(server.pings).toEqual([]);
  });

  it('a mention that was asked for notifies from the start of a text that is split', async () => {
    const { server, adapter } = await start();
    const text = `<@U1> ${'word '.repeat(900)}`;
    const bot = await startChatBot(adapter, {
      onMessage: (_message, turn) => turn.reply({ text, channelData: { mentions: true, buttons } }),
    });
    server.say('go');
    await expect.poll(() => bot.reported('sender.sent').length).toBe(1);
    expect(server.texts().join('')).toBe(text);
    expect(server.pings).toEqual([server.texts()[0]]);
    expect(server.posts().filter((post) => JSON.stringify(post).includes('Stop'))).toEqual([
      server.posts().at(-1),
    ]);
  });

  it('a press reaches the turn that awaits it, and carries no credential', async () => {
    const { server, adapter, isPressAnswered } = await start();
    const presses: unknown[] = [];
    const bot = await startChatBot(adapter, {
      async onMessage(_message, turn) {
        await turn.send({ text: 'Deploy?', channelData: { buttons } });
        const press = await turn.nextControl();
        turn.reply(`${press!.author!.displayName!.toLowerCase()} said ${press!.text}`);
      },
      onControl(press, control) {
        presses.push(press);
        control.forward();
      },
    });
    server.say('deploy');
    await expect.poll(() => bot.reported('sender.sent').length).toBe(1);
    server.press('Yes');
    await expect.poll(server.texts).toEqual(['Deploy?', 'ada said yes']);
    await expect.poll(isPressAnswered).toBe(true);
    expect(JSON.stringify(presses) + bot.output()).not.toMatch(/-secret|made-up/);
  });

  it('a press cancels a turn, and its id stands for the message under it', async () => {
    const { server, adapter, to } = await start();
    let messageId = '';
    const bot = await startChatBot(adapter, {
      async onMessage({ text }, turn) {
        if (text === 'next') return turn.reply('free again');
        await turn.send({ text: 'Working', channelData: { buttons } });
        await new Promise((resolve) => turn.signal.addEventListener('abort', resolve));
      },
      onControl(press, control) {
        messageId = press.id;
        control.cancel();
      },
    });
    server.say('work');
    server.say('next');
    await expect.poll(server.texts).toEqual(['Working']);
    server.press('Stop');
    await expect.poll(server.texts).toEqual(['Working', 'free again']);
    await bot.sender.edit!({ cfg: {}, to, messageId, text: 'Stopped' });
    expect(server.texts()).toEqual(['Stopped', 'free again']);
  });
});
