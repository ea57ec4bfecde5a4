/** Attachments, both ways. */
import type { ContentFailure, EndpointContentPort } from '../../core/content.ts';
import { messageOf } from '../../core/errors.ts';
import { readDataUrl } from '../../messages/attachments.ts';
import { isRefusal, type TelegramClient } from './client.ts';

/** The most that the Bot API lets a bot download. */
const MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024;

/** What Telegram shows in place, by file extension or media type. The rest are documents. */
const KINDS = [
  [/(\.(jpe?g|png|webp)|^image\/(jpeg|png|webp))$/i, 'sendPhoto', 'photo'],
  [/(\.|^image\/)gif$/i, 'sendAnimation', 'animation'],
  [/(\.|^video\/)mp4$/i, 'sendVideo', 'video'],
  [/(\.(mp3|m4a)|^audio\/(mpeg|mp4))$/i, 'sendAudio', 'audio'],
  [/(\.og[ga]|^audio\/ogg)$/i, 'sendVoice', 'voice'],
  [/^/, 'sendDocument', 'document'],
] as const;

export interface Attachment {
  method: (typeof KINDS)[number][1];
  field: (typeof KINDS)[number][2];
  file: string | Blob;
}

function attach(file: string | Blob, nameOrType: string): Attachment {
  const [, method, field] = KINDS.find(([pattern]) => pattern.test(nameOrType))!;
  return { method, field, file };
}

/** Telegram fetches a web address by itself, and a `data:` address is uploaded. */
export async function toAttachment(mediaUrl: string): Promise<Attachment> {
  const url = URL.canParse(mediaUrl) ? new URL(mediaUrl) : undefined;
  if (url?.protocol === 'https:' || url?.protocol === 'http:')
    return attach(mediaUrl, url.pathname);
  const file = await readDataUrl(mediaUrl);
  return attach(file, file.type);
}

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
