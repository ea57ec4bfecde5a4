/** The fake Telegram's cast, the form of its requests and answers, and the ways that a call can fail. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { buffer, json } from 'node:stream/consumers';

export const BOT = { id: 4242, is_bot: true, first_name: 'Fake', username: 'fake_bot' };
export const PERSON = { id: 7, is_bot: false, first_name: 'Test', last_name: 'User' };
export const PRIVATE = { id: 7, type: 'private', first_name: 'Test' };
export const GROUP = { id: -55, type: 'group', title: 'Group' };
export const FORUM = { id: -1009, type: 'supergroup', title: 'Forum', is_forum: true };
export const DIRECT = { id: -1077, type: 'supergroup', title: 'News', is_direct_messages: true };

export type Fields = Record<string, ReturnType<typeof JSON.parse>>;

/** What to do in place of one call. `run` carries the call out, and gives its answer. */
export type Fault = (response: ServerResponse, run: () => Promise<Fields>) => unknown;

export const seconds = () => Math.floor(Date.now() / 1000);

export function answer(response: ServerResponse, body: Fields) {
  const status = body.ok ? 200 : body.error_code;
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function refusal(error_code: number, description: string, parameters?: Fields) {
  return { ok: false, error_code, description, parameters };
}

export const bad = (text: string, parameters?: Fields) =>
  refusal(400, `Bad Request: ${text}`, parameters);
export const ok = (result: unknown) => ({ ok: true, result });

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
  /** The call takes effect, and is answered once `released` resolves. */
  holdAnswer:
    (released: Promise<unknown>): Fault =>
    async (response, run) =>
      answer(response, (await Promise.all([run(), released]))[0]),
  /** The call has no effect, and is never answered. */
  hang: (() => {}) as Fault,
};

/** Telegram takes a file's name without quotes, as grammY writes it, and Node's parser does not. */
async function formOf(request: IncomingMessage, type: string) {
  const body = (await buffer(request))
    .toString('latin1')
    .replace(
      /^content-disposition:form-data;name=("[^"]*")(?:;filename=([^\r]*))?/gm,
      (_, name, file) =>
        `content-disposition: form-data; name=${name}${file ? `; filename="${file}"` : ''}`,
    );
  const headers = { 'content-type': type };
  return new Response(Buffer.from(body, 'latin1'), { headers }).formData();
}

export async function paramsOf(request: IncomingMessage, url: URL): Promise<Fields> {
  const type = request.headers['content-type'] ?? '';
  if (type.startsWith('application/json')) return (await json(request)) as Fields;
  const form = type.startsWith('multipart/') ? await formOf(request, type) : url.searchParams;
  const isJson = /^(allowed_updates|reply_markup|\w+_parameters|caption_entities)$/;
  return Object.fromEntries(
    [...form].map(([name, value]) => {
      if (typeof value !== 'string') return [name, value];
      if (value.startsWith('attach://')) return [name, form.get(value.slice('attach://'.length))];
      return [name, isJson.test(name) ? JSON.parse(value) : value];
    }),
  );
}
