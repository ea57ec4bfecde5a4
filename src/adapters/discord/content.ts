import type { APIMessage } from 'discord-api-types/v10';
import type { ContentReference, ContentResult, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import { downloadMedia, type DownloadOptions } from '../../adapter-kit/attachments.ts';
import { messageIdOf } from '../../messages/press-id.ts';
import { DiscordRefusal, snowflake, type DiscordClient } from './client.ts';
import { authorOf, segmentsOf } from './to-message.ts';

/** An attachment's address is signed, so an attachment resolves to its bytes. */
export function createContent(
  downloads: DownloadOptions,
  client: DiscordClient,
): EndpointContentPort {
  function fetchMessage(channel: string, id: string, signal: AbortSignal): Promise<APIMessage> {
    const path = `/channels/${snowflake(channel)}/messages/${snowflake(id)}`;
    return client.request('GET', path, { signal });
  }

  async function lookUp(reference: ContentReference, signal: AbortSignal): Promise<ContentResult> {
    if (reference.kind === 'forward') return { status: 'unsupported', code: 'no_forwards' };
    if (reference.kind === 'message') {
      const { conversation, id } = reference.message;
      const found = await fetchMessage(conversation.id, messageIdOf(id), signal);
      const quoted = found.referenced_message;
      const value = {
        ref: reference.message,
        actor: authorOf(found.author),
        segments: segmentsOf(found),
        timestamp: Date.parse(found.timestamp),
        replyTo: quoted ? { conversation, id: quoted.id } : undefined,
      };
      return { status: 'resolved', reference, value };
    }
    const { media } = reference;
    if (media.kind !== 'file') return { status: 'resolved', reference, value: media };
    const [channel = '', id = '', fileId] = media.value.split('/');
    const { attachments } = await fetchMessage(channel, id, signal);
    const file = attachments.find((attachment) => attachment.id === fileId);
    if (!file) return { status: 'not_found', code: 'file_not_found' };
    const value = await downloadMedia(media, file.url, { signal }, downloads);
    return 'status' in value ? value : { status: 'resolved', reference, value };
  }

  return {
    resolve: (reference, { signal }) =>
      lookUp(reference, signal).catch((error: unknown) => {
        const http = error instanceof DiscordRefusal ? error.status : undefined;
        const status = http === 404 ? 'not_found' : http === 403 ? 'forbidden' : 'failed';
        return { status, code: 'lookup_failed', message: messageOf(error) };
      }),
  };
}
