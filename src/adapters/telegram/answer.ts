/** The envelope of every Bot API answer, and what to tell an operator about a refusal. */
import type { ApiError, ApiResponse } from '@grammyjs/types';
import { ConnectionError } from '../../core/connection/failure.ts';
import { parseJson } from '../../core/json.ts';

/** `undefined` for anything else, such as a proxy's page. */
export function parseAnswer(body: string): ApiResponse<unknown> | undefined {
  const answer: ApiResponse<unknown> = Object(parseJson(body));
  const isWhole = answer.ok ? 'result' in answer : typeof answer.description === 'string';
  return isWhole ? answer : undefined;
}

export function refusalText({ error_code, description }: ApiError): string {
  return `Telegram answered ${error_code} (${description.slice(0, 300)}).`;
}

export function remedyFor(refusal: ApiError): string {
  const { error_code: code, description } = refusal;
  if (code === 401) return 'Check the token, or get a new one from @BotFather.';
  if (code === 404) return 'Check the token, baseUrl and the name of the method.';
  if (code === 403) return 'The user must start or unblock the bot, or the chat must add it.';
  if (code === 429) return 'Wait as long as it asks.';
  if (/chat not found/.test(description)) return 'Check the id, and that the bot is in the chat.';
  if (/rights|CHAT_ADMIN/.test(description)) return "Grant the right in the chat's settings.";
  if (/REACTION_INVALID/.test(description)) return 'Use an emoji that the chat allows.';
  return '';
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
  return status === 401 || status === 404
    ? new ConnectionError('credentials_refused', problem, remedyFor(refusal), {
        status,
        verdict: { kind: 'fatal' },
      })
    : new ConnectionError('request_refused', problem, 'Check baseUrl and webhook.url.', { status });
}
