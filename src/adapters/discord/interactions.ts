/** Acknowledges interactions, and holds the tokens of commands and presses until their turns answer. */
import { InteractionResponseType, InteractionType, MessageFlags } from 'discord-api-types/v10';
import { RESTJSONErrorCodes as Codes } from 'discord-api-types/v10';
import type { APIInteraction, APIInteractionResponse, APIMessage } from 'discord-api-types/v10';
import { Recent } from '../../adapter-kit/recent.ts';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError, messageOf } from '../../core/errors.ts';
import type { DiscordClient } from './client.ts';
import type { DiscordContext } from './config.ts';
import { findModal } from './modals.ts';

/** Discord shows an interaction as failed after this long. */
const ACKNOWLEDGE_MS = 3000;
/** A token lasts 15 minutes from the command. The rest is for the ways there and back. */
const TOKEN_LIFE_MS = 14.5 * 60_000;
/** The interaction was never acknowledged, or its token has expired. */
const CLOSED = { reason: [Codes.UnknownWebhook, Codes.InvalidWebhookToken] };

/** A command or a press that can be answered with its token. It never leaves memory. */
export interface OpenInteraction {
  /** The route for follow-ups, which holds the token. */
  readonly webhook: string;
  /** The route of a command's response, or of the message under a pressed button. */
  readonly path: string;
  /** It is a command whose response has not been seen to stop "thinking". */
  mayBeThinking: boolean;
  /** Resolves to whether it may have a response. It never rejects. */
  readonly acknowledged: Promise<boolean>;
  /** The idempotency key of the send that is the answer, from before its first call. */
  answerKey?: string | undefined;
  /** The bot's reaction to the command, which is the answer if no send is. */
  emoji?: string | undefined;
}

export function isEphemeral({ flags }: APIMessage): boolean {
  return Boolean((flags ?? 0) & MessageFlags.Ephemeral);
}

function acknowledgementOf({ type }: APIInteraction): APIInteractionResponse {
  if (type === InteractionType.ApplicationCommand)
    return { type: InteractionResponseType.DeferredChannelMessageWithSource };
  return type === InteractionType.ApplicationCommandAutocomplete
    ? { type: InteractionResponseType.ApplicationCommandAutocompleteResult, data: { choices: [] } }
    : { type: InteractionResponseType.DeferredMessageUpdate };
}

export class Interactions {
  readonly #context: DiscordContext;
  readonly #client: DiscordClient;
  readonly #open: Recent<OpenInteraction>;
  /** By a message's id, the interaction whose token reaches it, and the route. */
  readonly #routes: Recent<{ id: string; path: string }>;

  constructor(context: DiscordContext, client: DiscordClient) {
    this.#context = context;
    this.#client = client;
    this.#open = new Recent(TOKEN_LIFE_MS, context);
    this.#routes = new Recent(TOKEN_LIFE_MS, context);
  }

  /** Acknowledges once `stored` gives true. Call it at once, since a turn can send before then. */
  receive(interaction: APIInteraction, stored: Promise<boolean>): void {
    const { id, type, application_id, token } = interaction;
    const modal = findModal(this.#context.config, interaction);
    if (modal)
      return void this.#acknowledge(interaction, {
        type: InteractionResponseType.Modal,
        data: modal,
      });
    if (this.#open.get(id)) return;
    const acknowledged = stored
      .catch(() => false)
      .then((isStored) => {
        if (isStored) return this.#acknowledge(interaction, acknowledgementOf(interaction));
        // Discord offers it again when the session is resumed.
        this.#open.delete(id);
        return false;
      });
    const isPress = type === InteractionType.MessageComponent;
    if (!isPress && type !== InteractionType.ApplicationCommand) return;
    const webhook = `/webhooks/${application_id}/${token}`;
    const path = `${webhook}/messages/@original`;
    this.#open.set(id, { webhook, path, acknowledged, mayBeThinking: !isPress });
    // Only a token reaches an ephemeral message, and the one that posted it may have expired.
    if (isPress && interaction.message && isEphemeral(interaction.message))
      this.#routes.set(interaction.message.id, { id, path });
  }

  /**
   * Waits for the acknowledgement, and makes a call with the token. Gives `undefined` if there is no
   * token, Discord no longer takes it, or the message has been deleted.
   */
  async withToken<Result>(
    id: string | undefined,
    call: (open: OpenInteraction) => Promise<Result>,
  ): Promise<{ result: Result } | undefined> {
    if (id === undefined) return undefined;
    const open = this.#open.get(id);
    if (!(await open?.acknowledged)) return undefined;
    try {
      return { result: await call(open!) };
    } catch (error) {
      if (isRefusal(error, CLOSED)) this.#open.delete(id);
      else if (!isRefusal(error, { reason: Codes.UnknownMessage })) throw error;
      return undefined;
    }
  }

  /** Notes that the token of the interaction `id` has posted a message at `path`. */
  setRoute(messageId: string, id: string, path: string): void {
    // A press on the message can overtake the answer to its post, and has the newer token.
    if (!this.#routes.get(messageId)) this.#routes.set(messageId, { id, path });
  }

  routeTo(messageId: string): { id: string; path: string } | undefined {
    return this.#routes.get(messageId);
  }

  /** Whether Discord refused the acknowledgement. Any response is then another program's. */
  async isRefused(id: string): Promise<boolean> {
    return (await this.#open.get(id)?.acknowledged) === false;
  }

  async #acknowledge(interaction: APIInteraction, body: APIInteractionResponse): Promise<boolean> {
    const path = `/interactions/${interaction.id}/${interaction.token}/callback`;
    try {
      await this.#context.within(ACKNOWLEDGE_MS, (signal) =>
        this.#client.request('POST', path, { body, signal }),
      );
      return true;
    } catch (error) {
      const what =
        interaction.type === InteractionType.MessageComponent ? 'A press' : 'An interaction';
      const warning =
        body.type === InteractionResponseType.Modal
          ? `The modal ${JSON.stringify(body.data.custom_id)} may not have opened`
          : `${what} is stored, though Discord may show it as failed`;
      this.#context.logger.warn(warning, {
        error: messageOf(error).replaceAll(interaction.token, '***'),
      });
      return !(error instanceof PlatformMessageRejectedError);
    }
  }
}
