/** Ends a loop in which this bot and another keep answering each other. */
import type { AdapterContext } from '../../core/adapter.ts';

const MAX_ANSWERED = 20;
const WINDOW_MS = 60_000;

/** What bots have said in one chat since a person last spoke. Times are monotonic. */
interface BotActivity {
  lastReceivedAt: number;
  unanswered: number[];
  answered: number[];
  hasWarned: boolean;
}

export class BotLoops {
  readonly #context: AdapterContext;
  /** By chat, the longest silent first. */
  readonly #chats = new Map<string, BotActivity>();

  constructor(context: AdapterContext) {
    this.#context = context;
  }

  recordPerson(chat: string): void {
    this.#chats.delete(chat);
  }

  /** Records a bot's message, and returns whether it may start a turn. */
  allowsBot(chat: string): boolean {
    const now = this.#context.monotonic();
    for (const [silent, { lastReceivedAt }] of this.#chats) {
      if (now - lastReceivedAt < WINDOW_MS) break;
      this.#chats.delete(silent);
    }
    const known = this.#chats.get(chat) ?? { unanswered: [], answered: [], hasWarned: false };
    const activity: BotActivity = { ...known, lastReceivedAt: now };
    this.#chats.delete(chat);
    this.#chats.set(chat, activity);

    if (activity.answered.length < MAX_ANSWERED) {
      activity.unanswered = [...activity.unanswered, now].slice(-MAX_ANSWERED);
      return true;
    }
    if (!activity.hasWarned) {
      this.#context.logger.warn(
        `${MAX_ANSWERED} messages from bots were answered within a minute, which looks like a loop. Bots start no turn in this chat until a person speaks or they pause for a minute. Set "hearBots" to hear them always, or never.`,
        { chat },
      );
    }
    activity.hasWarned = true;
    return false;
  }

  /** Each message of ours counts as the answer to one of theirs. */
  recordSend(chat: string): void {
    const activity = this.#chats.get(chat);
    const receivedAt = activity?.unanswered.pop();
    if (!activity || receivedAt === undefined || activity.answered.length >= MAX_ANSWERED) return;
    const since = this.#context.monotonic() - WINDOW_MS;
    activity.answered = [...activity.answered, receivedAt].filter((at) => at >= since);
  }
}
