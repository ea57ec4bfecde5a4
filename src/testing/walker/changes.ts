import type { AnyActorRef, AnyEventObject, StateValue } from 'xstate';
import { activeStates, ENTRY_MARK, TRANSITION_MARK } from '../../charts/graph.ts';
import { ASSIGN_MARK, type MarkedAssign } from './assigns.ts';
import { difference, toData } from './data.ts';
import type { Instrumented } from './instrument.ts';
import { missing, type Action, type Step } from './step.ts';

/** What a step changed and did. A member with nothing to say is left out. */
export interface Changes {
  /** No transition took the event: a guard refused it, or the state has none for it. */
  readonly ignored?: true;
  /** The state, if one was entered. */
  readonly state?: StateValue;
  /** The states that were entered and left again within the step. */
  readonly via?: readonly string[];
  /** The parts of the context that changed. A removed key is `undefined`. A list's are by index, or `{ at, removed, added }`. */
  readonly context?: unknown;
  /** The machine's actions and named assigns, each a name or `{ type, params }`. An action with no name is `(inline)`. */
  readonly actions?: readonly unknown[];
  readonly emitted?: readonly unknown[];
  /** Each `{ event }`, with its `delayMs` if it has one. */
  readonly raised?: readonly unknown[];
  /** Each `{ to, event }`, with its `delayMs` if it has one. `to` is a child, `parent`, `self` or `actor`. */
  readonly sent?: readonly unknown[];
  readonly logged?: readonly unknown[];
  readonly stopped?: readonly string[];
  /** Children, each a name or `{ child, input }`. */
  readonly started?: readonly unknown[];
  /** The timers of `after`, each its milliseconds or `{ timer, delayMs }`. */
  readonly armed?: readonly unknown[];
  /** The delayed events that will no longer be raised or sent. */
  readonly cancelled?: readonly string[];
  readonly done?: true;
  readonly output?: unknown;
}

/** The params of XState's own actions. */
interface Params {
  event: AnyEventObject;
  to?: AnyActorRef;
  delay?: number;
  value?: unknown;
}

/** A function written in place is named after the key that holds it, if at all. */
const UNNAMED = new Set(['actions', 'entry', 'exit', '(anonymous)']);

/** `before` and `after` are the context as `toData` gave it on each side of the step. */
export function changesOf(
  instrumented: Instrumented,
  step: Step,
  before: unknown,
  after: unknown,
): Changes {
  const { cause, to, entered, actions } = step;
  const from = cause.kind === 'init' ? undefined : step.from;
  const active = activeStates(to.snapshot);
  const builtIn = (type: string): (Params & { action: Action })[] =>
    actions.flatMap((action) =>
      action.type === `xstate.${type}` ? [{ ...(action.params as Params), action }] : [],
    );
  const delayed = (delayMs: unknown): object => (typeof delayMs === 'number' ? { delayMs } : {});

  const lists = {
    via: entered
      .filter((id) => !active.includes(id))
      .flatMap((id) => instrumented.leaves.get(id) ?? []),
    actions: actions.filter(isOwn).map((action) => {
      const { type, params } =
        action.type === ASSIGN_MARK ? (action.params as unknown as MarkedAssign) : action;
      const name = UNNAMED.has(type) ? '(inline)' : type;
      return params === undefined ? name : { type: name, params };
    }),
    emitted: builtIn('emit').map(({ event }) => event),
    raised: builtIn('raise')
      .filter(({ event }) => !instrumented.isDelay(event))
      .map(({ event, delay }) => ({ event, ...delayed(delay) })),
    sent: builtIn('sendTo').map(({ to, event, delay, action }) => ({
      to: receiverName(step, to, action.info.self),
      event,
      ...delayed(delay),
    })),
    logged: builtIn('log').map(({ value }) => value),
    stopped: oldestFirst(missing(from?.childByName, to.childByName))
      .map(([name]) => name)
      .filter((name) => !('child' in cause && cause.child === name)),
    started: oldestFirst(missing(to.childByName, from?.childByName)).map(([child, actor]) => {
      const input: unknown = actor.getSnapshot().input;
      return input === undefined ? child : { child, input };
    }),
    armed: missing(to.timerByName, from?.timerByName)
      .filter(([, { event }]) => instrumented.isDelay(event))
      .map(([timer, { delayMs }]) => (timer === String(delayMs) ? delayMs : { timer, delayMs })),
    cancelled: missing(from?.timerByName, to.timerByName)
      .filter(([, { event }]) => !to.done && event !== step.event && !instrumented.isDelay(event))
      .map(([name]) => name),
  };
  const { via, ...effects } = lists;
  const context = difference(before, after);
  const output: unknown = to.snapshot.output;
  const isEnd = to.done && !from?.done;
  return {
    ...(from && step.transitions.length === 0 && { ignored: true }),
    ...(entered.length > 0 && { state: toData(to.value) as StateValue }),
    ...(via.length > 0 && { via }),
    ...(Object.keys(Object(context) as object).length > 0 && { context }),
    ...Object.fromEntries(
      Object.entries(effects).flatMap(([key, list]) =>
        list.length > 0 ? [[key, toData(list)]] : [],
      ),
    ),
    ...(isEnd && { done: true }),
    ...(isEnd && output !== undefined && { output: toData(output) }),
  };
}

function isOwn({ type }: Action): boolean {
  return type !== TRANSITION_MARK && type !== ENTRY_MARK && !type.startsWith('xstate.');
}

function receiverName(step: Step, receiver: AnyActorRef | undefined, self: AnyActorRef): string {
  if (receiver === self) return 'self';
  if (receiver === self._parent) return 'parent';
  const children = [...step.to.childByName, ...step.from.childByName];
  return children.find(([, child]) => child === receiver)?.[0] ?? 'actor';
}

/** By when they were made, since ids may be random. XState numbers its actors `x:1`, `x:2` and so on. */
export function oldestFirst(children: [string, AnyActorRef][]): [string, AnyActorRef][] {
  const numberOf = ({ sessionId }: AnyActorRef): number => Number(sessionId.slice('x:'.length));
  return children.toSorted(([, a], [, b]) => numberOf(a) - numberOf(b));
}
