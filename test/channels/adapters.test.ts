import { createRuntime } from 'hawser';
import * as channels from 'hawser/channels';
import { createMessageReceiptFromOutboundResults as toReceipt } from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, test, vi } from 'vitest';
import { codec, monitorOptions, receipt, startSender } from './harness.ts';

const text = async () => receipt('1');

test('an adapter supports only manual acknowledgement unless it says otherwise', () => {
  const define = (more?) =>
    channels.defineChannelMessageAdapter({ id: 'a', send: { text }, ...more });
  expect(define()).toEqual({
    id: 'a',
    send: { text },
    receive: { defaultAckPolicy: 'manual', supportedAckPolicies: ['manual'] },
  });
  const receive = { supportedAckPolicies: ['after_durable_send'] };
  expect(define({ receive }).receive).toEqual(receive);
});

describe('an adapter made of plain send functions', () => {
  const make = (outbound, more?) =>
    channels.createChannelMessageAdapterFromOutbound({ id: 'chat', outbound, ...more });

  test('keeps a receipt, builds one from an id, and passes a skip on', async () => {
    const own = receipt('own');
    const { send } = make({
      sendText: async () => ({ messageId: 'm', conversationId: 'room' }),
      sendPayload: async () => own,
      sendPoll: async () => ({ outcome: 'not_sent' }),
    });
    expect(Object.keys(send)).toEqual(['text', 'payload', 'poll']);
    expect((await send.text({ threadId: 't', replyToId: 'q' })).receipt.parts).toEqual([
      { platformMessageId: 'm', kind: 'text', index: 0, threadId: 't', replyToId: 'q' },
    ]);
    expect((await send.payload({})).receipt).toBe(own.receipt);
    expect(await send.poll({})).toEqual({ outcome: 'not_sent' });
  });

  test("takes the outbound's capabilities unless it is given others", () => {
    const outbound = { sendText: text, deliveryCapabilities: { durableFinal: { text: true } } };
    expect(make(outbound).durableFinal.capabilities).toEqual({ text: true });
    const durableFinal = { capabilities: { silent: true } };
    expect(make(outbound, { durableFinal }).durableFinal).toEqual(durableFinal);
  });

  test('keeps what it is told of previews and acknowledgement', () => {
    const live = { capabilities: { progressUpdates: true } };
    const receive = { supportedAckPolicies: ['after_durable_send'] };
    expect(make({ sendText: text }, { live, receive })).toMatchObject({ live, receive });
  });

  test('need not send text, and then refuses it before storing', async () => {
    const { send: members } = make({ sendMedia: async () => ({ messageId: 'm' }) });
    const { send } = await startSender({ adapter: { send: { ...members, text: undefined } } });
    expect((await send({ mediaUrls: ['u'] })).receipt.parts).toMatchObject([{ kind: 'media' }]);
    expect(await send('a')).toMatchObject({
      stage: 'queue',
      error: { code: 'unsupported_payload' },
    });
  });
});

describe('verifying an adapter', () => {
  const adapter = channels.defineChannelMessageAdapter({
    id: 'chat',
    send: { text },
    durableFinal: { capabilities: { text: true, media: false, silent: 'yes' } },
    live: {
      capabilities: { draftPreview: true },
      finalizer: { capabilities: { finalEdit: true } },
    },
  });
  const declared = ['text', 'draftPreview', 'finalEdit', 'manual'];
  const verify = (more?, prove = (_item) => {}) =>
    channels.verifyChannelMessageAdapter({
      adapter,
      proofs: { ...Object.fromEntries(declared.map((item) => [item, () => prove(item)])), ...more },
    });

  test('runs the proofs of what is declared, one after another, and lists every item', async () => {
    const steps = [];
    const results = await verify({ media: () => steps.push('media') }, async (item) => {
      steps.push(item);
      await new Promise(setImmediate);
      steps.push('done');
    });
    expect(steps).toEqual(declared.flatMap((item) => [item, 'done']));
    const having = (wanted) => results.filter(({ status }) => status === wanted);
    expect(having('verified').map(({ item }) => item)).toEqual(declared);
    expect(having('not_declared')).toHaveLength(13 + 5 + 5 + 4 - declared.length);
  });

  test('knows every flag and policy by its name', async () => {
    expect((await verify()).map(({ item }) => item).join(' ')).toBe(
      [
        'text media poll payload silent replyTo thread nativeQuote messageSendingHooks batch',
        'reconcileUnknownSend afterSendSuccess afterCommit',
        'draftPreview previewFinalization progressUpdates nativeStreaming quietFinalization',
        'finalEdit normalFallback discardPending previewReceipt retainOnAmbiguousFailure',
        'after_receive_record after_agent_dispatch after_durable_send manual',
      ].join(' '),
    );
  });

  test.each([
    [{ finalEdit: undefined }, '"chat" declares "finalEdit"'],
    [{ manual: () => Promise.reject(new Error('Untrue.')) }, 'Untrue.'],
    [{ text: () => receipt('') }, 'does not name its messages'],
  ])('fails for a missing, failing or empty proof: %#', (proofs, message) =>
    expect(verify(proofs)).rejects.toThrow(message),
  );
});

