import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer, json } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { onTestFinished } from 'vitest';
import { serve } from './http.ts';
import { parseText } from './telegram-text.ts';

export const TOKEN = '4242:made-up_token-for-the-fake';
export const WRONG_TOKEN = '4242:made-up_token-that-is-refused';

const BOT = { id: 4242, is_bot: true, first_name: 'Fake', username: 'fake_bot' };
export const PERSON = { id: 7, is_bot: false, first_name: 'Test', last_name: 'User' };
export const PRIVATE = { id: 7, type: 'private', first_name: 'Test' };
export const GROUP = { id: -55, type: 'group', title: 'Group' };
export const FORUM = { id: -1009, type: 'supergroup', title: 'Forum', is_forum: true };
export const DIRECT = { id: -1077, type: 'supergroup', title: 'News', is_direct_messages: true };

const NOT_MODIFIED =
  'message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message';

type Fields = Record<string, ReturnType<typeof JSON.parse>>;

/** What to do in place of one call. `run` carries the call out, and gives its answer. */
type Fault = (response: ServerResponse, run: () => Promise<Fields>) => unknown;

function answer(response: ServerResponse, body: Fields) {
  const status = body.ok ? 200 : body.error_code;
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function refusal(error_code: number, description: string, parameters?: Fields) {
  return { ok: false, error_code, description, parameters };
}

const bad = (text: string, parameters?: Fields) => refusal(400, `Bad Request: ${text}`, parameters);
const ok = (result: unknown) => ({ ok: true, result });

export const faults = {
  refuse:
    (...reason: Parameters<typeof refusal>): Fault =>
    (response) =>
      answer(response, refusal(...reason)),
  rateLimit: (retry_after: number) =>
    faults.refuse(429, `Too Many Requests: retry after ${retry_after}`, { retry_after }),
  proxyPage:
    (status: number): Fault =>
    (response) =>
      response.writeHead(status, { 'content-type': 'text/html' }).end('<html>Gateway</html>'),
  /** The call takes effect, and the socket is cut. */
  loseAnswer: (async (response, run) => void (await run(), response.destroy())) as Fault,
  /** The call takes effect, and is never answered. */
  withholdAnswer: ((_response, run) => run()) as Fault,
  hang: (() => {}) as Fault,
};

async function paramsOf(request: IncomingMessage, url: URL): Promise<Fields> {
  const type = request.headers['content-type'] ?? '';
  if (type.startsWith('application/json')) return (await json(request)) as Fields;
  const form = type.startsWith('multipart/')
    ? await new Response(await buffer(request), { headers: { 'content-type': type } }).formData()
    : url.searchParams;
  const isJson = /^(allowed_updates|reply_markup|\w+_parameters|caption_entities)$/;
  return Object.fromEntries(
    [...form].map(([name, value]) => [
      name,
      isJson.test(name) ? JSON.parse(value as string) : value,
    ]),
  );
}

/** A Bot API server for one bot, on loopback. Its refusals are worded as Telegram's own server's. */
export async function startTelegram() {
  let queue: Fields[] = [];
  let nextUpdate = 1000;
  let nextMessage = 1;
  let held: ((answer: Fields) => void) | undefined;
  let hook: Fields | undefined;
  let pushing: Promise<void> | undefined;
  let isClosed = false;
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

  function getUpdates({ offset = 0, timeout = 0, limit = 100 }: Fields) {
    if (hook) {
      return refusal(
        409,
        "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
      );
    }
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

  /** The text and its entities, or Telegram's reason for refusing them. */
  function read({ text, caption, parse_mode, entities, caption_entities }: Fields) {
    try {
      const parsed = parseText(text ?? caption ?? '', parse_mode, entities ?? caption_entities);
      const { length } = Array.from(parsed.text);
      if (text === undefined) {
        if (length > 1024) return 'message caption is too long';
        return caption === undefined
          ? {}
          : { caption: parsed.text, caption_entities: parsed.entities };
      }
      if (parsed.text.trim() === '') return 'message text is empty';
      return length > 4096 ? 'message is too long' : parsed;
    } catch (error) {
      return (error as Error).message;
    }
  }

  function objectionTo(params: Fields) {
    const { chat_id, reply_markup, reply_parameters, ephemeral_message_parameters: only } = params;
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
    const buttons: Fields[] = reply_markup?.inline_keyboard.flat() ?? [];
    const isTooLong = buttons.some((button) => Buffer.byteLength(button.callback_data) > 64);
    return isTooLong ? bad('BUTTON_DATA_INVALID') : undefined;
  }

  function send(method: string, params: Fields) {
    const content = read(params);
    if (typeof content === 'string') return bad(content);
    const objection = objectionTo(params);
    if (objection) return objection;
    const { chat_id, message_thread_id, direct_messages_topic_id: topic_id } = params;
    const receiver = method !== 'sendPoll' && params.ephemeral_message_parameters?.receiver_user_id;
    const id = Number(chat_id);
    const message = {
      message_id: receiver ? 0 : nextMessage++,
      date: Math.floor(Date.now() / 1000),
      from: BOT,
      chat: [PRIVATE, GROUP, FORUM, DIRECT].find((chat) => chat.id === id) ?? {
        id,
        type: 'supergroup',
      },
      ...(message_thread_id && { message_thread_id, is_topic_message: true }),
      ...(topic_id && { direct_messages_topic: { topic_id: Number(topic_id) } }),
      ...(receiver && { receiver_user: { id: receiver }, ephemeral_message_id: nextEphemeral++ }),
      ...content,
      reply_markup: params.reply_markup,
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

  function edit(field: 'text' | 'caption', params: Fields) {
    const message = find(params);
    if (!message) return bad('message to edit not found');
    if (field === 'text' && !message.text) return bad('there is no text in the message to edit');
    const content: Fields | string = read(params);
    if (typeof content === 'string') return bad(content);
    if (message[field] === content[field]) return bad(NOT_MODIFIED);
    Object.assign(message, content, { reply_markup: params.reply_markup });
    return ok(message.receiver_user ? true : { ...message, method: undefined, params: undefined });
  }

  function editMarkup(params: Fields) {
    const message = find(params);
    if (!message) return bad('message to edit not found');
    const markup = params.reply_markup?.inline_keyboard.length ? params.reply_markup : undefined;
    if (isDeepStrictEqual(message.reply_markup, markup)) return bad(NOT_MODIFIED);
    message.reply_markup = markup;
    return ok(message.receiver_user ? true : { ...message, method: undefined, params: undefined });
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
      held?.(refusal(409, 'Conflict: terminated by setWebhook request'));
      deliver();
      return ok(true);
    },
    deleteWebhook: () => ((hook = undefined), ok(true)),
    editMessageText: (params) => edit('text', params),
    editMessageCaption: (params) => edit('caption', params),
    editEphemeralMessageText: (params) => edit('text', params),
    editEphemeralMessageCaption: (params) => edit('caption', params),
    editMessageReplyMarkup: editMarkup,
    editEphemeralMessageReplyMarkup: editMarkup,
    deleteMessage: remove,
    deleteEphemeralMessage: remove,
    setMessageReaction: ({ reaction }) =>
      ['👍', '❤', '👀'].includes(reaction[0].emoji) ? ok(true) : bad('REACTION_INVALID'),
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
  for (const kind of 'Message Photo Animation Video Audio Voice Document Poll'.split(' ')) {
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

  /** A person presses a button under one of the bot's messages. */
  function press(under: Fields, data: string, from = PERSON) {
    const message = { ...under, method: undefined, params: undefined };
    const id = String(9_000_000_000_000_000n + BigInt(nextUpdate));
    prompts.add(id);
    update({ callback_query: { id, from, chat_instance: '1', message, data } });
    return id;
  }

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
    /** A person writes to the bot. Returns the message. */
    post(text: string | undefined, more: Fields = {}) {
      const date = Math.floor(Date.now() / 1000);
      const message = {
        message_id: nextMessage++,
        date,
        from: PERSON,
        chat: PRIVATE,
        text,
        ...more,
      };
      if (more.ephemeral_message_id) prompts.add(more.ephemeral_message_id);
      update({ message });
      return message;
    },
    press,
    /** Presses a button of the bot's latest message that has any. Of an old message, Telegram gives only the chat and id. */
    pressLabel(label: string, { isOld = false } = {}) {
      const message = sent.findLast(({ reply_markup }) => reply_markup)!;
      const { chat, message_id, reply_markup } = message;
      const button = reply_markup.inline_keyboard.flat().find(({ text }) => text === label);
      return press(isOld ? { chat, message_id, date: 0 } : message, button.callback_data);
    },
    /** The next calls of `method` meet these faults, one each. */
    fail: (method: string, ...next: Fault[]) => void scripted.set(method, next),
    /** The 15 seconds in which any bot may answer with an ephemeral message are over. */
    expirePrompts: () => prompts.clear(),
    restartIdsAt: (id: number) => void (nextUpdate = id),
    migrate: (from: number, to: number) => void moved.set(from, to),
  };
}
