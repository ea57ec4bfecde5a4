/** Puts a row's payload into words. A payload may be of any shape, so nothing here throws. */
import { unescape } from 'node:querystring';
import { parseJson } from '../../core/json.ts';
import { truncate } from './format.ts';

/** The events that are not messages, each with what to call it. Their ids begin `hawser:<kind>/`. */
const EVENT_NOUNS = {
  chat: 'chat event',
  timer: 'timer',
  cron: 'repeating timer',
  app: 'event',
  answer: 'answer to',
  question: 'deadline of the question',
  failure: 'failure event',
  undelivered: 'undelivered event',
  history: 'read of history',
  held: 'event waiting for history',
} as const;

/** The outbox rows that change a message, each with what to call it. */
const CHANGE_NOUNS = {
  edit: 'edit',
  delete: 'deletion',
  react: 'reaction',
  dismiss: 'dismissal of a command',
  removeButtons: 'removal of buttons',
} as const;

/** The ids that a turn gives to those rows. */
const CHANGE_ID = /\.(closed|dismiss|(edit|delete|react)\.\d+)$/;

/** What a row holds. `cron` is a repeating timer that is due, and `question` a question's deadline. */
export type RowKind = 'message' | 'send' | keyof typeof CHANGE_NOUNS | keyof typeof EVENT_NOUNS;

export interface Contents {
  kind: RowKind;
  /** The application's name for the timer, event, question or send. */
  name?: string;
  /** The text of the message or send, if it has any. */
  text?: string;
  /** What it holds beside that, in words. */
  summary?: string;
}

type Fields = Record<string, unknown>;

const MAX_NAME_LENGTH = 100;
const NOUNS = { message: 'message', send: 'send', ...CHANGE_NOUNS, ...EVENT_NOUNS };

function fieldsOf(value: unknown): Fields {
  return Object(value) as Fields;
}

function stringOrNothing(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function join(separator: string, ...texts: unknown[]): string {
  return texts.filter((text) => typeof text === 'string' && text !== '').join(separator);
}

function eventKindOf(id: string): keyof typeof EVENT_NOUNS | undefined {
  const kind = /^hawser:(\w+)\//.exec(id)?.[1] ?? '';
  return Object.hasOwn(EVENT_NOUNS, kind) ? (kind as keyof typeof EVENT_NOUNS) : undefined;
}

function summariseChat({ kind, name, emoji, added, member, target, author }: Fields): string {
  const about = fieldsOf(member ?? target).id;
  if (kind !== 'reaction') return join(' ', kind, name, about);
  const by = stringOrNothing(fieldsOf(author).id);
  return join(' ', kind, emoji, added ? 'added to' : 'removed from', about, by && `by ${by}`);
}

/** An event that another holds. */
function summariseInner({ kind, name, message, event }: Fields): string {
  if (kind === 'chat') return summariseChat(fieldsOf(event));
  return join(' ', kind ?? 'message', name, textOf([message]));
}

function summarise(kind: unknown, event: Fields): string {
  const named = (detail?: string): string => join(' ', event.name, detail, data);
  const data = JSON.stringify(event.data);
  const error = fieldsOf(event.error).message;
  switch (kind) {
    case 'chat':
      return summariseChat(fieldsOf(event.event));
    case 'cron':
      return named(`(${join(' ', event.cron, event.timeZone)})`);
    case 'answer':
      return named(event.value === undefined ? '(timed out)' : `= ${JSON.stringify(event.value)}`);
    case 'question':
      return named('(timed out)');
    case 'held':
      return event.row
        ? summariseInner(fieldsOf(parseJson(String(fieldsOf(event.row).payload))))
        : '';
    case 'undelivered':
      return join(': ', event.name, error);
    case 'failure':
      return join(': ', summariseInner(fieldsOf(event.failed)), error);
    default:
      return named();
  }
}

function textOf(parts: unknown[]): string | undefined {
  const texts = parts.flatMap((part) => stringOrNothing(fieldsOf(part).text) ?? []);
  return texts.length > 0 ? texts.join('\n') : undefined;
}

/** An upload is shown by its name, since its address may hold all its bytes. */
function nameOfFile(url: string): string {
  if (!/^data:/i.test(url)) return url;
  return unescape(/^data:[^,]*?;name=([^;,]+)/i.exec(url)?.[1] ?? 'an upload');
}

function summariseFiles(parts: unknown[]): string | undefined {
  const urls = parts
    .map(fieldsOf)
    .flatMap(({ mediaUrl, payload }) => mediaUrl ?? fieldsOf(payload).mediaUrls);
  const names = urls.filter((url) => typeof url === 'string').map(nameOfFile);
  return names.length > 0 ? `Files: ${names.join(', ')}` : undefined;
}

function summariseChange({ kind, name, messageId, emoji, text, part }: Fields): string {
  const target = typeof name === 'string' ? quoteName(name) : join(' ', 'message', messageId);
  if (kind === 'edit') return join(': ', `Edit ${target}`, text);
  if (kind === 'delete') return `Delete ${target}`;
  if (kind === 'react') return join(' ', 'React to', target, 'with', emoji);
  if (kind === 'dismiss') return join(' ', 'Stop waiting for an answer to the command', messageId);
  return join(': ', 'Remove the buttons of a closed question', textOf([part]));
}

/** Without its payload, a row is known by its id alone. */
export function contentsOf(direction: 'in' | 'out', id: string, payload?: unknown): Contents {
  const fields = fieldsOf(payload);
  const parts: unknown[] = Array.isArray(fields.parts) ? fields.parts : [fields.message];
  const name = stringOrNothing(fields.name);
  if (direction === 'in') {
    const kind = eventKindOf(id);
    if (!kind) return { kind: 'message', text: textOf(parts) };
    return { kind, name, summary: summarise(kind, fields) || undefined };
  }
  const first = fieldsOf(parts[0]);
  if (typeof first.kind === 'string' && Object.hasOwn(CHANGE_NOUNS, first.kind))
    return { kind: first.kind as RowKind, name, summary: summariseChange(first) };
  const [text, summary] = [textOf(parts), summariseFiles(parts)];
  return { kind: 'send', name, text: summary && !text?.trim() ? undefined : text, summary };
}

/** Whether a row's payload would tell more of what to call it. Other payloads may be very large. */
export function needsPayload(direction: 'in' | 'out', id: string): boolean {
  return direction === 'in' ? eventKindOf(id) !== undefined : CHANGE_ID.test(id);
}

export function quoteName(name: string): string {
  const { shown, omitted } = truncate(name, MAX_NAME_LENGTH);
  return `"${shown}${omitted > 0 ? '…' : ''}"`;
}

/** Begins a sentence about a row: `Message help/81`, or `Timer "remind" (hawser:timer/…)`. */
export function subjectOf(id: string, { kind, name }: Contents): string {
  const noun = NOUNS[kind];
  const which = name === undefined ? id : `${quoteName(name)} (${id})`;
  return `${noun[0]!.toUpperCase()}${noun.slice(1)} ${which}`;
}
