import { isAbsolute } from 'node:path';
import type { ApiError, ApiMethods, Opts } from '@grammyjs/types';
import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { withoutUndefined } from '../../core/plain-object.ts';
import { readBytes } from '../../core/read-bytes.ts';
import { createSecrets } from '../../core/secrets.ts';
import {
  fromFetchError,
  fromHttpStatus,
  UnavailableError,
} from '../../adapter-kit/http-failure.ts';
import { fromForeignAnswer, MAX_ANSWER_BYTES } from '../../adapter-kit/json-api.ts';
import { createFetch } from '../../transports/network/fetch.ts';
import { parseAnswer, refusalText, remedyFor } from './answer.ts';
import type { TelegramSettings } from './config.ts';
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

/** Telegram's own definite refusal of a call. */
export class TelegramRefusal extends PlatformMessageRejectedError {
  readonly answer: ApiError;

  constructor(answer: ApiError) {
    const isLimited = answer.error_code === 429;
    super(`${refusalText(answer)} ${remedyFor(answer)}`.trimEnd(), {
      retryable: isLimited,
      // Telegram does not say which limit was passed. The pace keeps the overall one.
      retryAfterMs: isLimited ? (answer.parameters?.retry_after ?? 5) * 1000 : undefined,
      markup: /can't parse entities|ENTITIES_TOO_LONG/i.test(answer.description),
    });
    this.answer = answer;
  }
}

export function isRefusal(error: unknown, description: RegExp): error is TelegramRefusal {
  return error instanceof TelegramRefusal && description.test(error.answer.description);
}

/** A refusal of what was sent, which neither a wait, plain text nor a group's new id would mend. */
export function isBadRequest(error: unknown): error is TelegramRefusal {
  if (!(error instanceof TelegramRefusal)) return false;
  const { error_code, parameters } = error.answer;
  return error_code === 400 && !error.markup && !parameters?.migrate_to_chat_id;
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

/** `onSend` hears of the chat of each new message, whether the outbox or a handler sends it. */
export function createClient(
  context: AdapterContext<TelegramSettings>,
  onSend: (chat: string) => void,
): TelegramClient {
  const { token, baseUrl, localFiles } = context.config;
  const send = createFetch(context.config);
  const api = { platform: 'Telegram', now: () => context.now() };
  // The token is part of every address, and a handler that catches an error may print it.
  const secrets = createSecrets();
  secrets.add(token);

  async function request(
    path: string,
    init: RequestInit,
    maxBytes: number,
  ): Promise<{ response: Response; bytes: Buffer | undefined }> {
    try {
      const response = await send(baseUrl + path, init);
      return { response, bytes: await readBytes(response.body, maxBytes) };
    } catch (error) {
      throw fromFetchError(api.platform, error, secrets.redact);
    }
  }

  return {
    async call(method, params, signal = context.signal) {
      if (POSTING_METHOD.test(method)) onSend(String(Object(params).chat_id));
      const { response, bytes } = await request(
        `/bot${token}/${encodeURIComponent(method)}`,
        { method: 'POST', signal, ...encode(params ?? {}) },
        MAX_ANSWER_BYTES,
      );
      const answer = parseAnswer(bytes?.toString() ?? '');
      if (!answer) throw fromForeignAnswer(api, response);
      if (answer.ok) return answer.result as never;
      const refusal = { ...answer, description: secrets.redact(answer.description) };
      if (response.status < 500) throw new TelegramRefusal(refusal);
      const message = refusalText(refusal);
      const waitMs = (answer.parameters?.retry_after ?? 0) * 1000;
      throw waitMs > 0
        ? new UnavailableError(message, waitMs)
        : fromHttpStatus(response, { message, now: api.now() });
    },

    async download(path, maxBytes, signal = context.signal) {
      if (isAbsolute(path)) return readLocalFile(path, localFiles, maxBytes, signal);
      const file = path.split('/').map(encodeURIComponent).join('/');
      const { response, bytes } = await request(`/file/bot${token}/${file}`, { signal }, maxBytes);
      if (!response.ok) throw new Error(`The download was answered HTTP ${response.status}.`);
      return bytes;
    },
  };
}
