import { messageOf } from '../../core/errors.ts';
import type { Finding } from '../operator/findings.ts';
import type { Operator } from '../operator/index.ts';
import type { Letter } from '../operator/letter.ts';
import type { HostOverview } from '../operator/overview.ts';

/** What only the store knows. */
export type Trouble =
  | { error: string }
  | {
      hosts: Omit<HostOverview, 'seenAt'>[];
      blocked: Finding[];
      letters: Omit<Letter, 'payload' | 'progress'>[];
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

const MOST_BLOCKED = 20;
const MOST_LETTERS = 50;
const LONGEST_TEXT = 500;
const LEAST_REST_MS = 1000;
const MOST_REST_MS = 5000;
/** The page shares the store with the bot, so it rests this many times as long as a reading took. */
const REST_FACTOR = 10;

async function read(operator: Operator): Promise<Trouble> {
  const [{ endpoints, hosts }, blocked] = await Promise.all([
    operator.status(),
    operator.blocked({ limit: MOST_BLOCKED }),
  ]);
  const queues = endpoints.flatMap(({ inbox, outbox }) => [inbox, outbox]);
  const dead = queues.reduce((sum, queue) => sum + queue.dead, 0);
  const parked = queues.reduce((sum, queue) => sum + queue.parked, 0);
  const letters = [];
  if (dead + parked > 0) {
    for await (const { payload: _, progress: __, text, error, ...letter } of operator.letters()) {
      const cut = { text: text?.slice(0, LONGEST_TEXT), error: error?.slice(0, LONGEST_TEXT) };
      if (letters.push({ ...letter, ...cut }) === MOST_LETTERS) break;
    }
  }
  return {
    hosts: hosts.map((host) => ({ ...host, seenAt: undefined })),
    blocked,
    letters,
    dead,
    parked,
  };
}

export function watchTrouble(operator: Operator, redact: (text: string) => string): TroubleWatch {
  let trouble: Trouble | undefined;
  let reading: Promise<void> | undefined;
  let dueAt = 0;
  let isExpired = false;

  async function refresh(): Promise<void> {
    const began = performance.now();
    isExpired = false;
    trouble = await read(operator).catch((error) => ({ error: redact(messageOf(error)) }));
    const restMs = REST_FACTOR * (performance.now() - began);
    dueAt = performance.now() + Math.min(Math.max(restMs, LEAST_REST_MS), MOST_REST_MS);
    reading = undefined;
  }

  return {
    latest() {
      if (isExpired || performance.now() >= dueAt) reading ??= refresh();
      return trouble;
    },
    expire() {
      isExpired = true;
    },
    idle: async () => reading,
  };
}
