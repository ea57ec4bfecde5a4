// `toEqualTypeOf` tells `any` from every other type.
import { expectTypeOf } from 'expect-type';
import { createRouter, type Control, type Message, type Turn } from 'hawser';
import type { TurnEvent, TurnMessage } from 'hawser';
import { isDiscord, type DiscordClient } from 'hawser/adapters/discord';
import { isNtfy, type NtfyClient, type NtfyItem } from 'hawser/adapters/ntfy';
import { isOneBot, type OneBotClient, type OneBotEvent } from 'hawser/adapters/onebot';
import { isSlack, type SlackClient } from 'hawser/adapters/slack';
import { isTelegram, type TelegramClient, type TelegramUpdate } from 'hawser/adapters/telegram';

interface Tally {
  count: number;
}

declare function takesTurn(turn: Turn<Tally>): void;

export function onMessage(message: TurnMessage): void {
  if (isTelegram(message)) {
    expectTypeOf(message.raw).toEqualTypeOf<TelegramUpdate>();
    // @ts-expect-error -- an update has no such key
    console.log(message.raw.mesage);
  } else if (isDiscord(message)) {
    expectTypeOf(message.raw.id).toEqualTypeOf<string>();
  } else if (isSlack(message)) {
    expectTypeOf(message.raw).not.toBeAny();
    expectTypeOf(message.raw).not.toBeNever();
  } else if (isOneBot(message)) {
    expectTypeOf(message.raw).toEqualTypeOf<OneBotEvent>();
  } else if (isNtfy(message)) {
    expectTypeOf(message.raw).toEqualTypeOf<NtfyItem>();
  } else {
    expectTypeOf(message).toEqualTypeOf<TurnMessage>();
  }
  expectTypeOf(message.raw).toBeAny();
}

export function onPlainMessage(message: Message): void {
  if (isTelegram(message)) expectTypeOf(message.raw).toEqualTypeOf<TelegramUpdate>();
  else expectTypeOf(message.raw).toBeUnknown();
}

export function onEvent(event: TurnEvent): void {
  if (event.kind === 'platform' && isTelegram(event)) {
    expectTypeOf(event.raw).toEqualTypeOf<TelegramUpdate>();
    expectTypeOf(event.kind).toEqualTypeOf<'platform'>();
  }
  if (event.kind === 'reaction' && isDiscord(event)) {
    expectTypeOf(event.raw.message_id).toEqualTypeOf<string>();
    expectTypeOf(event.added).toEqualTypeOf<boolean>();
  }
  if (!isTelegram(event)) expectTypeOf(event).toEqualTypeOf<TurnEvent>();
  else if (event.kind === 'join') expectTypeOf(event.raw).toEqualTypeOf<TelegramUpdate>();
  else if (event.kind === 'timer') expectTypeOf(event).not.toHaveProperty('raw');
}

export function onTurn(turn: Turn<Tally>): void {
  if (isTelegram(turn)) {
    expectTypeOf(turn.client).toEqualTypeOf<TelegramClient>();
    turn.state = { count: 1 };
    // @ts-expect-error -- the count is a number
    turn.state = { count: 'one' };
    turn.edit('a');
    turn.edit('menu', 'a');
    takesTurn(turn);
  } else if (isDiscord(turn)) expectTypeOf(turn.client).toEqualTypeOf<DiscordClient>();
  else if (isSlack(turn)) expectTypeOf(turn.client).toEqualTypeOf<SlackClient>();
  else if (isOneBot(turn)) expectTypeOf(turn.client).toEqualTypeOf<OneBotClient>();
  else if (isNtfy(turn)) expectTypeOf(turn.client).toEqualTypeOf<NtfyClient>();
  else turn.state = { count: 2 };
}

export function onAnyTurn<State>(turn: Turn<State>, state: State): void {
  if (!isSlack(turn)) return turn.reply('Only on Slack');
  expectTypeOf(turn.client).toEqualTypeOf<SlackClient>();
  turn.state = state;
}

export function onControl(control: Control): void {
  if (isTelegram(control)) expectTypeOf(control.client).toEqualTypeOf<TelegramClient>();
  else if (isDiscord(control)) expectTypeOf(control.client).toEqualTypeOf<DiscordClient>();
  else if (isSlack(control)) expectTypeOf(control.client).toEqualTypeOf<SlackClient>();
  else if (isOneBot(control)) expectTypeOf(control.client).toEqualTypeOf<OneBotClient>();
  else if (isNtfy(control)) expectTypeOf(control.client).toEqualTypeOf<NtfyClient>();
  else control.cancel();
}

createRouter()
  .command('start', (message, turn) => {
    if (!isTelegram(message) || !isTelegram(turn)) return turn.reply(message.command.args);
    expectTypeOf(message.raw).toEqualTypeOf<TelegramUpdate>();
    expectTypeOf(message.command.args).toEqualTypeOf<string>();
    expectTypeOf(turn.client).toEqualTypeOf<TelegramClient>();
  })
  .on('platform', 'pre_checkout_query', (event) => {
    if (isTelegram(event)) expectTypeOf(event.raw).toEqualTypeOf<TelegramUpdate>();
    else expectTypeOf(event.name).toEqualTypeOf<string>();
  });
