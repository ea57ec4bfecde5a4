import { byRefusal, createContentPort, downloadMedia } from '../../adapter-kit/content.ts';
import type { HttpApi } from '../../adapter-kit/http.ts';
import type { EndpointContentPort } from '../../core/content.ts';
import type { SlackClient } from './client.ts';
import type { SlackSettings } from './config.ts';
import { timeOf, tsOf } from './ids.ts';
import { findMessage } from './read-back.ts';
import { segmentsOf } from './segments.ts';

const GONE = ['file_not_found', 'file_deleted', 'thread_not_found', 'channel_not_found'];
const FORBIDDEN = ['missing_scope', 'not_in_channel', 'access_denied', 'not_visible'];

/** A file's address needs the token, so a file resolves to its bytes. */
export function createContent(
  config: SlackSettings,
  api: HttpApi,
  client: SlackClient,
): EndpointContentPort {
  /** A file kept by another service has that service's address, which must not see the token. */
  function isSlackHost(address: string): boolean {
    const { origin } = new URL(address);
    return (
      origin === new URL(config.baseUrl).origin ||
      /^https:\/\/files(-[a-z]+)?\.slack(-gov)?\.com$/.test(origin)
    );
  }

  return createContentPort({
    async message(ref, signal) {
      const ts = tsOf(ref.id) ?? ref.id;
      const found = await findMessage(client, ref.conversation.id, ts, signal);
      if (!found) return { status: 'not_found', code: 'message_not_found' };
      const actor = found.user ? { id: found.user } : undefined;
      return { ref, actor, segments: segmentsOf(found), timestamp: timeOf(ts) };
    },
    async file(media, signal) {
      type Info = { file: { url_private?: string; url_private_download?: string } };
      const { file } = await client.call<Info>('files.info', { file: media.value }, signal);
      // For a PDF, `url_private` leads to a viewer.
      const url = file.url_private_download ?? file.url_private;
      if (!url || !isSlackHost(url)) {
        const message = 'Slack does not hold this file itself.';
        return { status: 'unsupported', code: 'external_file', message };
      }
      const headers = { authorization: `Bearer ${config.token}` };
      const maxBytes = config.maxDownloadBytes;
      return downloadMedia(api, media, { url, maxBytes, signal, headers, isTrusted: isSlackHost });
    },
    toFailure: byRefusal({ reason: GONE }, { reason: FORBIDDEN }),
  });
}
