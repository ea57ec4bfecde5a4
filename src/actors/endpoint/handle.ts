import { BehaviorSubject, distinctUntilChanged, map, Subject, type Observable } from 'rxjs';
import { createActor, type InspectionEvent } from 'xstate';
import { systemClock, type Clock } from '../../core/clock.ts';
import type {
  EndpointReport,
  EndpointState,
  EndpointStatus,
} from '../../core/connection/report.ts';
import { withMonotonic } from '../../core/monotonic.ts';
import { contain, containedView } from '../contain.ts';
import { reportError } from './diagnostics.ts';
import type { Driver } from './driver.ts';
import type { EndpointInput } from './input.ts';
import { driverOf, endpointMachine, type EndpointActor } from './machine.ts';

/** What both faces of the endpoint chart offer. Their methods can be passed on as listeners. */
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

/** How the actor behind a face is run. */
export interface ActorOptions {
  /** The source of time and timers. Default: the system clock. */
  clock?: Clock | undefined;
  /** XState's inspection callback. */
  inspect?: ((event: InspectionEvent) => void) | undefined;
}

interface Starting {
  readonly promise: Promise<void>;
  settle(outcome?: Promise<never>): void;
  /** The chart has acted on this start, so its reports are about it. */
  isUnderWay: boolean;
}

/** Runs an endpoint chart as a root actor, and turns its reports into promises and streams. */
export abstract class EndpointHandle implements EndpointControls {
  readonly actor: EndpointActor;
  #status: EndpointStatus;
  #starting: Starting | undefined;
  #statuses: BehaviorSubject<EndpointStatus> | undefined;
  #reports: Subject<EndpointReport> | undefined;

  constructor(input: EndpointInput, { clock: given = systemClock, inspect }: ActorOptions) {
    const clock = withMonotonic(given);
    this.#status = { type: 'endpoint.state', name: input.name, state: 'idle', retries: 0 };
    const actor = createActor(endpointMachine, {
      input: { ...input, clock, autoStart: false },
      clock,
      inspect: inspect && ((event) => contain(() => inspect(event))),
    });
    // XState rethrows what a listener throws as an uncaught exception.
    const on = actor.on.bind(actor);
    on('*', (report) => this.#hear(report));
    actor.on = (type, listener) =>
      on(type, (report) => contain(() => listener(report), this.#blameObserver()));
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
    this.driver.tell({ type: 'stop' });
    this.#expect('stopped');
  };

  readonly reconnectNow = (): void => {
    this.driver.tell({ type: 'reconnect' });
  };

  protected get driver(): Driver {
    return driverOf(this.actor);
  }

  /** What a failed start rejects with. */
  protected abstract failure(): unknown;

  /** Hears each change of state before any observer does. */
  protected changed(): void {}

  protected begin(): Promise<void> {
    if (this.started) return this.#starting?.promise ?? Promise.resolve();
    let settle: Starting['settle'] = () => {};
    const promise = new Promise<void>((resolve) => (settle = resolve));
    this.#starting = { promise, settle, isUnderWay: false };
    const before = this.#status;
    this.driver.tell({ type: 'start' });
    if (this.#status === before) this.#expect('connecting');
    return promise;
  }

  protected view<T>(source: Observable<T>): Observable<T> {
    return containedView(source, this.#blameObserver());
  }

  protected completeStreams(): void {
    this.#statuses?.complete();
    this.#reports?.complete();
  }

  #blameObserver(): (error: unknown) => void {
    return (error) => reportError(this.driver.input, 'an observer failed', error);
  }

  /** Called from an observer, a command waits in the actor's mailbox; `state` must not. */
  #expect(state: EndpointState): void {
    const { type, name, retries } = this.#status;
    if (state === 'stopped' && this.#starting) return;
    if (this.state !== state) this.#status = { type, name, state, retries };
  }

  #settleStart(outcome?: Promise<never>): void {
    this.#starting?.settle(outcome);
    this.#starting = undefined;
  }

  #hear(report: EndpointReport): void {
    if (report.type === 'endpoint.state') {
      const { state } = report;
      this.#status = report;
      if (this.#starting && state === 'connecting') this.#starting.isUnderWay = true;
      else if (this.#starting?.isUnderWay && state !== 'reconnecting') {
        this.#settleStart(this.hasFailed ? Promise.reject(this.failure()) : undefined);
      }
      this.changed();
      this.#statuses?.next(report);
    }
    this.#reports?.next(report);
  }

  /** The endpoint came to rest because something went wrong. */
  protected get hasFailed(): boolean {
    const { state, error } = this.#status;
    const isResting = state === 'idle' || state === 'closed';
    return isResting && error !== undefined && this.driver.loss?.verdict.kind !== 'ended';
  }
}
