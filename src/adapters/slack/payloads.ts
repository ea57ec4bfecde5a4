/** What Slack sends. `@slack/types` describes its events, but neither interactions nor slash commands. */
import type { GenericMessageEvent, MessageAttachment, MessageMetadata } from '@slack/types';
import type { SlackEvent } from '@slack/types';

/** Who the token belongs to, as `auth.test` reports it. */
export interface Identity {
  team_id: string;
  user_id: string;
  /** The bot's name. */
  user?: string;
  bot_id?: string;
}

/** A forwarded message is an attachment with `is_share`. */
export type Attachment = MessageAttachment &
  Pick<GenericMessageEvent, 'files'> & {
    is_share?: boolean;
    is_msg_unfurl?: boolean;
    author_id?: string;
    from_url?: string;
  };

/** What a message has in every event that carries one, and in history. */
export type SlackMessage = Pick<
  GenericMessageEvent,
  'ts' | 'text' | 'thread_ts' | 'parent_user_id' | 'bot_id' | 'blocks' | 'files' | 'edited'
> & { user?: string; subtype?: string; attachments?: Attachment[]; metadata?: MessageMetadata };

/** A `message` or `app_mention` event. */
export interface MessageEvent extends SlackMessage {
  type: string;
  channel: string;
  deleted_ts?: string;
  message?: SlackMessage;
  previous_message?: SlackMessage;
}

/** A slash command, without its `token` and `response_url`. */
export interface SlackCommand {
  readonly [key: string]: unknown;
  type?: undefined;
  /** With its slash. */
  command: string;
  text: string;
  user_id: string;
  user_name?: string;
  channel_id: string;
  team_id: string;
  /** Opens a modal, within 3 seconds. */
  trigger_id: string;
}

/** What was done to one interactive element. A menu's choice is in a member that begins with `selected_`. */
export interface SlackAction {
  readonly [key: string]: unknown;
  type: string;
  action_id: string;
  block_id?: string;
  action_ts: string;
  value?: string;
}

/** A press, a shortcut, or what was done in a modal, without its `token` and `response_url`. */
export interface SlackInteraction {
  readonly [key: string]: unknown;
  type: 'block_actions' | 'message_action' | 'shortcut' | 'view_closed' | 'view_submission';
  user: { id: string; name?: string; username?: string };
  /** Opens a modal, within 3 seconds. */
  trigger_id?: string;
  /** Names a shortcut. */
  callback_id?: string;
  channel?: { id: string };
  container?: {
    channel_id?: string;
    message_ts?: string;
    thread_ts?: string;
    is_ephemeral?: boolean;
  };
  message?: SlackMessage;
  actions?: SlackAction[];
  view?: {
    readonly [key: string]: unknown;
    id: string;
    callback_id?: string;
    private_metadata?: string;
    /** By `block_id`, then by `action_id`. */
    state?: {
      values: Record<
        string,
        Record<string, Pick<SlackAction, 'type' | 'value'> & Record<string, unknown>>
      >;
    };
  };
}

/** The `raw` of a message or an event. Its `type` tells them apart, and a slash command has none. */
export type SlackRaw = SlackEvent | SlackInteraction | SlackCommand;
