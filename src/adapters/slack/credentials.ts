/**
 * Keeps the credentials in Slack's payloads out of `raw`, which is stored. Those that a handler must
 * pass back, as to open a modal, stay in memory, and `raw` has a stand-in for each.
 */
import { createHash } from 'node:crypto';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { Recent } from './recent.ts';

/** Each of these lets its holder act as the app, or pass for Slack. */
const DROPPED = ['token', 'response_url', 'response_urls', 'bot_access_token', 'interactivity'];
const HELD = ['trigger_id', 'action_token'];
const STAND_IN = 'held-';
const MAX_HELD = 10_000;

type Fields = Record<string, unknown>;

/** The same for the same text, which it does not reveal. */
export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24);
}

export class Credentials {
  readonly #held = new Recent<string>(MAX_HELD);

  /** A copy that is safe to store. Deeper members are left alone, since an app names some of them. */
  remove<Payload extends object>(payload: Payload): Payload {
    const safe: Fields = { ...(payload as Fields) };
    for (const key of DROPPED) delete safe[key];
    for (const key of HELD) {
      const secret = safe[key];
      if (typeof secret !== 'string') continue;
      const standIn = (safe[key] = STAND_IN + digestOf(secret));
      this.#held.set(standIn, secret);
    }
    if (safe.assistant_thread) safe.assistant_thread = this.remove(safe.assistant_thread);
    return safe as Payload;
  }

  /** The arguments of a call, with the real value for each stand-in. */
  restore(args: Fields): Fields {
    const restored = { ...args };
    for (const key of HELD) {
      const standIn = args[key];
      if (typeof standIn !== 'string' || !standIn.startsWith(STAND_IN)) continue;
      restored[key] = this.#held.get(standIn);
      if (restored[key] !== undefined) continue;
      throw new PlatformMessageRejectedError(
        `This ${key} is no longer held, as after a restart. Ask the user to try again.`,
      );
    }
    return restored;
  }
}
