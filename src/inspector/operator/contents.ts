/** Puts a row's payload into words. A payload may be of any shape, so nothing here throws. */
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

/** What a row holds. `cron` is a repeating timer that is due, and `question` a question's deadline. */
export type RowKind = 'message' | 'send' | 'removeButtons' | keyof typeof EVENT_NOUNS;

export interface Contents {
  kind: RowKind;
  /** The application's name for the timer, event, question or send. */
  name?: string;
  /** The text of the message or send, if it has any. */
  text?: string;
  /** For the other kinds, what it holds, in words. */
  summary?: string;
}

type Fields = Record<string, unknown>;

const MAX_NAME_LENGTH = 100;
const ROW_NOUNS = { message: 'message', send: 'send', removeButtons: 'removal of buttons' };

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

function summarise(kind: unknown, event: Fields): string {
  const named = (detail?: string): string => join(' ', event.name, detail, data);
  const data = JSON.stringify(event.data);
  const error = fieldsOf(event.error).message;
  switch (kind) {
    case 'chat': {
      const chat = fieldsOf(event.event);
      return join(' ', chat.kind, chat.name, chat.emoji, fieldsOf(chat.member ?? chat.target).id);
    }
    case 'cron':
      return named(`(${join(' ', event.cron, event.timeZone)})`);
    case 'answer':
      return named(event.value === undefined ? '(timed out)' : `= ${JSON.stringify(event.value)}`);
    case 'question':
      return named('(timed out)');
    case 'held':
      return textOf([fieldsOf(parseJson(String(fieldsOf(event.row).payload))).message]) ?? '';
    case 'undelivered':
      return join(': ', event.name, error);
    case 'failure': {
      const failed = fieldsOf(event.failed);
      const what = join(' ', failed.kind ?? 'message', failed.name, textOf([failed.message]));
      return join(': ', what, error);
    }
    default:
      return named();
  }
}

function textOf(parts: unknown[]): string | undefined {
  const texts = parts.flatMap((part) => stringOrNothing(fieldsOf(part).text) ?? []);
  return texts.length > 0 ? texts.join('\n') : undefined;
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
  const { kind, part } = fieldsOf(parts[0]);
  if (kind !== 'removeButtons') return { kind: 'send', name, text: textOf(parts) };
  return { kind, summary: join(': ', 'Remove the buttons of a closed question', textOf([part])) };
}

/** Whether a row's payload would tell more of what to call it. Other payloads may be very large. */
export function needsPayload(direction: 'in' | 'out', id: string): boolean {
  return direction === 'in' ? eventKindOf(id) !== undefined : id.endsWith('.closed');
}

export function quoteName(name: string): string {
  const { shown, omitted } = truncate(name, MAX_NAME_LENGTH);
  return `"${shown}${omitted > 0 ? '…' : ''}"`;
}

/** Begins a sentence about a row: `Message help/81`, or `Timer "remind" (hawser:timer/…)`. */
export function subjectOf(id: string, { kind, name }: Contents): string {
  const noun = { ...ROW_NOUNS, ...EVENT_NOUNS }[kind];
  const which = name === undefined ? id : `${quoteName(name)} (${id})`;
  return `${noun[0]!.toUpperCase()}${noun.slice(1)} ${which}`;
}
