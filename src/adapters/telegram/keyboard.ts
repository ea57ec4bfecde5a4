/**
 * Buttons, and the data that comes back with a press.
 *
 * With a press on an old message, Telegram names only the chat, and not the topic. A question can
 * stay open for that long, so the data of its buttons ends with `#<topic>`.
 */
import type { InlineKeyboardMarkup } from '@grammyjs/types';
import type { ChatChannelData } from '../../adapter-kit/channel-data.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { QUESTION_VALUE_PREFIX } from '../../messages/press-id.ts';

const MAX_DATA_BYTES = 64;

/** The reference states none of these. Telegram is reported to drop a row's ninth button, and to take 100 in all. */
export const BUTTON_LIMITS = { perRow: 8, rows: 12, label: 64 };

function toData(value: string, topic: number | undefined): string {
  const data = topic && value.startsWith(QUESTION_VALUE_PREFIX) ? `${value}#${topic}` : value;
  if (Buffer.byteLength(data) <= MAX_DATA_BYTES) return data;
  throw new PlatformMessageRejectedError(
    `Telegram takes ${MAX_DATA_BYTES} bytes as a button's value. Give the button a short key, and keep the rest in turn.state.`,
  );
}

export function parseData(data: string): { value: string; topic?: number } {
  const match = data.startsWith(QUESTION_VALUE_PREFIX) && /^(.+)#(\d+)$/s.exec(data);
  return match ? { value: match[1]!, topic: Number(match[2]) } : { value: data };
}

export function toKeyboard(
  buttons: ChatChannelData['buttons'],
  topic: number | undefined,
): InlineKeyboardMarkup | undefined {
  const rows = buttons
    ?.filter((row) => row.length > 0)
    .map((row) =>
      row.map(({ label, value = '' }) => ({ text: label, callback_data: toData(value, topic) })),
    );
  return rows?.length ? { inline_keyboard: rows } : undefined;
}
