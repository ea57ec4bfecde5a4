import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { fromHttpStatus, retryAfterMs } from '../../adapter-kit/http-failure.ts';
import { exchange, fromForeignAnswer, type JsonApi } from '../../adapter-kit/json-api.ts';
import type { SlackSettings } from './config.ts';

/** Slack's Web API. Each call is at most one request, never retried. */
export interface SlackClient {
  /**
   * Resolves to the answer if it is `ok`, with the token's scopes in `response_metadata.scopes`. A
   * method whose rate limit is spent rejects at once, with `retryAfterMs`.
   */
  call<Result = Record<string, unknown>>(
    method: string,
    args?: Record<string, unknown>,
    signal?: AbortSignal,
  ): Promise<Result>;
}

/** Slack's own refusal of a call. */
export class SlackRefusal extends PlatformMessageRejectedError {
  /** Slack's name for it, such as `not_in_channel`. */
  readonly reason: string;

  constructor(message: string, reason: string) {
    super(message, { retryable: PASSING.includes(reason) });
    this.reason = reason;
  }
}

export function isRefusal(error: unknown, ...reasons: string[]): boolean {
  return error instanceof SlackRefusal && reasons.includes(error.reason);
}

export const BAD_TOKEN = [
  'not_authed',
  'invalid_auth',
  'account_inactive',
  'token_revoked',
  'token_expired',
  'not_allowed_token_type',
  'user_removed_from_team',
  'team_disabled',
];
/** Slack may have done part of the work, or all of it. */
const AMBIGUOUS = ['internal_error', 'fatal_error', 'service_unavailable'];
const PASSING = ['request_timeout', 'team_added_to_org', 'org_login_required'];
const RATE_LIMITED = ['ratelimited', 'rate_limited'];
/** The wait after a 429 without `Retry-After`. */
const RATE_LIMIT_MS = 5000;

const REMEDIES: Readonly<Record<string, string>> = {
  unknown_method: 'Check the name of the method, and that baseUrl ends with /api.',
  not_in_channel: 'Invite the bot to the channel.',
  channel_not_found: "Check the channel's id, and invite the bot if it is private.",
  is_archived: 'Unarchive the channel.',
  invalid_name: 'Give the name of an emoji that the workspace has.',
  cant_update_message: 'A bot can edit only its own messages.',
};

type TokenKey = 'token' | 'appToken';

interface Answer {
  ok?: unknown;
  error?: string;
  needed?: string;
  response_metadata?: { messages?: string[] };
}

function remedyFor(
  { error = '', needed = 'named in its documentation', ...rest }: Answer,
  key: TokenKey,
): string {
  if (error === 'missing_scope') {
    return key === 'token'
      ? `Add the scope ${needed} under "OAuth & Permissions", and reinstall the app.`
      : `Make an app-level token with the scope ${needed}, and set it as "appToken".`;
  }
  if (!BAD_TOKEN.includes(error))
    return REMEDIES[error] ?? rest.response_metadata?.messages?.join(' ').slice(0, 500) ?? '';
  return key === 'token'
    ? 'Install the app again, and set its Bot User OAuth Token as "token".'
    : 'Make a new app-level token under "Basic Information", and set it as "appToken".';
}

/** Every method takes a form, and only some take JSON. */
function toForm(args: Record<string, unknown>): URLSearchParams {
  const form = new URLSearchParams();
  for (const [name, value] of Object.entries(args)) {
    if (value !== undefined)
      form.set(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
  return form;
}

/** The `account` scope of an edit's limit holds back only edits. Any other method's would hold back posts. */
function rateLimited(method: string, waitMs: number): Error {
  return new PlatformMessageRejectedError(`Slack is limiting ${method}. Call it less often.`, {
    retryable: true,
    retryAfterMs: waitMs,
    scope: method === 'chat.update' ? 'account' : 'destination',
  });
}

export function createClient(
  context: AdapterContext<SlackSettings>,
  api: JsonApi,
  key: TokenKey,
): SlackClient {
  const { config } = context;
  /** Slack limits each method across the workspace, except posts, which it limits by channel. */
  const limitedUntil = new Map<string, number>();

  return {
    async call<Result>(method: string, args = {}, signal?: AbortSignal) {
      const leftMs = (limitedUntil.get(method) ?? -Infinity) - context.monotonic();
      if (leftMs > 0) throw rateLimited(method, leftMs);
      const { response, body } = await exchange(api, `${config.baseUrl}/${method}`, {
        method: 'POST',
        headers: { authorization: `Bearer ${config[key]}` },
        body: toForm(args),
        signal,
      });
      const { status, headers } = response;
      const answer: Answer = Object(body);
      const { ok, error = '' } = answer;
      if (status === 429 || RATE_LIMITED.includes(error)) {
        const waitMs = retryAfterMs({ status: 429, headers }, api.now()) ?? RATE_LIMIT_MS;
        if (method !== 'chat.postMessage') limitedUntil.set(method, context.monotonic() + waitMs);
        throw rateLimited(method, waitMs);
      }
      if (typeof ok !== 'boolean') throw fromForeignAnswer(api, response);
      if (ok) {
        const scopes = headers.get('x-oauth-scopes')?.split(/\s*,\s*/);
        return { ...answer, response_metadata: { ...answer.response_metadata, scopes } } as Result;
      }
      const said = `Slack answered ${method} with ${error}. ${remedyFor(answer, key)}`.trimEnd();
      if (status >= 500) throw fromHttpStatus(response, { message: said, now: api.now() });
      throw AMBIGUOUS.includes(error) ? new Error(said) : new SlackRefusal(said, error);
    },
  };
}
