import type { APIMessage } from 'discord-api-types/v10';
import { byRefusal, createContentPort, downloadMedia } from '../../adapter-kit/content.ts';
import type { HttpApi } from '../../adapter-kit/http.ts';
import type { EndpointContentPort } from '../../core/content.ts';
import { messageIdOf, snowflake, type DiscordClient } from './client.ts';
import { authorOf, segmentsOf } from './to-message.ts';

/** An attachment's address is signed, so an attachment resolves to its bytes. */
export function createContent(
  api: HttpApi,
  client: DiscordClient,
  maxBytes: number,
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
      const { attachments } = await fetchMessage(channel, id, signal);
      const file = attachments.find((attachment) => attachment.id === fileId);
      if (!file) return { status: 'not_found', code: 'file_not_found' };
      return downloadMedia(api, media, { url: file.url, maxBytes, signal });
    },
    toFailure: byRefusal({ status: 404 }, { status: 403 }),
  });
}
