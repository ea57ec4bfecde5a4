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
import { createIntake } from '../../adapter-kit/inbound.ts';
import type { CursorMove } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { DiscordClient } from './client.ts';
import { botIdOf, type DiscordContext } from './config.ts';
import { fromMessage, fromPress } from './to-message.ts';

/** Discord shows a press as failed after this long. */
const PRESS_DEADLINE_MS = 3000;
/** An update with an older edit time is not a new edit: neither a replay nor clock skew explains it. */
const STALE_EDIT_MS = 24 * 3_600_000;
const KNOWN_EVENTS = new Set<string>(Object.values(GatewayDispatchEvents));
/** These keep a client's picture of its session and servers up to date, and nobody expects an answer. */
const ROUTINE =
  /^(READY|RESUMED|TYPING_START|(USER|PRESENCE)_UPDATE|GUILD_(ROLE_)?(CREATE|UPDATE|DELETE)|(CHANNEL|THREAD|STAGE_INSTANCE)_\w+)$/;
/** The other types are notices, such as a pin or a new member. */
const USER_MESSAGE_TYPES = new Set([MessageType.Default, MessageType.Reply]);

function pressIn({ t, d }: GatewayDispatchPayload): APIMessageComponentInteraction | undefined {
  const isInteraction = t === GatewayDispatchEvents.InteractionCreate;
  return isInteraction && d.type === InteractionType.MessageComponent ? d : undefined;
}

/** Stores what an event holds for the handler, if anything, in one commit with its cursor. */
export function createInbound(
  context: DiscordContext,
  client: DiscordClient,
): (event: GatewayDispatchPayload, move: CursorMove) => Promise<void> {
  const { config, logger } = context;
  const botId = botIdOf(config.token);
  const intake = createIntake(context, { redelivers: false });

  function readMessage(message: GatewayMessageCreateDispatchData): InboundMessage | undefined {
    const { author, type, guild_id, content, attachments } = message;
    if (!author || author.id === botId) return undefined;
    if (author.bot && !config.hearBots) return undefined;
    if (!USER_MESSAGE_TYPES.has(type)) {
      const name = MessageType[type] ?? Number(type);
      return intake.skip(`Skipping messages of the type ${name}, which start no turn.`);
    }
    const isWithheld = guild_id && !config.intents.includes('MessageContent');
    if (!isWithheld || content || attachments?.length) return fromMessage(message);
    return intake.skip(
      'Discord withholds the text of server messages that do not mention the bot, so they are skipped. To hear them, add MessageContent to "intents" and enable it on the Bot page.',
    );
  }

  function read(event: GatewayDispatchPayload): InboundMessage | undefined {
    const press = pressIn(event);
    if (press) return fromPress(press);
    if (event.t === GatewayDispatchEvents.MessageCreate) return readMessage(event.d);
    if (event.t === GatewayDispatchEvents.MessageUpdate) {
      // A pin or a link's preview is an update too, with the time of the last edit, if any.
      const isEdit = context.now() - Date.parse(event.d.edited_timestamp ?? '') < STALE_EDIT_MS;
      return config.hearEdits && isEdit ? readMessage(event.d) : undefined;
    }
    const type = JSON.stringify(event.t?.slice(0, 100));
    if (event.t === GatewayDispatchEvents.InteractionCreate) {
      intake.skip(
        "Skipping slash commands and forms. Remove the application's commands, or serve them elsewhere.",
      );
    } else if (!KNOWN_EVENTS.has(event.t)) {
      intake.skip(`Skipping events of the unknown type ${type}. Upgrade Hawser if they matter.`);
    } else if (!ROUTINE.test(event.t) && Object(event.d).user_id !== botId) {
      intake.skip(`Skipping events of the type ${type}, which start no turn.`);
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
    const fields = { type: event.t };
    const message = intake.read(() => read(event), fields);
    const press = (await intake.store(message, move, { fields })) && pressIn(event);
    if (press) acknowledge(press);
  };
}
