/** The type of the machines that an application spawns. Its `hasTag` takes any `string`, but no misspelt literal. */
import type { AnyActorRef, EventObject, MetaObject, ParameterizedObject } from 'xstate';
import type { ProvidedActor, StateMachine, StateValue } from 'xstate';

/**
 * A machine to spawn or invoke: it starts from `Input`, takes `Command` events and emits `Report`s.
 * `Tag` names its public states. Its context, inner states and children are there to be watched, and
 * may change in any release.
 * `ActorRefFrom` reads the tags from here, so it suggests them and takes any string.
 */
export type Composable<
  Input,
  Command extends EventObject,
  Report extends EventObject,
  Tag extends string = string,
> = StateMachine<
  object,
  Command,
  Record<string, AnyActorRef | undefined>,
  ProvidedActor,
  ParameterizedObject,
  ParameterizedObject,
  string,
  StateValue,
  Tag | (string & {}),
  Input,
  unknown,
  Report,
  MetaObject,
  object
>;

/**
 * `never` for a literal, which matches the pattern, and `unknown` for `string`, which does not.
 * A conditional type would also refuse a caller's own `T extends string`.
 */
type UnlessLiteral<Given extends string> = {
  [wide: string]: unknown;
  [literal: `${string}${string & {}}`]: never;
}[Given];

/** Each kind of snapshot, with a `hasTag` that checks literals. `Omit` would need names that XState does not export. */
type Checked<Snapshot, Tag extends string> = {
  [Key in keyof Snapshot]: Key extends 'hasTag'
    ? <Given extends string>(tag: Tag | (Given & UnlessLiteral<Given>)) => boolean
    : Snapshot[Key];
};

/**
 * Joined to a `Composable`, makes its snapshots refuse a misspelt tag: XState takes their type from what `transition`
 * returns. From an interface that overrode it, `InputFrom` could infer nothing under `exactOptionalPropertyTypes`.
 */
export interface TagCheck<
  Command extends EventObject,
  Report extends EventObject,
  Tag extends string,
> {
  transition(
    ...step: Parameters<Composable<never, Command, Report, Tag>['transition']>
  ): Checked<ReturnType<Composable<never, Command, Report, Tag>['transition']>, Tag>;
}
