import { createHash } from 'node:crypto';
import { accepted, withCapabilities } from '../../adapter-kit/outbound.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';
import type { NtfyClient, NtfyItem } from './client.ts';
import { TOPIC, type NtfyContext } from './config.ts';

/**
 * The start of the tag on each of an endpoint's sends. The idempotency key follows it. It depends on
 * the id alone, so an echo is recognised after a restart, while a bot with another name starts turns.
 */
export function markerOf(endpointId: string): string {
  return `hawser_${createHash('sha256').update(endpointId).digest('hex').slice(0, 8)}_`;
}

function toResult({ id, time }: NtfyItem): ReturnType<typeof accepted> {
  return accepted([id], { kind: 'text', sentAt: time * 1000 });
}

function toHeaders(tags: string, silent: boolean | undefined): Record<string, string> {
  return silent ? { tags, priority: 'low' } : { tags };
}

/** Topics and message ids have the same form, and both become part of a path. */
function checkName(what: string, name: string): void {
  if (TOPIC.test(name)) return;
  throw new PlatformMessageRejectedError(
    `${JSON.stringify(name)} is not a ${what}. Use 1 to 64 letters, digits, "-" or "_".`,
  );
}

/** ntfy has no idempotency key, so each send carries a tag by which it can be found again. */
export function createOutbound(context: NtfyContext, client: NtfyClient): ChannelMessageAdapter {
  const { id, config } = context;
  const marker = markerOf(id);
  const features = { honours: ['silent'], previewReceipt: true } as const;
  return withCapabilities(features, {
    id: 'ntfy',
    limits: {
      text: { max: config.maxTextBytes, unit: 'bytes' },
      editPace: { overallMs: config.draftIntervalMs, draftsOnly: true },
    },
    send: {
      async text({ to, text, idempotencyKey, silent, signal }) {
        checkName('topic', to);
        // ntfy trims a body, and publishes the word "triggered" in place of an empty one.
        if (/^\p{White_Space}*$/u.test(text)) return { outcome: 'not_sent' };
        const headers = toHeaders(marker + idempotencyKey, silent);
        return toResult(await client.publish(to, text, { headers, signal }));
      },
    },
    async edit({ to, messageId, text, silent, signal }) {
      checkName('topic', to);
      checkName('message id', messageId);
      // Subscribers get an edit as a message, so it too needs the marker that keeps it from starting a turn.
      const headers = toHeaders(`${marker}edit`, silent);
      await client.publish(to, text, { replaces: messageId, headers, signal });
    },
    async delete({ to, messageId, signal }) {
      checkName('topic', to);
      checkName('message id', messageId);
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
