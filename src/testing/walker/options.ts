import type { AnyStateMachine } from 'xstate';
import { z } from 'zod';
import {
  callable,
  OptionsError,
  parseOptions,
  strictOptions,
  suggest,
} from '../../core/options.ts';
import { accepts } from './causes.ts';
import { instrument } from './instrument.ts';
import type { ExploreOptions } from './types.ts';

const samples = z
  .record(
    z.string(),
    z.custom(
      (value) => Array.isArray(value) || typeof value === 'function',
      'must be a list of samples, such as [sample], or a function that returns one',
    ),
  )
  .optional();

const exploring = {
  input: z.unknown().optional(),
  inputs: z.array(z.unknown()).min(1, 'must hold at least one input').optional(),
  events: samples,
  outputs: samples,
  errors: samples,
  distinguish: callable().optional(),
  limit: z.int().positive().optional(),
};

/** Refuses options that would quietly test less than was meant. `extra` adds the caller's own. */
export function checkOptions(
  where: string,
  machine: AnyStateMachine,
  options: ExploreOptions,
  extra: z.ZodRawShape = {},
): void {
  const { chart } = instrument(machine);
  parseOptions(where, strictOptions({ ...exploring, ...extra }), options);
  if (options.inputs && options.input !== undefined) {
    throw new OptionsError(`${where}: give input or inputs, not both.`);
  }
  const refuse = (option: string, what: string, name: string, known: string[]): never => {
    const advice = known.length > 0 ? suggest(name, [...new Set(known)]) : 'Leave it out.';
    throw new OptionsError(
      `${where}: ${option}: "${chart.id}" has no ${what} "${name}". ${advice}`,
    );
  };

  const events = chart.transitions.filter(({ kind }) => kind === 'event').map(({ event }) => event);
  for (const [type, payloads] of Object.entries(options.events ?? {})) {
    if (!events.some((event) => accepts(event, type))) refuse('events', 'event', type, events);
    if (Array.isArray(payloads) && payloads.some((payload) => Object(payload) !== payload)) {
      throw new OptionsError(`${where}: events.${type}: each payload must be an object.`);
    }
  }
  const children = [
    ...Object.keys(machine.implementations.actors),
    ...chart.states.flatMap(({ invokes }) => invokes.flatMap(({ id, src }) => [id, src])),
    ...chart.transitions.flatMap(({ event }) => /^xstate\.\w+\.actor\.(.+)/.exec(event)?.[1] ?? []),
  ];
  for (const option of ['outputs', 'errors'] as const) {
    for (const name of Object.keys(options[option] ?? {})) {
      if (!children.some((child) => accepts(child, name))) refuse(option, 'child', name, children);
    }
  }
}
