import { createMachine } from 'xstate';
import type { AnyActorRef, AnyStateMachine, EventObject, MetaObject } from 'xstate';
import type { ParameterizedObject, ProvidedActor, StateMachine, StateValue } from 'xstate';

/**
 * A machine to spawn or invoke: it starts from `Input`, takes `Command` events and emits `Report`s.
 * Its context, inner states and children are there to be watched, and may change in any release.
 */
export type Composable<
  Input,
  Command extends EventObject,
  Report extends EventObject,
> = StateMachine<
  object,
  Command,
  Record<string, AnyActorRef | undefined>,
  ProvidedActor,
  ParameterizedObject,
  ParameterizedObject,
  string,
  StateValue,
  string,
  Input,
  unknown,
  Report,
  MetaObject,
  object
>;

/** Wraps a chart to take a public input, which `bind` converts to the chart's own once per actor. */
export function withInput<Input, Command extends EventObject, Report extends EventObject>(
  chart: AnyStateMachine,
  bind: (input: Input) => unknown,
): Composable<Input, Command, Report> {
  const context = (args: { input: Input }): object =>
    chart.config.context({ ...args, input: bind(args.input) });
  return createMachine({ ...chart.config, context }, chart.implementations as never) as never;
}
