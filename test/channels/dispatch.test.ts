import { defineAdapter } from 'hawser';
import * as channels from 'hawser/channels';
import { PlatformMessageNotDispatchedError, PlatformMessageRejectedError } from 'hawser/channels';
import { describe, expect, test, vi } from 'vitest';
import { start as startRuntime } from '../reload/harness.ts';
import { receipt, startSender, stepUntil } from './harness.ts';

const capabilities = { text: true, messageSendingHooks: true };
const context = { conversationId: 'room', messageId: 'm' };

function answer({ text }, perform) {
  if (text === 'bad') throw new PlatformMessageRejectedError('No.', { retryable: false });
  if (text === 'later') throw new PlatformMessageNotDispatchedError('No route.');
  return perform();
}

const start = (more?, options?) =>
  startSender({
    answer,
    adapter: {
      limits: { text: { max: 5, unit: 'utf16' } },
      durableFinal: { capabilities: { ...capabilities, ...more } },
    },
    ...options,
  });

describe('a dispatch', () => {
  const saying =
    (...texts) =>
    ({ reply }) => {
      for (const text of texts) void reply({ text }, { kind: text === 'tool' ? 'tool' : 'final' });
      return 'produced';
    };
  const dispatch = (account, produceReplies, delivery, more?) =>
    channels.dispatchChannelInboundReply({
      ...account,
      context,
      produceReplies,
      delivery,
      ...more,
    });

  test('records, produces with the lifecycle in hand, and delivers each prepared reply', async () => {
    const { account } = await start();
    const steps = [];
    const turnAdoptionLifecycle = { onAdopted() {} };
    const result = await dispatch(
      account,
      (input) => {
        steps.push(input.turnAdoptionLifecycle === turnAdoptionLifecycle && 'produce');
        return saying('a', 'hidden', 'b')(input);
      },
      {
        preparePayload: ({ text }) => (text === 'hidden' ? null : { text: text.toUpperCase() }),
        deliver: async ({ text }) => steps.push(text),
        onDelivered: ({ text }) => steps.push(`${text} done`),
      },
      { turnAdoptionLifecycle, recordInbound: () => steps.push('record') },
    );
    expect(result).toEqual({ dispatched: true, dispatchResult: 'produced' });
    expect(steps).toEqual(['record', 'produce', 'A', 'A done', 'B', 'B done']);
  });

  test('produces nothing if the recording fails', async () => {
    const { account } = await start();
    const produce = vi.fn();
    const recordInbound = () => Promise.reject(new Error('No disk.'));
    await expect(dispatch(account, produce, { deliver() {} }, { recordInbound })).rejects.toThrow(
      'No disk.',
    );
    expect(produce).not.toHaveBeenCalled();
  });

  test.each([undefined, 'support'])(
    'adopts and drops an echo of the only account, %s',
    async (accountId) => {
      const { account, send } = await start({}, { accountId });
      await send('ours');
      const [onAdopted, untouched] = [vi.fn(), vi.fn()];
      const result = await dispatch(
        account,
        untouched,
        { deliver: untouched },
        {
          context: { ...context, messageId: 'p1' },
          recordInbound: untouched,
          turnAdoptionLifecycle: { onAdopted },
        },
      );
      expect(result).toEqual({
        dispatched: false,
        admission: { kind: 'drop', reason: 'outbound-echo' },
      });
      expect([onAdopted.mock.calls.length, untouched.mock.calls.length]).toEqual([1, 0]);
    },
  );

  test('sends final replies durably and the rest directly, through the hooks once each', async () => {
    const { account, hooks, shown } = await start();
    hooks.on('message_sending', ({ content }) => ({
      content: content === 'no' ? '' : `${content}!`,
    }));
    const [deliver, sent, onDelivered] = [vi.fn(), vi.fn(), vi.fn()];
    hooks.on('message_sent', sent);
    await dispatch(account, saying('tool', 'a', 'no'), { deliver, durable: true, onDelivered });
    expect([deliver.mock.calls, shown()]).toEqual([
      [[{ text: 'tool!' }, { kind: 'tool' }]],
      ['a!'],
    ]);
    expect(sent.mock.calls.map(([{ content }]) => content)).toEqual(['tool!', 'a!']);
    expect(onDelivered).toHaveBeenCalledTimes(2);
  });

  test('repeats no reply on a rerun with the same id', async () => {
    const { account, shown } = await start();
    const delivery = { deliver() {}, durable: { deliveryIntentId: 'm' } };
    await dispatch(account, saying('a', 'b'), delivery);
    await dispatch(account, saying('x', 'y', 'c'), delivery);
    expect(shown()).toEqual(['a', 'b', 'c']);
  });

  test.each([
    ['bad', true, 'No.'],
    ['a', { silent: true }, 'capability_mismatch: silent'],
  ])('never falls back from a durable %s with %j', async (text, durable, message) => {
    const { account } = await start();
    const [deliver, onError] = [vi.fn(), vi.fn()];
    await dispatch(account, saying(text), { deliver, durable, onError });
    expect(onError.mock.calls[0][0].message).toContain(message);
    await expect(dispatch(account, saying(text), { deliver, durable })).rejects.toThrow(message);
    expect(deliver).not.toHaveBeenCalled();
  });
});

