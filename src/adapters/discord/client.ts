import { RESTJSONErrorCodes } from 'discord-api-types/v10';
import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError, type RejectionOptions } from '../../core/errors.ts';
import { fromHttpStatus } from '../../adapter-kit/http-failure.ts';
import { exchange, fromForeignAnswer, type JsonAnswer } from '../../adapter-kit/json-api.ts';
import type { Fetch } from '../../transports/network/fetch.ts';
import { createBuckets, type Limit } from './buckets.ts';
import type { DiscordSettings } from './config.ts';

/** What a call to Discord's REST API sends. */
export interface DiscordRequest {
  /** Sent as JSON. */
  body?: unknown;
  /** Uploaded as `files[0]`, `files[1]` and so on. */
  files?: readonly File[] | undefined;
  signal?: AbortSignal | undefined;
}

/** Discord's REST API, version 10. Each call is at most one request, never retried. */
export interface DiscordClient {
  /** `path` is a route, such as `/channels/123/pins`. A spent rate limit rejects at once. */
  request<Result = unknown>(
    method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE',
    path: string,
    options?: DiscordRequest,
  ): Promise<Result>;
}

/** Discord's own refusal of a request. */
export class DiscordRefusal extends PlatformMessageRejectedError {
  readonly status: number;
  /** One of Discord's JSON error codes. */
  readonly reason: unknown;

  constructor(message: string, status: number, reason: unknown, options?: RejectionOptions) {
    super(message, options);
    this.status = status;
    this.reason = reason;
  }
}

export const TOKEN_REMEDY = "Reset the token on the application's Bot page, and set the new one.";
const ROUTE_REMEDY = 'Check the path, and that baseUrl ends with /api, without a version.';

/**
 * Discord may block a client that does not name itself as `DiscordBot (url, version)`. The package
 * has no home page, so its name stands for one. A bundled bot has no package.json to read.
 */
const USER_AGENT = 'DiscordBot (hawser, 0.1.0)';

const REMEDIES: Readonly<Record<number, string>> = {
  [RESTJSONErrorCodes.UnknownChannel]: "Check the channel's id.",
  [RESTJSONErrorCodes.MissingAccess]: 'Add the bot to the server, and let it view the channel.',
  [RESTJSONErrorCodes.MissingPermissions]: "Give the bot's role that permission in the channel.",
  [RESTJSONErrorCodes.CannotSendMessagesToThisUser]: 'They must allow direct messages.',
  [RESTJSONErrorCodes.RequestEntityTooLarge]: 'Send a smaller file, or a link to it.',
  [RESTJSONErrorCodes.UnknownEmoji]: 'Give the emoji itself, or a custom one as name:id.',
};

function encode({ body, files = [] }: DiscordRequest): string | FormData | undefined {
  if (files.length === 0) return JSON.stringify(body);
  const form = new FormData();
  form.set('payload_json', JSON.stringify(body ?? {}));
  for (const [index, file] of files.entries()) form.set(`files[${index}]`, file);
  return form;
}

function limitIn({ response: { status, headers }, body }: JsonAnswer): Limit | undefined {
  if (status !== 429) return undefined;
  // A 429 without a body is from the edge, which blocks the whole host.
  const { retry_after: seconds = headers.get('retry-after') ?? 5, global = !body } = Object(body);
  const waitMs = Math.ceil(Number(seconds) * 1000);
  return { retryAfterMs: waitMs >= 0 ? waitMs : 5000, scope: global ? 'account' : 'destination' };
}

/** The sentences in the tree that Discord gives for a bad body, each with its place. */
function faultsIn(errors: unknown, place: string[] = []): string[] {
  return Object.entries(errors instanceof Object ? errors : {}).flatMap(([key, child]) =>
    key === '_errors' && Array.isArray(child)
      ? child.map((fault) => `${place.join('.')}: ${Object(fault).message}`)
      : faultsIn(child, [...place, key]),
  );
}

function toError({ response, body }: JsonAnswer, now: number): Error {
  const { status } = response;
  const { message, code, errors } = Object(body);
  const reason = [message, ...faultsIn(errors)].join('; ').slice(0, 500);
  const said = `Discord answered ${status} (${reason}).`;
  if (status >= 500) return fromHttpStatus(response, { message: said, now });
  const isNoRoute = status === 404 && code === RESTJSONErrorCodes.GeneralError;
  const remedy = status === 401 ? TOKEN_REMEDY : isNoRoute ? ROUTE_REMEDY : (REMEDIES[code] ?? '');
  return new DiscordRefusal(`${said} ${remedy}`.trimEnd(), status, code, {
    retryable: status === 408,
  });
}

function rateLimited(limit: Limit): Error {
  const message = `Discord's rate limit is spent. Try again in ${limit.retryAfterMs} ms.`;
  return new DiscordRefusal(message, 429, undefined, { retryable: true, ...limit });
}

export function createClient(
  context: AdapterContext<DiscordSettings>,
  fetch: Fetch,
): DiscordClient {
  const { config } = context;
  const api = { platform: 'Discord', fetch, now: () => context.now() };
  const buckets = createBuckets(() => context.monotonic());
  return {
    async request<Result>(method: string, path: string, options: DiscordRequest = {}) {
      const spent = buckets.check(method, path);
      if (spent) throw rateLimited(spent);
      const body = encode(options);
      const answer = await exchange(api, `${config.baseUrl}/v10${path}`, {
        method,
        body,
        signal: options.signal,
        headers: {
          authorization: `Bot ${config.token}`,
          'user-agent': USER_AGENT,
          ...(typeof body === 'string' && { 'content-type': 'application/json' }),
        },
      });
      const { response } = answer;
      const limit = limitIn(answer);
      buckets.note(method, path, response.headers, limit);
      if (limit) throw rateLimited(limit);
      if (response.status === 204 || (response.ok && answer.body)) return answer.body as Result;
      throw typeof Object(answer.body).code === 'number'
        ? toError(answer, api.now())
        : fromForeignAnswer(api, response);
    },
  };
}

/** Ids go into paths, so anything else must not pass for one. */
export function snowflake(id: string): string {
  if (/^\d{1,20}$/.test(id)) return id;
  throw new PlatformMessageRejectedError(
    `${JSON.stringify(id)} is not a Discord id. Turn on Developer Mode in Discord, and use Copy ID.`,
  );
}
