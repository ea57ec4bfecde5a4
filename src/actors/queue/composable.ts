/** What `ingressMachine` and `senderMachine` share. */
import { createMachine } from 'xstate';
import type { AnyActorRef, AnyActorScope, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import type { EventObject } from 'xstate';
import { HawserError } from '../../core/errors.ts';
import type { Fault } from '../../core/reports.ts';
import { callOf } from '../commands.ts';
import { compose, type Kind } from '../composable.ts';

function cancelTimers(actor: AnyActorRef): void {
  actor.system.scheduler.cancelAll(actor);
  const { children = {} } = actor.getSnapshot() as Partial<AnyMachineSnapshot>;
  for (const child of Object.values<AnyActorRef | undefined>(children))
    if (child) cancelTimers(child);
}

/** A stop has closed the actor's ports for good, so it starts anew from its rows, as after a restore. */
function restart(logic: AnyStateMachine, scope: AnyActorScope): void {
  const { self } = scope;
  // `@xstate/react` has armed the old timers again, and has put the old snapshot in this same field.
  cancelTimers(self);
  const saved = logic.getPersistedSnapshot(self.getSnapshot());
  Object.assign(self, { _snapshot: logic.restoreSnapshot(saved, scope) });
}

/** Wraps a chart to take a public input, which `bind` converts to the chart's own at each start. */
export function composeQueue(
  chart: AnyStateMachine,
  bind: (input: never) => unknown,
  kind: Omit<Kind, 'restart'>,
): AnyStateMachine {
  const context = (args: { input: unknown }): object =>
    chart.config.context({ ...args, input: bind(args.input as never) });
  const bound = createMachine({ ...chart.config, context }, chart.implementations as never);
  return compose(bound, { ...kind, restart });
}

/** Gives a command's report to the `sendCommand` that awaits it, if one does. Returns the report. */
export function answer<const Report extends { type: string; error?: Fault }>(
  command: EventObject,
  report: Report,
): Report {
  const call = callOf.get(command);
  if (report.error) call?.reject(HawserError.from(report.error));
  else call?.resolve(report);
  return report;
}
