import { isDeepStrictEqual } from 'node:util';
import type { AnyStateMachine } from 'xstate';
import { drive, type Effect, type Run } from '../../../src/testing/index.ts';
import { formatValue } from '../../../src/testing/walker/trace.ts';

/** An event type, `after timer`, `done child` or `error child`; `on` gives it a payload. */
export type Move = string | { name: string; payload: unknown };

export const on = (name: string, payload: unknown): Move => ({ name, payload });

/**
 * Moves, then what must be true after the last: the state, as the end of each active path with
 * ` & ` between regions; all of its effects, in order; and, if given, part of the context.
 */
export type Row = [moves: Move | Move[], state: string, effects?: string, context?: object];

export interface Scenario {
  title: string;
  /** Throws unless `chart`, which may be a mutant, behaves as written. */
  check(chart: AnyStateMachine): void;
}

/** Rows that each start afresh from `input` and the `history` of moves. */
export function given(situation: string, input: unknown, history: Move[], rows: Row[]): Scenario[] {
  return rows.map(([moves, state, effects = '', context = {}]) => {
    const own = [moves].flat();
    const names = own.map((move) => (typeof move === 'string' ? move : move.name));
    return {
      title: `${situation}: ${names.join(', ') || 'at first'} → ${state}`,
      check(chart) {
        const run = drive(chart, { input, runActions: true });
        for (const move of [...history, ...own]) play(run, move);

        const [paths, ends] = [formatValue(run.state.value).split(' & '), state.split(' & ')];
        const isThere = paths.every((path, index) => `.${path}`.endsWith(`.${ends[index]}`));
        if (!isThere || paths.length !== ends.length) differ('state', state, paths.join(' & '));
        const happened = run.step.effects.map(describe).join(', ');
        if (happened !== effects) differ('effects', effects, happened);
        for (const [key, value] of Object.entries(context)) {
          const actual = run.state.context[key];
          if (!isDeepStrictEqual(actual, value)) differ(`context.${key}`, value, actual);
        }
        run.stop();
      },
    };
  });
}

function play(run: Run, move: Move) {
  const { name, payload } = typeof move === 'string' ? { name: move, payload: undefined } : move;
  const [, kind, subject = ''] = /^(after|done|error) (.+)$/.exec(name) ?? [];
  if (kind === 'after') run.fire(subject);
  else if (kind === 'done') run.resolve(subject, payload);
  else if (kind === 'error') run.reject(subject, payload);
  else run.send({ ...(payload as object), type: name });
}

/** A timer is written with its delay, and an announced state with that state. */
function describe({ name, detail }: Effect) {
  const extra = name.startsWith('arm ')
    ? detail
    : /^(emit|send) /.test(name) && Object(detail).state;
  return typeof extra === 'number' || typeof extra === 'string' ? `${name} ${extra}` : name;
}

function differ(what: string, expected: unknown, actual: unknown): never {
  throw new Error(
    `Expected ${what} ${JSON.stringify(expected)}, but got ${JSON.stringify(actual)}.`,
  );
}
