import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageReceipt } from '../../core/outbound.ts';
import { createMessageReceiptFromOutboundResults } from '../../messages/receipt.ts';
import type { NtfyClient, NtfyItem } from './client.ts';
import { TOPIC, type NtfyConfig } from './config.ts';
import { markerOf } from './marker.ts';

function toReceipt({ id, time }: NtfyItem): MessageReceipt {
  const results = [{ messageId: id }];
  return createMessageReceiptFromOutboundResults({ results, kind: 'text', sentAt: time * 1000 });
}

/** ntfy has no idempotency key, so each send carries a tag by which it can be found again. */
export function createOutbound(
  context: AdapterContext<NtfyConfig>,
  client: NtfyClient,
): ChannelMessageAdapter<NtfyConfig> {
  const { id, config } = context;
  const marker = markerOf(id);
  return {
    id: 'ntfy',
    limits: { text: { max: config.maxTextBytes, unit: 'bytes' } },
    send: {
      async text({ to, text, idempotencyKey, silent, signal }) {
        if (!TOPIC.test(to)) {
          throw new PlatformMessageRejectedError(
            `${JSON.stringify(to)} is not a topic. Use 1 to 64 letters, digits, "-" or "_".`,
          );
        }
        // ntfy trims a body, and publishes the word "triggered" in place of an empty one.
        if (/^\p{White_Space}*$/u.test(text)) return { outcome: 'not_sent' };
        const headers = { tags: marker + idempotencyKey, ...(silent && { priority: 'low' }) };
        return { receipt: toReceipt(await client.publish(to, text, { headers, signal })) };
      },
    },
    durableFinal: {
      settleMs: config.settleMs,
      async reconcileUnknownSend({ to, idempotencyKey, platformSendStartedAt, signal }) {
        const query = { since: 'all', tags: marker + idempotencyKey };
        for await (const item of client.poll([to], query, signal)) {
          // The filter applies to messages only, so deletions come back too.
          if (item.tags?.includes(query.tags)) return { status: 'sent', receipt: toReceipt(item) };
        }
        return context.now() - platformSendStartedAt < config.cacheMs
          ? { status: 'not_sent' }
          : { status: 'unresolved', error: 'The send is older than the cache of ntfy.' };
      },
    },
  };
}
