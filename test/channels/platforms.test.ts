import { ntfy } from 'hawser/adapters/ntfy';
import { onebot } from 'hawser/adapters/onebot';
import { createLivePreview, sendDurableMessageBatch } from 'hawser/channels';
import { PlatformMessageRejectedError, verifyChannelMessageAdapter } from 'hawser/channels';
import { expect, test, vi } from 'vitest';
import { startBot } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startNtfy } from '../support/ntfy.ts';
import { startOneBot } from '../support/onebot-server.ts';
import { describeWith } from '../support/programs.ts';

/** Runs an adapter in a bot, and gives the message adapter that its endpoint made. */
async function startChannel(instance, to) {
  let adapter;
  const spied = (plan) => ({
    ...plan,
    async create(context) {
      const endpoint = await plan.create(context);
      adapter = endpoint.message;
      return endpoint;
    },
  });
  const bot = await startBot({
    ...instance,
    plan: async (logger) => (await instance.plan(logger)).map(spied),
  });
  const place = { runtime: bot.runtime, channel: instance.adapter, to };
  const send = (payload, more?) =>
    sendDurableMessageBatch({ ...place, payloads: [payload], ...more });
  async function sendHooked() {
    const undo = bot.runtime.hooks.on('message_sending', () => ({ content: 'filtered' }));
    return send({ text: 'raw' }).finally(undo);
  }
  return { ...bot, adapter, place, send, sendHooked };
}

async function expectAllProven(adapter, proofs) {
  const results = await verifyChannelMessageAdapter({ adapter, proofs });
  const verified = results.filter(({ status }) => status === 'verified').map(({ item }) => item);
  expect(verified.sort()).toEqual(Object.keys(proofs).sort());
}

/** A topic as a subscriber shows it, with edits and deletions applied: each item by its first id. */
async function shownOn(server, topic) {
  const shown = new Map();
  for (const item of await server.history(topic)) {
    if (item.event === 'message_delete') shown.delete(item.sequence_id);
    else shown.set(item.sequence_id ?? item.id, item);
  }
  return shown;
}

