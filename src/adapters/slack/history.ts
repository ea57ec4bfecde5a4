/** Reads what Slack did not deliver, which is everything that was posted while no connection was open. */
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { messageOf, PlatformMessageRejectedError } from '../../core/errors.ts';
import type { EndpointHistory, HistoryRequest, MissedMessage } from '../../core/history.ts';
import type { ConnectionSettings, Link } from '../../core/transport.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import { isDirect, timeOf } from './ids.ts';
import type { Inbound } from './inbound.ts';
import type { SlackMessage } from './payloads.ts';
import { fromMessage, isOwn, mentionsIn, type Listener } from './to-message.ts';

/** Slack allows most apps 50 reads a minute. The rest are left for finding unknown sends. */
const PACE_MS = 1500;
const PAGE_SIZE = 200;
/** Nothing from such a place would have arrived live either. */
const GONE = ['channel_not_found', 'not_in_channel', 'thread_not_found'];

type Posted = SlackMessage & { reply_count?: number };

interface Answer {
  messages: Posted[];
  response_metadata: { next_cursor?: string };
}

/** Times are in microseconds, as a `ts` is. */
interface Position {
  /** Everything before this has been given. */
  from: number;
  /** Where the pages begin that came too early, and are to be read again. The earliest is last. */
  skipped: number[];
  /** Slack's own cursor, after a page that showed nothing new. */
  cursor?: string | undefined;
}

const toMicros = (ts: string): number => Math.round(Number(ts) * 1e6);
const toTs = (micros: number): string =>
  `${Math.floor(micros / 1e6)}.${String(micros % 1e6).padStart(6, '0')}`;

/**
 * Whether a page is the next in order, and where to go on. Which end of a range Slack gives first
 * depends on the method and its arguments, so a page that may have messages before it is put off.
 */
function stepFrom(
  { from, skipped }: Position,
  times: number[],
  cursor: string | undefined,
): { isNext: boolean; next: Position | undefined } {
  const [first = from, last = from] = [times[0], times.at(-1)];
  if (!cursor) {
    const end = skipped.at(-1);
    return { isNext: true, next: end ? { from: end, skipped: skipped.slice(0, -1) } : undefined };
  }
  if (first > from) return { isNext: false, next: { from, skipped: [...skipped, first] } };
  return { isNext: true, next: last > from ? { from: last, skipped } : { from, skipped, cursor } };
}

export function createHistory(
  { config }: SlackContext,
  client: SlackClient,
  inbound: Inbound,
): EndpointHistory {
  async function ask(
    { conversation: { id: channel, threadId: ts }, signal }: HistoryRequest,
    { from, skipped, cursor }: Position,
  ): Promise<Answer> {
    const end = skipped.at(-1);
    const range = { oldest: toTs(from), latest: end && toTs(end - 1), inclusive: true };
    const method = ts ? 'conversations.replies' : 'conversations.history';
    try {
      return await client.call(method, { channel, ts, ...range, cursor, limit: PAGE_SIZE }, signal);
    } catch (error) {
      if (isRefusal(error, { reason: GONE })) return { messages: [], response_metadata: {} };
      if (!isRefusal(error, { reason: 'missing_scope' })) throw error;
      // Without the method's name, channels and threads share one warning.
      throw new PlatformMessageRejectedError(messageOf(error).replace(method, 'a read'));
    }
  }

  function toMissed(channel: string, posted: Posted, self: Listener): MissedMessage | undefined {
    const needsMention = config.hears === 'mentions' && !isDirect(channel);
    if (needsMention && mentionsIn(posted.text ?? '', self).length === 0) return undefined;
    // Without its edit, it has the identity that it had when it was posted.
    const { edited, ...original } = posted;
    const message = inbound.readMessage({ ...original, type: 'message', channel });
    const editId = edited && fromMessage(channel, posted, self).eventId;
    return message && { ...message, timestamp: timeOf(posted.ts), editId };
  }

  return {
    maxAgeMs: config.catchUpMs,
    paceMs: PACE_MS,
    async read(request) {
      const { id: channel, threadId } = request.conversation;
      const self = await inbound.identify(request.signal);
      const start = { from: Math.floor(request.after) * 1000, skipped: [] };
      const position: Position = request.cursor ? JSON.parse(request.cursor) : start;
      const answer = await ask(request, position);
      // Each page of a thread may repeat its first message, whatever the range.
      const page = answer.messages
        .filter(({ ts }) => toMicros(ts) >= position.from)
        .sort((a, b) => toMicros(a.ts) - toMicros(b.ts));
      const times = page.filter(({ ts }) => ts !== threadId).map(({ ts }) => toMicros(ts));
      const { isNext, next } = stepFrom(position, times, answer.response_metadata.next_cursor);
      const messages: MissedMessage[] = [];
      const threadIds: string[] = [];
      for (const posted of isNext ? page : []) {
        const { ts, thread_ts = ts, reply_count } = posted;
        // A reply that was also sent to the channel is read with its thread, to keep that in order.
        const isElsewhere = !threadId && thread_ts !== ts;
        if (isElsewhere ? !isOwn(posted, self) : reply_count) threadIds.push(thread_ts);
        const message = isElsewhere ? undefined : toMissed(channel, posted, self);
        if (message && (!threadId || message.conversation.threadId)) messages.push(message);
      }
      return { messages, threadIds, next: next && JSON.stringify(next) };
    },
  };
}

/** Catches up at each new link, unless the one before is still open, as it is when Slack refreshes it. */
export function catchingUp(
  { ingress }: SlackContext,
  given: ConnectionSettings,
): ConnectionSettings {
  let last: Link | undefined;
  return {
    ...given,
    async handshake(link) {
      await given.handshake?.(link);
      if (!last || last.signal.aborted) await ingress.catchUp();
      last = link;
    },
  };
}
