/** What every content port shares: dispatch, failures and downloads. */
import type { ContentFailure, EndpointContentPort, ForwardEntry } from '../core/content.ts';
import type { MediaRef, MessageRef, ResolvedMessage, ResolveOptions } from '../core/content.ts';
import { messageOf } from '../core/errors.ts';
import { readBytes } from '../core/http.ts';
import { request, type HttpApi } from './http.ts';
import { isRefusal, type RefusalPattern } from './refusals.ts';

const MAX_REDIRECTS = 5;
const NO_FORWARDS = { status: 'unsupported', code: 'no_forwards' } as const;

type Found<Value> = Value | ContentFailure | Promise<Value | ContentFailure>;

interface Lookups {
  message(ref: MessageRef, signal: AbortSignal): Found<ResolvedMessage>;
  /** Default: forwards are unsupported. */
  forward?(id: string, options: ResolveOptions): Found<ForwardEntry[]>;
  /** Resolves media that is named by the platform's id for it. */
  file(media: MediaRef, signal: AbortSignal): Found<MediaRef>;
  /** Resolves an address, a path or bytes. Default: they resolve to themselves. */
  otherMedia?(media: MediaRef, options: ResolveOptions): Found<MediaRef>;
  /** Describes whatever a lookup throws. */
  toFailure(error: unknown, signal: AbortSignal): ContentFailure;
}

export function createContentPort(lookups: Lookups): EndpointContentPort {
  return {
    async resolve(reference, options) {
      const { signal } = options;
      try {
        let value;
        if (reference.kind === 'message') value = await lookups.message(reference.message, signal);
        else if (reference.kind === 'forward')
          value = (await lookups.forward?.(reference.forwardId, options)) ?? NO_FORWARDS;
        else if (reference.media.kind === 'file')
          value = await lookups.file(reference.media, signal);
        else value = (await lookups.otherMedia?.(reference.media, options)) ?? reference.media;
        return 'status' in value ? value : { status: 'resolved', reference, value };
      } catch (error) {
        return lookups.toFailure(error, signal);
      }
    },
  };
}

/** A `toFailure` that knows which refusals mean `not_found`, and which `forbidden`. */
export function byRefusal(
  notFound: RefusalPattern,
  forbidden: RefusalPattern,
): Lookups['toFailure'] {
  return (error) => {
    const failure = { code: 'lookup_failed', message: messageOf(error) };
    if (isRefusal(error, notFound)) return { status: 'not_found', ...failure };
    return { status: isRefusal(error, forbidden) ? 'forbidden' : 'failed', ...failure };
  };
}

export function tooLarge(message: string): ContentFailure {
  return { status: 'unsupported', code: 'file_too_large', message };
}

/** Gives `media` as its bytes. They are `undefined` if the file had more than `maxBytes`. */
export function withBytes(
  media: MediaRef,
  bytes: Buffer | undefined,
  maxBytes: number,
): MediaRef | ContentFailure {
  if (!bytes) return tooLarge(`The file has more than ${maxBytes} bytes. Raise maxDownloadBytes.`);
  return { ...media, kind: 'base64', value: bytes.toString('base64'), size: bytes.length };
}

interface Download {
  url: string;
  maxBytes: number;
  signal: AbortSignal;
  headers?: Record<string, string>;
  /** Whether a redirect to this address may take `headers` along. Default: none may. */
  isTrusted?: (address: string) => boolean;
}

/** Follows redirects, but never from HTTPS to HTTP. */
async function follow(api: HttpApi, download: Download): Promise<Response> {
  let { url, headers } = download;
  for (let redirects = 0; ; redirects++) {
    const { response } = await request(api, url, { headers, signal: download.signal });
    const location = response.status >= 300 && response.headers.get('location');
    if (!location || redirects === MAX_REDIRECTS || !URL.canParse(location, url)) return response;
    const next = new URL(location, url);
    if (next.protocol !== 'https:' && next.protocol !== new URL(url).protocol) return response;
    await response.body?.cancel();
    url = next.href;
    if (!download.isTrusted?.(url)) headers = undefined;
  }
}

/** A server that does not accept a credential may answer with its sign-in page, as a success. */
function isWebPageInPlaceOf({ mime_type: expected }: MediaRef, { headers }: Response): boolean {
  const isPage = /^text\/html\b/i.test(headers.get('content-type') ?? '');
  return isPage && expected !== undefined && !/^text\/|html/i.test(expected);
}

/** Gives a file as its bytes, for an address that holds a credential or needs one. */
export async function downloadMedia(
  api: HttpApi,
  media: MediaRef,
  download: Download,
): Promise<MediaRef | ContentFailure> {
  const response = await follow({ ...api, platform: 'the file server' }, download);
  if (response.ok && !isWebPageInPlaceOf(media, response))
    return withBytes(media, await readBytes(response.body, download.maxBytes), download.maxBytes);
  await response.body?.cancel();
  const message = response.ok
    ? 'The file server sent a web page in place of the file. Check that the bot may read files.'
    : `The file server answered HTTP ${response.status}.`;
  const status = response.status === 404 ? 'not_found' : 'failed';
  return { status, code: 'download_failed', message };
}
