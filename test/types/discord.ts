import { expectTypeOf } from 'expect-type';
import type { Turn, TurnEvent, TurnMessage } from 'hawser';
import { discord, isDiscord, type DiscordClient } from 'hawser/adapters/discord';

declare const token: string;
declare const message: TurnMessage;
declare const event: TurnEvent;
declare const turn: Turn;

discord({ token, commands: { start: 'Show the menu' }, events: ['GUILD_BAN_ADD'] });
// @ts-expect-error There is no such event.
discord({ token, events: ['GUILD_BAN'] });

if (isDiscord(turn)) expectTypeOf(turn.client).toEqualTypeOf<DiscordClient>();

if (isDiscord(message)) {
  expectTypeOf(message.raw.guild_id).toEqualTypeOf<string | undefined>();
  if ('content' in message.raw) expectTypeOf(message.raw.pinned).toEqualTypeOf<boolean>();
  // @ts-expect-error An interaction's token is never stored.
  else expectTypeOf(message.raw.token);
} else {
  expectTypeOf(message.text).toEqualTypeOf<string>();
}

if (isDiscord(event) && event.kind === 'reaction')
  expectTypeOf(event.raw.burst).toEqualTypeOf<boolean>();
if (event.kind === 'reaction' && isDiscord(event))
  expectTypeOf(event.raw.burst).toEqualTypeOf<boolean>();
if (event.kind === 'platform' && isDiscord(event)) {
  expectTypeOf(event.raw).not.toBeAny();
  if ('sku_id' in event.raw) expectTypeOf(event.raw.sku_id).toEqualTypeOf<string>();
}
