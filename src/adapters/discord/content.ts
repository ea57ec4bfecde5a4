import type { APIMessage } from 'discord-api-types/v10';
import { byRefusal, createContentPort, downloadMedia } from '../../adapter-kit/content.ts';
import type { HttpApi } from '../../adapter-kit/http.ts';
import type { EndpointContentPort } from '../../core/content.ts';
import { messageIdOf, snowflake, type DiscordClient } from './client.ts';
import type { DiscordSettings } from './config.ts';
import { authorOf, filesOf, segmentsOf } from './to-message.ts';

const FILE_SERVERS = ['https://cdn.discordapp.com', 'https://media.discordapp.net'];

/** An attachment's address is signed, so an attachment resolves to its bytes. */
export function createContent(
  api: HttpApi,
  client: DiscordClient,
  { baseUrl, maxDownloadBytes: maxBytes }: DiscordSettings,
): EndpointContentPort {
  function fetchMessage(channel: string, id: string, signal: AbortSignal): Promise<APIMessage> {
    const path = `/channels/${snowflake(channel)}/messages/${snowflake(id)}`;
    return client.request('GET', path, { signal });
  }

  return createContentPort({
    async message(ref, signal) {
      const { conversation, id } = ref;
      const found = await fetchMessage(conversation.id, messageIdOf(id), signal);
      const quoted = found.referenced_message;
      return {
        ref,
        actor: authorOf(found.author),
        segments: segmentsOf(found),
        timestamp: Date.parse(found.timestamp),
        replyTo: quoted ? { conversation, id: quoted.id } : undefined,
      };
    },
    async file(media, signal) {
      const [channel = '', id = '', fileId] = media.value.split('/');
      const files = filesOf(await fetchMessage(channel, id, signal));
      const file = files.find((attachment) => attachment.id === fileId);
      if (!file) return { status: 'not_found', code: 'file_not_found' };
      return downloadMedia(api, media, { url: file.url, maxBytes, signal });
    },
    // The attachment of a command has only its address. No other server's is fetched.
    otherMedia(media, { signal }) {
      const { kind, value: url } = media;
      const origin = kind === 'url' && URL.canParse(url) ? new URL(url).origin : '';
      const isDiscords = [...FILE_SERVERS, new URL(baseUrl).origin].includes(origin);
      return isDiscords ? downloadMedia(api, media, { url, maxBytes, signal }) : media;
    },
    toFailure: byRefusal({ status: 404 }, { status: 403 }),
  });
}
