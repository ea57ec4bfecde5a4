/** What Telegram refuses in a call's parameters, whatever its state. Each check gives the reason, if there is one. */
import { readFileSync } from 'node:fs';
import { parseText } from './telegram-text.ts';
import type { Fields } from './telegram-wire.ts';

export const PROVIDER_TOKEN = '284685063:TEST:made-up-provider';

const TYPES = new URL('../../node_modules/@grammyjs/types/message.d.ts', import.meta.url);
const REACTIONS = /emoji: ("👍".*);/u.exec(readFileSync(TYPES, 'utf8'))![1].split(' | ');

const hasHost = (url: string) => /^tg:|^https?:\/\/[^/?#]*[.[]/i.test(url);
const isWithin = (text = '', max: number) => text !== '' && Array.from(text).length <= max;

function checkEntities(text: string, entities: Fields[] = []) {
  for (const { type, offset, length, url } of entities) {
    if (offset + length > text.length)
      return `entity beginning at UTF-16 offset ${offset} ends after the end of the text at UTF-16 offset ${offset + length}`;
    if (type === 'text_link' && !hasHost(url))
      return `entity URL '${url}' is invalid: Wrong HTTP URL`;
  }
  return undefined;
}

/** The text and its entities, or Telegram's reason for refusing them. */
export function readText({ text, caption, parse_mode, entities, caption_entities }: Fields) {
  try {
    const given = entities ?? caption_entities;
    const parsed = parseText(text ?? caption ?? '', parse_mode, given);
    const objection = checkEntities(parsed.text, given);
    if (objection) return objection;
    const { length } = Array.from(parsed.text);
    if (text === undefined) {
      if (length > 1024) return 'message caption is too long';
      return caption === undefined
        ? {}
        : { caption: parsed.text, caption_entities: parsed.entities };
    }
    if (parsed.text.trim() === '') return 'message text is empty';
    return length > 4096 ? 'message is too long' : parsed;
  } catch (error) {
    return (error as Error).message;
  }
}

export function checkButtons({ reply_markup }: Fields) {
  for (const { url, callback_data } of reply_markup?.inline_keyboard.flat() ?? []) {
    if (url === undefined) {
      if (!callback_data || Buffer.byteLength(callback_data) > 64) return 'BUTTON_DATA_INVALID';
    } else if (!hasHost(url))
      return `inline keyboard button URL '${url}' is invalid: Wrong HTTP URL`;
  }
  return undefined;
}

export function checkReaction({ reaction = [] }: Fields) {
  const isAllowed = ({ type, emoji, custom_emoji_id }: Fields) =>
    type === 'emoji' ? REACTIONS.includes(`"${emoji}"`) : /^\d+$/.test(custom_emoji_id);
  if (reaction.length > 1) return 'REACTIONS_TOO_MANY';
  return reaction.every(isAllowed) ? undefined : 'REACTION_INVALID';
}

export function checkCommands({ commands }: Fields) {
  if (commands.length > 100) return 'BOT_COMMANDS_TOO_MUCH';
  for (const { command, description } of commands) {
    if (!/^[a-z0-9_]{1,32}$/.test(command)) return 'BOT_COMMAND_INVALID';
    if (!isWithin(description, 256)) return 'BOT_COMMAND_DESCRIPTION_INVALID';
  }
  return undefined;
}

/** The reference gives these rules, and not their wording. */
export function checkInvoice(params: Fields) {
  const { title, description, payload, currency, prices, provider_token = '' } = params;
  if (!isWithin(title, 32) || !isWithin(description, 255)) return 'invalid title or description';
  if (!payload || Buffer.byteLength(payload) > 128) return 'INVOICE_PAYLOAD_INVALID';
  if (provider_token !== (currency === 'XTR' ? '' : PROVIDER_TOKEN))
    return 'PAYMENT_PROVIDER_INVALID';
  return currency === 'XTR' && prices.length !== 1 ? 'STARS_INVOICE_INVALID' : undefined;
}
