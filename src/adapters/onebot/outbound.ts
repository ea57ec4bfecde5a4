import {
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from '../../core/errors.ts';
import type { Segment } from '../../core/message.ts';
import type { ChannelMessageAdapter, OutboundPayload } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import { readChannelData } from '../../messages/channel-data.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import type { OneBotClient } from './client.ts';
import type { OneBotSettings } from './config.ts';
import { isMissing, OneBotError } from './error.ts';
import { wireId, wireSegments } from './segments.ts';

/** Tells the outbox what is known of a failed call. Any other error leaves the outcome unknown. */
function rethrow(error: unknown): never {
  if (!(error instanceof OneBotError) || error.outcome === 'unknown') throw error;
  throw error.outcome === 'unsent'
    ? new PlatformMessageNotDispatchedError(error.message, { cause: error })
    : new PlatformMessageRejectedError(error.message, { cause: error, retryable: false });
}

/** Groups and people are numbered apart, so a number alone names neither. */
function destinationOf({ to, conversation }: SendContext): { isGroup: boolean; id: string } {
  const named = to.includes(':') ? to : `${conversation?.kind}:${to}`;
  const [, kind, id] = /^(group|private):(\d+)$/.exec(named) ?? [];
  if (id) return { isGroup: kind === 'group', id };
  throw new PlatformMessageRejectedError(
    `${JSON.stringify(to)} is not a destination. Write group:<number> or private:<number>.`,
  );
}

function toAttachment(file: string): Segment {
  const endsIn = (extensions: RegExp): boolean => extensions.test(file.split(/[?#]/, 1)[0]!);
  if (endsIn(/\.(mp4|mov|mkv|webm)$/i)) return { type: 'video', data: { file } };
  if (endsIn(/\.(mp3|amr|silk|wav|ogg|m4a|flac)$/i)) return { type: 'record', data: { file } };
  return { type: 'image', data: { file } };
}

function ownSegments({ channelData }: OutboundPayload): Segment[] {
  const { buttons, segments = [] } = readChannelData(channelData, 'segments');
  if (buttons?.length) {
    throw new PlatformMessageRejectedError('OneBot has no buttons. Offer the choices as text.');
  }
  const parsed = wireSegments.safeParse(segments);
  if (parsed.success) return parsed.data;
  throw new PlatformMessageRejectedError('channelData.segments must be a list of { type, data }.');
}

/** OneBot has no idempotency key and no read-back, so a send that may have arrived is parked. */
export function createOutbound(
  client: OneBotClient,
  config: OneBotSettings,
): ChannelMessageAdapter {
  // Always segments, never a string, so that no text can turn into a CQ code.
  async function send(context: SendContext, payload: OutboundPayload = {}): Promise<SendResult> {
    const { text, replyToId, signal } = context;
    const { isGroup, id } = destinationOf(context);
    // A notice's id is our own invention, and cannot be quoted.
    const quotes = /^-?\d+$/.test(replyToId ?? '');
    const message = [
      ...(quotes ? [{ type: 'reply', data: { id: replyToId } }] : []),
      ...ownSegments(payload),
      ...(text ? [{ type: 'text', data: { text } }] : []),
      ...(payload.mediaUrls ?? []).map(toAttachment),
    ];
    const sending = isGroup
      ? client.call('send_group_msg', { group_id: id, message }, { signal })
      : client.call('send_private_msg', { user_id: id, message }, { signal });
    const sent = await sending.catch(rethrow);
    const results = [{ messageId: wireId.safeParse(sent?.message_id).data }];
    return { receipt: createMessageReceiptFromOutboundResults({ results }) };
  }

  const max = config.max_text_length;
  return {
    id: 'onebot',
    limits: max === undefined ? {} : { text: { max, unit: 'utf16' } },
    send: {
      text: (context) => send(context),
      media: (context) => send(context, { mediaUrls: [context.mediaUrl] }),
      payload: (context) => send(context, context.payload),
    },
    delete: ({ messageId, signal }) =>
      client
        .call('delete_msg', { message_id: messageId }, { signal })
        .catch((error: unknown) => (isMissing(error) ? null : rethrow(error))),
    durableFinal: {
      capabilities: {
        text: true,
        media: true,
        payload: true,
        replyTo: true,
        messageSendingHooks: true,
      },
    },
  };
}
