/** Stores what Slack sends. Socket Mode and HTTP carry the same payloads. */
import { digestOf } from '../../adapter-kit/digest.ts';
import { createIntake } from '../../adapter-kit/inbound.ts';
import type { InboundEvent, InboundMessage } from '../../core/message.ts';
import { LINK_BUTTON } from './blocks.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import { withoutCredentials } from './credentials.ts';
import type { OwnDeletions } from './deletions.ts';
import { identify } from './identify.ts';
import { createNames } from './names.ts';
import type { MessageEvent, SlackCommand, SlackInteraction } from './payloads.ts';
import type { Responses } from './responses.ts';
import { createThreads } from './threads.ts';
import { fromDeletion, fromMember, fromOther, fromReaction } from './to-event.ts';
import type { MemberEvent, ReactionEvent } from './to-event.ts';
import { fromCommand, fromMessage, fromPress, isOwn, type Listener } from './to-message.ts';

export interface Inbound {
  /** Finds out who the bot is, unless that is known. The other members need it. */
  identify(signal: AbortSignal): Promise<Listener>;
  /** Resolves once the payload may be acknowledged. */
  receive(payload: unknown): Promise<void>;
  /** What is admitted for a message, or for a change to one, after every filter. It may throw. */
  readMessage(event: MessageEvent): InboundMessage | undefined;
}

interface Payload {
  type?: string;
  event_id?: string;
  event?: { type: string };
  command?: string;
  response_url?: string;
}

/** An event is `later` if its thread or its member's name must be looked up. */
interface Found {
  message?: InboundMessage | undefined;
  event?: InboundEvent | undefined;
  later?: Promise<InboundEvent | undefined>;
}

/** The other subtypes are notices, such as a new topic. */
const USER_SUBTYPES = new Set([
  undefined,
  'file_share',
  'thread_broadcast',
  'me_message',
  'bot_message',
]);
const MEMBER_NOTICE = /^(channel|group)_(join|leave)$/;

function quote(name: unknown): string {
  return JSON.stringify(String(name).slice(0, 100));
}

