/**
 * Files to send. To an adapter, a file is one of a payload's `mediaUrls`. An intent holds only a
 * placeholder for an upload, which becomes a `data:` address when its part is dispatched.
 */
import { createHash } from 'node:crypto';
import { lookup } from 'mrmime';
import { z } from 'zod';
import type { StoredFile } from '../core/new-row.ts';
import { strictOptions } from '../core/options.ts';
import type { PartContent } from '../core/outbound.ts';

const MIB = 1024 * 1024;
const MAX_FILE_BYTES = 50 * MIB;
const MAX_MESSAGE_BYTES = 64 * MIB;

/** Bytes to upload, or an `http(s)` address for the platform to show. `type` defaults to what the name suggests. */
export type OutboundFile =
  | { name: string; bytes: Uint8Array; type?: string | undefined; url?: undefined }
  | { url: string; type?: string | undefined; name?: undefined; bytes?: undefined };

export type FileRef =
  | { readonly name: string; readonly type: string; readonly size: number }
  | { readonly url: string; readonly type?: string | undefined };

/** A broadcast gives the same bytes at each call, and comparing them is much quicker than hashing. */
const copies = new WeakMap<Uint8Array, StoredFile>();

function toStoredFile(given: Uint8Array): StoredFile {
  const known = copies.get(given);
  if (known && Buffer.compare(known.bytes, given) === 0) return known;
  const bytes = new Uint8Array(given);
  const file = { id: createHash('sha256').update(bytes).digest('hex'), bytes };
  copies.set(given, file);
  return file;
}

/** A copy of a file's bytes. Its JSON describes the file, and leaves them out. */
class Upload {
  readonly name: string;
  readonly type: string;
  readonly size: number;
  readonly #stored: StoredFile;

  constructor(name: string, type: string, bytes: Uint8Array) {
    this.name = name;
    this.type = type;
    this.size = bytes.length;
    this.#stored = toStoredFile(bytes);
  }

  get stored(): StoredFile {
    return this.#stored;
  }
}

export const webAddress = z
  .url({ protocol: /^https?$/, error: 'must be an address that begins with https:// or http://' })
  .transform((url) => new URL(url).href);

const fileSchema = strictOptions({
  name: z
    .string()
    .regex(/^[^\p{Cc}\p{Cs}/\\]{1,255}$/u, 'must be a name of up to 255 characters, with no folder')
    .optional(),
  bytes: z
    .custom<Uint8Array>(
      (value) => ArrayBuffer.isView(value),
      'must be a Uint8Array, such as Buffer.from(text)',
    )
    .transform(asBytes)
    .refine(({ length }) => length > 0, 'is empty, which platforms refuse')
    .refine(({ length }) => length <= MAX_FILE_BYTES, 'is over 50 MiB. Send its address instead')
    .optional(),
  url: webAddress.optional(),
  type: z
    .string()
    .regex(/^[\w.+-]+\/[\w.+-]+\s*(;|$)/, 'must be a media type, such as image/png')
    .transform((type) => type.split(';')[0]!.trim().toLowerCase())
    .optional(),
})
  .refine(({ name, bytes, url }) => (url ? !name && !bytes : name && bytes), {
    message: 'must be { name, bytes } or { url }',
  })
  .transform(({ name, bytes, url, type }): FileRef => {
    if (url) return { url, type };
    return new Upload(name!, type ?? lookup(name!) ?? 'application/octet-stream', bytes!);
  });

function asBytes(view: ArrayBufferView): Uint8Array {
  if (view instanceof Uint8Array) return view;
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** What it gives passes it again unchanged. */
export const filesSchema: z.ZodType<FileRef[]> = z
  .array(z.unknown(), 'must be a list, such as [{ name, bytes }]')
  .transform((files, context) =>
    files.map((file, index): FileRef => {
      if (file instanceof Upload) return file;
      const { data, error } = fileSchema.safeParse(file);
      for (const issue of error?.issues ?? [])
        context.addIssue({ ...issue, path: [index, ...issue.path] });
      return data!;
    }),
  )
  .refine(
    (files) =>
      uploadsIn(files).reduce((sum, { bytes }) => sum + bytes.length, 0) <= MAX_MESSAGE_BYTES,
    'are over 64 MiB together. Send them in several turns',
  );

export function uploadsIn(files: readonly FileRef[] = []): StoredFile[] {
  return files.flatMap((file) => (file instanceof Upload ? file.stored : []));
}

const PLACEHOLDER = /^(data:.*);sha256=([\da-f]{64}),$/;

export function toMediaUrl(file: FileRef): string {
  if ('url' in file) return file.url;
  const { name, type, stored } = file as Upload;
  return `data:${type};name=${encodeURIComponent(name)};sha256=${stored.id},`;
}

/** `part`, with the bytes in place of each placeholder. `read` gives nothing for a file that is not the part's. */
export async function withUploads<Part extends PartContent>(
  part: Part,
  read: (id: string) => Promise<Uint8Array | undefined>,
): Promise<Part> {
  async function expand(mediaUrl: string): Promise<string> {
    const [, head, id] = PLACEHOLDER.exec(mediaUrl) ?? [];
    const bytes = id && (await read(id));
    if (!bytes) return mediaUrl;
    return `${head};base64,${Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64')}`;
  }
  if (part.kind === 'media') return { ...part, mediaUrl: await expand(part.mediaUrl) };
  if (part.kind !== 'payload' || !part.payload.mediaUrls) return part;
  const mediaUrls = await Promise.all(part.payload.mediaUrls.map(expand));
  return { ...part, payload: { ...part.payload, mediaUrls } };
}
