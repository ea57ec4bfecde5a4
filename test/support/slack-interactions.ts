/** The fake Slack's slash commands, presses and shortcuts, with their triggers and response addresses. */
import type { Answer } from './fake-api.ts';
import { elementsOf, findBlockProblem, notifies } from './slack-blocks.ts';

export type Message = { channel: string; ts: string; text?: string; thread_ts?: string } & Record<
  string,
  unknown
>;

type Response = { channel: string; user: string; source?: Message; callsLeft: number };
type Acting = { channel?: string; by?: string };

interface Workspace {
  state: { ephemerals: Message[]; pings: string[]; refusedBlock: string | undefined };
  messages: Message[];
  bot: { user: string; bot_id: string };
  urlOf: () => string;
  nextTs: () => string;
  deliver: (type: string, payload: unknown) => void;
  create: (fields: Record<string, unknown>) => Message;
  posts: (channel?: string) => Message[];
}

export function createInteractions(workspace: Workspace) {
  const { state, messages, bot, urlOf, nextTs, deliver, create, posts } = workspace;
  const triggers = new Set<string>();
  /** By the secret in its address, what each `response_url` is for. */
  const responses = new Map<string, Response>();

  /** What every interaction carries. */
  function secretsFor(response?: Omit<Response, 'callsLeft'>) {
    const trigger_id = `${nextTs()}.trigger`;
    const secret = `${nextTs()}-response-secret`;
    triggers.add(trigger_id);
    if (response) responses.set(secret, { ...response, callsLeft: 5 });
    const response_url = response && `${urlOf()}/respond/${secret}`;
    return { token: 'verification-secret', trigger_id, response_url };
  }

  function act(message: Message, action: object, by: string) {
    const { channel, ts: message_ts, thread_ts } = message;
    const is_ephemeral = state.ephemerals.includes(message);
    deliver('interactive', {
      type: 'block_actions',
      ...secretsFor({ channel, user: by, source: message }),
      user: { id: by, name: 'ada' },
      channel: { id: channel },
      container: { type: 'message', channel_id: channel, message_ts, thread_ts, is_ephemeral },
      message: is_ephemeral ? undefined : message,
      actions: [{ ...action, action_ts: nextTs() }],
    });
  }

  function whisper(fields: Record<string, unknown>, viewer: string) {
    state.ephemerals.push({ channel: 'C1', ...fields, ...bot, viewer, ts: nextTs() });
    return state.ephemerals.at(-1)!;
  }

  function respond(secret: string, args): Answer {
    const response = responses.get(secret);
    if (!response) return { status: 404, body: 'expired_url' };
    if (response.callsLeft-- <= 0) return { status: 404, body: 'used_url' };
    const { channel, user, source } = response;
    const { text, blocks, thread_ts } = args;
    if (findBlockProblem(blocks ?? [], state.refusedBlock))
      return { status: 400, body: 'invalid_blocks' };
    state.pings.push(...notifies(args, false));
    const list = source && state.ephemerals.includes(source) ? state.ephemerals : messages;
    if (source && args.delete_original) list.splice(list.indexOf(source), 1);
    // A response to a press replaces its message, unless it says not to.
    else if (source && args.replace_original !== false) Object.assign(source, { text, blocks });
    else if (args.response_type !== 'in_channel') whisper({ channel, text, blocks }, user);
    else create({ ...bot, subtype: 'bot_message', channel, text, blocks, thread_ts });
    return { body: source ? { ok: true } : 'ok' };
  }

  /** What a test can do. */
  const controls = {
    expireResponses: () => responses.clear(),
    /** Runs a slash command, given as it is typed. */
    command(typed: string, { channel = 'C1', by = 'UADA' }: Acting = {}) {
      const [, command, text] = /^(\S+) ?([^]*)/.exec(typed)!;
      const who = { user_id: by, user_name: 'ada', team_id: 'T1', channel_id: channel };
      deliver('slash_commands', { ...secretsFor({ channel, user: by }), ...who, command, text });
    },
    /** Delivers a shortcut, or what was done in a modal. */
    interact: (type: string, fields = {}) =>
      deliver('interactive', { type, ...secretsFor(), user: { id: 'UADA' }, ...fields }),
    /** Presses a button of `shown`, or else of the bot's latest message that has it. */
    press(
      label: string,
      channel?: string,
      { shown, by = 'UADA' }: { shown?: Message; by?: string } = {},
    ) {
      const find = (post: Message) => elementsOf(post).find(({ text }) => text?.text === label);
      const message = shown ?? posts(channel).findLast(find)!;
      act(message, find(message), by);
    },
    /** Uses a menu or a picker. `choice` is as Slack reports it, such as `{ selected_user }`. */
    choose(message: Message, actionId: string, choice: object, by = 'UADA') {
      const { type, block_id } = elementsOf(message).find((each) => each.action_id === actionId);
      act(message, { type, block_id, action_id: actionId, ...choice }, by);
    },
  };

  return { triggers, whisper, respond, controls };
}
