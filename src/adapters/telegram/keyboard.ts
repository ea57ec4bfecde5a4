/**
 * Buttons, and the data that comes back with a press.
 *
 * With a press on an old message, Telegram names only the chat, and not the topic. A question can
 * stay open for that long, so the data of its buttons ends with `#<topic>`.
 */
import type { InlineKeyboardMarkup } from '@grammyjs/types';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { Button, ButtonRows } from '../../core/outbound.ts';
import { QUESTION_VALUE_PREFIX } from '../../messages/press-id.ts';

const MAX_DATA_BYTES = 64;

/** The reference states none of these. Telegram is reported to drop a row's ninth button, and to take 100 in all. */
export const BUTTON_LIMITS = { perRow: 8, rows: 12, label: 64 };

const VALUE_TOO_LONG = `Telegram takes ${MAX_DATA_BYTES} bytes as a button's value. Give the button a short key, and keep the rest in turn.state.`;

function findProblemIn({ value, url }: Button): string | undefined {
  if (url === undefined)
    return Buffer.byteLength(value) > MAX_DATA_BYTES ? VALUE_TOO_LONG : undefined;
  const host = URL.canParse(url) ? new URL(url).hostname : '';
  if (/[.:]/.test(host)) return undefined;
  return 'Telegram refuses a link button whose host has no dot, such as localhost. Give a full name or an IP address.';
}

export function findProblem(rows: ButtonRows): string | undefined {
  return rows.flat().map(findProblemIn).find(Boolean);
}

function toData(value: string, topic: number | undefined): string {
  const data = topic && value.startsWith(QUESTION_VALUE_PREFIX) ? `${value}#${topic}` : value;
  if (Buffer.byteLength(data) <= MAX_DATA_BYTES) return data;
  throw new PlatformMessageRejectedError(VALUE_TOO_LONG);
}

export function parseData(data: string): { value: string; topic?: number } {
  const match = data.startsWith(QUESTION_VALUE_PREFIX) && /^(.+)#(\d+)$/s.exec(data);
  return match ? { value: match[1]!, topic: Number(match[2]) } : { value: data };
}

export function toKeyboard(
  buttons: ButtonRows | undefined,
  topic: number | undefined,
): InlineKeyboardMarkup | undefined {
  const rows = buttons
    ?.filter((row) => row.length > 0)
    .map((row) =>
      row.map(({ label: text, value, url }) =>
        url === undefined ? { text, callback_data: toData(value, topic) } : { text, url },
      ),
    );
  return rows?.length ? { inline_keyboard: rows } : undefined;
}
