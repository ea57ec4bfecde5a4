import type { AnyActorRef } from 'xstate';
import { activeStates, sourceName, type ChartGraph } from '../../../charts/graph.ts';
import { INLINE } from '../../../charts/names.ts';
import { accepts, eventTypes, pick, type SampleTable } from '../../../testing/walker/causes.ts';
import { oldestFirst } from '../../../testing/walker/changes.ts';
import type { RunState } from '../../../testing/walker/instrument.ts';
import type { Cause, ExploreOptions } from '../../../testing/walker/types.ts';
import type { SourceFacts } from '../source/types.ts';

/** Something that can happen to a machine, before it is given a value. */
export interface Slot {
  readonly kind: Cause['kind'];
  /** The event's type, the timer's name, or the child's source. A child's id may differ in each run. */
  readonly name: string;
  /** Which of the children with that source, oldest first. */
  readonly nth?: number;
}

/** Of many children with one source, only the oldest few are finished or failed. */
const MAX_SIBLINGS = 3;

export function slotKey({ kind, name }: Slot): string {
  return `${kind} ${name}`;
}

/** Lists what the machine handles in a state, or `init` if it has none yet. */
export function createSlots(
  chart: ChartGraph,
  samples: ExploreOptions,
  facts: SourceFacts,
): (state: RunState | undefined) => Slot[] {
  const handled = new Map<string, string[]>(chart.states.map(({ id }) => [id, []]));
  for (const { source, event } of chart.transitions) handled.get(source)!.push(event);
  const descriptors = chart.transitions.map(({ event }) => event);
  const wildcards = descriptors.filter((event) => event.endsWith('*'));
  const matching = [...facts.events.keys(), ...facts.valuesFor('type')].filter(
    (type): type is string =>
      typeof type === 'string' &&
      /^(?!xstate\.)[^*]+$/.test(type) &&
      wildcards.some((event) => accepts(event, type)),
  );
  const types = new Set([
    ...eventTypes(chart, Object.keys(samples.events ?? {})),
    ...matching,
    ...descriptors.filter((event) => event.startsWith('xstate.snapshot.')),
  ]);
  const typesIn = new Map(
    [...handled].map(([id, events]) => [
      id,
      events.flatMap((event) =>
        event.endsWith('*')
          ? [...types].filter((type) => accepts(event, type))
          : types.has(event)
            ? [event]
            : [],
      ),
    ]),
  );

  return (state) => {
    if (!state) return [{ kind: 'init', name: '' }];
    const active = activeStates(state.snapshot);
    const events = new Set(active.flatMap((id) => typesIn.get(id)!));
    const counts = new Map<string, number>();
    const endings = oldestFirst([...state.childByName]).flatMap(([id, child]) => {
      const name = childSource(id, child);
      const nth = counts.get(name) ?? 0;
      counts.set(name, nth + 1);
      if (nth >= MAX_SIBLINGS) return [];
      return (['done', 'error'] as const).flatMap((kind): Slot[] => {
        const type = `xstate.${kind}.actor.${child.id}`;
        const slot = { kind, name, nth };
        const isHandled = active.some((id) =>
          handled.get(id)!.some((event) => accepts(event, type)),
        );
        return isHandled || samplesFor(slot, state, samples) ? [slot] : [];
      });
    });
    return [
      ...[...events].map((name): Slot => ({ kind: 'event', name })),
      ...state.timers.map((name): Slot => ({ kind: 'after', name })),
      ...endings,
    ];
  };
}

function childSource(id: string, { src }: AnyActorRef): string {
  // Logic that is invoked in place has an id that the chart fixes. Logic that is spawned may not.
  return typeof src === 'string' && sourceName(src) === INLINE ? id : sourceName(src);
}

function childOf({ name, nth = 0 }: Slot, state: RunState): [string, AnyActorRef] | undefined {
  return oldestFirst([...state.childByName]).filter(
    ([id, child]) => childSource(id, child) === name,
  )[nth];
}

/** The table of samples that a slot's values come from, and its key there if it has any. */
export function samplesKey(
  slot: Slot,
  state: RunState,
  samples: ExploreOptions,
): [table: 'events' | 'outputs' | 'errors', key: string | undefined] {
  const table = slot.kind === 'event' ? 'events' : slot.kind === 'done' ? 'outputs' : 'errors';
  const keys =
    slot.kind === 'event' ? [slot.name] : [childOf(slot, state)?.[0] ?? slot.name, slot.name];
  return [table, keys.find((key) => Object.hasOwn(samples[table] ?? {}, key))];
}

/** The values that the user gave for a slot, if any. */
export function samplesFor(
  slot: Slot,
  state: RunState | undefined,
  samples: ExploreOptions,
): readonly unknown[] | undefined {
  if (!state) return samples.inputs ?? (samples.input === undefined ? undefined : [samples.input]);
  if (slot.kind === 'after') return undefined;
  const [table, key] = samplesKey(slot, state, samples);
  return key === undefined ? undefined : pick(samples[table] as SampleTable, key, state);
}

/** Undefined if the slot's timer is not armed, or its child is not running. */
export function causeOf(
  slot: Slot,
  state: RunState | undefined,
  value: unknown,
): Cause | undefined {
  const { kind, name } = slot;
  if (kind === 'init') return { kind, input: value };
  if (kind === 'event') return { kind, event: { ...(value as object), type: name } };
  if (kind === 'after') return state!.timerByName.has(name) ? { kind, timer: name } : undefined;
  const child = childOf(slot, state!)?.[0];
  return child === undefined ? undefined : { kind, child, value };
}
