import {
  GatewayDispatchEvents,
  InteractionResponseType,
  InteractionType,
  MessageType,
} from 'discord-api-types/v10';
import type {
  APIMessageComponentInteraction,
  GatewayDispatchPayload,
  GatewayMessageCreateDispatchData,
} from 'discord-api-types/v10';
import type { AdapterContext, CursorMove } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import { createWarnOnce } from '../../adapter-kit/warn-once.ts';
import type { DiscordClient } from './client.ts';
import { botIdOf, type DiscordSettings } from './config.ts';
import { fromMessage, fromPress } from './to-message.ts';

/** Discord shows a press as failed after this long. */
const PRESS_DEADLINE_MS = 3000;
/** No replay is this late, and no clock this wrong. */
const STALE_EDIT_MS = 24 * 3_600_000;
const KNOWN_EVENTS = new Set<string>(Object.values(GatewayDispatchEvents));
/** These keep a client's picture of its session and servers up to date, and nobody expects an answer. */
const ROUTINE =
  /^(READY|RESUMED|TYPING_START|(USER|PRESENCE)_UPDATE|GUILD_(ROLE_)?(CREATE|UPDATE|DELETE)|(CHANNEL|THREAD|STAGE_INSTANCE)_\w+)$/;
/** The rest are notices, such as a pin or a new member. */
const WRITTEN = new Set([MessageType.Default, MessageType.Reply]);

/** Stores what an event holds for the handler, if anything, in one commit with its cursor. */
export function createInbound(
  context: AdapterContext<DiscordSettings>,
  client: DiscordClient,
): (event: GatewayDispatchPayload, move: CursorMove) => Promise<void> {
  const { config, ingress, logger } = context;
  const botId = botIdOf(config.token);
  const warnOnce = createWarnOnce(logger);

  function hear(message: GatewayMessageCreateDispatchData): InboundMessage | undefined {
    const { author, type, guild_id, content, attachments } = message;
    if (!author || author.id === botId) return undefined;
    if (author.bot && !config.hearBots) return undefined;
    if (!WRITTEN.has(type)) {
      const name = MessageType[type] ?? Number(type);
      warnOnce(`Skipping messages of the type ${name}, which start no turn.`);
      return undefined;
    }
    const isWithheld = guild_id && !config.intents.includes('MessageContent');
    if (!isWithheld || content || attachments?.length) return fromMessage(message);
    warnOnce(
      'Discord withholds the text of server messages that do not mention the bot, so they are skipped. To hear them, add MessageContent to "intents" and enable it on the Bot page.',
    );
    return undefined;
  }

  function read(event: GatewayDispatchPayload): InboundMessage | undefined {
    if (event.t === GatewayDispatchEvents.MessageCreate) return hear(event.d);
    if (event.t === GatewayDispatchEvents.MessageUpdate) {
      // A pin or a link's preview is an update too, with the time of the last edit, if any.
      const isEdit = context.now() - Date.parse(event.d.edited_timestamp ?? '') < STALE_EDIT_MS;
      return config.hearEdits && isEdit ? hear(event.d) : undefined;
    }
    const type = JSON.stringify(event.t?.slice(0, 100));
    if (event.t === GatewayDispatchEvents.InteractionCreate) {
      warnOnce(
        "Skipping slash commands and forms. Remove the application's commands, or serve them elsewhere.",
      );
    } else if (!KNOWN_EVENTS.has(event.t)) {
      warnOnce(`Skipping events of the unknown type ${type}. Upgrade Hawser if they matter.`);
    } else if (!ROUTINE.test(event.t) && Object(event.d).user_id !== botId) {
      warnOnce(`Skipping events of the type ${type}, which start no turn.`);
    }
    return undefined;
  }

  /** The press is stored whether or not this works, so nothing waits for it. */
  function acknowledge({ id, token }: APIMessageComponentInteraction): void {
    const body = { type: InteractionResponseType.DeferredMessageUpdate };
    const path = `/interactions/${id}/${token}/callback`;
    context
      .within(PRESS_DEADLINE_MS, (signal) => client.request('POST', path, { body, signal }))
      .catch((error: unknown) =>
        logger.warn('A press is stored, though Discord may show it as failed', {
          error: messageOf(error).replaceAll(token, '***'),
        }),
      );
  }

  return async (event, move) => {
    try {
      if (
        event.t === GatewayDispatchEvents.InteractionCreate &&
        event.d.type === InteractionType.MessageComponent
      ) {
        await ingress.admit(fromPress(event.d), move);
        return acknowledge(event.d);
      }
      const message = read(event);
      await (message ? ingress.admit(message, move) : ingress.advance(move));
    } catch (error) {
      // A refusal by the store passes. An event of the wrong shape would come back at each resume.
      if (!(error instanceof TypeError)) throw error;
      logger.warn('Skipping an event that could not be read. Upgrade Hawser if this goes on.', {
        type: event.t,
        error: messageOf(error),
      });
      await ingress.advance(move);
    }
  };
}
