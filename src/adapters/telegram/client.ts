import { isAbsolute } from 'node:path';
import type { ApiMethods, Opts } from '@grammyjs/types';
import { createApi, fromForeignAnswer, MAX_ANSWER_BYTES, request } from '../../adapter-kit/http.ts';
import { toRefusal } from '../../adapter-kit/refusals.ts';
import { readBytes } from '../../core/http.ts';
import { withoutUndefined } from '../../core/plain-object.ts';
import { createSecrets } from '../../core/secrets.ts';
import { parseAnswer, REFUSALS, refusalText } from './answer.ts';
import type { TelegramContext } from './config.ts';
import { readLocalFile } from './local-file.ts';

export type Method = keyof ApiMethods<Blob>;

const POSTING_METHOD = /^(send|copy|forward)(?!ChatAction|.*Draft)/;

/** The Bot API. Each call is one request, never retried. */
export interface TelegramClient {
  /** A `Blob` or `File` among the parameters is uploaded. */
  call<Name extends Method>(
    method: Name,
    params?: Opts<Blob>[Name],
    signal?: AbortSignal,
  ): Promise<ReturnType<ApiMethods<Blob>[Name]>>;
  /**
   * Fetches the `file_path` that `getFile` gave, or reads it if it is inside `localFiles`.
   * `undefined` if it has more than `maxBytes`.
   */
  download(path: string, maxBytes: number, signal?: AbortSignal): Promise<Buffer | undefined>;
}

function upTo(maxBytes: number): (response: Response) => Promise<Buffer | undefined> {
  return ({ body }) => readBytes(body, maxBytes);
}

function encode(params: object): RequestInit {
  const entries = Object.entries(withoutUndefined(params));
  if (!entries.some(([, value]) => value instanceof Blob)) {
    return { headers: { 'content-type': 'application/json' }, body: JSON.stringify(params) };
  }
  const body = new FormData();
  for (const [name, value] of entries) {
    const isRaw = value instanceof Blob || typeof value === 'string';
    body.set(name, isRaw ? value : JSON.stringify(value));
  }
  return { body };
}

/** `onSend` is called with the chat of each new message, whether the outbox or a handler sends it. */
export function createClient(
  context: TelegramContext,
  onSend: (chat: string) => void,
): TelegramClient {
  const { token, providerToken, baseUrl, localFiles } = context.config;
  // The token is part of every address, and a handler that catches an error may print it.
  const secrets = createSecrets();
  secrets.add(token);
  if (providerToken) secrets.add(providerToken);
  const api = { ...createApi('Telegram', context), redact: secrets.redact };

  return {
    async call(method, params, signal = context.signal) {
      if (POSTING_METHOD.test(method)) onSend(String(Object(params).chat_id));
      const url = `${baseUrl}/bot${token}/${encodeURIComponent(method)}`;
      const init = { method: 'POST', signal, ...encode(params ?? {}) };
      const { response, body } = await request(api, url, init, upTo(MAX_ANSWER_BYTES));
      const answer = parseAnswer(body?.toString() ?? '');
      if (!answer) throw fromForeignAnswer(api, response);
      if (answer.ok) return answer.result as never;
      const { status, headers } = response;
      const description = secrets.redact(answer.description);
      const redacted = { ...answer, description };
      const seconds = answer.parameters?.retry_after;
      const refusal = { status, reason: answer.error_code, description, answer: redacted };
      const details = { problem: refusalText(redacted), askedMs: seconds && seconds * 1000 };
      throw toRefusal(status < 500 ? REFUSALS : [], { ...refusal, ...details, headers }, api.now());
    },

    async download(path, maxBytes, signal = context.signal) {
      if (isAbsolute(path)) return readLocalFile(path, localFiles, maxBytes, signal);
      const file = path.split('/').map(encodeURIComponent).join('/');
      const url = `${baseUrl}/file/bot${token}/${file}`;
      const { response, body } = await request(api, url, { signal }, upTo(maxBytes));
      if (!response.ok) throw new Error(`The download was answered HTTP ${response.status}.`);
      return body;
    },
  };
}
