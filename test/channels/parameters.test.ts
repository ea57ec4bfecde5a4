import * as channels from 'hawser/channels';
import { expect, test } from 'vitest';
import { startSender } from './harness.ts';

const reply = { context: { conversationId: 'room' }, payload: { text: 'hi' } };
const dispatch = (durable) => ({
  context: reply.context,
  produceReplies: (input) => input.reply(reply.payload),
  delivery: { deliver() {}, durable },
});

// prettier-ignore
test.each([
  ['getDurableSend', { id: 'a' }, 'unknown key "id"'],
  ['waitForDurableSend', { deliveryIntentId: 'a', singal: undefined }, 'Did you mean "signal"'],
  ['retryFailedSend', { deliveryIntentId: 'a', account: 'b' }, 'Did you mean "accountId"'],
  ['discardFailedSend', {}, 'deliveryIntentId: '],
  ['listFailedSends', { limt: 1 }, 'Did you mean "limit"'],
  ['deliverInboundReplyWithMessageSendContext', { ...reply, deliveryIntentID: 'a' }, 'Did you mean "deliveryIntentId"'],
  ['dispatchChannelInboundReply', dispatch({ deliveryIntentID: 'a' }), 'Did you mean "deliveryIntentId"'],
  ['recordOutboundMessageIdentity', { conversationID: 'room' }, 'Did you mean "conversationId"'],
  ['isRecentOutboundMessageIdentity', { messageID: '1' }, 'Did you mean "messageId"'],
])('%s names a slip in its parameters, and blames no store', async (name, params, advice) => {
  const { account, calls, logs } = await startSender();
  const call = async () => channels[name]({ ...account, ...params });
  await expect(call()).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(new RegExp(`^${name}: .*${advice}`)),
  });
  expect([calls, logs]).toEqual([[], []]);
});

test('an echo is known by an inbound context that holds much else', async () => {
  const { account } = await startSender();
  const context = {
    conversationId: 'room',
    messageId: '1',
    message: {},
    source: 'web',
    channelId: 'C',
  };
  channels.recordOutboundMessageIdentity({ ...account, ...context });
  expect(channels.isRecentOutboundMessageIdentity({ ...account, ...context })).toBe(true);
});

test("a preview's delivery refuses a misspelt option", async () => {
  const { account } = await startSender();
  const preview = channels.createLivePreview({ ...account, to: 'room' });
  await expect(preview.deliver({ text: 'hi' }, { finl: false })).rejects.toThrow('mean "final"');
});

test("the message tool refuses a misspelt option, and passes over an SDK's own", async () => {
  const { sender: runtime } = await startSender();
  const { execute } = channels.createMessageTool({ runtime });
  const args = { action: 'send', target: 'room', message: 'hi', dryRun: true };
  await expect(execute(args, { deliveryIntentID: 'a' })).rejects.toThrow('"deliveryIntentId"');
  expect(await execute(args, { toolCallId: 'a', messages: [] })).toMatchObject({
    status: 'dry_run',
  });
});
