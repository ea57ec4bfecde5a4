import { codeOf } from '../../../core/errors.ts';
import { SAMPLE_ERROR } from '../../../testing/walker/drive.ts';
import { advance } from '../../../testing/walker/pins.ts';
import type { ExploreOptions } from '../../../testing/walker/types.ts';
import type { Makers } from '../guess/builder.ts';
import type { Guesser } from '../guess/guesser.ts';
import type { PlannedTest } from '../plan.ts';
import { samplesFor, samplesKey } from '../search/slots.ts';
import type { Visit } from '../search/stepper.ts';
import { START } from '../start.ts';
import { Code, toAccess, toLiteral } from './literal.ts';

/** A value that a step takes from the running machine, and that may differ in each run, such as an id. */
export interface Reference {
  readonly expression: string;
  readonly value: unknown;
}

/** A call in a test: `drive(machine, …)`, `run.send(…)` and so on. */
export interface Call {
  readonly callee: string;
  readonly args: readonly unknown[];
}

export interface StatementOptions {
  readonly samples: ExploreOptions;
  /** Whether the samples are a module, from which a value that has no literal can be imported. */
  readonly canImportSamples: boolean;
  readonly guesser: Guesser;
}

/** Says how to write a reference: as its expression, or as a plain value. */
export type WriteReference = (reference: Reference) => unknown;

/** The makers of a guess's source text. */
export function codeMakers(write: WriteReference): Makers {
  return {
    held(path, offset, value) {
      const sum = offset ? ` ${offset > 0 ? '+' : '-'} ${Math.abs(offset)}` : '';
      const expression = `run.state.context${path.map(toAccess).join('')}${sum}`;
      // An object may be compared by identity.
      if (typeof value === 'object') return new Code(expression);
      return write({ expression, value: offset ? (value as number) + offset : value });
    },
    function: (result) =>
      new Code(result === undefined ? '() => {}' : `() => (${toLiteral(result)})`),
    actor: () => new Code('createEmptyActor()'),
  };
}

/** The calls that take the step at `index` of a test. */
export function callsOf(
  test: PlannedTest,
  index: number,
  options: StatementOptions,
  write: WriteReference,
): Call[] {
  const { visit } = test[index]!;
  const { cause, move, parent } = visit;
  const value = valueOf(visit, options, write);
  const uses = (what: 'readsTime' | 'readsChance'): boolean =>
    test.some((step) => step.visit[what]);
  const now = new Date(visit.pins.now!).toISOString().replace('.000Z', 'Z');
  if (cause.kind === 'init') {
    const given = {
      ...(value !== undefined && { input: value }),
      ...(uses('readsTime') && { now }),
      ...(uses('readsChance') && { random: move.random ?? START.random }),
    };
    const args = Object.keys(given).length > 0 ? [given] : [];
    return [{ callee: 'const run = drive', args: [new Code('machine'), ...args] }];
  }

  const isLate = visit.pins.now !== advance(parent!.nextPins, cause, visit.step.from).now;
  const pins = {
    ...(isLate && { now }),
    ...(move.random !== undefined && { random: move.random }),
  };
  const pin = Object.keys(pins).length > 0 ? [{ callee: 'run.pin', args: [pins] }] : [];
  if (cause.kind === 'event') {
    const { type } = cause.event;
    const event =
      value instanceof Code
        ? new Code(`{ ...${value.text}, type: ${toLiteral(type)} }`)
        : Object.assign({ type }, value, { type });
    return [...pin, { callee: 'run.send', args: [event] }];
  }
  if (cause.kind === 'after') {
    const timer = /^(0|[1-9]\d{0,14})$/.test(cause.timer) ? Number(cause.timer) : cause.timer;
    return [...pin, { callee: 'run.fire', args: [timer] }];
  }
  const place = Object.keys(visit.step.from.snapshot.children).indexOf(cause.child);
  const expression = `String(Object.keys(run.state.snapshot.children)[${place}])`;
  const child = place < 0 ? cause.child : write({ expression, value: cause.child });
  const isUsual =
    cause.kind === 'done'
      ? value === undefined
      : value instanceof Error && value.message === SAMPLE_ERROR && Object.keys(value).length === 0;
  const callee = cause.kind === 'done' ? 'run.resolve' : 'run.reject';
  return [...pin, { callee, args: isUsual ? [child] : [child, value] }];
}

function valueOf(
  { move, parent, step }: Visit,
  options: StatementOptions,
  write: WriteReference,
): unknown {
  const { samples, guesser } = options;
  const from = parent && step.from;
  if (move.sample === undefined) {
    // The copy, as later steps may have changed the context itself.
    return guesser.guess(move, move.choices ?? new Map(), parent?.data, codeMakers(write)).value;
  }
  const value = samplesFor(move, from, samples)![move.sample];
  try {
    toLiteral(value);
    return value;
  } catch (error) {
    if (!options.canImportSamples || codeOf(error) !== 'not_literal') throw error;
  }
  if (!from) return new Code(samples.inputs ? `samples.inputs[${move.sample}]` : 'samples.input');
  const [table, key] = samplesKey(move, from, samples);
  const call = Array.isArray(Reflect.get(samples[table]!, key!)) ? '' : '(run.state)';
  return new Code(`samples.${table}${toAccess(key!)}${call}[${move.sample}]`);
}

export function toStatement({ callee, args }: Call, indent?: string, isTyped = false): string {
  const layout = indent === undefined ? undefined : { indent, used: 1 };
  return `${toLiteral(new Code(callee, args), { layout, isTyped })};`;
}
