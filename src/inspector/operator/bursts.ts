/**
 * A merged burst that has stored a step is set aside together. Its first message keeps the steps and
 * the ids of the others, and its turn completes them. Retried alone, a later one would repeat the steps.
 */
import type { Row } from '../../core/queue.ts';
import { burstOf, type LetterInfo, type LetterRef } from './dead-letters.ts';
import type { Operator } from './index.ts';

export type Chosen = LetterRef & Pick<LetterInfo, 'conversation' | 'attempts'>;

function keyOf({ endpoint, direction, id }: LetterRef): string {
  return JSON.stringify([endpoint, direction, id]);
}

export function toRef({ endpoint, direction, id }: LetterRef): LetterRef {
  return { endpoint, direction, id };
}

/** Whether another message's turn has completed this inbox row. */
export function wasMerged({ state, attempts, reason }: Row): boolean {
  return state === 'completed' && attempts === 0 && reason === undefined;
}

/** What to retry for the `chosen` letters, in order: each comes after the first of its burst. */
export async function withFirstsOfBursts(
  operator: Operator,
  chosen: Chosen[],
): Promise<LetterRef[]> {
  // A later message of a burst is never claimed itself.
  const untried = chosen.filter(({ direction, attempts }) => direction === 'in' && attempts === 0);
  const firsts = new Map<string, LetterRef>();
  if (untried.length > 0) {
    const names = new Set(untried.map(({ conversation }) => conversation));
    const conversation = names.size === 1 ? untried[0]!.conversation : undefined;
    for await (const letter of operator.letters({ direction: 'in', conversation })) {
      const first = toRef(letter);
      for (const id of burstOf(letter)) firsts.set(keyOf({ ...first, id }), first);
    }
  }
  const refs = chosen.flatMap((letter) => [firsts.get(keyOf(letter)) ?? [], toRef(letter)].flat());
  return [...new Map(refs.map((ref) => [keyOf(ref), ref])).values()];
}
