import { readDataUrl } from '../../adapter-kit/attachments.ts';

/** What Telegram shows inline, by file extension or media type. The rest are documents. */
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

/** Telegram fetches a web address by itself, and a `data:` address is uploaded. */
export async function toAttachment(mediaUrl: string, givenType?: string): Promise<Attachment> {
  const url = URL.canParse(mediaUrl) ? new URL(mediaUrl) : undefined;
  const isWeb = url?.protocol === 'https:' || url?.protocol === 'http:';
  const file = isWeb ? mediaUrl : await readDataUrl(mediaUrl);
  const nameOrType =
    typeof file === 'string' ? (givenType?.split(';')[0]!.trim() ?? url!.pathname) : file.type;
  const [, method, field] = KINDS.find(([pattern]) => pattern.test(nameOrType))!;
  return { method, field, file };
}
