/** What makes a chart fit to run in an application's own machine: its input, persistence and commands. */
import type { AnyActor, AnyActorRef, AnyActorScope, AnyMachineSnapshot } from 'xstate';
import type { AnyStateMachine, EventObject, StateValue } from 'xstate';
import { codeOf, HawserError, messageOf } from '../core/errors.ts';
import { OptionsError } from '../core/option-errors.ts';
import { isPlainObject } from '../core/plain-object.ts';
import type { Fault } from '../core/reports.ts';
import { redact } from '../core/secrets.ts';
import { callOf, isRunning, settleCalls, type Progress } from './commands.ts';
import type { Composable, TagCheck } from './composable-type.ts';

/** A persisted actor. Release 0.1.0 wrote the state's `value` in place of `tags`, and the whole context. */
interface Persisted {
  status: AnyMachineSnapshot['status'];
  tags?: Iterable<string>;
  value?: StateValue;
  context: Record<string, unknown>;
  input?: unknown;
  error?: Fault;
}

/** How a new actor takes the place of a persisted one. */
export interface Resumption {
  /** Overrides members of the input. */
  input: object;
  /** Overrides members of the first context. */
  context?: object;
  /** The state to begin in, which must need no entry action. Default: the initial one. */
  value?: StateValue;
  /** The commands that bring it to where the other was. */
  commands?: string[];
}

/** What differs among the endpoint, the ingress and the sender. */
export interface Kind {
  readonly name: string;
  /** The one member of the context that is persisted. */
  readonly keeps?: string;
  resume(tags: string[], kept: unknown, input: never): Resumption;
  progressOf: (type: string, snapshot: AnyMachineSnapshot) => Progress;
  /** `@xstate/react` stops an actor without telling its subscribers, so only its logic sees that. */
  release?(self: AnyActorRef): void;
  /** Under StrictMode it then starts the actor again, in the state that it was in. */
  restart(logic: AnyStateMachine, scope: AnyActorScope): void;
}

type Supply = (input: never, actors: Actors) => unknown;

/** The actor that is being given its input, and the one that spawned or invoked it. */
interface Actors {
  self: AnyActorRef;
  parent: AnyActorRef | undefined;
}

/** For each of our machines, how to make one that takes its input from a `Supply`. */
const binderOf = new WeakMap<AnyStateMachine, (outer: Supply) => AnyStateMachine>();

/** Whether a value comes back from JSON as it was. The depth bounds a cycle. */
function isJson(value: unknown, depth = 0): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object') return ['string', 'boolean', 'undefined'].includes(typeof value);
  if (value === null) return true;
  const isPlain = Array.isArray(value) || isPlainObject(value);
  return isPlain && depth < 64 && Object.values(value).every((each) => isJson(each, depth + 1));
}

