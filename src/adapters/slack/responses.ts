/**
 * The `response_url` of each recent slash command and press. It works where the Web API does not:
 * in a channel that the bot is not in, and on a message that only one user sees. Each is a
 * credential, so it stays in memory.
 */
import { readAnswer, request, type HttpApi } from '../../adapter-kit/http.ts';
import { Recent } from '../../adapter-kit/recent.ts';
import { toRefusal, type RefusalRule } from '../../adapter-kit/refusals.ts';
import { parseJson } from '../../core/json.ts';
import type { SlackContext } from './config.ts';

/** Slack takes five calls in 30 minutes. A minute is left for the time that a delivery took. */
const LIFETIME_MS = 29 * 60_000;
const MAX_CALLS = 5;
const SLACK_ORIGIN = /^https:\/\/hooks\.slack(-gov)?\.com$/;

const RULES: RefusalRule[] = [
  { status: 429, outcome: 'http' },
  { reason: ['internal_error', 'fatal_error'], outcome: 'unknown' },
];

/** Where an interaction came from. */
export interface Origin {
  /** The id of the command or the press. */
  id: string;
  channel: string;
  user: string;
  /** It is a press on a message that only this user sees. */
  isEphemeral?: boolean | undefined;
}

/** Makes one call. It resolves to false if Slack no longer takes the address, and so did nothing. */
type Respond = (body: object, signal: AbortSignal | undefined) => Promise<boolean>;

interface Held extends Origin {
  url: URL;
  callsLeft: number;
}

export interface Responses {
  hold(origin: Origin, address: unknown): void;
  /** Responds to the interaction `id` if it passes `test`, or else to the newest one that does. */
  find(test: (origin: Origin) => boolean, id?: string): Respond | undefined;
}

export function createResponses(context: SlackContext, api: HttpApi): Responses {
  const all = new Recent<Held>(LIFETIME_MS, context);
  const ownOrigin = new URL(context.config.baseUrl).origin;

  async function respond(held: Held, body: object, signal?: AbortSignal): Promise<boolean> {
    const { url } = held;
    const redact = (text: string): string => text.replaceAll(url.pathname, '/***');
    const headers = { 'content-type': 'application/json' };
    const init = { method: 'POST', headers, body: JSON.stringify(body), signal };
    held.callsLeft--;
    const { response, body: text = '' } = await request({ ...api, redact }, url, init, readAnswer);
    // The answer is one word, or JSON as from the Web API. Anything else may repeat the address.
    const { ok = text.trim() === 'ok', error = text.trim() } = Object(parseJson(text));
    if (response.ok && (ok || error === '')) return true;
    const reason = /^[a-z_]{1,50}$/.test(error) ? String(error) : undefined;
    const { status } = response;
    if (status === 404 || reason === 'expired_url' || reason === 'used_url') {
      held.callsLeft = 0;
      return false;
    }
    const problem = `Slack answered a response to an interaction with ${reason ?? `HTTP ${status}`}.`;
    if (response.ok && !reason) throw new Error(problem);
    throw toRefusal(RULES, { problem, status, headers: response.headers, reason }, api.now());
  }

  return {
    hold(origin, address) {
      if (typeof address !== 'string' || all.get(origin.id)) return;
      const url = URL.canParse(address) ? new URL(address) : undefined;
      if (!url || (url.origin !== ownOrigin && !SLACK_ORIGIN.test(url.origin))) {
        context.logger.warn("A response_url is not Slack's, and will not be used. Check baseUrl.");
        return;
      }
      all.set(origin.id, { ...origin, url, callsLeft: MAX_CALLS });
    },
    find(test, id) {
      const usable = all.values().filter((held) => held.callsLeft > 0 && test(held));
      const held = usable.find((each) => each.id === id) ?? usable.at(-1);
      return held && ((body, signal) => respond(held, body, signal));
    },
  };
}
