import { OptionsError } from '../core/options.ts';
import type {
  ChannelMessageAdapter,
  DurableFinal,
  OutboundPayload,
  ReceiptPartKind,
} from '../core/outbound.ts';
import type { SendContext, SendResult } from '../core/outbound.ts';
import { defineChannelMessageAdapter } from './message-adapter.ts';
import { createMessageReceiptFromOutboundResults, type OutboundResult } from './receipt.ts';

type Answer = OutboundResult & { outcome?: 'not_sent' };

/** Plain send functions that answer with a message id. */
export interface OutboundAdapter<Config = unknown> {
  sendText?(context: SendContext<Config>): Promise<Answer>;
  sendMedia?(context: SendContext<Config> & { mediaUrl: string }): Promise<Answer>;
  sendPayload?(context: SendContext<Config> & { payload: OutboundPayload }): Promise<Answer>;
  sendPoll?(context: SendContext<Config> & { poll: unknown }): Promise<Answer>;
  deliveryCapabilities?: { durableFinal?: DurableFinal['capabilities'] | undefined } | undefined;
}

export interface FromOutboundParams<Config> extends Omit<ChannelMessageAdapter<Config>, 'send'> {
  outbound: OutboundAdapter<Config>;
}

const CALLS = [
  ['sendText', 'text', 'text'],
  ['sendMedia', 'media', 'media'],
  ['sendPayload', 'payload', 'unknown'],
  ['sendPoll', 'poll', 'poll'],
] as const;

function toSendResult(
  answer: Answer | undefined,
  kind: ReceiptPartKind,
  { threadId, replyToId }: SendContext,
): SendResult {
  if (answer?.outcome === 'not_sent') return { outcome: 'not_sent' };
  const params = { results: [answer ?? {}], kind, threadId, replyToId };
  return { receipt: answer?.receipt ?? createMessageReceiptFromOutboundResults(params) };
}

/** Makes a message adapter of whichever send functions exist. */
export function createChannelMessageAdapterFromOutbound<Config = unknown>(
  params: FromOutboundParams<Config>,
): ChannelMessageAdapter<Config> {
  const { outbound, ...rest } = params;
  const calls = CALLS.filter(([name]) => typeof outbound?.[name] === 'function').map(
    ([name, member, kind]) => [
      member,
      async (context: SendContext<Config>) =>
        toSendResult(await outbound[name]!(context as never), kind, context),
    ],
  );
  if (calls.length === 0) {
    throw new OptionsError(
      'createChannelMessageAdapterFromOutbound: outbound needs sendText, sendMedia, sendPayload or sendPoll.',
    );
  }
  const capabilities =
    rest.durableFinal?.capabilities ?? outbound.deliveryCapabilities?.durableFinal;
  return defineChannelMessageAdapter({
    ...rest,
    send: Object.fromEntries(calls) as ChannelMessageAdapter<Config>['send'],
    durableFinal: { ...rest.durableFinal, capabilities },
  });
}
