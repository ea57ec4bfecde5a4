/**
 * Answers commands. An acknowledged command has a response that shows "thinking", and the first send
 * of its turn is written into that.
 *
 * - With the token, that call is an edit, and so can be repeated.
 * - Without it, "thinking" is deleted and the send is posted. A late edit then has nothing to land on.
 * - An edit has no nonce. So a repeat without the token is posted only once the channel has shown
 *   that it is not the answer already, and is parked if the channel cannot be read.
 */
import { RESTJSONErrorCodes as Codes } from 'discord-api-types/v10';
import type { APIMessage, RESTPostAPIChannelMessageJSONBody } from 'discord-api-types/v10';
import type { Recent } from '../../adapter-kit/recent.ts';
import { ignoreRefusal } from '../../adapter-kit/refusals.ts';
import { messageOf, PlatformMessageRejectedError } from '../../core/errors.ts';
import type { MessageContext, PlaceContext, SendContext } from '../../core/outbound.ts';
import { messageIdOf, messagePath, NO_MENTIONS, type DiscordClient } from './client.ts';
import type { DiscordContext } from './config.ts';
import { followUp } from './ephemeral.ts';
import type { Interactions, OpenInteraction } from './interactions.ts';
import { findResponse, isMadeFrom, isThinking } from './read-back.ts';

type Body = RESTPostAPIChannelMessageJSONBody;

export const GONE = { reason: Codes.UnknownMessage };
/** The longest that a send which has failed waits for "thinking" to be deleted. */
const CLEAR_MS = 3000;

export interface Answers {
  /** Gives the response if this send is its command's answer, or `undefined` if it is to be posted. */
  answer(context: SendContext, body: Body, files: File[]): Promise<APIMessage | undefined>;
  /** Sends a message that only the user of the command or press sees, or else fails. */
  whisper(context: SendContext, body: Body, files: File[]): Promise<APIMessage>;
  /** Ends any "thinking" that a send which has failed for good was to replace. It never rejects. */
  giveUp(context: SendContext): Promise<void>;
  /** Edits a message. An answer goes by its token, which needs no access to the channel. */
  edit(context: MessageContext, body: object): Promise<void>;
  delete(context: MessageContext): Promise<void>;
  /** The message that takes a reaction. A command is no message, so its response stands for it. */
  reactionTarget(context: MessageContext, emoji: string): Promise<string>;
  dismiss(context: MessageContext): Promise<void>;
}

/** `deleted` is told of each message that the bot deletes, before Discord can report it. */
export function createAnswers(
  adapter: DiscordContext,
  client: DiscordClient,
  interactions: Interactions,
  deleted: Recent<true>,
): Answers {
  async function change(
    method: 'PATCH' | 'DELETE',
    context: MessageContext,
    body?: object,
  ): Promise<void> {
    const options = { body, signal: context.signal };
    const route = interactions.routeTo(messageIdOf(context.messageId));
    const done = await interactions.withToken(route?.id, () =>
      client.request(method, route!.path, options),
    );
    if (!done) await client.request(method, messagePath(context), options);
  }

  async function remove(context: MessageContext): Promise<void> {
    deleted.set(messageIdOf(context.messageId), true);
    await change('DELETE', context).catch(ignoreRefusal(GONE));
  }

  /** Deletes the response if it still shows "thinking", and says what is left. */
  async function clearThinking(
    place: PlaceContext,
    commandId: string,
  ): ReturnType<typeof findResponse> {
    if (await interactions.isRefused(commandId)) return 'none';
    const response = await findResponse(client, place, commandId);
    if (typeof response === 'string' || !isThinking(response)) return response;
    await remove({ ...place, messageId: response.id });
    return 'none';
  }

  async function answerWithoutToken(
    context: SendContext,
    commandId: string,
    body: Body,
  ): Promise<APIMessage | undefined> {
    const clearing = clearThinking(context, commandId);
    // A first try cannot be a duplicate, so it goes even if "thinking" has to stay.
    if (!context.isRepeat)
      return clearing.then(
        () => undefined,
        () => undefined,
      );
    const response = await clearing;
    if (response === 'hidden') {
      throw new PlatformMessageRejectedError(
        "This may already be the answer to its command, and the channel's history does not tell. Look in the channel, and let the bot read its message history.",
      );
    }
    return response !== 'none' && isMadeFrom(response, body) ? response : undefined;
  }

  async function write(
    command: OpenInteraction,
    context: SendContext,
    body: Body,
    files: File[],
  ): Promise<APIMessage | undefined> {
    const { idempotencyKey, isRepeat, signal } = context;
    if ((command.answerKey ??= idempotencyKey) !== idempotencyKey) return undefined;
    // The response keeps only the attachments that are listed, so a repeat adds no second copy.
    const { content, allowed_mentions, components, embeds, attachments } = body;
    const fields = { content, allowed_mentions, components, embeds, attachments };
    try {
      const options = { body: fields, files, signal };
      const response = await client.request<APIMessage>('PATCH', command.path, options);
      interactions.setRoute(response.id, context.interactionId!, command.path);
      return response;
    } catch (error) {
      const isFinal = error instanceof PlatformMessageRejectedError && !error.retryable;
      if (isFinal && !isRepeat) command.answerKey = undefined;
      throw error;
    }
  }

  function readResponse({ path }: OpenInteraction, { signal }: PlaceContext): Promise<APIMessage> {
    return client.request('GET', path, { signal });
  }

  async function dismiss(context: MessageContext): Promise<void> {
    const { messageId: commandId, signal } = context;
    const done = await interactions.withToken(commandId, async (command) => {
      const response = await readResponse(command, context);
      if (!isThinking(response)) return;
      if (command.emoji) {
        const content = command.emoji.replace(/^\w+:\d+$/, '<:$&>');
        const body = { content, allowed_mentions: NO_MENTIONS };
        await client.request('PATCH', command.path, { body, signal });
      } else {
        deleted.set(response.id, true);
        await client.request('DELETE', command.path, { signal });
      }
    });
    if (!done) await clearThinking(context, commandId).catch(ignoreRefusal({ status: [403, 404] }));
  }

  return {
    async answer(context, body, files) {
      const { interactionId: commandId } = context;
      if (commandId === undefined) return undefined;
      const written = await interactions.withToken(commandId, (command) =>
        write(command, context, body, files),
      );
      return written ? written.result : answerWithoutToken(context, commandId, body);
    },
    whisper: (context, body, files) =>
      followUp({ client, interactions, deleted }, context, { body, files }),
    async giveUp(context) {
      const { interactionId: messageId } = context;
      if (messageId === undefined) return;
      await adapter
        .within(CLEAR_MS, (signal) => dismiss({ ...context, messageId, signal }))
        .catch((error: unknown) =>
          adapter.logger.warn('A command whose reply has failed may still show "thinking"', {
            error: messageOf(error),
          }),
        );
    },
    edit: (context, body) => change('PATCH', context, body),
    delete: remove,
    async reactionTarget(context, emoji) {
      const found = await interactions.withToken(context.messageId, (command) => {
        command.emoji = emoji;
        return readResponse(command, context);
      });
      return found?.result.id ?? context.messageId;
    },
    dismiss,
  };
}
