/** The envelope of every Bot API response, and what each refusal means. */
import type { ApiError, ApiResponse } from '@grammyjs/types';
import { PlatformRefusal, type RefusalRule } from '../../adapter-kit/refusals.ts';
import { ConnectionError } from '../../core/connection/failure.ts';
import { parseJson } from '../../core/json.ts';

/** `undefined` for anything else, such as a proxy's page. */
export function parseAnswer(body: string): ApiResponse<unknown> | undefined {
  const answer: ApiResponse<unknown> = Object(parseJson(body));
  const isValid = answer.ok ? 'result' in answer : typeof answer.description === 'string';
  return isValid ? answer : undefined;
}

export function refusalText({ error_code, description }: ApiError): string {
  return `Telegram answered ${error_code} (${description.slice(0, 300)}).`;
}

const CHECK_TOKEN = 'Check the token, or get a new one from @BotFather.';
const CHECK_ROUTE = 'Check the token, baseUrl and the name of the method.';

export const REFUSALS: RefusalRule[] = [
  { reason: 401, remedy: CHECK_TOKEN },
  { reason: 404, remedy: CHECK_ROUTE },
  { reason: 403, remedy: 'The user must start or unblock the bot, or the chat must add it.' },
  // Telegram does not say which limit was passed. The pace keeps to the overall one.
  { reason: 429, outcome: 'rate_limit', remedy: 'Wait as long as it asks.' },
  { description: /can't parse (message)?entit|: entity |ENTIT(Y|IES)_/i, markup: true },
  { description: /chat not found/, remedy: 'Check the id, and that the bot is in the chat.' },
  { description: /rights|CHAT_ADMIN/, remedy: "Grant the right in the chat's settings." },
  { description: /PAYMENT_PROVIDER_INVALID/, remedy: 'Check "providerToken".' },
  { description: /REACTION_INVALID/, remedy: 'Use an emoji that the chat allows.' },
];

/** Telegram's response, if `error` is its refusal of a call. */
export function answerOf(error: unknown): ApiError | undefined {
  return error instanceof PlatformRefusal ? (error.answer as ApiError) : undefined;
}

/** A refusal of what was sent, which neither a wait, plain text nor a group's new id would fix. */
export function isBadRequest(error: unknown): error is PlatformRefusal {
  if (!(error instanceof PlatformRefusal) || error.reason !== 400) return false;
  return !error.markup && !answerOf(error)?.parameters?.migrate_to_chat_id;
}

/** What a refused poll or registration means for the endpoint. */
export function toConnectionError(refusal: ApiError): ConnectionError {
  const { error_code: status, parameters } = refusal;
  const problem = refusalText(refusal);
  if (status === 429 || status >= 500) {
    const retryAfter = parameters?.retry_after?.toString();
    const remedy = 'It is busy or down; try again later.';
    return new ConnectionError('server_unavailable', problem, remedy, { status, retryAfter });
  }
  // A token that Telegram cannot parse matches no route, and so gets a 404.
  if (status === 401 || status === 404) {
    const remedy = status === 401 ? CHECK_TOKEN : CHECK_ROUTE;
    const verdict = { kind: 'fatal' } as const;
    return new ConnectionError('credentials_refused', problem, remedy, { status, verdict });
  }
  return new ConnectionError('request_refused', problem, 'Check baseUrl and webhook.url.', {
    status,
  });
}
