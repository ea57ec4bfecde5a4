/** Acknowledges interactions, and holds the tokens of commands until their turns answer. */
import { InteractionResponseType, InteractionType } from 'discord-api-types/v10';
import type { APIInteraction, APIInteractionResponse } from 'discord-api-types/v10';
import { Recent } from '../../adapter-kit/recent.ts';
import { PlatformMessageRejectedError, messageOf } from '../../core/errors.ts';
import type { DiscordClient } from './client.ts';
import type { DiscordContext } from './config.ts';

/** Discord shows an interaction as failed after this long. */
const ACKNOWLEDGE_MS = 3000;
/** A token lasts 15 minutes from the command. The rest is for the ways there and back. */
export const TOKEN_LIFE_MS = 14.5 * 60_000;

/** A command whose response can be written with its token. It never leaves memory. */
export interface OpenCommand {
  /** The route of the response, which holds the token. */
  readonly path: string;
  /** Resolves to whether the command may have a response. It never rejects. */
  readonly acknowledged: Promise<boolean>;
  /** The idempotency key of the send that is the answer, from before its first call. */
  answerKey?: string | undefined;
  /** The bot's reaction to the command, which is the answer if no send is. */
  emoji?: string | undefined;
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
  readonly #open: Recent<OpenCommand>;

  constructor(context: DiscordContext, client: DiscordClient) {
    this.#context = context;
    this.#client = client;
    this.#open = new Recent(TOKEN_LIFE_MS, context);
  }

  /** Acknowledges once `stored` gives true. Call it at once, since a turn can send before then. */
  receive(interaction: APIInteraction, stored: Promise<boolean>): void {
    const { id, type, application_id, token } = interaction;
    if (this.#open.get(id)) return;
    const acknowledged = stored
      .catch(() => false)
      .then((isStored) => {
        if (isStored) return this.#acknowledge(interaction);
        // Discord offers it again when the session is resumed.
        this.#open.delete(id);
        return false;
      });
    if (type !== InteractionType.ApplicationCommand) return;
    const path = `/webhooks/${application_id}/${token}/messages/@original`;
    this.#open.set(id, { path, acknowledged });
  }

  /** Waits for the command's acknowledgement. It is `undefined` if the token is not, or no longer, here. */
  async find(id: string): Promise<OpenCommand | undefined> {
    const command = this.#open.get(id);
    return (await command?.acknowledged) ? command : undefined;
  }

  /** Whether Discord refused the acknowledgement. Any response is then another program's. */
  async isRefused(id: string): Promise<boolean> {
    return (await this.#open.get(id)?.acknowledged) === false;
  }

  /** Forgets a token that Discord no longer takes. */
  close(id: string): void {
    this.#open.delete(id);
  }

  async #acknowledge(interaction: APIInteraction): Promise<boolean> {
    const path = `/interactions/${interaction.id}/${interaction.token}/callback`;
    const body = acknowledgementOf(interaction);
    try {
      await this.#context.within(ACKNOWLEDGE_MS, (signal) =>
        this.#client.request('POST', path, { body, signal }),
      );
      return true;
    } catch (error) {
      const what =
        interaction.type === InteractionType.MessageComponent ? 'A press' : 'An interaction';
      this.#context.logger.warn(`${what} is stored, though Discord may show it as failed`, {
        error: messageOf(error).replaceAll(interaction.token, '***'),
      });
      return !(error instanceof PlatformMessageRejectedError);
    }
  }
}
