import type { AnyActorScope, AnyEventObject } from 'xstate';
import { ENTRY_MARK, TRANSITION_MARK } from '../../charts/graph.ts';
import { HawserError } from '../../core/errors.ts';
import { ASSIGN_MARK } from './assigns.ts';
import type { RunState } from './instrument.ts';
import type { Cause, Effect, WalkStep } from './types.ts';

export type Action = Parameters<AnyActorScope['actionExecutor']>[0];

export interface Step<P extends RunState = RunState> extends WalkStep {
  readonly from: P;
  readonly to: P;
  /** The ids of the states entered, in order. */
  readonly entered: readonly string[];
  /** All that XState asked for, marks and its own actions included. */
  readonly actions: readonly Action[];
}

export function nameOf(cause: Cause): string {
  if (cause.kind === 'init') return 'init';
  if (cause.kind === 'event') return cause.event.type;
  return `${cause.kind} ${cause.kind === 'after' ? cause.timer : cause.child}`;
}

/** The event that a cause delivers. Throws if its timer is not armed or its child not running. */
export function eventOf(cause: Cause, from: RunState | undefined): AnyEventObject {
  if (cause.kind === 'init') return { type: 'xstate.init', input: cause.input };
  if (cause.kind === 'event') return cause.event;

  function absent(problem: string, label: string, present?: readonly string[]): HawserError {
    const remedy = `${label}: ${present?.join(', ') || 'none'}.`;
    const where = `in state ${JSON.stringify(from?.value)}`;
    return new HawserError('cause_absent', `${problem} ${where}.`, remedy);
  }

  if (cause.kind === 'after') {
    const timer = from?.timerByName.get(cause.timer);
    if (timer) return timer.event;
    throw absent(`No timer "${cause.timer}" is armed`, 'Armed', from?.timers);
  }
  const actorId = from?.childByName.get(cause.child)?.id;
  if (actorId === undefined) {
    throw absent(`No child "${cause.child}" is running`, 'Running', from?.children);
  }
  const field = cause.kind === 'done' ? 'output' : 'error';
  return { type: `xstate.${cause.kind}.actor.${actorId}`, [field]: cause.value, actorId };
}

/** Puts a step together from the actions that XState asked for on the way. */
export function toStep<P extends RunState>(
  cause: Cause,
  event: AnyEventObject,
  from: P | undefined,
  to: P,
  actions: readonly Action[],
): Step<P> {
  const transitions: string[] = [];
  const entered: string[] = [];
  const effects: Effect[] = [];
  for (const { type, params } of actions) {
    if (type === TRANSITION_MARK) transitions.push(params as unknown as string);
    else if (type === ENTRY_MARK) entered.push(params as unknown as string);
    else if (type === ASSIGN_MARK) continue;
    else if (!type.startsWith('xstate.')) effects.push({ name: type, detail: params });
    else if (type === 'xstate.emit' || type === 'xstate.sendTo') {
      const sent = (params as { event: AnyEventObject }).event;
      const verb = type === 'xstate.emit' ? 'emit' : 'send';
      effects.push({ name: `${verb} ${sent.type}`, detail: sent });
    }
  }
  for (const [name] of missing(from?.childByName, to.childByName)) {
    const endedByItself = 'child' in cause && cause.child === name;
    if (!endedByItself) effects.push({ name: `stop ${name}`, detail: undefined });
  }
  for (const [name, child] of missing(to.childByName, from?.childByName)) {
    effects.push({ name: `start ${name}`, detail: child.getSnapshot().input });
  }
  for (const [name, timer] of missing(to.timerByName, from?.timerByName)) {
    effects.push({ name: `arm ${name}`, detail: timer.delayMs });
  }
  return {
    name: nameOf(cause),
    cause,
    event,
    from: from ?? to,
    to,
    transitions,
    entered,
    actions,
    effects,
    did: (...names) => effects.some(({ name }) => names.includes(name)),
  };
}

/** The entries of `these` whose items are not in `from`. */
export function missing<T>(
  these?: ReadonlyMap<string, T>,
  from?: ReadonlyMap<string, T>,
): [string, T][] {
  if (!these?.size) return [];
  const present = new Set(from?.values());
  return [...these].filter(([, item]) => !present.has(item));
}
