import { createEmptyActor, type AnyStateMachine } from 'xstate';
import type { Exploration, ExploreOptions } from '../../../src/testing/index.ts';

export interface ChartWalk<M extends AnyStateMachine = AnyStateMachine> {
  chart: M;
  /** Inputs and payloads that between them reach every transition. Bare events need no entry. */
  samples: ExploreOptions<M>;
  /** Rules over the whole graph, by title. Each line of the chart's `Invariants:` has one. */
  invariants: Record<string, (graph: Exploration<M>) => void>;
}

export function defineWalk<M extends AnyStateMachine>(
  chart: M,
  walk: Omit<ChartWalk<M>, 'chart'>,
): ChartWalk<M> {
  return { chart, ...walk };
}

/** A chart's object of closures: the given fields, and a method that does nothing for any other. */
export function inert<T extends object>(fields: Partial<T> = {}): T {
  return new Proxy(fields, {
    get: (target, key) => (key in target ? Reflect.get(target, key) : () => {}),
  }) as T;
}

/** Somewhere for a chart to send its replies. */
export const listener = createEmptyActor();
listener.start();

/** Whether a step changed nothing and did nothing. */
export function isInert({ from, to, effects }: Exploration['steps'][number]) {
  return effects.length === 0 && to.snapshot === from.snapshot;
}

/** Picks the steps that need nothing from outside but time. */
export function timePasses({ cause }: Exploration['steps'][number]) {
  return cause.kind === 'after';
}
