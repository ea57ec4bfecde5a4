import type { ContentFailure, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import { isRefusal, type TelegramClient } from './client.ts';
import { LocalFileRefusal } from './local-file.ts';

function tooLarge(message: string): ContentFailure {
  return { status: 'unsupported', code: 'file_too_large', message };
}

function toFailure(error: unknown): ContentFailure {
  const message = messageOf(error);
  if (error instanceof LocalFileRefusal) return { status: 'forbidden', code: error.code, message };
  if (isRefusal(error, /too big/))
    return tooLarge('A bot cannot download a file of more than 20 MB.');
  return isRefusal(error, /file.id/i)
    ? { status: 'not_found', code: 'file_not_found', message }
    : { status: 'failed', code: 'download_failed', message };
}

/** A file's address or path holds the token, so a file resolves to its bytes. */
export function createContent(client: TelegramClient, maxBytes: number): EndpointContentPort {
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
        const bytes = await client.download(path, maxBytes, signal);
        if (!bytes)
          return tooLarge(`The file has more than ${maxBytes} bytes. Raise maxDownloadBytes.`);
        const content = { value: bytes.toString('base64'), size: bytes.length };
        return { status: 'resolved', reference, value: { ...media, kind: 'base64', ...content } };
      } catch (error) {
        return toFailure(error);
      }
    },
  };
}
