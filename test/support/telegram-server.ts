import type { IncomingMessage, ServerResponse } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { onTestFinished } from 'vitest';
import { serve } from './http.ts';
import { createPeople, described } from './telegram-people.ts';
import { checkButtons, checkCommands, checkInvoice } from './telegram-rules.ts';
import { checkReaction, readText } from './telegram-rules.ts';
import { answer, bad, ok, paramsOf, refusal, seconds } from './telegram-wire.ts';
import { BOT, DIRECT, FORUM, GROUP, PRIVATE, type Fault, type Fields } from './telegram-wire.ts';

export { PROVIDER_TOKEN } from './telegram-rules.ts';
export { BOT, DIRECT, faults, FORUM, GROUP, PERSON, PRIVATE } from './telegram-wire.ts';

export const TOKEN = '4242:made-up_token-for-the-fake';
export const WRONG_TOKEN = '4242:made-up_token-that-is-refused';

const NOT_MODIFIED =
  'message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message';
const FILE_KINDS = ['photo', 'animation', 'video', 'audio', 'voice', 'document'];
/** The kinds of update that a bot gets only if it names them. */
const ON_REQUEST = ['chat_member', 'message_reaction', 'message_reaction_count'];

const markupOf = ({ reply_markup }: Fields) =>
  reply_markup?.inline_keyboard.length ? reply_markup : undefined;

