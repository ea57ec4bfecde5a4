import type {
  APIApplicationCommandInteraction,
  APIInteraction,
  APIMessageComponentInteraction,
  GatewayDispatchPayload,
  GatewayMessageCreateDispatchData,
  GatewayMessageDeleteBulkDispatchData,
  GatewayMessageDeleteDispatchData,
  GatewayMessageReactionAddDispatchData,
} from 'discord-api-types/v10';
import { createGuard, type Narrowed } from '../../adapter-kit/narrow.ts';
import type { EndpointRef } from '../../core/message.ts';
import type { DiscordClient } from './client.ts';

type WithoutToken<Data> = Data extends { token: string } ? Omit<Data, 'token'> : Data;

type MessageRaw =
  | GatewayMessageCreateDispatchData
  | WithoutToken<APIApplicationCommandInteraction | APIMessageComponentInteraction>;

type RawOf<Value> = Value extends { segments: unknown }
  ? MessageRaw
  : Value extends { kind: 'reaction' }
    ? GatewayMessageReactionAddDispatchData
    : Value extends { kind: 'delete' }
      ? GatewayMessageDeleteDispatchData | GatewayMessageDeleteBulkDispatchData
      : WithoutToken<APIInteraction | NonNullable<GatewayDispatchPayload['d']>>;

type OnDiscord<Value> = Value extends unknown
  ? Narrowed<Value, 'discord', RawOf<Value>, DiscordClient>
  : never;

type DiscordGuard = <Value extends { readonly endpoint: EndpointRef }>(
  value: Value | NoInfer<OnDiscord<Value>>,
) => value is OnDiscord<Value>;

/** Tells whether a message, an event or a turn is on Discord, and types its `raw` or `client`. */
export const isDiscord = createGuard('discord') as DiscordGuard;
