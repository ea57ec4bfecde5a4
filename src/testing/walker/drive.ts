import {
  createActor,
  fromTransition,
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type EventFromLogic,
  type InputFrom,
} from 'xstate';
import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { parseOptions, strictOptions } from '../../core/options.ts';
import { changesOf, type Changes } from './changes.ts';
import { toData } from './data.ts';
import { MAX_MICROSTEPS, instrument, type RunState, type Timer } from './instrument.ts';
import { advance, pinsShape, UNPINNED, withPins, type Pins, pin } from './pins.ts';
import { eventOf, toStep, type Action, type Step } from './step.ts';
import { childrenIn, finishStub, replaceChildren } from './stub.ts';
import type { Cause, WalkState, WalkStep } from './types.ts';

/** The options of `drive`. */
export interface DriveOptions<M extends AnyStateMachine = AnyStateMachine> extends Pins {
  /** The machine's input. Default: none. */
  input?: InputFrom<M> | undefined;
  /** Whether the machine's own actions run. Default: false, so they are only recorded. */
  runActions?: boolean | undefined;
}

/** A real, started actor whose timers and children wait to be told. Each move returns its step. */
export interface Run<M extends AnyStateMachine = AnyStateMachine> {
  readonly state: WalkState<M>;
  /** The latest step, which at first is `init`. */
  readonly step: WalkStep<M>;
  /** What the latest step changed and did, as plain data to compare. */
  readonly changes: Changes;
  /** Sets the time of the next step, or the next random number. */
  pin(pins: Pins): void;
  send(event: EventFromLogic<M>): WalkStep<M>;
  /** Fires an armed timer, named by its delay. */
  fire(timer: string | number): WalkStep<M>;
  /** Finishes a running child. */
  resolve(child: string, output?: unknown): WalkStep<M>;
  /** Fails a running child. */
  reject(child: string, error?: unknown): WalkStep<M>;
  /** Stops the actor, and throws if it leaves a timer armed or a child running. */
  stop(): void;
}

interface RealTimer extends Timer {
  readonly callback: () => void;
}

export const SAMPLE_ERROR = 'sample failure';

const schema = strictOptions({
  input: z.unknown().optional(),
  runActions: z.boolean().optional(),
  ...pinsShape,
});

/**
 * Starts a machine to be driven manually, one cause at a time.
 *
 * @example
 * const run = drive(machine);
 * run.send({ type: 'LOAD' });
 * run.reject('fetchUser');
 * run.fire('retryDelay');
 * expect(run.state.value).toBe('loading');
 */
export function drive<M extends AnyStateMachine>(machine: M, options?: DriveOptions<M>): Run<M> {
  parseOptions('drive', schema.optional(), options);
  const run = startRun(machine, options);
  // Copied at once, as an assign may change the context in place.
  let before: unknown = {};
  let after = toData(run.step.to.context);
  function apply(cause: Cause): Step {
    const step = run.apply(cause);
    [before, after] = [after, toData(step.to.context)];
    return step;
  }
  return {
    get state() {
      return run.step.to;
    },
    get step() {
      return run.step;
    },
    get changes() {
      return changesOf(instrument(machine), run.step, before, after);
    },
    pin(pins) {
      parseOptions('pin', strictOptions(pinsShape), pins);
      run.pin(pins);
    },
    send: (event) => apply({ kind: 'event', event }),
    fire: (timer) => apply({ kind: 'after', timer: String(timer) }),
    resolve: (child, value) => apply({ kind: 'done', child, value }),
    reject: (child, value = new Error(SAMPLE_ERROR)) => apply({ kind: 'error', child, value }),
    stop: () => run.stop(),
  } satisfies Run as unknown as Run<M>;
}

interface RealRun {
  step: Step<RunState<RealTimer>>;
  pin(pins: Pins): void;
  apply(cause: Cause): Step;
  stop(): void;
}

const parentLogic = fromTransition(() => undefined, undefined);

