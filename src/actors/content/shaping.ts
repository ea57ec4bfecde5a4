/** Turns what an adapter answers into a result that is whole, clean and within its budgets. */
import { isAbsolute } from 'node:path';
import { z } from 'zod';
import type { ContentFailure, ContentReference, ContentResult } from '../../core/content.ts';
import type { ContentValues, ForwardEntry, MediaRef, ResolveOptions } from '../../core/content.ts';
import type { Author, Segment } from '../../core/message.ts';
import { carriesCredential, cleanField, cleanText, withoutCredentials } from './cleaning.ts';

export interface ContentSource {
  /** One lookup. It never rejects. */
  ask(reference: ContentReference): Promise<unknown>;
  redact: (text: string) => string;
}

type Budgets = Omit<ResolveOptions, 'signal'>;

/** The budget for everything but text, over the whole result. A field costs `FIELD_SIZE` plus its characters. */
const MAX_OTHER_SIZE = 1_000_000;
const FIELD_SIZE = 16;
const MAX_NESTING = 16;
const LONGEST_MESSAGE = 4000;

const answerSchema = z.union([
  z.object({
    status: z.literal('resolved'),
    value: z.unknown(),
    truncated: z.unknown().optional(),
  }),
  z.object({
    status: z.enum(['not_found', 'unsupported', 'forbidden', 'expired', 'failed']),
    code: z.string(),
    message: z.string().optional(),
  }),
]);
/** Its items are checked as they are reached, so that what is cut costs nothing. */
const list = z.custom<unknown[]>(Array.isArray);
const segmentSchema = z.object({ type: z.string(), data: z.record(z.string(), z.unknown()) });
const entrySchema = z.object({
  actor: z.object({ id: z.string(), displayName: z.string().optional() }).optional(),
  timestamp: z.number().optional(),
  segments: list,
});
const refSchema = z.object({ conversation: z.looseObject({ id: z.string() }), id: z.string() });
const messageSchema = entrySchema.extend({
  ref: refSchema,
  timestamp: z.number(),
  replyTo: refSchema.optional(),
});
const mediaSchema = z.object({
  kind: z.enum(['url', 'path', 'base64', 'file']),
  value: z.string().min(1),
  mime_type: z.string().optional(),
  file_name: z.string().optional(),
  size: z.number().optional(),
});

const UNRECOGNISED: ContentFailure = { status: 'failed', code: 'unrecognised_response' };

function checkMedia({ kind, value }: MediaRef, source: ContentSource): ContentFailure | undefined {
  if (kind === 'file') return { status: 'unsupported', code: 'opaque_media' };
  if (kind !== 'base64' && carriesCredential(value, source.redact)) {
    return { status: 'forbidden', code: 'credential_in_address' };
  }
  const isValid = {
    url: () => /^https?:\/\//i.test(value) && URL.canParse(value),
    path: () => isAbsolute(value) && !value.includes('\0') && !value.split(/[/\\]/).includes('..'),
    base64: () => value.length % 4 === 0 && !/[^A-Za-z\d+/]/.test(value.replace(/==?$/, '')),
  }[kind]();
  return isValid ? undefined : { status: 'failed', code: 'invalid_media' };
}