describe('one durable reply', () => {
  const deliver = (account, more?) =>
    channels.deliverInboundReplyWithMessageSendContext({
      ...account,
      context,
      payload: { text: 'a' },
      ...more,
    });
  const lacking = (capability) => ({
    status: 'unsupported',
    reason: 'capability_mismatch',
    capability,
  });

  test.each([
    [{ info: { kind: 'block' } }, { status: 'not_applicable' }],
    [{ channel: ' ' }, { status: 'unsupported', reason: 'missing_channel' }],
    [{ context: {} }, { status: 'unsupported', reason: 'missing_target' }],
    [{ channel: 'mail' }, { status: 'unsupported', reason: 'missing_outbound_handler' }],
    [{ payload: { mediaUrls: ['u'] } }, lacking('media')],
    [{ replyToId: 'q' }, lacking('replyTo')],
    [{ threadId: 't' }, lacking('thread')],
    [{ silent: true }, lacking('silent')],
    [{}, { status: 'handled_visible', receipt: { primaryPlatformMessageId: 'p1' } }],
    [
      { payload: { text: 'later' } },
      { status: 'handled_queued', deliveryIntentId: expect.any(String) },
    ],
    [{ payload: { text: '' } }, { status: 'handled_no_send' }],
    [{ payload: { text: 'bad' } }, { status: 'failed', error: { message: 'No.' } }],
    [{ payload: { text: 'fine bad' } }, { status: 'failed', sentBeforeError: true }],
  ])('with %j is %j', async (params, result) => {
    expect(await deliver((await start()).account, params)).toMatchObject(result);
  });

  test.each(['text', 'messageSendingHooks'])('needs %s to be exactly true', async (name) => {
    expect(await deliver((await start({ [name]: 1 })).account)).toEqual(lacking(name));
  });

  test('is not sent when it cannot be stored', async () => {
    const { account, store, clock, calls } = await start();
    store.failing.add('append');
    const result = await stepUntil(clock, deliver(account));
    expect([result, calls]).toMatchObject([
      { status: 'failed', error: { code: 'store_full' } },
      [],
    ]);
  });

  test('takes its place from the inbound context, unless told otherwise', async () => {
    const { account, calls } = await start({ replyTo: true, thread: true });
    const inbound = { context: { ...context, replyToId: 'q', threadId: 't' } };
    await deliver(account, inbound);
    await deliver(account, { ...inbound, to: 'hall', replyToId: null });
    expect(calls.map(({ to, replyToId, threadId }) => [to, replyToId, threadId])).toEqual([
      ['room', 'q', 't'],
      ['hall', undefined, 't'],
    ]);
  });
});

