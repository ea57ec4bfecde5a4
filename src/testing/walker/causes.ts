import type { AnyActorRef } from 'xstate';
import { activeStates, type ChartGraph, type ChartTransition } from '../../charts/graph.ts';
import { OptionsError } from '../../core/options.ts';
import { SAMPLE_ERROR } from './drive.ts';
import type { RunState } from './instrument.ts';
import type { Cause, ExploreOptions, Samples } from './types.ts';

export type SampleTable = Readonly<Record<string, Samples<never, unknown> | undefined>>;

/** Whether an event descriptor, which may end in a wildcard, takes events of this type. */
export function accepts(descriptor: string, type: string): boolean {
  if (descriptor === type || descriptor === '*') return true;
  return descriptor.endsWith('.*') && `${type}.`.startsWith(descriptor.slice(0, -1));
}

/** The event types to send: those with samples, and one for each descriptor that they miss. */
export function eventTypes(chart: ChartGraph, sampled: readonly string[]): string[] {
  const declared = chart.transitions
    .filter(({ kind, event }) => kind === 'event' && !event.startsWith('xstate.'))
    .map(({ event }) => event);
  const unmatched = sampled.filter((type) => !declared.includes(type));
  const concrete = declared.flatMap((descriptor) => {
    if (!descriptor.endsWith('*')) return [descriptor];
    const covered = unmatched.some((type) => accepts(descriptor, type));
    return covered ? [] : [descriptor.replace(/\*$/, 'other')];
  });
  return [...new Set([...concrete, ...sampled])];
}

/** Lists all that can happen in a state: every event, each armed timer, each child's ending. */
export function createCauses(
  chart: ChartGraph,
  options: ExploreOptions,
): (state: RunState) => Cause[] {
  const events = (options.events ?? {}) as SampleTable;
  const types = eventTypes(chart, Object.keys(events));
  const bySource = new Map<string, ChartTransition[]>(chart.states.map(({ id }) => [id, []]));
  for (const transition of chart.transitions) bySource.get(transition.source)!.push(transition);
  const sampleError = new Error(SAMPLE_ERROR);

  function endings(state: RunState, name: string, child: AnyActorRef): Cause[] {
    const handlers = activeStates(state.snapshot).flatMap((id) => bySource.get(id)!);
    return (['done', 'error'] as const).flatMap((kind) => {
      const table = (kind === 'done' ? options.outputs : options.errors) ?? {};
      const type = `xstate.${kind}.actor.${child.id}`;
      const values =
        pick(table, name, state) ??
        (typeof child.src === 'string' ? pick(table, child.src, state) : undefined) ??
        (handlers.some(({ event }) => accepts(event, type))
          ? [kind === 'done' ? undefined : sampleError]
          : []);
      return values.map((value) => ({ kind, child: name, value }));
    });
  }

  return (state) => [
    ...types.flatMap((type) =>
      (pick(events, type, state) ?? [{}]).map((payload): Cause => ({
        kind: 'event',
        event: { ...(payload as object), type },
      })),
    ),
    ...state.timers.map((timer): Cause => ({ kind: 'after', timer })),
    ...[...state.childByName].flatMap(([name, child]) => endings(state, name, child)),
  ];
}

/** The samples for an event or child in this state, if any were given. */
export function pick(
  table: SampleTable,
  key: string,
  state: RunState,
): readonly unknown[] | undefined {
  const samples = Object.hasOwn(table, key) ? table[key] : undefined;
  if (typeof samples !== 'function') return samples;
  const chosen: unknown = samples(state as never);
  if (Array.isArray(chosen)) return chosen;
  throw new OptionsError(`The samples for "${key}" must return a list, such as [sample] or [].`);
}
