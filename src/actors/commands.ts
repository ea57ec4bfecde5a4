/** Sends a command to an endpoint, ingress or sender actor, and waits for its outcome. */
import type {
  AnyActorRef,
  AnyEventObject,
  AnyMachineSnapshot,
  EventObject,
  Subscription,
} from 'xstate';
import type { EndpointReport } from '../core/connection/report.ts';
import { RequestError } from '../core/connection/request.ts';
import { HawserError } from '../core/errors.ts';
import { onAbort } from '../core/on-abort.ts';
import type { IngressReport, SenderReport } from '../core/reports.ts';
import { check, object, optional, signal as abortSignal } from '../core/rules.ts';

/**
 * Where a command stands in a snapshot: over, with its report or error if any; `waiting` for a later
 * snapshot; `answered` by its action instead; or undefined if it cannot be carried out.
 */
export type Progress = { report?: unknown; error?: Error } | 'waiting' | 'answered' | undefined;

/** One call of `sendCommand`. */
export interface Call {
  readonly type: string;
  readonly signal: AbortSignal | undefined;
  isOver?: boolean;
  /** The actor has begun on the command. */
  isTaken?: boolean;
  resolve: (report?: unknown) => void;
  reject: (error: unknown) => void;
  /** Stops watching the signal and the actor, for an action that answers in those cases too. */
  detach(): void;
}

interface Calls {
  readonly all: Set<Call>;
  readonly waiting: Set<Call>;
  readonly subscription: Subscription;
}

/** The call that sent a command. The event is the key, since commands may share an `id`, or have none. */
export const callOf = new WeakMap<EventObject, Call>();
/** True while one of our actors runs, and false once it has been stopped. */
export const isRunning = new WeakMap<AnyActorRef, boolean>();
const callsOf = new WeakMap<AnyActorRef, Calls>();

const NOT_OURS = 'the actor is not a started endpoint, ingress or sender';
const commandOptions = object({ signal: optional(abortSignal) });

function abandon(call: Call, code: string, problem: string, cause?: unknown): void {
  const remedy = call.isTaken ? 'may have been carried out' : 'was not carried out';
  call.reject(
    call.type === 'request'
      ? new RequestError('unsent', problem, code)
      : new HawserError(code, `sendCommand: ${problem}.`, `"${call.type}" ${remedy}.`, { cause }),
  );
}

/** Settles the calls that a transition has decided. `taken` is the one whose command caused it. */
export function settleCalls(
  actor: AnyActorRef,
  taken: Call | undefined,
  snapshot: AnyMachineSnapshot,
  progressOf: (type: string, snapshot: AnyMachineSnapshot) => Progress,
): void {
  const calls = callsOf.get(actor);
  if (!calls) return;
  if (taken && calls.all.has(taken)) calls.waiting.add(taken);
  for (const call of snapshot.status === 'stopped' ? [] : calls.waiting) {
    const progress = progressOf(call.type, snapshot);
    if (progress === 'answered') calls.waiting.delete(call);
    else if (progress === 'waiting') continue;
    else if (progress?.error) call.reject(progress.error);
    else if (progress) call.resolve(progress.report);
    else {
      const problem = `sendCommand: the actor does not take "${call.type}" in its state:`;
      call.reject(new HawserError('wrong_state', problem, `${[...snapshot.tags].join(', ')}.`));
    }
  }
  if (snapshot.status === 'active') return;
  for (const call of calls.all) abandon(call, 'actor_stopped', 'the actor has stopped');
}

/** One subscription serves all of an actor's calls, since XState visits each at every transition. */
function watch(actor: AnyActorRef, call: Call): () => void {
  const calls: Calls = callsOf.get(actor) ?? {
    all: new Set(),
    waiting: new Set(),
    subscription: actor.subscribe({
      error(error) {
        for (const each of calls.all) abandon(each, 'actor_failed', 'the actor has failed', error);
      },
    }),
  };
  callsOf.set(actor, calls);
  calls.all.add(call);
  return () => {
    calls.waiting.delete(call);
    if (!calls.all.delete(call) || calls.all.size > 0) return;
    calls.subscription.unsubscribe();
    callsOf.delete(actor);
  };
}

type ReportOf<Type> = Extract<EndpointReport | IngressReport | SenderReport, { type: Type }>;

/** What `sendCommand` resolves to for the command `Type`, on an actor that takes the commands `All`. */
// prettier-ignore
type Answer<All, Type> =
  Type extends 'admit' ? ReportOf<'ingress.admitted'>
  : Type extends 'drain' ? ReportOf<'ingress.drained'>
  : Type extends 'request' ? ReportOf<'endpoint.response'>
  : string extends All ? unknown
  : Type extends 'send' ? ('link.up' extends All ? ReportOf<'sender.queued'> : void)
  : 'reconnect' extends All ? ReportOf<'endpoint.state'>
  : void;

/**
 * Sends a command to an actor of `endpointMachine`, `ingressMachine` or `senderMachine`, and resolves
 * to its report once it is carried out: `admit` and a sender's `send` at the commit, `request` at the
 * response, and `start` or `stop` in that state. It rejects if the command fails, if `signal` aborts,
 * or if the actor is not running or ends first.
 */
export function sendCommand<
  Command extends EventObject = AnyEventObject,
  Type extends Command['type'] = Command['type'],
>(
  actor: { send: (event: Command) => void; getSnapshot(): unknown },
  command: NoInfer<Command> & { type: Type },
  options?: { signal?: AbortSignal | undefined },
): Promise<Answer<Command['type'], Type>>;
export function sendCommand(
  given: unknown,
  command: EventObject,
  options: unknown = {},
): Promise<unknown> {
  const actor = given as AnyActorRef;
  return new Promise((resolve, reject) => {
    const { signal } = check('sendCommand', commandOptions, options);
    // A reference that was persisted in a promise's input comes back as plain data.
    const { status, error }: Partial<AnyMachineSnapshot> = actor?.getSnapshot?.() ?? {};
    const undo: (() => void)[] = [];
    const settle = (answer: (value: unknown) => void) => (value?: unknown) => {
      call.isOver = true;
      call.detach();
      answer(value);
    };
    const call: Call = {
      type: command.type,
      signal,
      resolve: settle(resolve),
      reject: settle(reject),
      detach: () => undo.splice(0).forEach((step) => step()),
    };
    const abort = (): void =>
      call.type === 'request'
        ? abandon(call, 'aborted', 'it was cancelled')
        : call.reject(signal!.reason);
    if (signal?.aborted) return abort();
    if (status === 'error') return abandon(call, 'actor_failed', 'the actor has failed', error);
    if (status !== 'active')
      return abandon(call, 'actor_stopped', status ? 'the actor has stopped' : NOT_OURS);

    undo.push(onAbort(signal, abort), watch(actor, call));
    const event = { ...command };
    callOf.set(event, call);
    actor.send(event);
    // The actor may yet start in this tick, as a sibling or under React. XState does not say if it never does.
    queueMicrotask(() => {
      if (call.isOver || call.isTaken || isRunning.get(actor)) return;
      abandon(call, 'actor_stopped', NOT_OURS);
    });
  });
}
