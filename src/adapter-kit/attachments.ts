/** Reads the attachments of a payload, and makes segments of those that are received. */
import { unescape } from 'node:querystring';
import type { MediaRef } from '../core/content.ts';
import { messageOf, PlatformMessageRejectedError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import type { Segment } from '../core/message.ts';
import type { OutboundPayload, SendContext } from '../core/outbound.ts';
import { readChannelData, type ChatChannelData } from './channel-data.ts';

/** An attachment that is sent as its address. The platform shows it, and we never fetch it. */
export interface LinkedFile {
  readonly url: string;
  readonly name: string;
  readonly isImage: boolean;
}

/** The `;name=` of a `data:` address, or else a name made from its type. */
export function nameOfDataUrl(mediaUrl: string): string {
  const subtype = /^data:[^,;/]*\/([^,;]+)/i.exec(mediaUrl)?.[1]?.toLowerCase() ?? 'plain';
  return unescape(/^[^,]*;name=([^;,]+)/.exec(mediaUrl)?.[1] ?? `file.${subtype}`);
}

/** The bytes of a `data:` address. Anything else is a final refusal. */
export async function readDataUrl(mediaUrl: string): Promise<File> {
  // The form that the runtime gives an upload. `fetch` would block the event loop for 70 ms a megabyte.
  const [head, type] = /^data:([^,;]+);name=[^,;]*;base64,/.exec(mediaUrl) ?? [];
  const base64 = mediaUrl.slice(head?.length);
  const bytes = head && Buffer.from(base64, 'base64');
  if (bytes && bytes.toString('base64') === base64)
    return new File([bytes], nameOfDataUrl(mediaUrl), { type });
  const blob =
    /^data:/i.test(mediaUrl) &&
    (await fetch(mediaUrl).then(
      (response) => response.blob(),
      () => undefined,
    ));
  if (!blob) {
    throw new PlatformMessageRejectedError(
      'An attachment must be an http(s) address or a valid data: address. To send a local file, give its bytes as data:<type>;base64,<bytes>.',
    );
  }
  return new File([blob], nameOfDataUrl(mediaUrl), { type: blob.type.split(';')[0]! });
}

/** What a chat message holds besides its text. */
export interface Extras extends ChatChannelData {
  readonly links: readonly LinkedFile[];
  readonly uploads: File[];
}

/**
 * Checks a payload's `channelData`, and sorts its attachments into web addresses and uploads.
 * `ownKeys` are the other keys that the adapter honours, such as `ephemeral`.
 */
export async function readExtras(
  payload: OutboundPayload,
  mediaTypes: SendContext['mediaTypes'] = {},
  ...ownKeys: string[]
): Promise<Extras> {
  const { buttons, mentions } = readChannelData(payload.channelData, ...ownKeys);
  const mediaUrls = payload.mediaUrls ?? [];
  const isWeb = (url: string): boolean => /^https?:/i.test(url) && URL.canParse(url);
  const links = mediaUrls.filter(isWeb).map((address) => {
    const { href, pathname, host } = new URL(address);
    const name = unescape(pathname.split('/').at(-1)!).slice(-200) || host;
    const isImage = /[./](png|jpe?g|gif)$/i.test(
      mediaTypes[address] ?? pathname.replaceAll('/', ''),
    );
    return { url: href, name, isImage };
  });
  const uploads = await Promise.all(mediaUrls.filter((url) => !isWeb(url)).map(readDataUrl));
  return { buttons, mentions, links, uploads };
}

/**
 * Sends the text alone if its attachments are refused. `sendWithout` is called only after a final
 * refusal, which posted nothing. If that is refused too, the attachments were not the cause.
 */
export async function orWithoutAttachments<Result>(
  sending: Promise<Result>,
  sendWithout: (() => Promise<Result>) | undefined,
  logger: Logger,
): Promise<Result> {
  try {
    return await sending;
  } catch (error) {
    const isFinal = error instanceof PlatformMessageRejectedError && !error.retryable;
    if (!isFinal || !sendWithout) throw error;
    const result = await sendWithout();
    logger.warn('Attachments were refused, so the message went with links to any web addresses', {
      error: messageOf(error),
    });
    return result;
  }
}

export function toMediaSegment(media: MediaRef): Segment {
  const type = /^(image|audio|video)\//.exec(media.mime_type ?? '')?.[1] ?? 'file';
  return { type, data: { media } };
}
