import { createMachine, type AnyStateMachine, type StateMachine } from 'xstate';

/** The same chart, started from another input. */
export type WithInput<Chart, Input> =
  Chart extends StateMachine<
    infer Context,
    infer Event,
    infer Children,
    infer Actor,
    infer Action,
    infer Guard,
    infer Delay,
    infer Value,
    infer Tag,
    infer _,
    infer Output,
    infer Emitted,
    infer Meta,
    infer Schema
  >
    ? StateMachine<
        Context,
        Event,
        Children,
        Actor,
        Action,
        Guard,
        Delay,
        Value,
        Tag,
        Input,
        Output,
        Emitted,
        Meta,
        Schema
      >
    : never;

/** Gives a chart an input fit for applications. `bind` turns it into the chart's own, once per actor. */
export function withInput<Chart extends AnyStateMachine, Input>(
  chart: Chart,
  bind: (input: Input) => unknown,
): WithInput<Chart, Input> {
  const context = (args: { input: Input }): object =>
    chart.config.context({ ...args, input: bind(args.input) });
  return createMachine({ ...chart.config, context }, chart.implementations as never) as never;
}
