import type { ApiError, ApiMethods, Opts } from '@grammyjs/types';
import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { withoutUndefined } from '../../core/plain-object.ts';
import { readBytes } from '../../core/read-bytes.ts';
import { createSecrets } from '../../core/secrets.ts';
import { fromFetchError } from '../../messages/http-failure.ts';
import { fromForeignAnswer, MAX_ANSWER_BYTES } from '../../messages/json-api.ts';
import { parseAnswer, refusalText, remedyFor } from './answer.ts';
import type { TelegramSettings } from './config.ts';

export type Method = keyof ApiMethods<Blob>;

/** The Bot API. Each call is one request, never retried. */
export interface TelegramClient {
  /** A `Blob` or `File` among the parameters is uploaded. */
  call<Name extends Method>(
    method: Name,
    params?: Opts<Blob>[Name],
    signal?: AbortSignal,
  ): Promise<ReturnType<ApiMethods<Blob>[Name]>>;
  /** Fetches the `file_path` that `getFile` gave. `undefined` if it has more than `maxBytes`. */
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
      markup: /can't parse entities/i.test(answer.description),
    });
    this.answer = answer;
  }
}

export function isRefusal(error: unknown, description: RegExp): error is TelegramRefusal {
  return error instanceof TelegramRefusal && description.test(error.answer.description);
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

export function createClient(context: AdapterContext<TelegramSettings>): TelegramClient {
  const { token, baseUrl, fetch: send = fetch } = context.config;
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
      const response = await send(baseUrl + path, { ...init, redirect: 'manual' });
      return { response, bytes: await readBytes(response.body, maxBytes) };
    } catch (error) {
      throw fromFetchError(api.platform, error, secrets.redact);
    }
  }

  return {
    async call(method, params, signal = context.signal) {
      const { response, bytes } = await request(
        `/bot${token}/${encodeURIComponent(method)}`,
        { method: 'POST', signal, ...encode(params ?? {}) },
        MAX_ANSWER_BYTES,
      );
      const answer = parseAnswer(bytes?.toString() ?? '');
      if (!answer) throw fromForeignAnswer(api, response);
      if (answer.ok) return answer.result as never;
      const refusal = { ...answer, description: secrets.redact(answer.description) };
      throw response.status >= 500 ? new Error(refusalText(refusal)) : new TelegramRefusal(refusal);
    },

    async download(path, maxBytes, signal = context.signal) {
      const file = path.split('/').map(encodeURIComponent).join('/');
      const { response, bytes } = await request(`/file/bot${token}/${file}`, { signal }, maxBytes);
      if (!response.ok) throw new Error(`The download was answered HTTP ${response.status}.`);
      return bytes;
    },
  };
}
