import type { AnyStateMachine } from 'xstate';
import type { ChartState, ChartTransition } from './graph.ts';
import { indexGraph, type IndexedGraph } from './indexed-graph.ts';

type Config = Record<string, unknown>;

/**
 * A machine's states and transitions as JSON that `createMachine` accepts. Guards, actions and
 * actors appear by name. Context, input, output, params and meta are left out: they may hold secrets.
 */
export function toJson(machine: AnyStateMachine): string {
  return `${JSON.stringify(toConfig(machine, indexGraph('toJson', machine)), undefined, 2)}\n`;
}

export function toConfig(machine: AnyStateMachine, graph: IndexedGraph): Config {
  const { root, lineage } = graph;
  const hasOwnId = (state: ChartState): boolean => state.id !== `${root.id}.${state.path}`;

  /** The shortest name for a target that XState reads unambiguously. */
  function targetName(source: ChartState, target: ChartState): string {
    if (/^\w[^.\\]*$/.test(target.key) && /^\w[^.\\]*$/.test(source.key)) {
      if (target.parent === source.id) return `.${target.key}`;
      if (target.parent === source.parent && target !== root) return target.key;
    }
    const [, ...below] = lineage(target);
    const segments = hasOwnId(target) ? [target.id] : [root.id, ...below.map(({ key }) => key)];
    return `#${segments.map((segment) => segment.replaceAll(/[.\\]/g, '\\$&')).join('.')}`;
  }

  function transitionConfig(transition: ChartTransition): Config | string {
    const { source, targets, guard, actions, reenter, description } = transition;
    const target = oneOrMany(targets.map((id) => targetName(graph.state(source), graph.state(id))));
    const rest = compact({ guard, actions: oneOrMany(actions), reenter, description });
    return typeof target === 'string' && Object.keys(rest).length === 0
      ? target
      : compact({ target, ...rest });
  }

  function stateConfig(state: ChartState): Config {
    const byEvent = new Map<string, ChartTransition[]>();
    for (const transition of graph.leaving(state)) {
      byEvent.set(transition.event, [...(byEvent.get(transition.event) ?? []), transition]);
    }
    const take = (event: string): unknown => {
      const alternatives = (byEvent.get(event) ?? []).map(transitionConfig);
      byEvent.delete(event);
      if (alternatives.length < 2) return alternatives[0];
      return alternatives.map((one) => (typeof one === 'string' ? { target: one } : one));
    };

    const invoke = state.invokes.map(({ id, src }, index) =>
      compact({
        id: id === `${index}.${state.id}` ? undefined : id,
        src,
        onDone: take(`xstate.done.actor.${id}`),
        onError: take(`xstate.error.actor.${id}`),
        onSnapshot: take(`xstate.snapshot.${id}`),
      }),
    );
    const after = [...byEvent].flatMap(([event, [first]]): [string, unknown][] =>
      first?.kind === 'after' ? [[first.trigger.slice('after '.length), take(event)]] : [],
    );
    const always = take('');
    const onDone = state === root ? undefined : take(`xstate.done.state.${state.id}`);
    const on = [...byEvent.keys()].map((event): [string, unknown] => [event, take(event)]);

    return compact({
      id: hasOwnId(state) ? state.id : undefined,
      type: state.type === 'atomic' || state.type === 'compound' ? undefined : state.type,
      ...(state.type === 'history' && historyOf(machine, lineage(state))),
      description: state.description,
      tags: oneOrMany(state.tags),
      entry: oneOrMany(state.entry),
      exit: oneOrMany(state.exit),
      invoke: oneOrMany(invoke),
      always,
      after: toRecord(after),
      on: toRecord(on),
      onDone,
      initial: state.initial === undefined ? undefined : graph.state(state.initial).key,
      states: toRecord(
        state.children.map(graph.state).map((child) => [child.key, stateConfig(child)]),
      ),
    });
  }

  return stateConfig(root);
}

/** The depth and default target of the history state at the end of `lineage`. */
export function historyOf(machine: AnyStateMachine, lineage: readonly ChartState[]): Config {
  const config = lineage
    .slice(1)
    .reduce((parent, { key }) => parent.states[key], Object(machine.config));
  return { history: config.history === 'deep' ? 'deep' : 'shallow', target: config.target };
}

function oneOrMany<T>(items: readonly T[]): T | readonly T[] | undefined {
  return items.length > 1 ? items : items[0];
}

function toRecord(entries: [string, unknown][]): Config | undefined {
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function compact(config: Config): Config {
  return Object.fromEntries(
    Object.entries(config).filter(([, value]) => value !== undefined && value !== false),
  );
}
