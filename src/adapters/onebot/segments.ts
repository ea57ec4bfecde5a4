/** Both of the protocol's message formats, read into the runtime's segments. */
import { z } from 'zod';
import type { MediaRef } from '../../core/content.ts';
import type { Author, Segment } from '../../core/message.ts';
import { HIDDEN } from './rkey.ts';

/** Segments, or a string with CQ codes in it. */
export type WireMessage = string | readonly Segment[];

/** Media comes as base64 in one frame, and a frame over 16 MiB would end the connection. */
export const MAX_MEDIA_BYTES = 11 * 1024 * 1024;

const CQ_CODE = /\[CQ:([^,[\]]+)(,[^[\]]*)?\]/g;
const ESCAPES: Record<string, string> = { '&amp;': '&', '&#91;': '[', '&#93;': ']', '&#44;': ',' };
const MEDIA = new Set(['image', 'record', 'video']);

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
  .object({ user_id: wireId.nullish(), nickname: z.string().nullish(), card: z.string().nullish() })
  .catch({});

export function toAuthor(sender: z.output<typeof wireSender>): Author | undefined {
  const { user_id: id, card, nickname } = sender;
  return id ? { id, displayName: card || nickname || undefined } : undefined;
}

export function isWebAddress(value: unknown): value is string {
  return typeof value === 'string' && /^https?:\/\//i.test(value) && !value.includes(HIDDEN);
}

function toMedia({ file, url, file_size }: Segment['data']): MediaRef | undefined {
  if (isWebAddress(url)) return { kind: 'url', value: url };
  // The size is given only where a lookup must refuse the file.
  const size = Number(file_size);
  return typeof file === 'string' && !file.includes(HIDDEN)
    ? { kind: 'file', value: file, ...(size > MAX_MEDIA_BYTES && { size }) }
    : undefined;
}

/** Makes ids strings, marks a mention of the bot, and gives media a reference to resolve. */
export function normalise({ type, data }: Segment, selfId: string | undefined): Segment {
  if (type === 'at') {
    const qq = String(data.qq);
    return { type, data: { ...data, qq, self: qq === selfId } };
  }
  if (MEDIA.has(type)) {
    const { url, ...rest } = data;
    return { type, data: { ...rest, ...(isWebAddress(url) && { url }), media: toMedia(data) } };
  }
  if (type === 'forward') return { type, data: { id: String(data.id) } };
  return { type, data: typeof data.id === 'number' ? { ...data, id: String(data.id) } : data };
}
