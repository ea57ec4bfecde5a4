import { text as read } from 'node:stream/consumers';
import { telegram } from 'hawser/adapters/telegram';
import { webhook } from 'hawser/adapters/webhook';
import { verifyChannelMessageAdapter, type SendResult } from 'hawser/channels';
import { createWebhookMount } from 'hawser/transports';
import { expect, it } from 'vitest';
import { fail } from '../endpoint/harness.ts';
import { sendHookedReply } from '../support/hooked-reply.ts';
import { serve } from '../support/http.ts';
import { post, SECRET, signers } from '../support/signers.ts';
import { faults, startTelegram } from '../support/telegram-server.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

const part = { cfg: {}, to: '7', text: 'hi', idempotencyKey: 'key' };
const mediaUrl = 'https://files.example/a.png';
const verified = (results: { status: string }[]) =>
  results.filter(({ status }) => status === 'verified').length;

/** Streams "one two" on Telegram. `meanwhile` runs once "one" shows as a draft. */
async function stream(meanwhile?: (server: Awaited<ReturnType<typeof startTelegram>>) => unknown) {
  const server = await startTelegram();
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  async function* pieces() {
    yield 'one';
    await released;
    yield ' two';
  }
  const bot = await startWatchedBot(telegram(server.config), (_m, turn) => turn.stream(pieces()));
  server.post('hello');
  await expect.poll(() => bot.reports('sender.sent').length).toBe(1);
  expect(server.texts()).toEqual(['one']);
  meanwhile?.(server);
  release();
  await expect.poll(() => bot.reports('sender.sent').length).toBe(2);
  expect(server.texts()).toEqual(['one two']);
  return server;
}

it('telegram does all that it declares', async () => {
  const server = await startTelegram();
  const { message: adapter } = await createUnstarted(telegram(server.config));
  const { send } = adapter;
  const arrives = (make: () => Promise<SendResult>, params: object) => async () => {
    const result = await make();
    expect(server.sent.at(-1)).toMatchObject({
      message_id: Number(result.receipt?.primaryPlatformMessageId),
      params,
    });
    return result;
  };
  const payload = { channelData: { buttons: [[{ label: 'Yes', value: 'y' }]] } };
  const options = [{ text: 'a' }, { text: 'b' }];
  async function keepsDraft() {
    expect((await stream()).paramsOf('sendMessage')).toHaveLength(1);
  }

  const results = await verifyChannelMessageAdapter({
    adapter,
    proofs: {
      text: arrives(() => send.text(part), { chat_id: '7', text: 'hi' }),
      media: arrives(() => send.media!({ ...part, mediaUrl }), { photo: mediaUrl, caption: 'hi' }),
      poll: arrives(() => send.poll!({ ...part, poll: { options } }), { question: 'hi', options }),
      payload: arrives(() => send.payload!({ ...part, payload }), {
        reply_markup: { inline_keyboard: [[{ text: 'Yes', callback_data: 'y' }]] },
      }),
      silent: arrives(() => send.text({ ...part, silent: true }), { disable_notification: true }),
      replyTo: arrives(() => send.text({ ...part, replyToId: '1' }), {
        reply_parameters: { message_id: 1 },
      }),
      thread: arrives(() => send.text({ ...part, threadId: '3' }), { message_thread_id: 3 }),
      async messageSendingHooks() {
        const other = await startTelegram();
        const bot = await startWatchedBot(telegram(other.config));
        await sendHookedReply(bot.runtime, 'telegram', '7');
        await expect.poll(other.texts).toEqual(['filtered']);
      },
      draftPreview: keepsDraft,
      previewFinalization: keepsDraft,
      finalEdit: keepsDraft,
      async normalFallback() {
        const refusal = faults.refuse(400, "Bad Request: message can't be edited");
        const { sent } = await stream((other) => other.fail('editMessageText', refusal, refusal));
        expect(sent[0].params.text).toBe('one two');
      },
      async after_receive_record() {
        const bot = await startWatchedBot(telegram(server.config));
        bot.appends.before = fail;
        server.post('hello');
        await expect.poll(() => bot.status().refused).toBeGreaterThan(0);
        expect(server.unconfirmed()).toHaveLength(1);
        bot.appends.before = undefined;
        await expect.poll(server.unconfirmed).toEqual([]);
      },
    },
  });
  expect(verified(results)).toBe(13);
});

it('webhook does all that it declares', async () => {
  const bodies: unknown[] = [];
  const { url } = await serve(async (request, response) => {
    bodies.push(JSON.parse(await read(request)).data);
    response.end();
  });
  const { message: adapter } = await createUnstarted(webhook({ send: { url, secret: SECRET } }));
  const { send } = adapter;
  const arrives = (make: () => Promise<SendResult>, data: object) => async () => {
    const result = await make();
    expect(bodies.at(-1)).toEqual({ to: '7', text: 'hi', ...data });
    return result;
  };
  const payload = { channelData: { level: 3 } };

  const results = await verifyChannelMessageAdapter({
    adapter,
    proofs: {
      text: arrives(() => send.text(part), {}),
      media: arrives(() => send.media!({ ...part, mediaUrl }), { mediaUrls: [mediaUrl] }),
      payload: arrives(() => send.payload!({ ...part, payload }), payload),
      async messageSendingHooks() {
        const bot = await startWatchedBot(webhook({ send: { url, secret: SECRET } }));
        await sendHookedReply(bot.runtime, 'webhook', '7');
        await expect.poll(() => bodies.at(-1)).toEqual({ to: '7', text: 'filtered' });
      },
      async after_receive_record() {
        const mount = createWebhookMount();
        const front = await serve(mount.node);
        const bot = await startWatchedBot(webhook({ mount, secret: SECRET }));
        const { status } = await post(front.url, 'x', await signers.standard('x'));
        expect([status, bot.reports('ingress.admitted').length]).toEqual([204, 1]);
      },
    },
  });
  expect(verified(results)).toBe(5);
});
