/** Gathers calls into batches, and runs one at a time. So batches grow with the load. */
import { onNextLoopIteration } from '../../core/clock.ts';
import type { Answer } from '../calls.ts';

export interface Batcher<Item> {
  add(items: Item[]): void;
  /** Resolves when every item has been answered. */
  whenAnswered(): Promise<void>;
}

export interface BatcherOptions<Item> {
  /** In characters. */
  sizeOf(item: Item): number;
  /** Never rejects. */
  run(batch: Item[]): Promise<Answer[]>;
  answered(answers: Answer[]): void;
}

/** Above this size an extra commit costs little, so half of what is waiting is left for the next batch. */
const SPLIT_CHARS = 256 * 1024;
/** Only a batch of a single item can be larger. PostgreSQL's limit is 256 MiB. */
const MAX_CHARS = 16 * 1024 * 1024;

export function createBatcher<Item>(options: BatcherOptions<Item>): Batcher<Item> {
  const waiting: Item[] = [];
  let waitingChars = 0;
  let draining: Promise<void> | undefined;

  function startNext(): Promise<Answer[]> | undefined {
    if (waiting.length === 0) return undefined;
    const maxChars = Math.min(Math.max(SPLIT_CHARS, waitingChars / 2), MAX_CHARS);
    let [count, chars] = [0, 0];
    for (const item of waiting) {
      if (count > 0 && chars + options.sizeOf(item) > maxChars) break;
      chars += options.sizeOf(item);
      count += 1;
    }
    waitingChars -= chars;
    return options.run(waiting.splice(0, count));
  }

  /** Sends the next batch before delivering answers, so that process and database work in parallel. */
  async function drain(): Promise<void> {
    let running = startNext();
    while (running) {
      const answers = await running;
      running = startNext();
      if (running) await new Promise<void>(onNextLoopIteration);
      options.answered(answers);
    }
    draining = undefined;
  }

  return {
    add(items) {
      for (const item of items) {
        waiting.push(item);
        waitingChars += options.sizeOf(item);
      }
      if (waiting.length > 0) draining ??= drain();
    },
    whenAnswered: async () => draining,
  };
}