export function startRun(original: AnyStateMachine, options: DriveOptions = {}): RealRun {
  const instrumented = instrument(original);
  const { machine } = instrumented;
  const timers = new Set<RealTimer>();
  let scheduling: AnyEventObject;
  const actions: Action[] = [];
  let received = 0;
  let pins = pin(UNPINNED, options);
  instrumented.resetContext();

  function pinned<T>(work: () => T): T {
    const outcome = withPins(pins, work);
    pins = outcome.pins;
    return outcome.result;
  }

  // A parent, so that `sendParent` has somewhere to go.
  const parent = createActor(parentLogic, {
    logger: () => {},
    clock: {
      setTimeout(callback, delayMs) {
        const timer = { event: scheduling, delayMs, callback };
        timers.add(timer);
        return timer;
      },
      clearTimeout: (timer) => void timers.delete(timer),
    },
  }).start();
  const { scheduler } = parent.system;
  const schedule = scheduler.schedule.bind(scheduler);
  scheduler.schedule = (source, target, event, delay, id) => {
    scheduling = event;
    schedule(source, target, event, delay, id);
  };
  parent.system.inspect(replaceChildren((actor) => actor._parent !== parent));
  const children = childrenIn(parent.system).running;

  const recording = (scope: AnyActorScope): AnyActorScope => ({
    ...scope,
    actionExecutor(action) {
      actions.push(action);
      if (options.runActions || action.type.startsWith('xstate.')) scope.actionExecutor(action);
    },
  });
  const actor: AnyActorRef = createActor(
    {
      getInitialSnapshot: (scope, input) =>
        pinned(() => machine.getInitialSnapshot(recording(scope), input)),
      getPersistedSnapshot: (snapshot) => snapshot,
      start: (snapshot) => machine.start(snapshot),
      transition(snapshot: AnyMachineSnapshot, event: AnyEventObject, scope: AnyActorScope) {
        if (++received > MAX_MICROSTEPS)
          throw new Error(`It keeps sending itself "${event.type}".`);
        // A stub's own snapshot means nothing to `onSnapshot`.
        if (event.snapshot?.stub) return snapshot;
        return pinned(() => machine.transition(snapshot, event, recording(scope)));
      },
    },
    { parent, input: options.input },
  );

  function take(cause: Cause, from?: RunState<RealTimer>): RealRun['step'] {
    const event = eventOf(cause, from);
    pins = advance(pins, cause, from);
    if (cause.kind === 'init') actor.start();
    else if (cause.kind === 'event') actor.send(cause.event);
    else if (cause.kind === 'after') {
      const timer = from!.timerByName.get(cause.timer)!;
      timers.delete(timer);
      timer.callback();
    } else finishStub(from!.childByName.get(cause.child)!, cause.kind, cause.value);
    const snapshot = actor.getSnapshot();
    if (snapshot.status === 'error') throw snapshot.error;
    const to = instrumented.toState(snapshot, timers, children);
    received = 0;
    return toStep(cause, event, from, to, actions.splice(0));
  }

  const run: RealRun = {
    step: take({ kind: 'init', input: options.input }),
    pin: (given) => void (pins = pin(pins, given)),
    apply: (cause) => (run.step = take(cause, run.step.to)),
    stop() {
      // An actor with a parent refuses `stop()`. This is the event that `stop()` would queue.
      if (actor.getSnapshot().status === 'active') actor.send({ type: 'xstate.stop' });
      const left = instrumented.toState(actor.getSnapshot(), timers, children);
      const leaks = [
        ...left.timers.map((name) => `timer "${name}"`),
        ...left.children.map((name) => `child "${name}"`),
      ];
      if (leaks.length === 0) return;
      throw new HawserError(
        'resource_leaked',
        `After stopping, "${instrumented.chart.id}" left behind: ${leaks.join(', ')}.`,
        'Stop a child, or cancel a timer, before using its id again.',
      );
    },
  };
  return run;
}
