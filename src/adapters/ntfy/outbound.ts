import { createHash } from 'node:crypto';
import { orWithoutAttachments, readExtras } from '../../adapter-kit/attachments.ts';
import { accepted, sendMethods, withCapabilities } from '../../adapter-kit/outbound.ts';
import { HawserError, PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageContext, PartPayload } from '../../core/outbound.ts';
import type { SendContext, SendResult } from '../../core/outbound.ts';
import type { NtfyClient, NtfyItem } from './client.ts';
import { TOPIC, type NtfyContext } from './config.ts';
import type { OwnDeletions } from './deletions.ts';
import { encodeHeader, MAX_CAPTION_BYTES, takesCaption, toHeaders } from './headers.ts';
import { markdown } from './render.ts';

/**
 * The start of the tag on each of an endpoint's sends. The idempotency key follows it. It depends on
 * the id alone, so an echo is recognised after a restart, while a bot with another name starts turns.
 */
export function markerOf(endpointId: string): string {
  return `hawser_${createHash('sha256').update(endpointId).digest('hex').slice(0, 8)}_`;
}

function toResult({ id, time, attachment }: NtfyItem): ReturnType<typeof accepted> {
  return accepted([id], { kind: attachment ? 'media' : 'text', sentAt: time * 1000 });
}

function noChannelData(): HawserError {
  return new HawserError(
    'unsupported_payload',
    'The ntfy adapter cannot send channelData.',
    'Send text, markdown, files or buttons instead.',
  );
}

/** Topics and message ids have the same form, and both become part of a path. */
function checkName(what: string, name: string): void {
  if (TOPIC.test(name)) return;
  throw new PlatformMessageRejectedError(
    `${JSON.stringify(name)} is not a ${what}. Use 1 to 64 letters, digits, "-" or "_".`,
  );
}

/** ntfy has no idempotency key, so each send carries a tag by which it can be found again. */
export function createOutbound(
  context: NtfyContext,
  client: NtfyClient,
  deletions: OwnDeletions,
): ChannelMessageAdapter {
  const { id, config, logger } = context;
  const marker = markerOf(id);

  async function send(call: SendContext, payload: PartPayload): Promise<SendResult> {
    const { to, text, idempotencyKey, signal } = call;
    checkName('topic', to);
    if (Object.keys(payload.channelData ?? {}).length > 0)
      throw new PlatformMessageRejectedError(noChannelData().message);
    const {
      links: [link],
      uploads: [upload],
    } = await readExtras(payload);
    const common = toHeaders(marker + idempotencyKey, call, payload.formatting);
    const publish = (body: string | Uint8Array, more = {}): Promise<SendResult> =>
      client.publish(to, body, { headers: { ...common, ...more }, signal }).then(toResult);
    // ntfy trims a body, and publishes the word "triggered" in place of an empty one.
    const isBlank = /^\p{White_Space}*$/u.test(text);

    if (link) return publish(text, { attach: encodeHeader(link.url) });
    if (!upload) return isBlank ? { outcome: 'not_sent' } : publish(text);
    // The file's type is left out, since text/markdown would make Markdown of the caption.
    const uploading = publish(new Uint8Array(await upload.arrayBuffer()), {
      filename: encodeHeader(upload.name.trim() || 'file'),
      ...(!isBlank && { message: encodeHeader(text) }),
    });
    return orWithoutAttachments(uploading, isBlank ? undefined : () => publish(text), logger);
  }

  /** An update replaces the whole notification, so it must attach the message's file again. */
  async function attachmentOf(call: MessageContext): Promise<Record<string, string>> {
    const { to, messageId, signal } = call;
    try {
      for await (const item of client.poll([to], { since: 'all', id: messageId }, signal)) {
        if (item.id !== messageId || !item.attachment) continue;
        const { url, name } = item.attachment;
        return { attach: encodeHeader(url), filename: encodeHeader(name) };
      }
    } catch (error) {
      // The bot may be allowed to write to a topic that it cannot read.
      if (!(error instanceof PlatformMessageRejectedError) || error.retryable) throw error;
    }
    return {};
  }

  const features = { honours: ['silent'], previewReceipt: true } as const;
  return withCapabilities(features, {
    id: 'ntfy',
    markdown,
    limits: {
      text: { max: config.maxTextBytes, unit: 'bytes' },
      maxCaption: MAX_CAPTION_BYTES,
      takesCaption,
      maxAttachments: 1,
      // It is asked only about text with channelData, and at the application's call.
      splitText() {
        throw noChannelData();
      },
      editPace: { overallMs: config.draftIntervalMs, draftsOnly: true },
    },
    send: sendMethods(send),
    async edit(call) {
      const { to, messageId, text, formatting, signal } = call;
      checkName('topic', to);
      checkName('message id', messageId);
      const isDraft = call.buttons === undefined;
      const headers = {
        // Subscribers get an edit as a message, so it too needs the marker that keeps it from starting a turn.
        ...toHeaders(`${marker}edit`, call, formatting),
        ...(!isDraft && (await attachmentOf(call))),
      };
      await client.publish(to, text, { replaces: messageId, headers, signal });
    },
    async delete({ to, messageId, signal }) {
      checkName('topic', to);
      checkName('message id', messageId);
      await deletions.add(to, messageId);
      await client.delete(to, messageId, signal);
    },
    durableFinal: {
      settleMs: config.settleMs,
      async reconcileUnknownSend({ to, idempotencyKey, platformSendStartedAt, signal }) {
        const query = { since: 'all', tags: marker + idempotencyKey };
        let isTruncated = false;
        for await (const item of client.poll([to], query, signal, () => (isTruncated = true))) {
          // The filter applies to messages only, so deletions come back too.
          if (item.tags?.includes(query.tags)) return { status: 'sent', ...toResult(item) };
        }
        if (isTruncated) {
          const error =
            'ntfy truncated its replay of the topic, so the send may be in the part that it left out.';
          return { status: 'unresolved', error };
        }
        return context.now() - platformSendStartedAt < config.cacheMs
          ? { status: 'not_sent' }
          : { status: 'unresolved', error: 'The send is older than the cache of ntfy.' };
      },
    },
  });
}