describe('a receive context', () => {
  const create = (more?) =>
    channels.createMessageReceiveContext({ id: 'i', channel: 'c', message: 1, ...more });

  test.each([
    [undefined, ['receive_record']],
    ['after_agent_dispatch', ['agent_dispatch']],
    ['after_durable_send', ['durable_send']],
    ['manual', []],
  ])('with the policy %s acknowledges after %j', (ackPolicy, due) => {
    const stages = ['receive_record', 'agent_dispatch', 'durable_send', 'manual'];
    expect(stages.filter(create({ ackPolicy }).shouldAckAfter)).toEqual(due);
  });

  test('acknowledges once, and again only if that failed', async () => {
    const [onAck, onNack] = [vi.fn().mockRejectedValueOnce(new Error('Down.')), vi.fn()];
    const received = create({ onAck, onNack });
    await expect(received.ack()).rejects.toThrow('Down.');
    expect(received.ackState).toBe('pending');
    await received.nack('why');
    expect(received.ackState).toBe('nacked');
    await Promise.all([received.ack(), received.ack(), received.nack('late')]);
    expect([received.ackState, onAck.mock.calls.length, onNack.mock.calls]).toEqual([
      'acked',
      2,
      [['why']],
    ]);
  });
});

describe('the message tool', () => {
  test('sends, edits, reacts, polls and deletes on the only channel', async () => {
    const [react, poll] = [vi.fn(), vi.fn(async () => ({ outcome: 'not_sent' }))];
    const { sender, trace, calls } = await startSender({
      adapter: { actions: { react }, send: { poll } },
    });
    const { execute } = channels.createMessageTool({ runtime: sender });
    const run = (action, more) => execute({ action, target: 'room', ...more });
    expect(await run('send', { message: 'a', replyTo: 'q', threadId: 't' })).toMatchObject({
      status: 'sent',
      channel: 'chat',
      deliveryIntentId: expect.any(String),
    });
    await run('send', { media: 'https://host.test/a.png' });
    await run('edit', { messageId: 'p1', message: 'b' });
    await run('react', { messageId: 'p1', emoji: '👍' });
    await run('poll', { message: 'Tea?', options: ['yes', 'no'] });
    await run('delete', { messageId: 'p1' });
    expect(trace()).toEqual(['text a', 'media ', 'edit b', 'delete p1']);
    expect(calls[0]).toMatchObject({ replyToId: 'q', threadId: 't' });
    expect(react.mock.calls).toMatchObject([[{ messageId: 'p1', emoji: '👍' }]]);
    expect(poll.mock.calls).toMatchObject([
      [{ poll: { question: 'Tea?', options: ['yes', 'no'] } }],
    ]);
  });

  test.each([
    [{ action: 'delete', messageId: 'p' }, 'not allowed'],
    [{ action: 'react', messageId: 'p', emoji: 'x' }, 'cannot do "react"'],
    [{ action: 'send' }, 'needs "message"'],
    [{ action: 'send', media: 'file:///notes.txt' }, 'http or https'],
    [{ action: 'send', message: 'a', channel: 'mail' }, 'Use one of: chat~default'],
    [{ action: 'send', mesage: 'a' }, 'Did you mean "message"'],
    [{ action: 'send', message: 'a', accountId: 'invented' }, 'one of: default'],
    [{ action: 'send', message: 'a', accountId: 'invented', dryRun: true }, 'not allowed'],
  ])('rejects %j before any I/O', async (args, message) => {
    const { sender, store, calls } = await startSender();
    const { execute } = channels.createMessageTool({ runtime: sender, allow: ['send', 'react'] });
    store.calls.length = 0;
    await expect(execute({ target: 'room', ...args })).rejects.toThrow(message);
    expect([calls, store.calls]).toEqual([[], []]);
  });

  test('acts as the accounts that it was given, and no other', async () => {
    const { sender, calls } = await startSender();
    const toolFor = (...accounts) => channels.createMessageTool({ runtime: sender, accounts });
    const call = { action: 'send', target: 'room', message: 'a' };
    const tool = toolFor('sales', 'help');
    expect(tool.inputSchema.properties.accountId.enum).toEqual(['sales', 'help']);
    await expect(tool.execute(call)).rejects.toMatchObject({ code: 'account_disallowed' });
    await tool.execute({ ...call, accountId: 'help' });
    await toolFor('sales').execute(call);
    expect(calls.map(({ accountId }) => accountId)).toEqual(['help', 'sales']);
  });

  test('fails an edit that does not fit in one message', async () => {
    const limits = { text: { max: 4, unit: 'utf16' } };
    const { sender, calls } = await startSender({ adapter: { limits } });
    const { execute } = channels.createMessageTool({ runtime: sender });
    const edit = { action: 'edit', target: 'room', messageId: 'p1', message: 'too long' };
    expect(await execute(edit)).toMatchObject({ status: 'failed', error: { code: 'too_long' } });
    expect(calls).toEqual([]);
  });

  test('passes the text of an edit through the hooks', async () => {
    const { sender, hooks, trace } = await startSender();
    hooks.on('message_sending', () => ({ content: 'filtered' }));
    const { execute } = channels.createMessageTool({ runtime: sender });
    await execute({ action: 'edit', target: 'room', messageId: 'p1', message: 'secret' });
    expect(trace()).toEqual(['edit filtered']);
  });

  test("passes a poll's question through the hooks, and drops a poll that they empty", async () => {
    const poll = vi.fn(async () => receipt('p'));
    const { sender, hooks } = await startSender({ adapter: { send: { poll } } });
    hooks.on('message_sending', ({ content }) => ({ content: content.replace('1234', '') }));
    hooks.on('message_sending', ({ content }) => ({ content: content.toUpperCase() }));
    const { execute } = channels.createMessageTool({ runtime: sender });
    const options = ['yes', 'no'];
    const ask = (message) => execute({ action: 'poll', target: 'room', message, options });
    expect((await ask('Keep the pin1234?')).status).toBe('sent');
    expect((await ask('1234')).reason).toBe('empty_after_message_sending_hook');
    expect(poll.mock.calls).toMatchObject([
      [{ text: '', poll: { question: 'KEEP THE PIN?', options } }],
    ]);
  });

  test('acts as the account that it is told to', async () => {
    const adapter = defineAdapter({
      id: 'chat',
      capabilities: ['outbound'],
      create: ({ name }) => ({ send: () => `${name}-1` }),
    });
    const endpoints = [{ name: 'sales' }, { name: 'support' }];
    const { runtime } = await startRuntime({ adapters: [adapter({ endpoints })] });
    const { execute } = channels.createMessageTool({ runtime });
    const call = { action: 'send', target: 'room', message: 'a', accountId: 'support' };
    expect((await execute(call)).receipt.platformMessageIds).toEqual(['support-1']);
  });

  test('needs the channel when there are several', async () => {
    const adapters = ['chat', 'mail'].map((id) =>
      defineAdapter({
        id,
        capabilities: ['outbound'],
        create: () => ({ send: () => `${id}-1` }),
      })(),
    );
    const { runtime } = await startRuntime({ adapters });
    const { execute } = channels.createMessageTool({ runtime });
    const call = { action: 'send', target: 'room', message: 'a' };
    await expect(execute(call)).rejects.toThrow('"channel" is needed. Use one of: chat, mail');
    expect((await execute({ ...call, channel: 'mail' })).receipt.platformMessageIds).toEqual([
      'mail-1',
    ]);
  });

  test('sends nothing on a dry run, and describes only the allowed actions', async () => {
    const { sender, clock, calls } = await startSender();
    const tool = channels.createMessageTool({ runtime: sender, allow: ['send'] });
    const result = await tool.execute({ action: 'send', target: 'r', message: 'a', dryRun: true });
    await clock.advance(0);
    expect([result.status, calls]).toEqual(['dry_run', []]);
    expect(JSON.parse(JSON.stringify(tool.inputSchema))).toMatchObject({
      type: 'object',
      required: ['action', 'target'],
      additionalProperties: false,
      properties: { action: { enum: ['send'] } },
    });
  });
});
