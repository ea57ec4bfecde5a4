import type { ContentFailure, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import { isRefusal, type TelegramClient } from './client.ts';

/** The most that the Bot API lets a bot download. */
const MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024;

const TOO_LARGE: ContentFailure = {
  status: 'unsupported',
  code: 'file_too_large',
  message: 'A bot cannot download a file of more than 20 MB.',
};

/** A file's address holds the token, so a file resolves to its bytes. */
export function createContent(client: TelegramClient): EndpointContentPort {
  return {
    async resolve(reference, { signal }) {
      if (reference.kind !== 'media') {
        const message = 'Telegram lets no bot read a message back.';
        return { status: 'unsupported', code: 'no_history', message };
      }
      const { media } = reference;
      if (media.kind !== 'file') return { status: 'resolved', reference, value: media };
      try {
        const { file_path: path } = await client.call('getFile', { file_id: media.value }, signal);
        if (!path) return { status: 'expired', code: 'file_unavailable' };
        const bytes = await client.download(path, MAX_DOWNLOAD_BYTES, signal);
        if (!bytes) return TOO_LARGE;
        const content = { value: bytes.toString('base64'), size: bytes.length };
        return { status: 'resolved', reference, value: { ...media, kind: 'base64', ...content } };
      } catch (error) {
        if (isRefusal(error, /too big/)) return TOO_LARGE;
        return isRefusal(error, /file.id/i)
          ? { status: 'not_found', code: 'file_not_found', message: messageOf(error) }
          : { status: 'failed', code: 'download_failed', message: messageOf(error) };
      }
    },
  };
}
