import type { AnyStateMachine } from 'xstate';
import type { ShownState, ShownTransition } from './fold.ts';
import { indexGraph, type IndexedGraph } from './indexed-graph.ts';
import { checkChartOptions, type ChartOptions, type Rest } from './options.ts';

type Config = Record<string, unknown>;

/**
 * A machine's states and transitions as JSON that `createMachine` accepts. Guards, actions and
 * actors appear by name. Context, input, output, params and meta are left out: they may hold secrets.
 */
export function toJson(machine: AnyStateMachine, ...options: Rest<ChartOptions>): string {
  const config = toConfig(
    machine,
    indexGraph('toJson', machine, checkChartOptions('toJson', options)),
  );
  return `${JSON.stringify(config, undefined, 2)}\n`;
}

/**
 * A timer, an outcome or an `always` inside a folded state becomes an event of that name, such as
 * `after 500`. On the folded state itself it would fire too soon, or never.
 */
export function runnableTransition(transition: ShownTransition): ShownTransition {
  const { isFromInside, kind, trigger } = transition;
  if (!isFromInside || kind === 'event') return transition;
  return { ...transition, kind: 'event', event: trigger };
}

export function toConfig(machine: AnyStateMachine, graph: IndexedGraph): Config {
  const { root, lineage } = graph;
  const isFolded = graph.states.some(({ folded }) => folded.length > 0);
  const hasOwnId = (state: ShownState): boolean => state.id !== `${root.id}.${state.path}`;

  /** The shortest name for a target that XState reads unambiguously. */
  function targetName(source: ShownState, target: ShownState): string {
    if (/^\w[^.\\]*$/.test(target.key) && /^\w[^.\\]*$/.test(source.key)) {
      if (target.parent === source.id) return `.${target.key}`;
      if (target.parent === source.parent && target !== root) return target.key;
    }
    const [, ...below] = lineage(target);
    const segments = hasOwnId(target) ? [target.id] : [root.id, ...below.map(({ key }) => key)];
    return `#${segments.map((segment) => segment.replaceAll(/[.\\]/g, '\\$&')).join('.')}`;
  }

  function transitionConfig(transition: ShownTransition): Config | string {
    const { source, targets, guard, actions, reenter, description } = transition;
    const target = oneOrMany(targets.map((id) => targetName(graph.state(source), graph.state(id))));
    const rest = compact({ guard, actions: oneOrMany(actions), reenter, description });
    return typeof target === 'string' && Object.keys(rest).length === 0
      ? target
      : compact({ target, ...rest });
  }

  /** A default target that folding hid gives way to the folded state around it. */
  function historyConfig(state: ShownState): Config {
    const config = historyOf(machine, lineage(state));
    if (config.target === undefined || !isFolded) return config;
    const { path } = graph.state(state.parent!);
    const names = [config.target as string | string[]].flat().flatMap((name) => {
      const wanted = name.startsWith('#')
        ? machine.getStateNodeById(name).path.join('.')
        : `${path}${path && '.'}${name}`;
      const shown = graph.states.findLast((each) => `${wanted}.`.startsWith(`${each.path}.`));
      return shown ? targetName(state, shown) : [];
    });
    return { ...config, target: oneOrMany(distinct(names)) };
  }

  function stateConfig(state: ShownState): Config {
    const byEvent = new Map<string, ShownTransition[]>();
    for (const transition of innerFirst(graph.leaving(state)).map(runnableTransition)) {
      byEvent.set(transition.event, [...(byEvent.get(transition.event) ?? []), transition]);
    }
    const take = (event: string): unknown => {
      const configs = (byEvent.get(event) ?? []).map(transitionConfig);
      const alternatives = state.folded.length > 0 ? distinct(configs) : configs;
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
      ...(state.type === 'history' && historyConfig(state)),
      description: describe(state),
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
export function historyOf(machine: AnyStateMachine, lineage: readonly ShownState[]): Config {
  const config = lineage
    .slice(1)
    .reduce((parent, { key }) => parent.states[key], Object(machine.config));
  return { history: config.history === 'deep' ? 'deep' : 'shallow', target: config.target };
}

function describe({ description, folded }: ShownState): string | undefined {
  if (folded.length === 0) return description;
  return `${description === undefined ? '' : `${description}\n`}Contains ${folded.join(', ')}.`;
}

/** XState offers an event to a state's children before the state itself. */
function innerFirst(transitions: readonly ShownTransition[]): ShownTransition[] {
  return transitions.toSorted((a, b) => Number(b.isFromInside) - Number(a.isFromInside));
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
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
