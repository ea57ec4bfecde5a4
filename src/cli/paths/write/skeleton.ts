import type { Guesser } from '../guess/guesser.ts';
import type { Slot } from '../search/slots.ts';
import { toLiteral } from './literal.ts';
import { codeMakers } from './statements.ts';

const TABLES = { event: 'events', done: 'outputs', error: 'errors' } as const;

/** A samples module that holds the likeliest guess for each of these slots, for the user to correct. */
export function toSkeleton(guesser: Guesser, slots: readonly Slot[]): string {
  const samples: Record<string, unknown> = {};
  for (const slot of slots) {
    const { value } = guesser.guess(
      slot,
      new Map(),
      {},
      codeMakers(({ value }) => value),
    );
    if (slot.kind === 'init') samples.input = value ?? {};
    else if (slot.kind !== 'after') {
      const table = TABLES[slot.kind];
      samples[table] = { ...(samples[table] as object), [slot.name]: [value] };
    }
  }
  const literal = toLiteral(samples, { layout: { indent: '', used: 60 } });
  return [
    '// Guesses, with the fields that the machine reads. Correct those that matter, and delete the rest.',
    ...(literal.includes('createEmptyActor()')
      ? ["import { createEmptyActor } from 'xstate';", '']
      : []),
    `export default ${literal};`,
    '',
  ].join('\n');
}