export async function shapeContent(
  asked: ContentReference,
  budgets: Budgets,
  source: ContentSource,
): Promise<ContentResult> {
  const { redact } = source;
  const { conversation } = asked.kind === 'message' ? asked.message : asked;
  const left = { entries: budgets.maxEntries, chars: budgets.maxChars, other: MAX_OTHER_SIZE };
  /** A nested lookup that fails uses no entry, so lookups are counted apart. */
  let lookupsLeft = budgets.maxEntries;
  let truncated = false;
  /** Text or data was cut, so everything after it is too. */
  let isOverBudget = false;

  async function lookUp(reference: ContentReference): Promise<{ value: unknown } | ContentFailure> {
    const { data: answer } = answerSchema.safeParse(await source.ask(reference));
    if (!answer) return UNRECOGNISED;
    if (answer.status === 'resolved') {
      truncated ||= answer.truncated === true;
      return { value: answer.value };
    }
    const message = answer.message && cleanText(answer.message, redact).slice(0, LONGEST_MESSAGE);
    return {
      status: answer.status,
      code: cleanText(answer.code, redact),
      ...(message && { message }),
    };
  }

  function spend(size: number): boolean {
    left.other -= FIELD_SIZE + size;
    if (left.other < 0) truncated = isOverBudget = true;
    return left.other >= 0;
  }

  /** Copies plain data, without addresses that carry a credential. */
  function copy(value: unknown, nesting = 0): unknown {
    if (!spend(typeof value === 'string' ? value.length : 0)) return undefined;
    if (typeof value === 'string' || value instanceof URL) return cleanField(String(value), redact);
    if (typeof value !== 'object' || value === null) {
      return typeof value === 'function' ? undefined : value;
    }
    if (nesting >= MAX_NESTING) return void (truncated = true);
    const fields: [string, unknown][] = [];
    for (const [key, field] of Object.entries(value)) {
      if (!spend(key.length)) break;
      const copied = copy(field, nesting + 1);
      if (copied !== undefined) fields.push([withoutCredentials(key, redact), copied]);
    }
    return Array.isArray(value) ? fields.map(([, item]) => item) : Object.fromEntries(fields);
  }

  /** Cleaned before it is cut, so that no cut hides a credential from the cleaning. */
  function cut(whole: string): string {
    const text = withoutCredentials(whole, redact);
    if (text.length <= left.chars) {
      left.chars -= text.length;
      return text;
    }
    truncated = isOverBudget = true;
    return text.slice(0, left.chars).replace(/[\ud800-\udbff]$/, '');
  }

  /** `path` holds the forwards that this one lies within. Without it, nothing is expanded. */
  async function expand(
    { id, entries }: Segment['data'],
    path: unknown[] | undefined,
  ): Promise<ForwardEntry[] | undefined> {
    if (!path) return undefined;
    const name = typeof id === 'number' ? String(id) : id;
    const isCycle = name !== undefined && path.includes(name);
    if (isCycle || path.length > budgets.maxDepth || left.entries === 0 || isOverBudget) {
      return void (truncated = true);
    }
    if (Array.isArray(entries)) return toEntries(entries, [...path, name]);
    if (typeof name !== 'string') return undefined;
    if (lookupsLeft-- <= 0) return void (truncated = true);
    const found = await lookUp({ kind: 'forward', conversation, forwardId: name });
    const isList = 'value' in found && Array.isArray(found.value);
    return isList ? toEntries(found.value as unknown[], [...path, name]) : undefined;
  }

  async function toSegments(given: unknown[], path?: unknown[]): Promise<Segment[]> {
    const segments: Segment[] = [];
    for (const each of given) {
      const { type, data } = segmentSchema.parse(each);
      if (isOverBudget || !spend(type.length)) break;
      const fields = (...apart: string[]): Segment['data'] =>
        Object(
          copy(Object.fromEntries(Object.entries(data).filter(([key]) => !apart.includes(key)))),
        );
      if (type === 'text') {
        const text = cut(z.string().parse(data.text));
        if (text || !isOverBudget) segments.push({ type, data: { ...fields('text'), text } });
      } else if (type === 'forward') {
        // A platform's own inline `content` would slip past the budgets.
        const reference = fields('entries', 'content');
        const entries = await expand(data, path);
        segments.push({ type, data: entries ? { ...reference, entries } : reference });
      } else segments.push({ type, data: fields() });
    }
    return segments;
  }

  async function toEntries(given: unknown[], path: unknown[]): Promise<ForwardEntry[]> {
    const entries: ForwardEntry[] = [];
    for (const each of given) {
      if (left.entries === 0 || isOverBudget) {
        truncated = true;
        break;
      }
      left.entries -= 1;
      const { segments: parts, ...about } = entrySchema.parse(each);
      const head = copy(about) as { actor?: Author } | undefined;
      const segments = await toSegments(parts, path);
      if (segments.length > 0 || !isOverBudget) entries.push({ ...head, segments });
    }
    return entries;
  }

  async function toValue(found: unknown): Promise<unknown> {
    if (asked.kind === 'forward') return toEntries(list.parse(found), [asked.forwardId]);
    if (asked.kind === 'message') {
      const { segments, ...about } = messageSchema.parse(found);
      return { ...Object(copy(about)), segments: await toSegments(segments) };
    }
    const { value, ...about } = mediaSchema.parse(found);
    return { ...Object(copy(about)), value };
  }

  try {
    const found = await lookUp(asked);
    if (!('value' in found)) return found;
    const value = (await toValue(found.value)) as ContentValues[keyof ContentValues];
    const failure = asked.kind === 'media' && checkMedia(value as MediaRef, source);
    if (failure) return failure;
    // The caller's own reference may hold the address that the adapter has just replaced.
    const reference =
      asked.kind === 'media' && asked.media.kind !== 'base64'
        ? {
            ...asked,
            media: { ...asked.media, value: withoutCredentials(asked.media.value, redact) },
          }
        : asked;
    return { status: 'resolved', reference, value, ...(truncated ? { truncated } : {}) };
  } catch (error) {
    if (error instanceof z.ZodError) return UNRECOGNISED;
    throw error;
  }
}
