import { BehaviorSubject, distinctUntilChanged, map, Subject, type Observable } from 'rxjs';
import { createActor, type InspectionEvent } from 'xstate';
import { systemClock, type Clock } from '../../core/clock.ts';
import type {
  EndpointReport,
  EndpointState,
  EndpointStatus,
} from '../../core/connection/report.ts';
import { contain } from '../contain.ts';
import type { ConnectionManager } from './connection-manager.ts';
import { notifyError } from './diagnostics.ts';
import { host } from './host.ts';
import type { EndpointInput } from './input.ts';
import { managerOf, endpointMachine, type EndpointActor } from './machine.ts';

/** What an `Endpoint` and an `EndpointLifecycle` share. The methods can be passed as listeners. */
export interface EndpointControls {
  /** A command updates it before it returns. */
  readonly state: EndpointState;
  /** True in `connecting`, `open` and `reconnecting`. */
  readonly started: boolean;
  /** The latest state report: retry count, next retry time and last error. */
  readonly status: EndpointStatus;
  /** The current state, then each change. */
  readonly state$: Observable<EndpointState>;
  /** State reports and possible gaps, as they happen. */
  readonly events$: Observable<EndpointReport>;
  /** The running XState actor, to watch or inspect. */
  readonly actor: EndpointActor;
  /** Releases the connection without waiting for the peer. It may be repeated, or followed by a start. */
  stop(this: void): Promise<void>;
  /** Replaces an open connection, or skips the wait for a retry. */
  reconnectNow(this: void): void;
}

/** How the endpoint's actor is run. */
export interface ActorOptions {
  /** The source of time and timers. Default: the system clock. */
  clock?: Clock | undefined;
  /** XState's inspection callback. */
  inspect?: ((event: InspectionEvent) => void) | undefined;
}

interface PendingStart {
  readonly promise: Promise<void>;
  settle(outcome?: Promise<never>): void;
  /** The chart has acted on this start, so its reports are about it. */
  isUnderWay: boolean;
}

/** Runs an endpoint chart as a root actor, and turns its reports into promises and streams. */
export abstract class EndpointHandle implements EndpointControls {
  readonly actor: EndpointActor;
  #status: EndpointStatus;
  #pendingStart: PendingStart | undefined;
  #statuses: BehaviorSubject<EndpointStatus> | undefined;
  #reports: Subject<EndpointReport> | undefined;

  constructor(input: EndpointInput, { clock: given = systemClock, inspect }: ActorOptions) {
    const clock = host.withMonotonic(given);
    this.#status = { type: 'endpoint.state', name: input.name, state: 'idle', retries: 0 };
    const actor = createActor(endpointMachine, {
      input: { ...input, clock, autoStart: false },
      clock,
      inspect: inspect && ((event) => contain(() => inspect(event))),
    });
    // XState rethrows what a listener throws as an uncaught exception.
    const on = actor.on.bind(actor);
    on('*', (report) => this.#onReport(report));
    actor.on = (type, listener) =>
      on(type, (report) => contain(() => listener(report), this.#observerErrorHandler()));
    this.actor = actor;
    actor.start();
  }

  get state(): EndpointState {
    return this.#status.state;
  }

  get started(): boolean {
    return this.state === 'connecting' || this.state === 'open' || this.state === 'reconnecting';
  }

  get status(): EndpointStatus {
    return this.#status;
  }

  get state$(): Observable<EndpointState> {
    this.#statuses ??= new BehaviorSubject(this.#status);
    const states = this.#statuses.pipe(
      map(({ state }) => state),
      distinctUntilChanged(),
    );
    return this.view(states);
  }

  get events$(): Observable<EndpointReport> {
    return this.view((this.#reports ??= new Subject()));
  }

  readonly stop = async (): Promise<void> => {
    this.#settleStart();
    this.manager.notify({ type: 'stop' });
    this.#anticipate('stopped');
  };

  readonly reconnectNow = (): void => {
    this.manager.notify({ type: 'reconnect' });
  };

  protected get manager(): ConnectionManager {
    return managerOf(this.actor);
  }

  /** What a failed start rejects with. */
  protected abstract failure(): unknown;

  /** Called on each change of state, before any observer. */
  protected onStateChange(): void {}

  protected begin(): Promise<void> {
    if (this.started) return this.#pendingStart?.promise ?? Promise.resolve();
    let settle: PendingStart['settle'] = () => {};
    const promise = new Promise<void>((resolve) => (settle = resolve));
    this.#pendingStart = { promise, settle, isUnderWay: false };
    const before = this.#status;
    this.manager.notify({ type: 'start' });
    if (this.#status === before) this.#anticipate('connecting');
    return promise;
  }

  protected view<T>(source: Observable<T>): Observable<T> {
    return host.containedView?.(source, this.#observerErrorHandler()) ?? source;
  }

  protected completeStreams(): void {
    this.#statuses?.complete();
    this.#reports?.complete();
  }

  #observerErrorHandler(): (error: unknown) => void {
    return (error) => notifyError(this.manager.input, 'an observer failed', error);
  }

  /** Sets `state` ahead of the chart, since a command from an observer waits in the mailbox. */
  #anticipate(state: EndpointState): void {
    const { type, name, retries } = this.#status;
    if (state === 'stopped' && this.#pendingStart) return;
    if (this.state !== state) this.#status = { type, name, state, retries };
  }

  #settleStart(outcome?: Promise<never>): void {
    this.#pendingStart?.settle(outcome);
    this.#pendingStart = undefined;
  }

  #onReport(report: EndpointReport): void {
    if (report.type === 'endpoint.state') {
      const { state } = report;
      this.#status = report;
      if (this.#pendingStart && state === 'connecting') this.#pendingStart.isUnderWay = true;
      else if (this.#pendingStart?.isUnderWay && state !== 'reconnecting') {
        this.#settleStart(this.hasFailed ? Promise.reject(this.failure()) : undefined);
      }
      this.onStateChange();
      this.#statuses?.next(report);
    }
    this.#reports?.next(report);
  }

  /** The endpoint has given up because of an error. */
  protected get hasFailed(): boolean {
    const { state, error } = this.#status;
    const isDown = state === 'idle' || state === 'closed';
    return isDown && error !== undefined && this.manager.lastFailure?.verdict.kind !== 'ended';
  }
}
