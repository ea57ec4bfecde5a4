/** Gets a received attachment from the server, or from an address that it gives. No path is ever read. */
import { z } from 'zod';
import { downloadMedia, tooLarge, withBytes } from '../../adapter-kit/content.ts';
import { createApi } from '../../adapter-kit/http.ts';
import type { ContentFailure, MediaRef, ResolveOptions } from '../../core/content.ts';
import { typeOf } from './attachment.ts';
import type { OneBotClient } from './client.ts';
import type { OneBotContext } from './config.ts';
import { hasRkey, hideRkeys } from './rkey.ts';
import { IN_MESSAGE, isWebAddress, MAX_MEDIA_BYTES } from './segments.ts';

type Found = MediaRef | ContentFailure;

/** Reads a message of the conversation anew, and gives the address in one of its segments. */
export type FindAddress = (messageId: string, index: number) => Promise<unknown>;

const fileInfo = z.object({
  file: z.string(),
  url: z.unknown().optional(),
  base64: z.unknown().optional(),
});
const base64 = z.base64().min(1);

const UNREACHABLE: ContentFailure = {
  status: 'unsupported',
  code: 'media_not_retrievable',
  message:
    "The server gave only a path on its own disk, or an address with a credential in it. To get the bytes, turn on enableLocalFile2Url in NapCat's OneBot settings.",
};

const TOO_LARGE = tooLarge(
  `The file has more than ${MAX_MEDIA_BYTES} bytes, which is all that the connection carries at once.`,
);

/** Only an address without a credential, or the bytes, are of use to a handler. */
function toUsable(media: MediaRef, known: Record<string, unknown>): Found {
  if (isWebAddress(known.url) && !hasRkey(known.url))
    return { ...media, kind: 'url', value: known.url };
  const value = base64.safeParse(known.base64).data;
  return value ? { ...media, kind: 'base64', value } : UNREACHABLE;
}

export function createMediaLookup(
  context: OneBotContext,
  client: OneBotClient,
): (media: MediaRef, options: ResolveOptions, findAddress: FindAddress) => Promise<Found> {
  const api = { ...createApi('QQ', context), redact: hideRkeys };
  const maxBytes = context.config.maxDownloadBytes;

  async function toBytes(
    media: MediaRef,
    known: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<Found> {
    const given = base64.safeParse(known.base64).data;
    if (given) {
      const bytes = Buffer.from(given, 'base64');
      return withBytes(media, bytes.length > maxBytes ? undefined : bytes, maxBytes);
    }
    if (!isWebAddress(known.url)) return UNREACHABLE;
    return downloadMedia(api, media, { url: known.url, maxBytes, signal });
  }

  return async (media, { signal, asBytes }, findAddress) => {
    const { kind, value, size = 0, file_name: name = value } = media;
    const finish = (known: Record<string, unknown>): Found | Promise<Found> =>
      asBytes ? toBytes(media, known, signal) : toUsable(media, known);
    if (asBytes && size > maxBytes) return withBytes(media, undefined, maxBytes);
    if (kind !== 'file') return finish({ [kind]: value });

    const [, messageId, index] = IN_MESSAGE.exec(value) ?? [];
    if (size > MAX_MEDIA_BYTES && !(messageId && asBytes)) return TOO_LARGE;
    if (messageId)
      return toBytes(media, { url: await findAddress(messageId, Number(index)) }, signal);
    // The standard has only `get_image`, which on NapCat takes any file.
    const action = asBytes && typeOf(name) !== 'image' ? 'get_file' : 'get_image';
    const params = action === 'get_file' ? { file: value, file_id: value } : { file: value };
    return finish(fileInfo.parse(await client.call(action, params, { signal })));
  };
}
