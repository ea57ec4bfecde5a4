import type {
  AnyEventObject,
  AnyStateMachine,
  ContextFrom,
  EventFromLogic,
  InputFrom,
  SnapshotFrom,
  StateValue,
} from 'xstate';

/** A machine at rest, with what it holds. */
export interface WalkState<M extends AnyStateMachine = AnyStateMachine> {
  readonly snapshot: SnapshotFrom<M>;
  readonly value: StateValue;
  readonly context: ContextFrom<M>;
  /** Whether the machine has reached a top-level final state. */
  readonly done: boolean;
  /** The armed timers, by the name of their delay, or of their event if `after` did not set them. */
  readonly timers: readonly string[];
  /** The running children, by their id, or by their source if they were given none. */
  readonly children: readonly string[];
  /** Whether it is in any of these states, such as `open.idle`. A misspelt state throws. */
  matches(...paths: string[]): boolean;
}

/** Something that a step did, apart from changing state and context. */
export interface Effect {
  /** An action's name, or `emit TYPE`, `send TYPE`, `stop child`, `start child` or `arm timer`. */
  readonly name: string;
  /** The action's params, the event, the child's input, or the timer's delay in milliseconds. */
  readonly detail: unknown;
}

/** What moves a machine. A timer or a child is named as in {@link WalkState}. */
export type Cause =
  | { readonly kind: 'init'; readonly input: unknown }
  | { readonly kind: 'event'; readonly event: AnyEventObject }
  | { readonly kind: 'after'; readonly timer: string }
  | { readonly kind: 'done' | 'error'; readonly child: string; readonly value: unknown };

/** One cause and all that follows from it, eventless transitions and raised events included. */
export interface WalkStep<M extends AnyStateMachine = AnyStateMachine> {
  /** The event's type, or `after timer`, `done child`, `error child` or `init`. */
  readonly name: string;
  readonly cause: Cause;
  /** The event as the machine received it. */
  readonly event: AnyEventObject;
  /** For `init`, the same as `to`. */
  readonly from: WalkState<M>;
  readonly to: WalkState<M>;
  /** The ids of the transitions taken, in order. Empty if the event was not handled. */
  readonly transitions: readonly string[];
  /** Actions in the order they ran; then children stopped, children started and timers armed. */
  readonly effects: readonly Effect[];
  /** Whether it had any of these effects. */
  did(...effects: string[]): boolean;
}

/** Values to try: the same everywhere, or chosen per state. None means "cannot happen here". */
export type Samples<M extends AnyStateMachine, T> =
  readonly T[] | ((state: WalkState<M>) => readonly T[]);

type Payloads<M extends AnyStateMachine, E extends { type: string }> = {
  readonly [Type in E['type']]?: Samples<M, E extends unknown ? PayloadOf<E, Type> : never>;
};
type PayloadOf<E extends { type: string }, Type> = Type extends E['type'] ? Omit<E, 'type'> : never;

/** The options of `explore`. */
export interface ExploreOptions<M extends AnyStateMachine = AnyStateMachine> {
  /** The machine's input. Small limits, such as two attempts, keep the graph small. */
  input?: InputFrom<M> | undefined;
  /** Several inputs, in place of `input`, for transitions that only some settings reach. */
  inputs?: readonly InputFrom<M>[] | undefined;
  /** Payloads by event type, one for each outcome of its guards. Default: the bare event. */
  events?: Payloads<M, EventFromLogic<M>> | undefined;
  /** What children finish with, by id or source. Default: `undefined`, where `done` is handled. */
  outputs?: Readonly<Record<string, Samples<M, unknown>>> | undefined;
  /** What children fail with, by id or source. Default: an `Error`, where failure is handled. */
  errors?: Readonly<Record<string, Samples<M, unknown>>> | undefined;
  /**
   * The part of the context that tells two states apart. Leave out counters, times and whatever
   * else no guard depends on. Default: all of it.
   */
  distinguish?: ((context: ContextFrom<M>) => unknown) | undefined;
  /** The most states to explore before giving up. Default: 10,000. */
  limit?: number | undefined;
}
