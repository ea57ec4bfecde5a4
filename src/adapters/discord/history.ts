/** Reads what was posted between two sessions. Within one, a resume replays it. */
import { RESTJSONErrorCodes as Codes, type APIMessage } from 'discord-api-types/v10';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { EndpointHistory, HistoryRequest, MissedMessage } from '../../core/history.ts';
import { snowflake, type DiscordClient } from './client.ts';
import { botIdOf, type DiscordContext } from './config.ts';
import type { Inbound } from './inbound.ts';
import { eventIdOf } from './to-message.ts';

/** A fifth of the 50 requests a second that a bot has in all. */
const PACE_MS = 100;
const PAGE_SIZE = 100;
/** An id's upper bits are the milliseconds since this time. */
const EPOCH_MS = 1_420_070_400_000;

const byId = (a: APIMessage, b: APIMessage): number => Number(BigInt(a.id) - BigInt(b.id));

/** An id just below that of any message from this time. */
function idBefore(time: number): bigint {
  return (BigInt(Math.max(1, Math.floor(time) - EPOCH_MS)) << 22n) - 1n;
}

function mayNotRead(): Error {
  return new PlatformMessageRejectedError(
    "Discord shows the bot no messages in a channel. Give the bot's role the permissions View Channel and Read Message History there.",
  );
}

export function createHistory(
  { config }: DiscordContext,
  client: DiscordClient,
  inbound: Inbound,
): EndpointHistory {
  const botId = botIdOf(config.token);

  /** Oldest first. `undefined` if the channel has been deleted. */
  async function ask(request: HistoryRequest): Promise<APIMessage[] | undefined> {
    const { conversation, cursor, signal } = request;
    const query = `limit=${PAGE_SIZE}${cursor ? `&after=${cursor}` : ''}`;
    const path = `/channels/${snowflake(conversation.id)}/messages?${query}`;
    try {
      return (await client.request<APIMessage[]>('GET', path, { signal })).sort(byId);
    } catch (error) {
      if (isRefusal(error, { reason: Codes.UnknownChannel })) return undefined;
      const isDenied = isRefusal(error, {
        reason: [Codes.MissingAccess, Codes.MissingPermissions],
      });
      throw isDenied ? mayNotRead() : error;
    }
  }

  function toMissed(posted: APIMessage, guild_id: string | undefined): MissedMessage | undefined {
    // History goes by what the application is allowed, and the gateway by what the session asked for.
    const isWithheld =
      guild_id &&
      !config.intents.includes('MessageContent') &&
      !posted.mentions.some(({ id }) => id === botId);
    const shown = isWithheld ? { ...posted, content: '', attachments: [] } : posted;
    // Without its edit, it has the identity that it had when it was posted. Only the gateway names the server.
    const message = inbound.readMessage({ ...shown, guild_id, edited_timestamp: null });
    const editId = posted.edited_timestamp ? eventIdOf(posted) : undefined;
    return message && { ...message, timestamp: Date.parse(posted.timestamp), editId };
  }

  return {
    maxAgeMs: config.catchUpMs,
    paceMs: PACE_MS,
    async read(request) {
      const { conversation, after, cursor } = request;
      const guildId = conversation.parent?.id;
      const isHeard = config.intents.includes(guildId ? 'GuildMessages' : 'DirectMessages');
      const page = isHeard ? await ask(request) : undefined;
      if (!page) return { messages: [] };
      // A missing permission gives an empty list. So the first request is for the newest messages,
      // of which a channel that has been heard has some. They nearly always cover the gap too.
      if (!cursor && guildId && page.length === 0) throw mayNotRead();
      const start = idBefore(after);
      const isFull = page.length === PAGE_SIZE;
      if (!cursor && isFull && BigInt(page[0]!.id) > start)
        return { messages: [], next: String(start) };
      const recent = page.filter(({ id }) => BigInt(id) > start);
      return {
        messages: recent.flatMap((posted) => toMissed(posted, guildId) ?? []),
        next: cursor && isFull ? page.at(-1)!.id : undefined,
      };
    },
  };
}
