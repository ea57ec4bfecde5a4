import { and, assign, not, or, type AnyMachineSnapshot, type AnyStateMachine } from 'xstate';
import { definitionsOf, type Definitions } from '../../charts/graph.ts';
import { guardName } from '../../charts/names.ts';
import { isPlainObject } from '../../core/plain-object.ts';
import { ASSIGN_MARK, markAssign } from '../walker/assigns.ts';
import type { Instrumented } from '../walker/instrument.ts';
import { mutationsOf, type Mutation } from './mutations.ts';

export interface GuardArgs {
  readonly context: unknown;
  readonly event: unknown;
}

/** Decides a transition's guard, in place of XState. `evaluate` gives the guard's own answer. */
export type GuardHook = (
  transition: string,
  args: GuardArgs,
  evaluate: (args: GuardArgs) => boolean,
) => boolean;

/** How XState evaluates its own guards, such as `and`. */
interface BuiltInGuard {
  check(snapshot: AnyMachineSnapshot, args: GuardArgs, self: unknown): boolean;
}

/** Changes an instrumented machine in place, which costs the same however large the machine is. */
export class Editor {
  readonly #instrumented: Instrumented;
  readonly #definitions: Definitions;
  readonly #guards: ReadonlyMap<string, unknown>;
  #applied: { mutation: Mutation; undo(): unknown } | undefined;

  constructor(instrumented: Instrumented) {
    this.#instrumented = instrumented;
    this.#definitions = definitionsOf(instrumented.machine);
    const transitions = [...this.#definitions.transitions];
    this.#guards = new Map(transitions.flatMap(([id, { guard }]) => (guard ? [[id, guard]] : [])));
  }

  /** Those of `mutationsOf`, each guard removed, and each part of a guard, assign or history removed. */
  mutations(): Mutation[] {
    return mutationsOf(this.#instrumented.chart).flatMap((each) => [each, ...this.#finer(each)]);
  }

  /** Runs `work` while the machine is broken in this way. */
  mutate<T>(mutation: Mutation, work: () => T): T {
    const holder = this.#holder(mutation);
    const edit = this.#edit(mutation);
    const before = Object.keys(edit).map((key) => [key, Reflect.get(holder, key)]);
    Object.assign(holder, edit);
    this.#applied = { mutation, undo: () => Object.assign(holder, Object.fromEntries(before)) };
    try {
      return work();
    } finally {
      this.undo();
    }
  }

  /** Takes back the mutation in force, and returns it. Work that is ended from outside leaves one. */
  undo(): Mutation | undefined {
    const applied = this.#applied;
    this.#applied = undefined;
    applied?.undo();
    return applied?.mutation;
  }

  /** Whether this removes a named assign, which a step reports even if it changes nothing. */
  removesNamedAssign(mutation: Mutation): boolean {
    if (mutation.kind !== 'remove' || mutation.key !== undefined) return false;
    const [actions, index] = this.#actions(mutation);
    return Object(this.#resolve('actions', actions[index])).type === ASSIGN_MARK;
  }

  interceptGuards(hook: GuardHook): void {
    for (const [id, guard] of this.#guards) {
      const own = and([guard as never]) as unknown as BuiltInGuard;
      const check: BuiltInGuard['check'] = (snapshot, args) =>
        hook(id, args, (each) => own.check(snapshot, each, own));
      this.#definitions.transitions.get(id)!.guard = Object.assign(() => false, { check });
    }
  }

  #finer(mutation: Mutation): Mutation[] {
    const { state } = mutation;
    if (mutation.kind === 'remove') {
      const keys = Object.keys(this.#assignment(mutation) ?? {});
      if (keys.length < 2) return [];
      return keys.map((key) => ({ ...mutation, key, id: mutation.id.replace(' ', ` ${key} of `) }));
    }
    const { transition } = mutation;
    if (mutation.kind === 'invert') {
      const removal = (name: string): Mutation & { kind: 'unguard' } => {
        const id = `remove guard ${name} from ${transition.id}`;
        return { id, state, transition, kind: 'unguard' };
      };
      const parts = this.#parts(transition.id)?.guards ?? [];
      return [
        removal(transition.guard!),
        ...parts.map((each, part) => ({ ...removal(guardName(each)), part })),
      ];
    }
    const target = this.#definitions.states.get(transition.targets[0] ?? '');
    if (mutation.kind !== 'retarget' || target?.type !== 'history') return [];
    const id = `forget the history in ${transition.id}`;
    return [
      { ...mutation, id, target: target.parent!.initial?.target[0]?.id ?? target.parent!.id },
    ];
  }

  #holder({ state, transition }: Mutation): object {
    const { states, transitions } = this.#definitions;
    return transition ? transitions.get(transition.id)! : states.get(state)!;
  }

  #edit(mutation: Mutation): object {
    if (mutation.kind === 'remove') {
      const { key } = mutation;
      const [actions, index] = this.#actions(mutation);
      if (key === undefined) return { [mutation.list]: actions.toSpliced(index, 1) };
      const { [key]: _, ...others } = this.#assignment(mutation)!;
      const old = actions[index];
      if (typeof old === 'function')
        return { [mutation.list]: actions.with(index, assign(others)) };
      // It keeps the name and params that it reports, so that only the key's loss can show.
      const named = typeof old === 'string' ? { type: old } : (old as { type: string });
      const type = `hawser.${mutation.id}`;
      this.#instrumented.machine.implementations.actions[type] = markAssign(
        named.type,
        assign(others) as never,
      );
      return { [mutation.list]: actions.with(index, { ...named, type }) };
    }
    const { id, reenter, source } = mutation.transition;
    if (mutation.kind === 'retarget') {
      const target = [this.#definitions.states.get(mutation.target)];
      return { target, reenter: reenter || mutation.target === source };
    }
    if (mutation.kind !== 'unguard') {
      return { guard: mutation.kind === 'drop' ? () => false : not(this.#guards.get(id) as never) };
    }
    if (mutation.part === undefined) return { guard: undefined };
    const { name, guards } = this.#parts(id)!;
    return { guard: (name === 'and' ? and : or)(guards.toSpliced(mutation.part, 1) as never) };
  }

  /** The list that holds the action, and its place there, behind any marker. */
  #actions(mutation: Mutation & { kind: 'remove' }): [unknown[], number] {
    const actions = Reflect.get(this.#holder(mutation), mutation.list) as unknown[];
    return [actions, mutation.index + (mutation.list === 'exit' ? 0 : 1)];
  }

  #assignment(mutation: Mutation & { kind: 'remove' }): Record<string, unknown> | undefined {
    const [actions, index] = this.#actions(mutation);
    const { assignment } = Object(this.#resolve('actions', actions[index]));
    return isPlainObject(assignment) ? assignment : undefined;
  }

  #parts(transition: string): { name: string; guards: unknown[] } | undefined {
    const { name, guards } = Object(this.#resolve('guards', this.#guards.get(transition)));
    return guards?.length > 1 ? { name, guards } : undefined;
  }

  #resolve(table: 'actions' | 'guards', reference: unknown): unknown {
    if (typeof reference === 'function') return reference;
    const { implementations }: AnyStateMachine = this.#instrumented.machine;
    return implementations[table][
      typeof reference === 'string' ? reference : Object(reference).type
    ];
  }
}
