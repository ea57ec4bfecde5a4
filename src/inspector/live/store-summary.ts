import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';
import { findBlocked } from '../operator/blocked.ts';
import type { RowKind } from '../operator/contents.ts';
import { countLetters, latestLetters, type LetterInfo } from '../operator/dead-letters.ts';
import type { Finding } from '../operator/explain.ts';
import { truncate } from '../operator/format.ts';
import type { Operator } from '../operator/index.ts';
import { totalsOf, type HostOverview, type TimerInfo } from '../operator/overview.ts';
import { isOverdue, nextOf } from '../operator/timers.ts';

const skip = z.coerce.number().int().nonnegative().default(0);

/** The pages of the two lists that one viewer has chosen, as its stream's query gives them. */
export const pagingSchema = z.object({
  skipBlocked: skip,
  skipLetters: skip,
  search: z
    .string()
    .optional()
    .transform((text) => text || undefined),
});

type Paging = z.output<typeof pagingSchema>;

interface Page {
  skip: number;
  limit: number;
  total: number;
  search?: string;
  /** There are more than could be counted, so `total` is a lower bound. */
  hasUncounted?: boolean;
}

/** A letter as a row of the page shows it. */
export interface Preview extends LetterInfo {
  kind: RowKind;
  text?: string;
  /** How many characters of the text and of the error were left out. */
  omitted: { text: number; error: number };
}

/** The page's `trouble` frame: what is read from the store, as opposed to the runtime. */
export type StoreSummary =
  | { error: string }
  | {
      hosts: Omit<HostOverview, 'seenAt'>[];
      /** The endpoints that have anything stored, those of no running bot included. */
      queues: { id: string; state: string; backlog: number; timers: number; questions: number }[];
      backlog: number;
      timers: number;
      questions: number;
      /** The timers and questions that are due soonest. */
      next: (TimerInfo & { endpoint: string; isOverdue: boolean })[];
      blocked: Finding[];
      /** The last to be set aside comes first. */
      letters: Preview[];
      pages: { blocked: Page; letters: Page };
      dead: number;
      parked: number;
    };

const BLOCKED_PAGE_SIZE = 20;
const LETTERS_PAGE_SIZE = 50;
const MAX_NEXT = 5;
const PREVIEW_LENGTH = 500;
const MAX_PREVIEWS = 500;
const MIN_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 5000;
/** The page shares the store with the bot, so it pauses this many times as long as a read took. */
const PAUSE_FACTOR = 10;
/** While a read takes longer than this, the last summary is too old to show. */
const OVERDUE_MS = 5000;

/** Returns a function that reads a summary, and never rejects. */
export function createSummaryReader(
  operator: Operator,
  redact: (text: string) => string,
): (paging: Paging) => Promise<StoreSummary> {
  /** A payload may be megabytes long and never changes, so it is read once and only its start is kept. */
  const cache = new Map<string, Preview>();

  /** Gives undefined for a letter that has just been retried or discarded. */
  async function preview(info: LetterInfo): Promise<Preview | undefined> {
    const key = JSON.stringify([info.endpoint, info.direction, info.id, info.failedAt]);
    if (cache.has(key)) return cache.get(key);
    const letter = await operator.letter(info);
    if (!letter) return undefined;
    const whole = letter.text ?? letter.summary ?? JSON.stringify(letter.payload) ?? '';
    const text = truncate(whole, PREVIEW_LENGTH);
    const error = truncate(info.error ?? '', PREVIEW_LENGTH);
    const omitted = { text: text.omitted, error: error.omitted };
    cache.set(key, { ...info, kind: letter.kind, text: text.shown, error: error.shown, omitted });
    if (cache.size > MAX_PREVIEWS) cache.delete(cache.keys().next().value!);
    return cache.get(key);
  }

  async function read(paging: Paging): Promise<StoreSummary> {
    const view = await operator.view();
    const { endpoints, hosts, at } = view.overview;
    const filter = { search: paging.search };
    const blockedRange = { skip: paging.skipBlocked, limit: BLOCKED_PAGE_SIZE };
    const letterRange = { skip: paging.skipLetters, limit: LETTERS_PAGE_SIZE };
    const [{ findings, ...counts }, latest, total] = await Promise.all([
      findBlocked(view, blockedRange),
      latestLetters(view.queues, filter, letterRange),
      countLetters(view.queues, filter),
    ]);
    const letters = [];
    for (const letter of latest) letters.push(await preview(letter));
    return {
      hosts: hosts.map((host) => ({ ...host, seenAt: undefined })),
      queues: endpoints.flatMap((endpoint) => {
        const { backlog, dead, parked, timers, questions } = totalsOf([endpoint]);
        return backlog + dead + parked + timers + questions > 0
          ? { id: endpoint.id, state: endpoint.state, backlog, timers, questions }
          : [];
      }),
      next: nextOf(endpoints, MAX_NEXT).map((each) => ({
        ...each,
        isOverdue: isOverdue(each, at),
      })),
      blocked: findings,
      letters: letters.filter((letter) => letter !== undefined),
      pages: {
        blocked: { ...blockedRange, ...counts },
        letters: { ...letterRange, ...filter, total },
      },
      ...totalsOf(endpoints),
    };
  }

  return (paging) => read(paging).catch((error) => ({ error: redact(messageOf(error)) }));
}

export class StorePoller {
  readonly #read: () => Promise<StoreSummary>;
  #summary: StoreSummary | undefined;
  #reading: Promise<void> | undefined;
  #beganAt = 0;
  #dueAt = 0;
  #isExpired = false;

  constructor(read: () => Promise<StoreSummary>) {
    this.#read = read;
  }

  /** The last summary. If the next read is due, this starts it, without waiting for it. */
  latest(): StoreSummary | undefined {
    if (this.#isExpired || performance.now() >= this.#dueAt) this.#reading ??= this.#refresh();
    const isStuck = this.#reading && performance.now() - this.#beganAt > OVERDUE_MS;
    return isStuck ? { error: 'The store is not answering.' } : this.#summary;
  }

  /** Makes the next read due at once. */
  expire(): void {
    this.#isExpired = true;
  }

  async idle(): Promise<void> {
    await this.#reading;
  }

  async #refresh(): Promise<void> {
    this.#beganAt = performance.now();
    this.#isExpired = false;
    this.#summary = await this.#read();
    const pauseMs = PAUSE_FACTOR * (performance.now() - this.#beganAt);
    this.#dueAt = performance.now() + Math.min(Math.max(pauseMs, MIN_PAUSE_MS), MAX_PAUSE_MS);
    this.#reading = undefined;
  }
}
