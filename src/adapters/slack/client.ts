import { requestJson, fromForeignAnswer, type HttpApi } from '../../adapter-kit/http.ts';
import { RATE_LIMIT_MS, retryAfterMs, UnavailableError } from '../../adapter-kit/http-failure.ts';
import { isRefusal, toRefusal, type RefusalRule } from '../../adapter-kit/refusals.ts';
import type { Classifier } from '../../core/connection/failure.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { SlackContext } from './config.ts';

/** Slack's Web API. Each call is at most one request, never retried. */
export interface SlackClient {
  /**
   * Resolves to the answer if it is `ok`, with the token's scopes in `response_metadata.scopes`. A
   * method whose rate limit is exhausted rejects at once, with `retryAfterMs`.
   */
  call<Result = Record<string, unknown>>(
    method: string,
    args?: Record<string, unknown>,
    signal?: AbortSignal,
  ): Promise<Result>;
}

const BAD_TOKEN = [
  'not_authed',
  'invalid_auth',
  'account_inactive',
  'token_revoked',
  'token_expired',
  'not_allowed_token_type',
  'user_removed_from_team',
  'team_disabled',
];
const RATE_LIMITED = ['ratelimited', 'rate_limited'];

const TOKEN_REMEDIES = {
  token: 'Install the app again, and set its Bot User OAuth Token as "token".',
  appToken: 'Make a new app-level token under "Basic Information", and set it as "appToken".',
};

type TokenKey = keyof typeof TOKEN_REMEDIES;

interface Answer {
  ok?: unknown;
  error?: string;
  needed?: string;
  response_metadata?: { messages?: string[] };
}

function refusalRules(answer: Answer, key: TokenKey): RefusalRule[] {
  const { needed = 'named in its documentation' } = answer;
  const addScope =
    key === 'token'
      ? `Add the scope ${needed} under "OAuth & Permissions", and reinstall the app.`
      : `Make an app-level token with the scope ${needed}, and set it as "appToken".`;
  return [
    // Slack may have done some of the work, or all of it.
    { reason: ['internal_error', 'fatal_error', 'service_unavailable'], outcome: 'unknown' },
    { reason: ['request_timeout', 'team_added_to_org', 'org_login_required'], outcome: 'retry' },
    { reason: BAD_TOKEN, remedy: TOKEN_REMEDIES[key] },
    { reason: 'missing_scope', remedy: addScope },
    {
      reason: 'unknown_method',
      remedy: 'Check the name of the method, and that baseUrl ends with /api.',
    },
    { reason: 'not_in_channel', remedy: 'Invite the bot to the channel.' },
    {
      reason: 'channel_not_found',
      remedy: "Check the channel's id, and invite the bot if it is private.",
    },
    { reason: 'is_archived', remedy: 'Unarchive the channel.' },
    { reason: 'invalid_name', remedy: 'Give the name of an emoji that the workspace has.' },
    { reason: 'expired_trigger_id', remedy: 'Use a trigger_id within 3 seconds.' },
    { reason: 'cant_update_message', remedy: 'A bot can edit only its own messages.' },
    { remedy: answer.response_metadata?.messages?.join(' ').slice(0, 500) },
  ];
}

/** What a failed call means for the connection that needed it. */
export const classifyCall: Classifier = ({ error }) => {
  if (isRefusal(error, { reason: [...BAD_TOKEN, 'missing_scope'] })) return 'fatal';
  if (error instanceof PlatformMessageRejectedError || error instanceof UnavailableError)
    return { kind: 'retry', afterMs: error.retryAfterMs };
  return undefined;
};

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

export function createClient(context: SlackContext, api: HttpApi, key: TokenKey): SlackClient {
  const { config } = context;
  /** Slack limits each method across the workspace, except posts, which it limits by channel. */
  const limitedUntil = new Map<string, number>();

  return {
    async call<Result>(method: string, args = {}, signal?: AbortSignal) {
      const leftMs = (limitedUntil.get(method) ?? -Infinity) - context.monotonic();
      if (leftMs > 0) throw rateLimited(method, leftMs);
      const { response, body } = await requestJson(api, `${config.baseUrl}/${method}`, {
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
      const problem = `Slack answered ${method} with ${error}.`;
      const call = { problem, status, headers, reason: error };
      throw toRefusal(refusalRules(answer, key), call, api.now());
    },
  };
}