describeWith('ntfy', 'on a real ntfy server', () => {
  /** A bot whose handler is told by `FIRST` that it is the run to be killed. */
  async function startDoomedBot(handler, options = '') {
    const server = await startNtfy();
    const cwd = tempFolder({
      'bot.mjs': handler,
      'hawser.yaml': `
        store: bot.db
        handler: ./bot.mjs
        adapters:
          ntfy: { url: "${server.url}", topics: [t], since: all, settleMs: 100, ${options} }`,
    });
    await server.publish('t', 'go');
    const run = (env?) => startHawser(['run', 'hawser.yaml'], { cwd, env });
    const texts = async () =>
      [...(await shownOn(server, 't')).values()].map(({ message }) => message);
    return { first: run({ FIRST: '1' }), run, texts };
  }

  test('a streamed reply that is killed midway ends as one finished message', async () => {
    const { first, run, texts } = await startDoomedBot(`
      async function* words() {
        yield* ['Once', ' upon'];
        if (process.env.FIRST) await new Promise(() => {});
        yield ' a time';
      }
      export default (message, turn) => turn.stream(words());`);
    await expect.poll(texts).toEqual(['go', 'Once upon']);
    await first.kill('SIGKILL');
    const second = run();
    await expect.poll(texts).toContain('Once upon a time');
    expect((await second.kill('SIGTERM')).code).toBe(0);
    expect(await texts()).toEqual(['go', 'Once upon a time']);
  });

  test('a three-part reply that is killed after part one resumes at part two', async () => {
    const { first, run, texts } = await startDoomedBot(
      `const { fetch } = globalThis;
      globalThis.fetch = (url, init) => {
        if (process.env.FIRST && init?.body?.startsWith('two')) process.kill(process.pid, 'SIGKILL');
        return fetch(url, init);
      };
      export default (message, turn) => turn.reply(process.env.FIRST ? 'one two three' : 'rerun');`,
      'maxTextBytes: 5',
    );
    expect([(await first.exited).signal, await texts()]).toEqual(['SIGKILL', ['go', 'one']]);
    const second = run();
    await expect.poll(texts).toContain('three');
    expect((await second.kill('SIGTERM')).code).toBe(0);
    expect(await texts()).toEqual(['go', 'one', 'two', 'three']);
  });

  test('the adapter proves all that it declares, and hears none of its own edits', async () => {
    const server = await startNtfy();
    const channel = await startChannel(ntfy({ url: server.url, topics: ['t'] }), 't');
    const { adapter, send, place } = channel;
    const itemOf = async ({ receipt }) =>
      (await shownOn(server, 't')).get(receipt.primaryPlatformMessageId);
    const shows = (expected, act) => async () => {
      const result = await act();
      expect(await itemOf(result)).toMatchObject(expected);
      return result;
    };
    const newest = async () => (await server.history('t')).at(-1);
    async function draft() {
      const preview = createLivePreview(place);
      preview.update('draft');
      await preview.flush();
      return { preview, id: (await newest()).id };
    }
    const messageOf = async (id) => (await shownOn(server, 't')).get(id)?.message;

    await expectAllProven(adapter, {
      text: shows({ message: 'héllo' }, () => send({ text: 'héllo' })),
      media: shows({ message: 'look', attachment: { name: 'a.png' } }, () =>
        send({ text: 'look', mediaUrls: ['https://host.test/a.png'] }),
      ),
      payload: shows({ message: '**bold**', content_type: 'text/markdown' }, () =>
        adapter.send.payload({
          to: 't',
          text: '**bold**',
          idempotencyKey: 'k0',
          payload: { formatting: {} },
        }),
      ),
      silent: shows({ priority: 2 }, () => send({ text: 'hush' }, { silent: true })),
      messageSendingHooks: shows({ message: 'filtered' }, channel.sendHooked),
      async reconcileUnknownSend() {
        const call = {
          to: 't',
          text: 'lost',
          idempotencyKey: 'k1',
          platformSendStartedAt: Date.now(),
        };
        const ask = () => adapter.durableFinal.reconcileUnknownSend(call);
        expect(await ask()).toEqual({ status: 'not_sent' });
        const { receipt } = await adapter.send.text(call);
        expect(await ask()).toEqual({ status: 'sent', receipt });
      },
      async draftPreview() {
        const { preview, id } = await draft();
        preview.update('draft, grown');
        await preview.flush();
        preview.cancel();
        expect(await messageOf(id)).toBe('draft, grown');
      },
      async previewFinalization() {
        const { preview, id } = await draft();
        expect((await preview.deliver({ text: 'final' })).kind).toBe('preview-finalized');
        expect(await messageOf(id)).toBe('final');
      },
      finalEdit: shows({ message: 'same' }, async () => {
        const sent = await send({ text: 'same' });
        await adapter.edit({
          to: 't',
          messageId: sent.receipt.primaryPlatformMessageId,
          text: 'same',
        });
        expect((await newest()).sequence_id).toBe(sent.receipt.primaryPlatformMessageId);
        return sent;
      }),
      normalFallback: shows({ message: 'instead' }, async () => {
        const { preview, id } = await draft();
        vi.spyOn(adapter, 'edit').mockRejectedValueOnce(new PlatformMessageRejectedError('No.'));
        const delivered = await preview.deliver({ text: 'instead' });
        expect([delivered.kind, await messageOf(id)]).toEqual(['normal-delivered', undefined]);
        return delivered;
      }),
      async previewReceipt() {
        const { preview, id } = await draft();
        const delivered = await preview.deliver({ text: 'final' });
        expect(delivered.receipt.platformMessageIds).toEqual([id]);
        return delivered;
      },
    });
    await server.publish('t', 'a person');
    await expect.poll(channel.texts).toEqual(['a person']);
  });
});

test('the OneBot adapter proves all that it declares', async () => {
  const server = await startOneBot();
  const { adapter, send, sendHooked } = await startChannel(onebot(server.config), 'group:7');
  const text = (text) => ({ type: 'text', data: { text } });
  const face = { type: 'face', data: { id: '1' } };
  const image = { type: 'image', data: { file: 'https://host.test/a.png' } };
  const posts = (message, act) => async () => {
    const result = await act();
    const message_id = Number(result.receipt.primaryPlatformMessageId);
    expect(server.sent.at(-1)).toMatchObject({ message, message_id });
    return result;
  };
  await expectAllProven(adapter, {
    text: posts([text('hello')], () => send({ text: 'hello' })),
    media: posts([image], () => send({ mediaUrls: [image.data.file] })),
    payload: posts([face], () => send({ channelData: { segments: [face] } })),
    replyTo: posts([{ type: 'reply', data: { id: '1' } }, text('re')], () =>
      send({ text: 're', replyToId: '1' }),
    ),
    messageSendingHooks: posts([text('filtered')], sendHooked),
  });
});
