/** Ends an exchange in which this bot and another keep answering each other. */
import type { AdapterContext } from '../../core/adapter.ts';

const MAX_ANSWERED = 20;
const WINDOW_MS = 60_000;

/** What bots have said in one chat since a person last spoke. Times are monotonic. */
interface Exchange {
  lastHeardAt: number;
  unanswered: number[];
  answered: number[];
  hasWarned: boolean;
}

export class BotLoops {
  readonly #context: AdapterContext;
  /** By chat, the longest silent first. */
  readonly #exchanges = new Map<string, Exchange>();

  constructor(context: AdapterContext) {
    this.#context = context;
  }

  notePerson(chat: string): void {
    this.#exchanges.delete(chat);
  }

  /** Notes a bot's message, and tells whether it may start a turn. */
  allowsBot(chat: string): boolean {
    const now = this.#context.monotonic();
    for (const [silent, { lastHeardAt }] of this.#exchanges) {
      if (now - lastHeardAt < WINDOW_MS) break;
      this.#exchanges.delete(silent);
    }
    const known = this.#exchanges.get(chat) ?? { unanswered: [], answered: [], hasWarned: false };
    const exchange: Exchange = { ...known, lastHeardAt: now };
    this.#exchanges.delete(chat);
    this.#exchanges.set(chat, exchange);

    if (exchange.answered.length < MAX_ANSWERED) {
      exchange.unanswered = [...exchange.unanswered, now].slice(-MAX_ANSWERED);
      return true;
    }
    if (!exchange.hasWarned) {
      this.#context.logger.warn(
        `${MAX_ANSWERED} messages from bots were answered within a minute, which looks like a loop. Bots start no turn in this chat until a person speaks or they pause for a minute. Set "hearBots" to hear them always, or never.`,
        { chat },
      );
    }
    exchange.hasWarned = true;
    return false;
  }

  /** Each message of ours counts as the answer to one of theirs. */
  noteSend(chat: string): void {
    const exchange = this.#exchanges.get(chat);
    const heardAt = exchange?.unanswered.pop();
    if (!exchange || heardAt === undefined || exchange.answered.length >= MAX_ANSWERED) return;
    const since = this.#context.monotonic() - WINDOW_MS;
    exchange.answered = [...exchange.answered, heardAt].filter((at) => at >= since);
  }
}
