/** Looks in a channel for the response to a command, once its token is gone. */
import { MessageFlags } from 'discord-api-types/v10';
import type { APIMessage, RESTPostAPIChannelMessageJSONBody } from 'discord-api-types/v10';
import type { PlaceContext } from '../../core/outbound.ts';
import { channelPath, snowflake, type DiscordClient } from './client.ts';

const PAGE = 100;

type Shown = Pick<
  RESTPostAPIChannelMessageJSONBody | APIMessage,
  'content' | 'attachments' | 'components'
>;

/** `hidden`: the channel does not show whether there is a response. */
export async function findResponse(
  client: DiscordClient,
  place: PlaceContext,
  commandId: string,
): Promise<APIMessage | 'none' | 'hidden'> {
  const read = (query: string): Promise<APIMessage[]> =>
    client.request('GET', `${channelPath(place)}/messages?${query}`, { signal: place.signal });
  // Ids grow with time, and a response is made within 3 s of its command.
  const later = await read(`after=${snowflake(commandId)}&limit=${PAGE}`);
  const response = later.find((message) => message.interaction_metadata?.id === commandId);
  if (response) return response;
  if (later.length > 0) return later.length < PAGE ? 'none' : 'hidden';
  // A bot that may not read a server channel's history is given an empty list.
  const mayRead = place.conversation?.kind === 'private' || (await read('limit=1')).length > 0;
  return mayRead ? 'none' : 'hidden';
}

export function isThinking({ flags }: APIMessage): boolean {
  return Boolean((flags ?? 0) & MessageFlags.Loading);
}

/** Discord trims a text, and writes a custom emoji that the bot may not use as `:name:`. */
function outlineOf({ content = '', attachments = [], components = [] }: Shown): string {
  const text = content.replace(/<a?(:\w+:)\d+>/g, '$1').replace(/[\s\p{C}]/gu, '');
  const buttons = components.flatMap(
    (row) => ('components' in row ? row.components : []) as object[],
  );
  const labels = buttons.map((button) => Object(button).label);
  return JSON.stringify([text, attachments.length, labels]);
}

/** Whether `message` is what a request with this body would have left. */
export function isMadeFrom(message: APIMessage, body: Shown): boolean {
  return outlineOf(message) === outlineOf(body);
}
