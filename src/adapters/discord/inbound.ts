import {
  GatewayDispatchEvents as Events,
  InteractionType,
  MessageType,
} from 'discord-api-types/v10';
import type {
  GatewayDispatchPayload,
  GatewayMessageCreateDispatchData,
} from 'discord-api-types/v10';
import { createIntake } from '../../adapter-kit/inbound.ts';
import type { Recent } from '../../adapter-kit/recent.ts';
import type { CursorMove } from '../../core/adapter.ts';
import type { InboundEvent, InboundMessage } from '../../core/message.ts';
import { botIdOf, type DiscordContext } from './config.ts';
import type { Interactions } from './interactions.ts';
import { findModal } from './modals.ts';
import { Servers } from './servers.ts';
import { fromJoinNotice, toChatEvents, toPlatformEvent, type Surroundings } from './to-event.ts';
import { fromCommand, fromMessage, fromPress, type Bot } from './to-message.ts';

/** An update with an older edit time is not a new edit: neither a replay nor clock skew explains it. */
const STALE_EDIT_MS = 24 * 3_600_000;
const KNOWN_EVENTS = new Set<string>(Object.values(Events));
/** These keep a client's picture of its session and servers up to date, and nobody expects an answer. */
const ROUTINE =
  /^(READY|RESUMED|TYPING_START|(USER|PRESENCE|MESSAGE)_UPDATE|GUILD_(ROLE_)?(CREATE|UPDATE|DELETE)|(CHANNEL|THREAD|STAGE_INSTANCE)_\w+)$/;
/** The other types are notices, such as a pin or a new member. */
const USER_MESSAGE_TYPES = new Set([MessageType.Default, MessageType.Reply]);

/** Where in which session a dispatch came. */
interface Position {
  readonly id: string;
  readonly seq: number;
  readonly botName?: string | undefined;
}

export interface Inbound {
  /** Call it before each login. */
  prepare(): Promise<void>;
  /** Gives what is admitted for a message, if it passes every filter. */
  readMessage(message: GatewayMessageCreateDispatchData): InboundMessage | undefined;
  /** Stores what a dispatch holds for the handlers, if anything, and then its cursor. */
  store(event: GatewayDispatchPayload, position: Position, move: CursorMove): Promise<void>;
}

/** `deleted` holds the messages that the bot has deleted itself. */
export function createInbound(
  context: DiscordContext,
  interactions: Interactions,
  deleted: Recent<true>,
): Inbound {
  const { config } = context;
  const bot: Bot = { id: botIdOf(config.token) };
  const intake = createIntake(context, { redelivers: false });
  const servers = new Servers(context.ingress);
  const listed = new Set<string>(config.events);

  function skipBot(): undefined {
    return intake.skip('Skipping what other bots write and add. To hear them, set "hearBots".');
  }

  function readMessage(message: GatewayMessageCreateDispatchData): InboundMessage | undefined {
    const { author, type, guild_id, content, attachments } = message;
    if (!author || author.id === bot.id) return undefined;
    if (author.bot && !config.hearBots) return skipBot();
    if (!USER_MESSAGE_TYPES.has(type)) {
      const name = MessageType[type] ?? Number(type);
      return intake.skip(`Skipping messages of the type ${name}, which start no turn.`);
    }
    const isWithheld = guild_id && !config.intents.includes('MessageContent');
    if (!isWithheld || content || attachments?.length) return fromMessage(message, bot);
    return intake.skip(
      'Discord withholds the text of server messages that do not mention the bot, so they are skipped. To hear them, add MessageContent to "intents" and enable it on the Bot page.',
    );
  }

  function isHeard(event: InboundEvent): boolean {
    if (event.kind === 'delete') return !deleted.get(event.target.id);
    if (event.kind !== 'reaction' || !event.author?.isBot || config.hearBots) return true;
    skipBot();
    return false;
  }

  /** A dispatch that is no message, and no event of a kind that every platform has. */
  function readOther(event: GatewayDispatchPayload, around: Surroundings): InboundEvent[] {
    const { user_id, author } = Object(event.d);
    if ((user_id ?? author?.id) === bot.id) return [];
    if (listed.has(event.t)) return [toPlatformEvent(event, around)];
    const type = JSON.stringify(event.t?.slice(0, 100));
    if (event.t === Events.InteractionCreate) {
      intake.skip(
        'Skipping forms and autocompletion. To hear them, add INTERACTION_CREATE to "events".',
      );
    } else if (!KNOWN_EVENTS.has(event.t)) {
      intake.skip(`Skipping events of the unknown type ${type}. Upgrade Hawser if they matter.`);
    } else if (!ROUTINE.test(event.t)) {
      intake.skip(`Skipping events of the type ${type}. To hear them, add it to "events".`);
    }
    return [];
  }

  function read(
    event: GatewayDispatchPayload,
    around: Surroundings,
  ): InboundMessage | InboundEvent[] | undefined {
    const { t, d } = event;
    if (t === Events.InteractionCreate) {
      if (findModal(config, d)) return [];
      if (d.type === InteractionType.ModalSubmit && config.modals)
        return [toPlatformEvent(event, around)];
      if (d.type === InteractionType.MessageComponent) return fromPress(d);
      if (d.type === InteractionType.ApplicationCommand) return fromCommand(d);
    } else if (t === Events.MessageCreate) {
      if (d.type === MessageType.UserJoin) {
        // The notice repeats GUILD_MEMBER_ADD, or for the bot itself GUILD_CREATE.
        const isRepeated = config.intents.includes('GuildMembers') || d.author.id === bot.id;
        return isRepeated ? [] : [fromJoinNotice(d)];
      }
      if (USER_MESSAGE_TYPES.has(d.type) || !listed.has(t)) return readMessage(d);
    } else if (t === Events.MessageUpdate) {
      // A pin or a link's preview is an update too, with the time of the last edit, if any.
      const isEdit = context.now() - Date.parse(d.edited_timestamp ?? '') < STALE_EDIT_MS;
      if (isEdit && config.hearEdits) return readMessage(d);
      if (isEdit && !listed.has(t) && d.author?.id !== bot.id)
        return intake.skip('Skipping edits, since "hearEdits" is false.');
    }
    return toChatEvents(event, around)?.filter(isHeard) ?? readOther(event, around);
  }

  /** Resolves to whether the dispatch was taken for a handler. */
  async function admit(
    event: GatewayDispatchPayload,
    id: string,
    move: CursorMove,
  ): Promise<boolean> {
    const fields = { type: event.t };
    const found = intake.read(() => read(event, { bot, servers, id }), fields);
    if (!Array.isArray(found)) return intake.store(found, move, { fields });
    await intake.storeEvents(found, move, fields);
    return found.length > 0;
  }

  return {
    prepare: () => servers.load(),
    readMessage,
    async store(event, { id, seq, botName }, move) {
      bot.name = botName;
      const noted = intake.read(() => servers.note(event), { type: event.t });
      const stored = admit(event, `${id}/${seq}`, move);
      if (event.t === Events.InteractionCreate && event.d) interactions.receive(event.d, stored);
      // Last, since the bot's own leaving belongs to the server's system channel.
      const pruned = intake.read(() => servers.forgetDeparted(event), { type: event.t });
      await Promise.all([noted, stored, pruned]);
    },
  };
}
