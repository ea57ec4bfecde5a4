/** Gathers calls into batches, and runs one at a time. So batches grow with the load. */
import { nextTurn } from '../../core/clock.ts';
import type { Answer } from '../calls.ts';

export interface Batches<Step> {
  add(steps: Step[]): void;
  /** Resolves when every step has been answered. */
  whenAnswered(): Promise<void>;
}

export interface BatchWork<Step> {
  /** In characters. */
  sizeOf(step: Step): number;
  /** Never rejects. */
  run(batch: Step[]): Promise<Answer[]>;
  answered(answers: Answer[]): void;
}

/** Past this size one commit more costs little, so half of what is waiting is left for the next. */
const SPLIT_CHARS = 256 * 1024;
/** Only a batch of one step is larger. PostgreSQL's limit is 256 MiB. */
const MOST_CHARS = 16 * 1024 * 1024;

export function createBatches<Step>(work: BatchWork<Step>): Batches<Step> {
  const waiting: Step[] = [];
  let waitingChars = 0;
  let draining: Promise<void> | undefined;

  function startNext(): Promise<Answer[]> | undefined {
    if (waiting.length === 0) return undefined;
    const room = Math.min(Math.max(SPLIT_CHARS, waitingChars / 2), MOST_CHARS);
    let [count, chars] = [0, 0];
    for (const step of waiting) {
      if (count > 0 && chars + work.sizeOf(step) > room) break;
      chars += work.sizeOf(step);
      count += 1;
    }
    waitingChars -= chars;
    return work.run(waiting.splice(0, count));
  }

  /** The next batch leaves before the last one's callers get the thread, so host and database work at once. */
  async function drain(): Promise<void> {
    let running = startNext();
    while (running) {
      const answers = await running;
      running = startNext();
      if (running) await new Promise<void>(nextTurn);
      work.answered(answers);
    }
    draining = undefined;
  }

  return {
    add(steps) {
      for (const step of steps) {
        waiting.push(step);
        waitingChars += work.sizeOf(step);
      }
      if (waiting.length > 0) draining ??= drain();
    },
    whenAnswered: async () => draining,
  };
}
