/** Attachments of chat platforms, both ways. */
import { unescape } from 'node:querystring';
import type { ContentFailure, MediaRef } from '../core/content.ts';
import { PlatformMessageRejectedError } from '../core/errors.ts';
import type { Segment } from '../core/message.ts';
import { readBytes } from '../core/read-bytes.ts';
import { fromFetchError } from './http-failure.ts';

/** An attachment that stays where it is. The platform shows it, and we never fetch it. */
export interface LinkedFile {
  readonly url: string;
  readonly name: string;
  readonly isImage: boolean;
}

/** The bytes of a `data:` address, named by its `;name=`. Anything else is a final refusal. */
export async function readDataUrl(mediaUrl: string): Promise<File> {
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
  const type = blob.type.split(';')[0]!;
  const name = /^[^,]*;name=([^;,]+)/.exec(mediaUrl)?.[1] ?? `file.${type.split('/')[1]}`;
  return new File([blob], unescape(name), { type });
}

/** Sorts the addresses of a payload into web addresses, and bytes to upload. */
export async function readAttachments(
  mediaUrls: readonly string[],
): Promise<{ links: LinkedFile[]; uploads: File[] }> {
  const isWeb = (url: string): boolean => /^https?:/i.test(url) && URL.canParse(url);
  const links = mediaUrls.filter(isWeb).map((address) => {
    const { href, pathname, host } = new URL(address);
    const name = unescape(pathname.split('/').at(-1)!).slice(-200) || host;
    return { url: href, name, isImage: /\.(png|jpe?g|gif)$/i.test(pathname) };
  });
  const uploads = await Promise.all(mediaUrls.filter((url) => !isWeb(url)).map(readDataUrl));
  return { links, uploads };
}

export function toMediaSegment(media: MediaRef): Segment {
  const type = /^(image|audio|video)\//.exec(media.mime_type ?? '')?.[1] ?? 'file';
  return { type, data: { media } };
}

/** Gives a file as its bytes, for an address that holds a credential or needs one. */
export async function downloadMedia(
  media: MediaRef,
  url: string,
  init: RequestInit,
  options: { fetch?: typeof fetch; maxDownloadBytes: number },
): Promise<MediaRef | ContentFailure> {
  const { fetch: request = fetch, maxDownloadBytes } = options;
  const response = await request(url, { ...init, redirect: 'manual' }).catch((error: unknown) => {
    throw fromFetchError('the file server', error);
  });
  if (!response.ok) {
    await response.body?.cancel();
    const message = `The file server answered HTTP ${response.status}.`;
    const status = response.status === 404 ? 'not_found' : 'failed';
    return { status, code: 'download_failed', message };
  }
  const bytes = await readBytes(response.body, maxDownloadBytes);
  if (bytes)
    return { ...media, kind: 'base64', value: bytes.toString('base64'), size: bytes.length };
  const message = `The file has more than ${maxDownloadBytes} bytes. Raise maxDownloadBytes.`;
  return { status: 'unsupported', code: 'file_too_large', message };
}
