import type { Intake } from '../../adapter-kit/inbound.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { SlackContext } from './config.ts';
import { fromMessage, fromPress, isDirect } from './to-message.ts';
import type { SlackMessage, SlackPress } from './to-message.ts';

/** Who the token belongs to, as `auth.test` reports it. */
export interface Identity {
  team_id: string;
  user_id: string;
  bot_id?: string;
}

/** One frame of Socket Mode. */
export interface Envelope {
  type: string;
  envelope_id?: string;
  reason?: string;
  num_connections?: number;
  payload?: { type?: string; event?: MessageEvent };
}

interface MessageEvent extends SlackMessage {
  type: string;
  channel: string;
  message?: SlackMessage;
  previous_message?: SlackMessage;
}

/** The other subtypes are notices, such as a new member or a deletion. */
const USER_SUBTYPES = new Set([
  undefined,
  'file_share',
  'thread_broadcast',
  'me_message',
  'bot_message',
]);

function quote(name: unknown): string {
  return JSON.stringify(String(name).slice(0, 100));
}

/** Finds what an envelope holds for the handler, if anything. */
type Reader = (envelope: Envelope, self: Identity) => InboundMessage | undefined;

export function createReader({ config, logger }: SlackContext, intake: Intake): Reader {
  const skip = (what: string): undefined => intake.skip(`Skipping ${what}`);

  function readMessage(event: MessageEvent, self: Identity): InboundMessage | undefined {
    const { channel, subtype, previous_message: before } = event;
    const message = subtype === 'message_changed' ? event.message : event;
    // A deletion names the author only in `previous_message`.
    const { user, bot_id } = subtype === 'message_deleted' ? (before ?? {}) : (message ?? {});
    if (user === self.user_id || subtype === 'message_replied') return undefined;
    if (bot_id && (bot_id === self.bot_id || !config.hearBots)) return undefined;
    if (!USER_SUBTYPES.has(message?.subtype))
      return skip(`messages of the subtype ${quote(message?.subtype)}, which start no turn.`);
    if (!channel || !message?.ts) return skip('messages that have no channel or no ts.');
    const { edited, text } = message;
    if (edited && !config.hearEdits) return undefined;
    // A link's preview, or a reply under it, also changes a message.
    if (message !== event && (!edited || text === before?.text)) return undefined;
    const startsThread = config.replyInThread && !isDirect(channel);
    return { ...fromMessage(channel, message, startsThread), raw: event };
  }

  return ({ type, payload }, self) => {
    const event = payload?.event;
    if (event?.type === 'message' || event?.type === 'app_mention') return readMessage(event, self);
    if (payload?.type === 'block_actions')
      return (
        fromPress(payload as SlackPress) ??
        skip('presses that are not on a message, such as those in a modal.')
      );
    const kind = event?.type ?? payload?.type ?? type;
    if (kind !== 'app_rate_limited') {
      return skip(
        `events of the type ${quote(kind)}, which start no turn. Turn them off in the app's settings.`,
      );
    }
    logger.warn('Slack is dropping events, as there are too many. Subscribe to fewer.');
    return undefined;
  };
}
