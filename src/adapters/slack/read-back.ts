/** Slack has no idempotency key, so each post carries metadata by which it can be found again. */
import type { MessageMetadata } from '@slack/types';
import type { ReconcileContext } from '../../core/outbound.ts';
import type { SlackClient } from './client.ts';
import type { SlackMessage } from './payloads.ts';

const EVENT_TYPE = 'hawser_send';
/** How far our clock may be ahead of Slack's. */
const SKEW_SECONDS = 300;
const PAGE_SIZE = 200;
const MAX_PAGES = 10;

export interface History {
  messages: SlackMessage[];
  response_metadata: { next_cursor?: string };
}

export function metadataOf(idempotencyKey: string): MessageMetadata {
  return { event_type: EVENT_TYPE, event_payload: { key: idempotencyKey } };
}

/** An upload takes no metadata, so the key is the id of its first block. */
export function blockIdOf(idempotencyKey: string): string {
  return `${EVENT_TYPE}/${idempotencyKey}`;
}

/** Unlike history, this method also finds a message inside a thread. */
export async function findMessage(
  client: SlackClient,
  channel: string,
  ts: string,
  signal: AbortSignal,
): Promise<SlackMessage | undefined> {
  const query = { channel, ts, oldest: ts, latest: ts, inclusive: true };
  const { messages } = await client.call<History>('conversations.replies', query, signal);
  return messages.find((message) => message.ts === ts);
}

/** The post that has this send's metadata. Not finding one proves nothing. */
export async function findPost(
  client: SlackClient,
  { to, idempotencyKey, platformSendStartedAt, signal }: ReconcileContext,
  thread: string | undefined,
): Promise<SlackMessage | undefined> {
  const method = thread ? 'conversations.replies' : 'conversations.history';
  const oldest = String(Math.max(0, Math.floor(platformSendStartedAt / 1000) - SKEW_SECONDS));
  const query = { channel: to, ts: thread, oldest, limit: PAGE_SIZE, include_all_metadata: true };
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const history = await client.call<History>(method, { ...query, cursor }, signal);
    const post = history.messages.find(
      ({ metadata, blocks }) =>
        (metadata?.event_type === EVENT_TYPE && metadata.event_payload?.key === idempotencyKey) ||
        blocks?.[0]?.block_id === blockIdOf(idempotencyKey),
    );
    cursor = history.response_metadata.next_cursor;
    if (post || !cursor) return post;
  }
  return undefined;
}
