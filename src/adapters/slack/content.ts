import type { ContentReference, ContentResult, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import { downloadMedia } from '../../adapter-kit/attachments.ts';
import type { JsonApi } from '../../adapter-kit/json-api.ts';
import { isRefusal, type SlackClient } from './client.ts';
import type { SlackSettings } from './config.ts';
import type { History } from './read-back.ts';
import { segmentsOf, timeOf, tsOf } from './to-message.ts';

const GONE = ['file_not_found', 'file_deleted', 'thread_not_found', 'channel_not_found'];
const BARRED = ['missing_scope', 'not_in_channel', 'access_denied', 'not_visible'];

/** A file's address needs the token, so a file resolves to its bytes. */
export function createContent(
  config: SlackSettings,
  api: JsonApi,
  client: SlackClient,
): EndpointContentPort {
  /** A file kept by another service has that service's address, which must not see the token. */
  function isSlacks(address: string): boolean {
    const { origin } = new URL(address);
    return (
      origin === new URL(config.baseUrl).origin ||
      /^https:\/\/files(-[a-z]+)?\.slack(-gov)?\.com$/.test(origin)
    );
  }

  async function lookUp(reference: ContentReference, signal: AbortSignal): Promise<ContentResult> {
    if (reference.kind === 'forward') return { status: 'unsupported', code: 'no_forwards' };
    if (reference.kind === 'message') {
      const ref = reference.message;
      const ts = tsOf(ref.id) ?? ref.id;
      // Unlike history, this method also finds a message inside a thread.
      const query = { channel: ref.conversation.id, ts, oldest: ts, latest: ts, inclusive: true };
      const { messages } = await client.call<History>('conversations.replies', query, signal);
      const found = messages.find((message) => message.ts === ts);
      if (!found) return { status: 'not_found', code: 'message_not_found' };
      const actor = found.user ? { id: found.user } : undefined;
      const value = { ref, actor, segments: segmentsOf(found), timestamp: timeOf(ts) };
      return { status: 'resolved', reference, value };
    }
    const { media } = reference;
    if (media.kind !== 'file') return { status: 'resolved', reference, value: media };
    type Info = { file: { url_private?: string; url_private_download?: string } };
    const { file } = await client.call<Info>('files.info', { file: media.value }, signal);
    // For a PDF, `url_private` leads to a viewer.
    const url = file.url_private_download ?? file.url_private;
    if (!url || !isSlacks(url)) {
      const message = 'Slack does not hold this file itself.';
      return { status: 'unsupported', code: 'external_file', message };
    }
    const headers = { authorization: `Bearer ${config.token}` };
    const options = { ...config, fetch: api.fetch, isTrusted: isSlacks };
    const value = await downloadMedia(media, url, { headers, signal }, options);
    return 'status' in value ? value : { status: 'resolved', reference, value };
  }

  return {
    resolve: (reference, { signal }) =>
      lookUp(reference, signal).catch((error: unknown) => {
        const message = messageOf(error);
        if (isRefusal(error, ...GONE))
          return { status: 'not_found', code: 'lookup_failed', message };
        const status = isRefusal(error, ...BARRED) ? 'forbidden' : 'failed';
        return { status, code: 'lookup_failed', message };
      }),
  };
}
