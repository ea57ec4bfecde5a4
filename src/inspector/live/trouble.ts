import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';
import type { Finding } from '../operator/findings.ts';
import type { Operator } from '../operator/index.ts';
import { totalsOf, type HostOverview } from '../operator/overview.ts';
import type { Preview, ReadPreview } from './previews.ts';

const skip = z.coerce.number().int().nonnegative().default(0);

/** The pages of the two lists that one viewer has chosen, as its stream's query gives them. */
export const viewSchema = z.object({
  skipBlocked: skip,
  skipLetters: skip,
  search: z
    .string()
    .optional()
    .transform((text) => text || undefined),
});

type View = z.output<typeof viewSchema>;

interface Page {
  skip: number;
  limit: number;
  total: number;
  search?: string;
  /** The total is too low. */
  hasUncounted?: boolean;
}

/** What only the store knows. */
export type Trouble =
  | { error: string }
  | {
      hosts: Omit<HostOverview, 'seenAt'>[];
      /** The endpoints that have rows queued or set aside, those of no running bot included. */
      queues: { id: string; state: string; backlog: number }[];
      backlog: number;
      blocked: Finding[];
      /** The last to be set aside comes first. */
      letters: Preview[];
      pages: { blocked: Page; letters: Page };
      dead: number;
      parked: number;
    };

export interface TroubleWatch {
  /** The last reading. Asking begins the next, if it is due, and never waits for it. */
  latest(): Trouble | undefined;
  /** Makes the next reading due at once. */
  expire(): void;
  idle(): Promise<void>;
}

export interface TroubleSource {
  operator: Operator;
  preview: ReadPreview;
  redact: (text: string) => string;
}

const MOST_BLOCKED = 20;
const MOST_LETTERS = 50;
const LEAST_REST_MS = 1000;
const MOST_REST_MS = 5000;
/** The page shares the store with the bot, so it rests this many times as long as a reading took. */
const REST_FACTOR = 10;
/** While a reading takes longer than this, the one before it is too old to show. */
const OVERDUE_MS = 5000;

async function read({ operator, preview }: TroubleSource, view: View): Promise<Trouble> {
  const survey = await operator.survey();
  const { endpoints, hosts } = survey.overview;
  const filter = { search: view.search };
  const blockedRange = { skip: view.skipBlocked, limit: MOST_BLOCKED };
  const letterRange = { skip: view.skipLetters, limit: MOST_LETTERS };
  const [{ findings, ...counted }, heads, total] = await Promise.all([
    survey.heldUp(blockedRange),
    survey.latestLetters(filter, letterRange),
    survey.countLetters(filter),
  ]);
  const letters = [];
  for (const head of heads) letters.push(await preview(head));
  return {
    hosts: hosts.map((host) => ({ ...host, seenAt: undefined })),
    queues: endpoints.flatMap((endpoint) => {
      const { backlog, dead, parked } = totalsOf([endpoint]);
      return backlog + dead + parked > 0 ? { id: endpoint.id, state: endpoint.state, backlog } : [];
    }),
    blocked: findings,
    letters: letters.filter((letter) => letter !== undefined),
    pages: {
      blocked: { ...blockedRange, ...counted },
      letters: { ...letterRange, ...filter, total },
    },
    ...totalsOf(endpoints),
  };
}

export function watchTrouble(source: TroubleSource, view: View): TroubleWatch {
  let trouble: Trouble | undefined;
  let reading: Promise<void> | undefined;
  let beganAt = 0;
  let dueAt = 0;
  let isExpired = false;

  async function refresh(): Promise<void> {
    beganAt = performance.now();
    isExpired = false;
    trouble = await read(source, view).catch((error) => ({
      error: source.redact(messageOf(error)),
    }));
    const restMs = REST_FACTOR * (performance.now() - beganAt);
    dueAt = performance.now() + Math.min(Math.max(restMs, LEAST_REST_MS), MOST_REST_MS);
    reading = undefined;
  }

  return {
    latest() {
      if (isExpired || performance.now() >= dueAt) reading ??= refresh();
      const isOverdue = reading && performance.now() - beganAt > OVERDUE_MS;
      return isOverdue ? { error: 'The store is not answering.' } : trouble;
    },
    expire() {
      isExpired = true;
    },
    idle: async () => reading,
  };
}