/** A copy of `chart` whose actors are restored by starting anew, and answer `sendCommand`. */
export function compose(chart: AnyStateMachine, kind: Kind, supply?: Supply): AnyStateMachine {
  const logic: AnyStateMachine = chart.provide({});
  const getInitialSnapshot = logic.getInitialSnapshot.bind(logic);
  const transition = logic.transition.bind(logic);
  const start = logic.start.bind(logic);
  binderOf.set(logic, (outer) =>
    compose(
      chart,
      kind,
      supply ? (input, actors) => supply(outer(input, actors) as never, actors) : outer,
    ),
  );

  function begin(
    scope: AnyActorScope,
    given: unknown,
    resume?: (input: never) => Resumption,
  ): AnyMachineSnapshot {
    const { self } = scope;
    if (supply && !isJson(given)) {
      throw new OptionsError(
        `withInput: the input of "${self.id}" is persisted, so it must be JSON. Return the rest from the function.`,
      );
    }
    const input = supply ? supply(given as never, { self, parent: self._parent }) : given;
    const plan = resume?.(input as never);
    const first = getInitialSnapshot(scope, plan ? { ...(input as object), ...plan.input } : input);
    if (plan && first.status === 'error') throw first.error;
    if (!plan && !supply) return first;
    const context = { ...first.context, ...plan?.context, ...(supply && { input: given }) };
    let snapshot = plan?.value
      ? logic.resolveState({ value: plan.value, context })
      : { ...first, context };
    for (const type of plan?.commands ?? []) snapshot = transition(snapshot, { type }, scope);
    return snapshot;
  }

  function restoreSnapshot(saved: Persisted, scope: AnyActorScope): AnyMachineSnapshot {
    const { status, error } = saved;
    const empty = logic.resolveState({ value: status === 'active' ? {} : 'stopped', context: {} });
    if (status !== 'active')
      return { ...empty, status, error: error && HawserError.from(error) } as AnyMachineSnapshot;
    try {
      const { id, options } = scope.self as AnyActor;
      const given: unknown = saved.input === undefined ? options.input : saved.input;
      if (!supply && !given) {
        throw new HawserError(
          'cannot_restore',
          `"${id}" cannot be restored, since its input is not in a snapshot.`,
          `In setup({ actors }), replace ${kind.name} with withInput(${kind.name}, (input, { parent }) => ({ ...options, replyTo: parent })), and move its options there. For a root actor, pass input beside snapshot.`,
        );
      }
      const tags = [
        ...(saved.tags ?? logic.resolveState({ value: saved.value!, context: {} }).tags),
      ];
      return begin(scope, given, (input) => kind.resume(tags, saved.context[kind.keeps!], input));
    } catch (problem) {
      // A parent never starts a child that has failed already, and so would not hear of it.
      scope.defer(() => {
        throw problem;
      });
      return empty;
    }
  }

  return Object.assign(logic, {
    provide: (implementations: never) => compose(chart.provide(implementations), kind, supply),
    getInitialSnapshot: (scope: AnyActorScope, input: unknown) => begin(scope, input),
    restoreSnapshot,
    // An actor whose `supply` threw has only a status and an error.
    getPersistedSnapshot({
      status,
      tags = [],
      context = {},
      error,
    }: Partial<Omit<Persisted, 'error'>> & { error?: unknown }) {
      const saved = {
        status,
        tags: [...tags],
        context: kind.keeps ? { [kind.keeps]: context[kind.keeps] } : {},
        input: context.input,
        ...(status === 'error' && {
          error: { code: codeOf(error) ?? 'error', message: redact(messageOf(error)) },
        }),
      };
      return JSON.parse(JSON.stringify(saved));
    },
    start(_: AnyMachineSnapshot, scope: AnyActorScope) {
      const { self } = scope;
      if (isRunning.has(self)) kind.restart(logic, scope);
      isRunning.set(self, true);
      start(self.getSnapshot());
    },
    transition(snapshot: AnyMachineSnapshot, event: EventObject, scope: AnyActorScope) {
      const { self } = scope;
      const call = callOf.get(event);
      // XState runs an actor that was restored as stopped, and a call may end while it is in the mailbox.
      if (snapshot.status !== 'active' || call?.isOver) return snapshot;
      if (call) call.isTaken = true;
      let next = transition(snapshot, event, scope);
      if (next.status === 'stopped') {
        isRunning.set(self, false);
        kind.release?.(self);
        next = { ...next, tags: new Set(['stopped']) };
      }
      settleCalls(self, call, next, kind.progressOf);
      return next;
    },
  });
}

/**
 * Binds `endpointMachine`, `ingressMachine` or `senderMachine` to its input, so that it can be restored
 * from a persisted snapshot. Name the result in `setup({ actors })`.
 *
 * `supply` is called at each start and each restore. What the new machine is given as `input` is
 * persisted, and must be JSON. What `supply` returns never is: keep stores and credentials there.
 */
export function withInput<
  Input,
  Command extends EventObject,
  Report extends EventObject,
  Tag extends string,
  Saved = undefined,
>(
  machine: Composable<Input, Command, Report, Tag> & TagCheck<Command, Report, Tag>,
  supply: (input: Saved, actors: Actors) => NoInfer<Input>,
): Composable<Saved, Command, Report, Tag> & TagCheck<Command, Report, Tag> {
  const bind = binderOf.get(machine);
  if (bind && typeof supply === 'function') return bind(supply);
  throw new OptionsError(
    'withInput takes endpointMachine, ingressMachine or senderMachine, and a function that returns its input.',
  );
}