/** A Bot API server for one bot, on loopback. Its refusals are worded as Telegram's own server's. */
export async function startTelegram() {
  let queue: Fields[] = [];
  let nextUpdate = 1000;
  let nextMessage = 1;
  let held: ((answer: Fields) => void) | undefined;
  let hook: Fields | undefined;
  let pushing: Promise<void> | undefined;
  let isClosed = false;
  let nextQuery = 9_000_000_000_000_000n;
  let allowed: string[] = [];
  let commands: Fields[] = [];
  const reactions = new Map<string, Fields[]>();
  const queries = new Map<string, (answer: Fields) => void>();
  const scripted = new Map<string, Fault[]>();
  const files = new Map<string, Buffer>();
  const moved = new Map<number, number>();
  /** What can still be answered with an ephemeral message: the ids of such messages, and of presses. */
  const prompts = new Set<number | string>();
  let nextEphemeral = 500;
  /** `localFolder` stands for the `--dir` of a server that runs with `--local`. */
  const settings: { isAdministrator?: boolean; localFolder?: string } = {};
  /** Every call that arrived, refused or not. */
  const calls: { method: string; params: Fields; at: number }[] = [];
  /** The bot's messages as they are shown now. `params` is the call that made each. */
  const sent: Fields[] = [];
  onTestFinished(() => {
    isClosed = true;
    held?.(ok([]));
  });

  async function push() {
    for (let update; hook && !isClosed && (update = queue[0]);) {
      const status = await fetch(hook.url, {
        method: 'POST',
        body: JSON.stringify(update),
        headers: {
          'content-type': 'application/json',
          'x-telegram-bot-api-secret-token': hook.secret_token ?? '',
        },
      }).then(
        async (response) => (await response.text(), response.status),
        () => 0,
      );
      if (status >= 200 && status < 300) queue.shift();
      else await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }

  function deliver() {
    if (hook) pushing ??= push().finally(() => (pushing = undefined));
    else if (queue.length > 0) held?.(ok(queue.slice(0, 100)));
  }

  function getUpdates({ offset = 0, timeout = 0, limit = 100, allowed_updates }: Fields) {
    if (hook) {
      return refusal(
        409,
        "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
      );
    }
    allowed = allowed_updates ?? allowed;
    queue = queue.filter(({ update_id }) => update_id >= Number(offset));
    if (queue.length > 0 || Number(timeout) === 0) return ok(queue.slice(0, Number(limit)));
    held?.(
      refusal(
        409,
        'Conflict: terminated by other getUpdates request; make sure that only one bot instance is running',
      ),
    );
    return new Promise<Fields>((resolve) => {
      const timer = setTimeout(() => held?.(ok([])), Number(timeout) * 1000);
      held = (result) => {
        held = undefined;
        clearTimeout(timer);
        resolve(result);
      };
    });
  }

  function objectionTo(params: Fields) {
    const { chat_id, reply_parameters, ephemeral_message_parameters: only } = params;
    const migrate_to_chat_id = moved.get(Number(chat_id));
    if (migrate_to_chat_id) {
      return bad('group chat was upgraded to a supergroup chat', { migrate_to_chat_id });
    }
    if (!Number(chat_id)) return bad('chat not found');
    if (Number(chat_id) === DIRECT.id && !params.direct_messages_topic_id)
      return bad('channel direct messages topic must be specified');
    // The reference gives these two rules for ephemeral messages, and not their wording.
    const prompt = reply_parameters?.ephemeral_message_id ?? only?.callback_query_id;
    if (prompt !== undefined && !(only && prompts.has(prompt))) return bad('cannot be answered');
    if (only && prompt === undefined && !settings.isAdministrator) return bad('not enough rights');
    // By address, Telegram takes only some types as a document.
    if (typeof params.document === 'string' && !/\.(pdf|zip)$/.test(params.document))
      return bad('wrong type of the web page content');
    const objection = checkButtons(params);
    return objection ? bad(objection) : undefined;
  }

  /** What a message holds besides text. An upload can be fetched again by its id. */
  async function attachmentOf(method: string, params: Fields) {
    if (method === 'sendInvoice') {
      const { title, description, currency, prices, start_parameter = '' } = params;
      const total_amount = prices.reduce((sum: number, { amount }: Fields) => sum + amount, 0);
      return { invoice: { title, description, start_parameter, currency, total_amount } };
    }
    const kind = method.slice('send'.length).toLowerCase();
    if (!FILE_KINDS.includes(kind)) return {};
    const given: File | string = params[kind];
    const bytes = typeof given === 'string' ? undefined : Buffer.from(await given.arrayBuffer());
    const file_id = `sent-${files.size}`;
    if (bytes) files.set(file_id, bytes);
    const file = { file_id, file_unique_id: file_id, file_size: bytes?.length };
    const { name: file_name, type: mime_type } = Object(given);
    return { [kind]: kind === 'photo' ? [file] : { ...file, file_name, mime_type } };
  }

  async function send(method: string, params: Fields) {
    const content = (method === 'sendInvoice' && checkInvoice(params)) || readText(params);
    if (typeof content === 'string') return bad(content);
    const objection = objectionTo(params);
    if (objection) return objection;
    const { chat_id, message_thread_id, direct_messages_topic_id: topic_id } = params;
    const receiver = method !== 'sendPoll' && params.ephemeral_message_parameters?.receiver_user_id;
    const id = Number(chat_id);
    const attachment = await attachmentOf(method, params);
    const message = {
      message_id: receiver ? 0 : nextMessage++,
      date: seconds(),
      from: BOT,
      chat: [PRIVATE, GROUP, FORUM, DIRECT].find((chat) => chat.id === id) ?? {
        id,
        type: id > 0 ? 'private' : 'supergroup',
      },
      ...(message_thread_id && { message_thread_id, is_topic_message: true }),
      ...(topic_id && { direct_messages_topic: { topic_id: Number(topic_id) } }),
      ...(receiver && { receiver_user: { id: receiver }, ephemeral_message_id: nextEphemeral++ }),
      ...content,
      ...attachment,
      reply_markup: markupOf(params),
    };
    sent.push({ ...message, method, params });
    return ok(message);
  }

  const find = ({ chat_id, message_id, ephemeral_message_id, receiver_user_id }: Fields) =>
    sent.find(
      (one) =>
        one.chat.id === Number(chat_id) &&
        (one.receiver_user
          ? one.ephemeral_message_id === ephemeral_message_id &&
            one.receiver_user.id === receiver_user_id
          : one.message_id === Number(message_id)),
    );

  /** An edit that gives no buttons removes them. */
  function change(message: Fields, content: Fields, params: Fields) {
    const objection = checkButtons(params);
    if (objection) return bad(objection);
    const edited = { ...message, ...content, reply_markup: markupOf(params) };
    if (isDeepStrictEqual(message, edited)) return bad(NOT_MODIFIED);
    Object.assign(message, edited);
    return ok(message.receiver_user ? true : described(message));
  }

  function edit(field: 'text' | 'caption' | 'markup', params: Fields) {
    const message = find(params);
    if (!message) return bad('message to edit not found');
    if (field === 'markup') return change(message, {}, params);
    if (field === 'text' ? !message.text : !FILE_KINDS.some((kind) => message[kind]))
      return bad(`there is no ${field} in the message to edit`);
    const content = readText(params);
    return typeof content === 'string' ? bad(content) : change(message, content, params);
  }

  /** One of the bot's messages as a person sees it now. */
  function show(message: Fields) {
    const { message_id: id, chat, params, invoice, reply_markup } = message;
    const kind = FILE_KINDS.find((each) => message[each]);
    const given: File | string | undefined = kind && params[kind];
    const bytes = kind && files.get([message[kind]].flat()[0].file_id);
    const rows: Fields[][] = reply_markup?.inline_keyboard ?? [];
    return {
      id: String(id),
      chat: String(chat.id),
      text: (message.text ?? message.caption ?? '') as string,
      entities: (message.entities ?? message.caption_entities ?? []) as Fields[],
      buttons: rows.map((row) =>
        row.map(({ text: label, callback_data: value, url }) =>
          url === undefined ? { label, value } : { label, url },
        ),
      ),
      file: (typeof given === 'string'
        ? { kind, url: given }
        : given && { kind, name: given.name, type: given.type, bytes }) as Fields | undefined,
      invoice,
    };
  }

  function remove(params: Fields) {
    const message = find(params);
    if (!message) return bad('message to delete not found');
    sent.splice(sent.indexOf(message), 1);
    return ok(true);
  }

  const methods: Record<string, (params: Fields) => Fields | Promise<Fields>> = {
    getUpdates,
    getMe: () => ok(BOT),
    setWebhook(params) {
      hook = params;
      allowed = params.allowed_updates ?? allowed;
      held?.(refusal(409, 'Conflict: terminated by setWebhook request'));
      deliver();
      return ok(true);
    },
    deleteWebhook: () => ((hook = undefined), ok(true)),
    editMessageText: (params) => edit('text', params),
    editMessageCaption: (params) => edit('caption', params),
    editEphemeralMessageText: (params) => edit('text', params),
    editEphemeralMessageCaption: (params) => edit('caption', params),
    editMessageReplyMarkup: (params) => edit('markup', params),
    editEphemeralMessageReplyMarkup: (params) => edit('markup', params),
    deleteMessage: remove,
    deleteEphemeralMessage: remove,
    setMessageReaction(params) {
      const objection = checkReaction(params);
      if (objection) return bad(objection);
      reactions.set(`${params.chat_id}/${params.message_id}`, params.reaction ?? []);
      return ok(true);
    },
    setMyCommands(params) {
      const objection = checkCommands(params);
      if (objection) return bad(objection);
      commands = params.commands;
      return ok(true);
    },
    getMyCommands: () => ok(commands),
    answerPreCheckoutQuery(params) {
      const resolve = queries.get(params.pre_checkout_query_id);
      if (!resolve)
        return bad('query is too old and response timeout expired or query ID is invalid');
      queries.delete(params.pre_checkout_query_id);
      resolve(params);
      return ok(true);
    },
    sendChatAction: ({ chat_id }) =>
      Number(chat_id) === DIRECT.id ? bad('chat actions are not supported here') : ok(true),
    answerCallbackQuery: () => ok(true),
    getFile({ file_id }) {
      if (settings.localFolder)
        return ok({ file_id, file_path: `${settings.localFolder}/${TOKEN}/${file_id}` });
      const size = files.get(file_id)?.length;
      if (size === undefined) return bad('invalid file_id');
      if (size > 20 * 1024 * 1024) return bad('file is too big');
      return ok({
        file_id,
        file_unique_id: file_id,
        file_size: size,
        file_path: `files/${file_id}`,
      });
    },
  };
  for (const kind of 'Message Photo Animation Video Audio Voice Document Poll Invoice'.split(' ')) {
    methods[`send${kind}`] = (params) => send(`send${kind}`, params);
  }

  async function handle(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url!, 'http://127.0.0.1');
    const [, isFile, token, method = ''] = /^(\/file)?\/bot([^/]+)\/(.+)$/.exec(url.pathname) ?? [];
    if (token !== TOKEN) return answer(response, refusal(401, 'Unauthorized'));
    if (isFile && settings.localFolder) return answer(response, refusal(404, 'Not Found'));
    if (isFile) return void response.end(files.get(method.replace('files/', '')));
    const params = await paramsOf(request, url);
    calls.push({ method, params, at: Date.now() });
    const run = async () => (await methods[method]?.(params)) ?? refusal(404, 'Not Found');
    const fault = scripted.get(method)?.shift();
    if (fault) await fault(response, run);
    else answer(response, await run());
  }

  const { url } = await serve((request, response) => {
    handle(request, response).catch(() => response.destroy());
  });

  function update(content: Fields) {
    const made = { update_id: nextUpdate++, ...content };
    queue.push(made);
    deliver();
    return made;
  }

  const people = createPeople({
    sent,
    files,
    prompts,
    queries,
    update,
    nextMessageId: () => nextMessage++,
    nextQueryId: () => String(nextQuery++),
    allows: (kind) => (allowed.length > 0 ? allowed.includes(kind) : !ON_REQUEST.includes(kind)),
  });

  return {
    url,
    settings,
    calls,
    sent,
    files,
    update,
    /** Options for an adapter that talks to this server without pacing. */
    config: { token: TOKEN, baseUrl: url, pace: { perChatMs: 0, overallMs: 0 } },
    texts: () => sent.map(({ text }) => text),
    paramsOf: (name: string) => calls.filter(({ method }) => method === name).map((c) => c.params),
    unconfirmed: () => queue.map(({ update_id }) => update_id),
    isHoldingPoll: () => held !== undefined,
    webhook: () => hook,
    ...people,
    /** The bot's messages as people see them now: text or caption, entities, buttons and file. */
    shown: () => sent.map(show),
    /** The bot's reactions to a message. */
    reactionsTo: ({ chat, message_id }: Fields): string[] =>
      (reactions.get(`${chat.id}/${message_id}`) ?? []).map(
        ({ emoji, custom_emoji_id }) => emoji ?? custom_emoji_id,
      ),
    commands: () => commands,
    /** The next calls of `method`, which may be any, meet these faults, one each. */
    fail: (method: string, ...next: Fault[]) => void scripted.set(method, next),
    /** The 15 seconds in which any bot may answer with an ephemeral message are over. */
    expirePrompts: () => prompts.clear(),
    restartIdsAt: (id: number) => void (nextUpdate = id),
    migrate: (from: number, to: number) => void moved.set(from, to),
  };
}
