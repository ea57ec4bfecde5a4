/** Attachments of chat platforms, both ways. */
import { unescape } from 'node:querystring';
import type { ContentFailure, MediaRef } from '../core/content.ts';
import { messageOf, PlatformMessageRejectedError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import type { Segment } from '../core/message.ts';
import { readBytes } from '../core/read-bytes.ts';
import { fromFetchError } from './http-failure.ts';
import type { JsonApi } from './json-api.ts';

const MAX_REDIRECTS = 5;

/** An attachment that stays where it is. The platform shows it, and we never fetch it. */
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

/**
 * Keeps a refused attachment from taking its message's text with it. `sendWithout` is called only
 * after a final refusal, which posted nothing. If that is refused too, the attachment was not at fault.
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

export interface DownloadOptions {
  fetch?: JsonApi['fetch'];
  maxDownloadBytes: number;
  /** Whether a redirect to this address may take the request's headers along. Default: none may. */
  isTrusted?: (address: string) => boolean;
}

/** Follows redirects, but never from HTTPS to anything less. */
async function follow(url: string, init: RequestInit, options: DownloadOptions): Promise<Response> {
  const { fetch: request = fetch, isTrusted } = options;
  let { headers } = init;
  for (let redirects = 0; ; redirects++) {
    const response = await request(url, { ...init, headers, redirect: 'manual' });
    const location = response.status >= 300 && response.headers.get('location');
    if (!location || redirects === MAX_REDIRECTS || !URL.canParse(location, url)) return response;
    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== new URL(url).protocol) return response;
    await response.body?.cancel();
    url = next.href;
    if (!isTrusted?.(url)) headers = undefined;
  }
}

/** A server that does not accept a credential may answer with its sign-in page, as a success. */
function isWebPageInPlaceOf({ mime_type: expected }: MediaRef, { headers }: Response): boolean {
  const isPage = /^text\/html\b/i.test(headers.get('content-type') ?? '');
  return isPage && expected !== undefined && !/^text\/|html/i.test(expected);
}

/** Gives a file as its bytes, for an address that holds a credential or needs one. */
export async function downloadMedia(
  media: MediaRef,
  url: string,
  init: RequestInit,
  options: DownloadOptions,
): Promise<MediaRef | ContentFailure> {
  const { maxDownloadBytes } = options;
  const response = await follow(url, init, options).catch((error: unknown) => {
    throw fromFetchError('the file server', error);
  });
  if (!response.ok || isWebPageInPlaceOf(media, response)) {
    await response.body?.cancel();
    const message = response.ok
      ? 'The file server sent a web page in place of the file. Check that the bot may read files.'
      : `The file server answered HTTP ${response.status}.`;
    const status = response.status === 404 ? 'not_found' : 'failed';
    return { status, code: 'download_failed', message };
  }
  const bytes = await readBytes(response.body, maxDownloadBytes);
  if (bytes)
    return { ...media, kind: 'base64', value: bytes.toString('base64'), size: bytes.length };
  const message = `The file has more than ${maxDownloadBytes} bytes. Raise maxDownloadBytes.`;
  return { status: 'unsupported', code: 'file_too_large', message };
}
