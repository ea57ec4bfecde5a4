import { RESTJSONErrorCodes as Codes } from 'discord-api-types/v10';
import type { APIAllowedMentions } from 'discord-api-types/v10';
import { fromForeignAnswer, requestJson, type HttpApi } from '../../adapter-kit/http.ts';
import { PlatformRefusal, toRefusal, type RefusalRule } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { MessageContext, PlaceContext } from '../../core/outbound.ts';
import { Buckets, type Limit } from './buckets.ts';
import type { DiscordContext } from './config.ts';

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
  /** `path` is a route, such as `/channels/123/pins`. An exhausted rate limit rejects at once. */
  request<Result = unknown>(
    method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE',
    path: string,
    options?: DiscordRequest,
  ): Promise<Result>;
}

export const TOKEN_REMEDY = "Reset the token on the application's Bot page, and set the new one.";

/**
 * Discord may block a client that does not name itself as `DiscordBot (url, version)`. The package
 * has no home page, so its name is given instead. A bundled bot has no package.json to read.
 */
const USER_AGENT = 'DiscordBot (hawser, 0.1.0)';

const REFUSALS: RefusalRule[] = [
  { status: 401, remedy: TOKEN_REMEDY },
  { status: 408, outcome: 'retry' },
  {
    status: 404,
    reason: Codes.GeneralError,
    remedy: 'Check the path, and that baseUrl ends with /api, without a version.',
  },
  {
    reason: Codes.UnknownChannel,
    remedy:
      "Check the channel's id. To answer a server's events, give it a System Messages Channel.",
  },
  {
    reason: Codes.MissingAccess,
    remedy: 'Add the bot to the server, and let it view the channel.',
  },
  {
    reason: Codes.MissingPermissions,
    remedy: "Give the bot's role that permission in the channel.",
  },
  { reason: Codes.CannotSendMessagesToThisUser, remedy: 'They must allow direct messages.' },
  { reason: Codes.RequestEntityTooLarge, remedy: 'Send a smaller file, or a link to it.' },
  { reason: Codes.UnknownEmoji, remedy: 'Give the emoji itself, or a custom one as name:id.' },
];

/** Discord reads mentions anew at each edit, and a request without `allowed_mentions` allows all. */
export const NO_MENTIONS: APIAllowedMentions = { parse: [], replied_user: false };

/** Hides the tokens that the routes of interactions and webhooks hold. */
export function redactRoutes(text: string): string {
  return text.replace(/(\/(?:interactions|webhooks)\/\d+\/)[^\s/]+/g, '$1***');
}

function encode({ body, files = [] }: DiscordRequest): string | FormData | undefined {
  if (files.length === 0) return JSON.stringify(body);
  const form = new FormData();
  form.set('payload_json', JSON.stringify(body ?? {}));
  for (const [index, file] of files.entries()) form.set(`files[${index}]`, file);
  return form;
}

function limitIn({ status, headers }: Response, body: unknown): Limit | undefined {
  if (status !== 429) return undefined;
  // A 429 without a body is from Discord's edge proxy, which blocks the whole IP address.
  const { retry_after: seconds = headers.get('retry-after') ?? 5, global = !body } = Object(body);
  const waitMs = Math.ceil(Number(seconds) * 1000);
  return { retryAfterMs: waitMs >= 0 ? waitMs : 5000, scope: global ? 'account' : 'destination' };
}

/** Flattens Discord's tree of errors about a request body into `path: message` lines. */
function issuesIn(errors: unknown, path: string[] = []): string[] {
  return Object.entries(errors instanceof Object ? errors : {}).flatMap(([key, child]) =>
    key === '_errors' && Array.isArray(child)
      ? child.map((issue) => `${path.join('.')}: ${Object(issue).message}`)
      : issuesIn(child, [...path, key]),
  );
}

function rateLimited(limit: Limit): Error {
  const message = `Discord's rate limit is spent. Try again in ${limit.retryAfterMs} ms.`;
  return new PlatformRefusal(message, { status: 429 }, { retryable: true, ...limit });
}

export function createClient(context: DiscordContext, api: HttpApi): DiscordClient {
  const { config } = context;
  const buckets = new Buckets();
  return {
    async request<Result>(method: string, path: string, options: DiscordRequest = {}) {
      const exhausted = buckets.check(method, path, context.monotonic());
      if (exhausted) throw rateLimited(exhausted);
      const body = encode(options);
      const answer = await requestJson(api, `${config.baseUrl}/v10${path}`, {
        method,
        body,
        signal: options.signal,
        headers: {
          authorization: `Bot ${config.token}`,
          'user-agent': USER_AGENT,
          ...(typeof body === 'string' && { 'content-type': 'application/json' }),
        },
      });
      const { status, headers, ok } = answer.response;
      const limit = limitIn(answer.response, answer.body);
      buckets.update(method, path, context.monotonic(), headers, limit);
      if (limit) throw rateLimited(limit);
      if (status === 204 || (ok && answer.body)) return answer.body as Result;
      const { message, code: reason, errors } = Object(answer.body);
      if (typeof reason !== 'number') throw fromForeignAnswer(api, answer.response);
      const detail = redactRoutes([message, ...issuesIn(errors)].join('; ')).slice(0, 500);
      const problem = `Discord answered ${status} (${detail}).`;
      throw toRefusal(
        status < 500 ? REFUSALS : [],
        { problem, status, headers, reason },
        api.now(),
      );
    },
  };
}

/** Refuses anything but a Discord id, since ids go into paths unescaped. */
export function snowflake(id: string): string {
  if (/^\d{1,20}$/.test(id)) return id;
  throw new PlatformMessageRejectedError(
    `${JSON.stringify(id)} is not a Discord id. Turn on Developer Mode in Discord, and use Copy ID.`,
  );
}

/** Discord's id of a message. The id of a button press gives that of the message under the button. */
export function messageIdOf(id: string): string {
  return id.split(':', 1)[0]!;
}

export function channelPath({ to, threadId }: PlaceContext): string {
  return `/channels/${snowflake(threadId ?? to)}`;
}

export function messagePath(context: MessageContext): string {
  return `${channelPath(context)}/messages/${snowflake(messageIdOf(context.messageId))}`;
}
