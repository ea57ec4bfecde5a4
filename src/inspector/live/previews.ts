import type { Operator } from '../operator/index.ts';
import type { LetterHead } from '../operator/letter.ts';
import { cut } from '../operator/words.ts';

/** A letter as a row of the page shows it. */
export interface Preview extends LetterHead {
  text?: string;
  /** How many characters of each were left out. */
  omitted: { text: number; error: number };
}

/** Gives undefined for a letter that has just been retried or discarded. */
export type ReadPreview = (head: LetterHead) => Promise<Preview | undefined>;

const LONGEST_TEXT = 500;
const MOST_KEPT = 500;

/** A payload may be megabytes long and never changes, so it is read once and only its start is kept. */
export function createPreviews(operator: Operator): ReadPreview {
  const kept = new Map<string, Preview>();

  return async (head) => {
    const key = JSON.stringify([head.endpoint, head.direction, head.id, head.failedAt]);
    if (kept.has(key)) return kept.get(key);
    const letter = await operator.letter(head);
    if (!letter) return undefined;
    const text = cut(letter.text ?? JSON.stringify(letter.payload) ?? '', LONGEST_TEXT);
    const error = cut(head.error ?? '', LONGEST_TEXT);
    const omitted = { text: text.omitted, error: error.omitted };
    kept.set(key, { ...head, text: text.shown, error: error.shown, omitted });
    if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value!);
    return kept.get(key);
  };
}