export function createInbound(
  context: SlackContext,
  client: SlackClient,
  responses: Responses,
  deletions: OwnDeletions,
): Inbound {
  const { config, logger } = context;
  const intake = createIntake(context, { redelivers: true });
  const threads = createThreads(context, client);
  const nameOf = createNames(context, client);
  const skip = (what: string): undefined => intake.skip(`Skipping ${what}`);
  let self: Listener;

  function skipNotice(subtype = ''): undefined {
    const remedy = MEMBER_NOTICE.test(subtype)
      ? 'Joins and leaves come from the events member_joined_channel and member_left_channel.'
      : 'To hear them, add the subtype to "events".';
    return skip(`messages of the subtype ${quote(subtype)}, which start no turn. ${remedy}`);
  }

  function readMessage(event: MessageEvent): InboundMessage | undefined {
    const { channel, subtype, previous_message: before } = event;
    const message = subtype === 'message_changed' ? event.message : event;
    if (subtype === 'message_replied') return undefined;
    if (!channel || !message?.ts) return skip('messages that have no channel or no ts.');
    threads.note(channel, message, self);
    if (isOwn(message, self)) return undefined;
    const { edited, text } = message;
    // A link's preview, or a reply under it, also changes a message.
    if (message !== event && (!edited || text === before?.text)) return undefined;
    if (message.bot_id && !config.hearBots)
      return skip('the messages of other bots. To hear them, set hearBots.');
    if (!USER_SUBTYPES.has(message.subtype)) return skipNotice(message.subtype);
    if (edited && !config.hearEdits) return skip('edits, since hearEdits is off.');
    return { ...fromMessage(channel, message, self), raw: event };
  }

  function readDeletion(event: MessageEvent): InboundEvent | undefined {
    const before = { ...event.previous_message, ts: (event.deleted_ts ?? event.message?.ts)! };
    if (deletions.has(before)) return undefined;
    if (before.bot_id && !isOwn(before, self) && !config.hearBots)
      return skip('the messages of other bots. To hear them, set hearBots.');
    return fromDeletion(event, self);
  }

  function readReaction(event: ReactionEvent): Found['later'] {
    if (event.user === self.user_id) return undefined;
    if (!event.item.channel || !event.item.ts) return skip('reactions that are not to a message.');
    return threads.find(event, self).then((id) => intake.read(() => fromReaction(event, id)));
  }

  function readMember(event: MemberEvent): Found {
    if (!self.readsNames) return { event: fromMember(event, self) };
    const name = nameOf(event.user === self.user_id ? undefined : event.user);
    return { later: name.then((found) => intake.read(() => fromMember(event, self, found))) };
  }

  function readPress(press: SlackInteraction, url: unknown): InboundMessage | undefined {
    const message = fromPress(press);
    if (!message) return undefined;
    const origin = { id: message.id, channel: message.conversation.id, user: press.user.id };
    responses.hold({ ...origin, isEphemeral: press.container?.is_ephemeral }, url);
    return message;
  }

  function readCommand(command: SlackCommand, url: unknown): InboundMessage {
    const message = fromCommand(command);
    responses.hold({ id: message.id, channel: command.channel_id, user: command.user_id }, url);
    return message;
  }

  function readOther(name: string, raw: object, id?: string): InboundEvent | undefined {
    // An interaction has no id, but a repeat of it has the same content.
    if (config.events.includes(name)) return fromOther(name, id ?? digestOf(raw), raw, self);
    if (name === 'block_actions') {
      return skip(
        'presses that are not on a message, such as those in a modal. To hear them, add block_actions to "events".',
      );
    }
    if (name !== 'app_rate_limited') {
      return skip(
        `events of the type ${quote(name)}, which start no turn. Turn them off in the app's settings, or add the type to "events".`,
      );
    }
    logger.warn('Slack is dropping events, as there are too many. Subscribe to fewer.');
    return undefined;
  }

  function readMessageEvent(event: MessageEvent, id: string | undefined): Found {
    const { subtype, message, previous_message } = event;
    // A deleted message that has replies is changed into a tombstone.
    const isBuried = message?.subtype === 'tombstone' && previous_message?.subtype !== 'tombstone';
    if (subtype === 'message_deleted' || isBuried) return { event: readDeletion(event) };
    const isNotice = !USER_SUBTYPES.has(subtype) && subtype !== 'message_changed';
    if (isNotice && config.events.includes(subtype!))
      return { event: readOther(subtype!, event, id) };
    return { message: readMessage(event) };
  }

  function read(payload: Payload): Found {
    const { event, event_id, response_url } = payload;
    const raw: { type?: string } = withoutCredentials(event ?? payload);
    if (payload.command) return { message: readCommand(raw as SlackCommand, response_url) };
    switch (raw.type) {
      case 'message':
      case 'app_mention':
        return readMessageEvent(raw as MessageEvent, event_id);
      case 'reaction_added':
      case 'reaction_removed':
        return { later: readReaction(raw as ReactionEvent) };
      case 'member_joined_channel':
      case 'member_left_channel':
      case 'channel_left':
      case 'group_left':
        return readMember(raw as MemberEvent);
      case 'block_actions': {
        const press = raw as SlackInteraction;
        // Slack reports that a link was opened, and only needs an acknowledgement.
        if (press.actions?.[0]?.action_id?.startsWith(LINK_BUTTON)) return {};
        const message = readPress(press, response_url);
        if (message) return { message };
      }
    }
    return { event: readOther(String(raw.type), raw, event_id) };
  }

  return {
    readMessage,
    async identify(signal) {
      const { replyInThread } = config;
      return (self ??= { ...(await identify(context, client, signal)), replyInThread });
    },
    async receive(payload) {
      const found = intake.read(() => read(Object(payload))) ?? {};
      if (found.message) await intake.store(found.message);
      const event = found.later ? await found.later : found.event;
      if (event) await intake.storeEvents([event]);
    },
  };
}
