/**
 * Sends a message that only one user sees, as a follow-up to their command or press.
 *
 * - A follow-up to a response that is still "thinking" would be written into it, in public. So that
 *   response is deleted first.
 * - A follow-up has no nonce, and no history shows it. One that may have arrived is parked.
 */
import { MessageFlags, RESTJSONErrorCodes as Codes } from 'discord-api-types/v10';
import type { APIMessage, RESTPostAPIChannelMessageJSONBody } from 'discord-api-types/v10';
import type { Recent } from '../../adapter-kit/recent.ts';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { messageOf, PlatformMessageNotDispatchedError } from '../../core/errors.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { SendContext } from '../../core/outbound.ts';
import type { DiscordClient } from './client.ts';
import { isEphemeral, type Interactions, type OpenInteraction } from './interactions.ts';
import { isThinking } from './read-back.ts';

interface Services {
  readonly client: DiscordClient;
  readonly interactions: Interactions;
  /** Is told of each message that the bot deletes. */
  readonly deleted: Recent<true>;
}

/** Whether a payload's `channelData` asks for an ephemeral message. */
export function wantsEphemeral({ ephemeral }: Record<string, unknown> = {}): boolean {
  if (!ephemeral || ephemeral === true) return ephemeral === true;
  throw new PlatformMessageRejectedError(
    "On Discord, channelData.ephemeral can only be true, for the user of a command or press. It takes no user's id.",
  );
}

/** The press that a send quotes, or else the command whose turn made it. */
function interactionOf({ replyToId, interactionId }: SendContext): string {
  const id = replyToId?.split(':')[1] ?? interactionId;
  if (id !== undefined) return id;
  throw new PlatformMessageRejectedError(
    'On Discord, only the reply to a slash command, or one to a press with { quote: true }, can be ephemeral. Send anything else to a direct chat.',
  );
}

async function deleteThinking(
  { client, deleted }: Services,
  { path }: OpenInteraction,
  { signal }: SendContext,
): Promise<void> {
  try {
    const response = await client.request<APIMessage>('GET', path, { signal });
    if (!isThinking(response)) return;
    deleted.set(response.id, true);
    await client.request('DELETE', path, { signal });
  } catch (cause) {
    if (isRefusal(cause, { reason: Codes.UnknownMessage })) return;
    if (cause instanceof PlatformMessageRejectedError) throw cause;
    // The message itself has not left, so it can be tried again.
    throw new PlatformMessageNotDispatchedError(messageOf(cause), { cause });
  }
}

export async function followUp(
  services: Services,
  context: SendContext,
  { body, files }: { body: RESTPostAPIChannelMessageJSONBody; files: File[] },
): Promise<APIMessage> {
  const { client, interactions, deleted } = services;
  const { isRepeat, idempotencyKey, signal } = context;
  const id = interactionOf(context);
  if (isRepeat) {
    throw new PlatformMessageRejectedError(
      'This ephemeral message may have arrived, and Discord cannot tell. Ask its user before you send it again.',
    );
  }
  const { content, allowed_mentions, components, embeds, attachments } = body;
  const flags = (body.flags ?? 0) | MessageFlags.Ephemeral;
  const fields = { content, allowed_mentions, components, embeds, attachments, flags };
  const sent = await interactions.withToken(id, async (open) => {
    if (open.mayBeThinking) await deleteThinking(services, open, context);
    open.mayBeThinking = false;
    open.answerKey ??= idempotencyKey;
    const options = { body: fields, files, signal };
    const message = await client.request<APIMessage>('POST', open.webhook, options);
    if (!message?.id) throw new Error('The answer names no message. Check baseUrl.');
    const path = `${open.webhook}/messages/${message.id}`;
    interactions.setRoute(message.id, id, path);
    if (isEphemeral(message)) return message;
    deleted.set(message.id, true);
    await client.request('DELETE', path, { signal });
    throw new PlatformMessageRejectedError(
      'Discord showed this ephemeral message to everyone, so it was deleted. Check that no other program answers with this token.',
    );
  });
  if (sent) return sent.result;
  throw new PlatformMessageRejectedError(
    'An ephemeral message needs the token of its command or press. That is gone after 15 minutes, a restart, a reload or a failed acknowledgement. Ask the user to try again.',
  );
}
