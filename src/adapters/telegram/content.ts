import { createContentPort, tooLarge, withBytes } from '../../adapter-kit/content.ts';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import type { ContentFailure, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import type { TelegramClient } from './client.ts';
import { LocalFileRefusal } from './local-file.ts';

function noHistory(): ContentFailure {
  const message = 'Telegram lets no bot read a message back.';
  return { status: 'unsupported', code: 'no_history', message };
}

/** A file's address or path holds the token, so a file resolves to its bytes. */
export function createContent(client: TelegramClient, maxBytes: number): EndpointContentPort {
  return createContentPort({
    message: noHistory,
    forward: noHistory,
    async file(media, signal) {
      const { file_path: path } = await client.call('getFile', { file_id: media.value }, signal);
      if (!path) return { status: 'expired', code: 'file_unavailable' };
      return withBytes(media, await client.download(path, maxBytes, signal), maxBytes);
    },
    toFailure(error) {
      const message = messageOf(error);
      if (error instanceof LocalFileRefusal)
        return { status: 'forbidden', code: error.code, message };
      if (isRefusal(error, { description: /too big/ }))
        return tooLarge('A bot cannot download a file of more than 20 MB.');
      return isRefusal(error, { description: /file.id/i })
        ? { status: 'not_found', code: 'file_not_found', message }
        : { status: 'failed', code: 'download_failed', message };
    },
  });
}
