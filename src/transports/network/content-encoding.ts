/** Decodes the `Content-Encoding` of an HTTP body, a chunk at a time. */
import { pipeline, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { ConnectionError } from '../../core/connection/failure.ts';
import { messageOf } from '../../core/errors.ts';

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
type Decoder = (chunks: Chunks) => AsyncIterable<Uint8Array>;
type Inflater = (firstByte: number) => Transform;

/** As many as Node's `fetch` takes. */
const MAX_CODINGS = 5;

const INFLATERS = new Map<string, Inflater | undefined>([
  ['gzip', () => zlib.createGunzip()],
  ['x-gzip', () => zlib.createGunzip()],
  // Some servers leave off the zlib wrapper, whose first byte ends in 8.
  ['deflate', (byte) => ((byte & 0x0f) === 8 ? zlib.createInflate() : zlib.createInflateRaw())],
  ['br', () => zlib.createBrotliDecompress()],
  // Node has it from 22.15, and its `fetch` then may ask for it.
  ['zstd', Object(zlib).createZstdDecompress && (() => Object(zlib).createZstdDecompress())],
]);

/** Node decodes `chunked` by itself, and no other transfer coding. */
function codingsOf(headers: Headers): string[] {
  return `${headers.get('content-encoding') ?? ''},${headers.get('transfer-encoding') ?? ''}`
    .split(',')
    .map((coding) => coding.trim().toLowerCase())
    .filter((coding) => !['', 'identity', 'chunked'].includes(coding));
}

/** The body's encoding, quoted, if we cannot decode it. */
export function unknownEncoding(headers: Headers): string | undefined {
  const codings = codingsOf(headers);
  const isKnown = codings.length <= MAX_CODINGS && codings.every((each) => INFLATERS.get(each));
  return isKnown ? undefined : JSON.stringify(codings.join(', ').slice(0, 80));
}

/** The error for a body whose `Content-Encoding` we cannot decode, or else `undefined`. */
export function undecodable(host: string, headers: Headers): ConnectionError | undefined {
  const encoding = unknownEncoding(headers);
  if (!encoding) return undefined;
  return new ConnectionError(
    'unsupported_encoding',
    `${host} answered with the Content-Encoding ${encoding}, which cannot be decoded.`,
    'Have it, or the proxy in front of it, use gzip, deflate, br or none.',
    { verdict: { kind: 'fatal' } },
  );
}

/** The decoders to apply, in order. There are none for an unknown encoding, which callers refuse. */
export function decodersOf(headers: Headers): Decoder[] {
  if (unknownEncoding(headers)) return [];
  return codingsOf(headers)
    .reverse()
    .map((coding) => (chunks) => inflate(chunks, coding));
}

/** Inflates no faster than it is read. If the source fails, the data before the failure is still yielded. */
async function* inflate(chunks: Chunks, coding: string): AsyncIterable<Uint8Array> {
  let failure: unknown;
  const source = (async function* () {
    try {
      for await (const chunk of chunks) if (chunk.length > 0) yield chunk;
    } catch (error) {
      failure = error;
    }
  })();
  const { value: first } = await source.next();
  if (first) {
    const inflater = INFLATERS.get(coding)!(first[0]!);
    inflater.write(first);
    pipeline(source, inflater, () => {});
    try {
      yield* inflater;
    } catch (error) {
      failure ??= new Error(
        `the body is not in its Content-Encoding "${coding}" (${messageOf(error)})`,
      );
      // A stream's iterator drops what is buffered when the stream fails.
      if (inflater.readableLength > 0) yield inflater.read(inflater.readableLength);
    }
  }
  if (failure) throw failure;
}
