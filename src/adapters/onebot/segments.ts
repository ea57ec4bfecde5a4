/** Both of the protocol's message formats, read into the runtime's segments. */
import { z } from 'zod';
import type { MediaRef } from '../../core/content.ts';
import type { Author, Segment } from '../../core/message.ts';
import { HIDDEN } from './rkey.ts';

/** Segments, or a string with CQ codes in it. */
export type WireMessage = string | readonly Segment[];

/** Media comes as base64 in one frame, and a frame over 16 MiB would end the connection. */
export const MAX_MEDIA_BYTES = 11 * 1024 * 1024;

/** Names media by its message's id and its place there, when its address cannot be stored. */
export const IN_MESSAGE = /^message\/(-?\d+)\/(\d+)$/;

const CQ_CODE = /\[CQ:([^,[\]]+)(,[^[\]]*)?\]/g;
const ESCAPES: Record<string, string> = { '&amp;': '&', '&#91;': '[', '&#93;': ']', '&#44;': ',' };
const MEDIA = new Set(['image', 'record', 'video', 'file']);

/** One pass, so that `&amp;#91;` ends as `&#91;`. Commas are escaped only in parameters. */
function decode(text: string, escapes = /&(amp|#91|#93);/g): string {
  return text.replace(escapes, (escape) => ESCAPES[escape]!);
}

function parseParameter(parameter: string): [string, string] {
  const [key = '', ...value] = parameter.split('=');
  return [key, decode(value.join('='), /&(amp|#91|#93|#44);/g)];
}

function parseCq(message: string): Segment[] {
  const segments: Segment[] = [];
  let position = 0;
  const takeTextUpTo = (end: number): void => {
    const text = decode(message.slice(position, end));
    if (text !== '') segments.push({ type: 'text', data: { text } });
  };
  for (const { 0: code, 1: type, 2: parameters = '', index } of message.matchAll(CQ_CODE)) {
    takeTextUpTo(index);
    const data = Object.fromEntries(parameters.split(',').slice(1).map(parseParameter));
    segments.push({ type: type!, data });
    position = index + code.length;
  }
  takeTextUpTo(message.length);
  return segments;
}

export const wireId = z.union([z.string().min(1), z.number()]).transform(String);

export const wireSegments = z.array(
  z
    .object({ type: z.string(), data: z.record(z.string(), z.unknown()).nullish() })
    .transform(({ type, data }): Segment => ({ type, data: data ?? {} })),
);

export const wireMessage = z.union([z.string().transform(parseCq), wireSegments]);

/** Servers send what they know of a sender, which may be nothing. */
export const wireSender = z
  .object({
    user_id: wireId.nullish(),
    nickname: z.string().nullish(),
    card: z.string().nullish(),
    is_robot: z.unknown().optional(),
  })
  .catch({});

export function toAuthor(sender: z.output<typeof wireSender>): Author | undefined {
  const { user_id: id, card, nickname, is_robot: isBot } = sender;
  if (!id) return undefined;
  return {
    id,
    displayName: card || nickname || undefined,
    ...(typeof isBot === 'boolean' && { isBot }),
  };
}

export function isWebAddress(value: unknown): value is string {
  return typeof value === 'string' && /^https?:\/\//i.test(value) && !value.includes(HIDDEN);
}

function isUsable(value: unknown): value is string {
  return typeof value === 'string' && value !== '' && !value.includes(HIDDEN);
}

/** NapCat's `file` is a name. Lagrange's is an address, and it gives a `filename`. */
function toMedia(type: string, data: Segment['data'], place?: string): MediaRef | undefined {
  const { file, url, filename, file_name, name } = data;
  const size = Number(data.file_size ?? data.size);
  const about = {
    file_name: [filename, file_name, name, file]
      .filter(isUsable)
      .find((each) => !/[/\\]/.test(each)),
    size: size > 0 ? size : undefined,
  };
  if (isWebAddress(url)) return { kind: 'url', value: url, ...about };
  // Two files can have one name.
  const id = [type === 'file' && data.file_id, file].find(isUsable);
  const needsAddress = !id || size > MAX_MEDIA_BYTES;
  const value = place && needsAddress && String(url).includes(HIDDEN) ? place : id;
  return value ? { kind: 'file', value, ...about } : undefined;
}

/** Makes ids strings, marks a mention of the bot, and gives media a reference to resolve. */
export function normalise(
  { type, data }: Segment,
  selfId: string | undefined,
  place?: string,
): Segment {
  if (type === 'at') {
    const qq = String(data.qq);
    return { type, data: { ...data, qq, self: qq === selfId } };
  }
  if (MEDIA.has(type)) {
    const { url, ...rest } = data;
    return {
      type,
      data: { ...rest, ...(isWebAddress(url) && { url }), media: toMedia(type, data, place) },
    };
  }
  if (type === 'forward') return { type, data: { id: String(data.id) } };
  return { type, data: typeof data.id === 'number' ? { ...data, id: String(data.id) } : data };
}

/** The segments of a message that can be read again by its id. */
export function normaliseMessage(
  id: string,
  segments: Segment[],
  selfId: string | undefined,
): Segment[] {
  return segments.map((segment, index) => normalise(segment, selfId, `message/${id}/${index}`));
}
