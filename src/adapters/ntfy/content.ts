import { createContentPort, downloadMedia } from '../../adapter-kit/content.ts';
import type { ContentFailure, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import type { NtfyServer } from './client.ts';
import { TOPIC, type NtfyContext } from './config.ts';

const EXTERNAL: ContentFailure = {
  status: 'forbidden',
  code: 'external_attachment',
  message:
    'It is an address that its sender chose, and not a file on the ntfy server, so Hawser never fetches it. The address is in attachment.media.value.',
};

/** A file is asked of the configured server by its id, so no address from a message gets the credential. */
export function createContent(context: NtfyContext, server: NtfyServer): EndpointContentPort {
  const api = { platform: 'ntfy', fetch: server.fetch, now: () => context.now() };
  const maxBytes = context.config.maxDownloadBytes;
  return createContentPort({
    message: () => ({ status: 'unsupported', code: 'content_resolution_unsupported' }),
    file(media, signal) {
      if (!TOPIC.test(media.value)) return { status: 'not_found', code: 'file_not_found' };
      const url = server.address(['file'], `/${media.value}`);
      return downloadMedia(api, media, { url, headers: server.headers, maxBytes, signal });
    },
    otherMedia: (media, { asBytes }) => (asBytes && media.kind !== 'base64' ? EXTERNAL : media),
    toFailure: (error) => ({
      status: 'failed',
      code: 'download_failed',
      message: messageOf(error),
    }),
  });
}
