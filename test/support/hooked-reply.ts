import { deliverInboundReplyWithMessageSendContext, type ChannelRuntime } from 'hawser/channels';
import { expect } from 'vitest';

/** Delivers a reply whose text a sending hook rewrites as `filtered`. */
export async function sendHookedReply(runtime: ChannelRuntime, channel: string, to: string) {
  const undo = runtime.hooks.on('message_sending', () => ({ content: 'filtered' }));
  const reply = { runtime, channel, to, payload: { text: 'raw' } };
  const { status } = await deliverInboundReplyWithMessageSendContext(reply).finally(undo);
  expect(status).toMatch(/^handled_(visible|queued)$/);
}