describe('a receipt', () => {
  test('has trimmed, distinct ids in order, with nested receipts flattened', () => {
    const nested = toReceipt({
      results: [{ messageId: 'b' }, { messageId: 'a' }],
      kind: 'media',
      sentAt: 7,
    });
    const results = [{ messageId: ' a ' }, { conversationId: 'room' }, { receipt: nested }];
    expect(toReceipt({ results })).toEqual({
      primaryPlatformMessageId: 'a',
      platformMessageIds: ['a', 'b'],
      parts: [
        { platformMessageId: 'a', kind: 'unknown', index: 0 },
        { platformMessageId: 'b', kind: 'media', index: 1 },
      ],
      sentAt: 7,
    });
    expect(toReceipt({ results, sentAt: 9 }).sentAt).toBe(9);
    const before = Date.now();
    expect(toReceipt({ results: [] }).sentAt).toBeGreaterThanOrEqual(before);
  });

  test.each([
    [[undefined], 'asked'],
    [['told', 'told'], 'told'],
    [['told', 'other'], undefined],
  ])('of parts in the threads %j is in %s', (threads, threadId) => {
    const results = threads.map((threadId, n) => ({ messageId: `${n}`, threadId }));
    expect(toReceipt({ results, threadId: 'asked' }).threadId).toBe(threadId);
  });
});

test('our messages are known by id and by key for 30 s, in their own runtime and place only', async () => {
  const [{ account, send, calls, clock }, other] = [await startSender(), await startSender()];
  const isRecent = (more) =>
    channels.isRecentOutboundMessageIdentity({ ...account, conversationId: 'room', ...more });
  await send('a');
  const key = calls[0].idempotencyKey;
  const matches = [
    { messageId: ' p1 ', channel: 'CHAT', accountId: 'default' },
    { messageId: 'other', sourceId: key },
  ];
  const misses = [
    { messageId: key, sourceId: 'p1' },
    { messageId: 'p1', accountId: 'b' },
    { messageId: 'p1', conversationId: 'hall' },
    { messageId: 'p1', ...other.account },
    { messageId: 'p1', conversationId: ' ' },
  ];
  channels.recordOutboundMessageIdentity({ ...account, conversationId: ' ', messageId: 'p1' });
  expect([...matches, ...misses].filter(isRecent)).toEqual(matches);
  await clock.advance(29_999);
  channels.recordOutboundMessageIdentity({ ...account, conversationId: 'room', sourceId: key });
  await clock.advance(1);
  expect(matches.map(isRecent)).toEqual([false, true]);
});

describe('a wrong option is refused by name', () => {
  const store = sqliteStore({ path: ':memory:' });
  const queue = store.ingressQueue({ channel: 'c' });
  const adapter = { id: 'c', send: { text } };
  const monitor = (more) =>
    channels.createChannelIngressMonitor({ ...monitorOptions(queue), ...more });
  const drain = (more) =>
    channels.createChannelIngressDrain({ queue, dispatchClaimedEvent() {}, ...more });
  const sender = (more) => channels.createSender({ store, adapter, ...more });
  const define = (more) => channels.defineChannelMessageAdapter({ ...adapter, ...more });
  const runtime = (more) => createRuntime({ store, adapters: [], onMessage() {}, ...more });

  test.each([
    ...Object.keys(monitorOptions(queue)).map((name) => [
      `${name}: `,
      monitor,
      { [name]: undefined },
    ]),
    ['Did you mean "pollIntervalMs"', monitor, { pollInterval: 1 }],
    ['drain.startLimit', monitor, { drain: { startLimit: '2' } }],
    ['payload.version', monitor, { payload: { ...codec, version: '1' } }],
    ['encode and decode', monitor, { payload: { ...codec, storage: undefined } }],
    ['admissionMode', monitor, { admissionMode: 'always' }],
    ['dispatchClaimedEvent', drain, { dispatchClaimedEvent: undefined }],
    ['Did you mean "maxAttempts"', drain, { retryPolicy: { maxAttempt: 1 } }],
    ['"queue", or a "channel"', channels.openChannelIngressDrain, { store }],
    ['store: ', sender, { store: 'bot.db' }],
    ['send.text', sender, { adapter: { id: 'c', send: {} } }],
    ['limits.text.unit', define, { limits: { text: { max: 10, unit: 'chars' } } }],
    ['Did you mean "replyTo"', define, { durableFinal: { capabilities: { replyto: true } } }],
    ['needs sendText', channels.createChannelMessageAdapterFromOutbound, { id: 'c', outbound: {} }],
    [
      'ackPolicy',
      channels.createMessageReceiveContext,
      { id: 'i', channel: 'c', message: 1, ackPolicy: 'x' },
    ],
    ['runtime', channels.createMessageTool, { runtime: {} }],
    ['runtime', channels.createLivePreview, { channel: 'c', to: 'r' }],
    ['merge.windowMs', runtime, { merge: {} }],
    ['maxBacklogAgeMs', runtime, { maxBacklogAgeMs: '1d' }],
    ['isControl: needs onControl', runtime, { isControl: vi.fn() }],
  ])('%s (%#)', (name, create, options) => expect(() => create(options)).toThrow(name));

  test('in a send or a hook', async () => {
    const { send, hooks } = await startSender();
    await expect(send('a', { replyTo: 'q' })).rejects.toThrow('Did you mean "replyToId"');
    await expect(send('a', { to: ' ' })).rejects.toThrow('to: must not be blank');
    await expect(send({ txt: 'a' })).rejects.toThrow('Did you mean "text"');
    await expect(send({ text: 'a', mediaUrl: 'u' })).rejects.toThrow('Did you mean "mediaUrls"');
    expect(() => hooks.on('message_send', text)).toThrow('Did you mean "message_sent"');
  });
});
