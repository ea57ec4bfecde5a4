import type { AnyActorRef } from 'xstate';
import { systemClock } from '../../core/clock.ts';
import type { EndpointContext } from '../../machines/endpoint/context.ts';
import type { EndpointCommand, EndpointFact } from '../../machines/endpoint/events.ts';
import type { ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import type { Verdict } from '../../core/connection/failure.ts';
import { messageOf } from '../../core/errors.ts';
import { withMonotonic, type MonotonicClock } from '../../core/monotonic.ts';
import type { Frame, Link } from '../../core/transport.ts';
import { contain } from '../contain.ts';
import { Attempt, type AttemptOwner } from './attempt.ts';
import { reportError, describe, log, toConnectionError } from './diagnostics.ts';
import { faults } from './faults.ts';
import { Grace } from './grace.ts';
import type { EndpointInput } from './input.ts';
import { chooseWaitMs, classify, ownVerdict, type Loss } from './retry.ts';
import { ReceiveWindow } from './window.ts';

/**
 * Performs the endpoint chart's actions, and tells the chart what happened.
 * It holds what a snapshot must not: sockets, frames, raw errors and application code.
 */
export class Driver implements AttemptOwner {
  readonly input: EndpointInput;
  readonly policy: ConnectionPolicy;
  readonly window: ReceiveWindow;
  readonly clock: Pick<MonotonicClock, 'now' | 'monotonic'>;
  leastWaitMs = 0;
  /** The latest attempt, even once it is over. */
  current: Attempt | undefined;
  /** Why the last attempt ended, until one opens. */
  loss: Loss | undefined;

  readonly #actor: AnyActorRef;
  readonly #grace: Grace;
  #retired: Attempt | undefined;
  #pulseAt = 0;
  #forgetting: Promise<void> | undefined;
  #batch: Frame[] | undefined;

  constructor(actor: AnyActorRef, input: EndpointInput, policy: ConnectionPolicy) {
    this.#actor = actor;
    this.input = input;
    this.policy = policy;
    this.clock = toClock(input.clock);
    this.#grace = new Grace(policy.reconnect.graceMs);
    this.window = new ReceiveWindow(policy.inbound, this);
    // XState runs no exit action for an actor that is stopped from outside, or that crashes.
    const release = (): void => {
      input.signal?.removeEventListener('abort', release);
      this.hangUp();
      this.hangUpRetired();
      this.#discardQueue();
      if (input.replyTo && !isActive(input.replyTo)) this.tell({ type: 'orphaned' });
      this.tell({ type: 'stop' });
    };
    input.signal?.addEventListener('abort', release);
    actor.subscribe({
      complete: release,
      error: (error) => {
        release();
        log(this.input, 'error', 'the endpoint crashed', { error: messageOf(error) });
      },
    });
  }

  tell(event: EndpointFact | EndpointCommand): void {
    if (isActive(this.#actor)) this.#actor.send(event);
  }

  regulate(): void {
    this.current?.regulate();
    this.#retired?.regulate();
  }

  dial(number: number): void {
    if (this.input.signal?.aborted) return this.tell({ type: 'stop' });
    const attempt = new Attempt(this, number);
    this.current = attempt;
    // Application code must not run inside a transition, and a stop in this tick still wins.
    void Promise.resolve().then(() => attempt.run());
  }

  noteReady(attempt: Attempt): void {
    const resumed = Boolean(this.#retired ?? attempt.cursor);
    this.tell({ type: 'link.ready', attempt: attempt.number, resumed });
  }

  noteSuspended(attempt: Attempt, reason: unknown): void {
    const error = describe(this.input, reason);
    this.loss = { reason, verdict: { kind: 'retry' }, hadConnected: true };
    log(this.input, 'warn', 'connected, but the peer cannot serve', { error: error.message });
    this.tell({ type: 'link.suspended', attempt: attempt.number, error });
  }

  recheck(): void {
    // Application code must not run inside a transition.
    Promise.resolve(this.current?.suspension)
      .then((suspension) => suspension?.recheck?.())
      .catch((error: unknown) => reportError(this.input, 'a recheck failed', error));
  }

  noteOpen({ announced, feed }: EndpointContext): void {
    if (announced.state === 'reconnecting') {
      log(this.input, 'info', feed === 'new' ? 'connected' : 'reconnected');
    }
    this.loss = undefined;
    this.#grace.noteOpen();
    if (this.current) this.current.dataAt = this.clock.monotonic();
  }

  readCursor(signal: AbortSignal): string | undefined | Promise<string | undefined> {
    const { input, window } = this;
    if (!input.cursor && !this.#forgetting && !this.#isCursorMoving) return window.cursor;
    return Promise.all([this.#whenCursorRests(signal), this.#forgetting]).then(() =>
      input.cursor ? input.cursor() : window.cursor,
    );
  }

  forgetCursor(): void {
    log(this.input, 'warn', 'the source refuses to resume, so the cursor is forgotten');
    this.#forgetting = this.#whenCursorRests()
      .then(() => {
        this.window.cursor = undefined;
        return this.input.forgetCursor?.();
      })
      .catch((error: unknown) => reportError(this.input, 'forgetCursor failed', error));
  }

  /** Resuming from a cursor that is still moving would repeat frames. */
  get #isCursorMoving(): boolean {
    const canResume = this.window.hasIds || this.input.cursor !== undefined;
    return canResume && !this.window.isSettled && !this.#retired;
  }

  /** It never settles if `signal` aborts first. */
  #whenCursorRests(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (!this.#isCursorMoving) return resolve();
      const cancel = this.window.whenSettled(resolve);
      signal?.addEventListener('abort', cancel);
    });
  }

  receive(frame: Frame, link: Link): unknown {
    if (this.input.receive) return this.input.receive(frame, link);
    if (!this.#batch) void Promise.resolve().then(() => this.#flush());
    (this.#batch ??= []).push(frame);
    return undefined;
  }

  #flush(): void {
    const frames = this.#batch;
    if (!frames) return;
    this.#batch = undefined;
    const { name } = this.input;
    this.tell({ type: 'report', report: { type: 'endpoint.frames', name, frames } });
  }

  async send(data: string | Uint8Array): Promise<void> {
    try {
      if (!this.current?.isReady) throw faults.notOpen();
      await this.current.send(data);
    } catch (error) {
      throw toConnectionError(this.input, error);
    }
  }

  write({ data, id }: { data: string | Uint8Array; id?: string }): void {
    this.send(data).catch((reason: unknown) => {
      const { name } = this.input;
      const error = describe(this.input, reason);
      this.tell({ type: 'report', report: { type: 'endpoint.unsent', name, id, error } });
    });
  }

  lose(attempt: Attempt, reason: unknown): void {
    this.#flush();
    if (attempt === this.#retired) {
      this.#retired = undefined;
      if (attempt.refused)
        reportError(this.input, 'a frame of a draining connection was refused', reason);
      return this.tell({ type: 'link.drained' });
    }
    const verdict = this.#judge(reason);
    const error = describe(this.input, reason, verdict);
    // When the first attempt is retried, no rejected start tells anyone that it failed.
    const isUnannounced = !this.loss && this.policy.reconnect.retryFirstConnect;
    this.loss = { reason, verdict, hadConnected: attempt.connection !== undefined };
    const level = (attempt.isReady || isUnannounced) && verdict.kind !== 'ended' ? 'warn' : 'debug';
    log(this.input, level, attempt.isReady ? 'connection lost' : 'attempt failed', {
      error: error.message,
    });
    const resume = verdict.kind === 'retry' ? verdict.resume : undefined;
    this.tell({ type: 'link.lost', attempt: attempt.number, error, verdict: verdict.kind, resume });
  }

  #judge(reason: unknown): Verdict {
    const given = classify(this.input, reason);
    if (given) return given;
    const verdict = ownVerdict(reason);
    const isDoubted =
      verdict.kind === 'fatal' && this.#grace.covers(reason, this.clock.monotonic());
    return isDoubted ? { kind: 'retry' } : verdict;
  }

  planRetry({ retries }: EndpointContext): void {
    const { input, policy, loss, leastWaitMs } = this;
    const now = this.clock.now();
    const waitMs = chooseWaitMs(input, policy.reconnect, { loss, retries, now, leastWaitMs });
    log(input, 'debug', 'retrying', { retries, waitMs });
    this.tell({ type: 'retry.planned', waitMs, dueAt: now + waitMs });
  }

  giveUp({ verdict, error, retries }: EndpointContext): void {
    if (verdict === 'ended') log(this.input, 'debug', 'the source ended');
    else if (verdict === 'fatal' || this.input.reconnect !== false) {
      log(this.input, 'warn', 'giving up', { retries, error: error?.message });
    }
  }

  hangUp(): void {
    this.current?.end();
  }

  retire(): void {
    this.hangUpRetired();
    this.#retired = this.current?.isOver ? undefined : this.current;
    if (!this.#retired) this.tell({ type: 'link.drained' });
  }

  hangUpRetired(): void {
    const retired = this.#retired;
    this.#retired = undefined;
    retired?.end();
  }

  discardUnread(): void {
    log(this.input, 'debug', 'stopped');
    this.#discardQueue();
  }

  #discardQueue(): void {
    const frames = this.window.discard();
    if (frames > 0)
      log(this.input, 'warn', 'stopped with frames that were never received', { frames });
  }

  dropOverdue(): void {
    const isStalled = this.#isCursorMoving && !this.current?.connection;
    this.current?.drop(
      isStalled ? faults.unsettled() : faults.overdue(this.policy.connectTimeoutMs),
    );
  }

  resetPulse(): void {
    this.#pulseAt = this.clock.now();
    if (this.current) this.current.heard = false;
  }

  takePulse({ beat }: EndpointContext): void {
    const attempt = this.current;
    const isAlive = (): boolean => attempt !== undefined && (attempt.heard || attempt.isPaused);
    const sinceMs = this.clock.now() - this.#pulseAt;
    // A step back of the wall clock could hide a stall, so it counts as one.
    this.#readFirstIf(!isAlive() && (sinceMs > beat.nextMs || sinceMs < 0), () => {
      const alive = isAlive();
      this.resetPulse();
      this.tell({ type: 'pulse.taken', alive });
    });
  }

  checkData(): void {
    const attempt = this.current;
    const quietMs = (): number =>
      attempt && !attempt.isPaused ? this.clock.monotonic() - attempt.dataAt : 0;
    this.#readFirstIf(quietMs() > this.policy.dataTimeoutMs, () =>
      this.tell({ type: 'data.checked', quietMs: quietMs() }),
    );
  }

  /** After a stall, Node runs overdue timers before it reads sockets: an answer may be waiting. */
  #readFirstIf(isLate: boolean, judge: () => void): void {
    if (!isLate) return judge();
    const attempt = this.current;
    setImmediate(() => attempt === this.current && judge());
  }

  beat(): void {
    const attempt = this.current;
    if (!attempt) return;
    contain(
      () => (this.input.beat ? this.input.beat(attempt.link) : attempt.connection?.ping?.()),
      (error) => reportError(this.input, 'a beat failed', error),
    );
  }

  dropSilent(): void {
    const attempt = this.current;
    if (!attempt || attempt.isOver) return;
    log(this.input, 'warn', 'the watchdog tripped');
    const { connection } = attempt;
    if (!connection?.forceClose) return attempt.drop(faults.silent());
    contain(
      () => connection.forceClose?.(),
      (error) => attempt.drop(error),
    );
  }

  poll(): void {
    const attempt = this.current;
    void Promise.resolve().then(() => attempt?.poll());
  }

  dropUnanswered(): void {
    this.current?.drop(faults.unanswered(this.policy.polling!.timeoutMs));
  }

  dropStale(): void {
    this.current?.drop(faults.stale(this.policy.dataTimeoutMs));
  }
}

function toClock(given: EndpointInput['clock'] = systemClock): Driver['clock'] {
  if (given.monotonic) return given as Driver['clock'];
  return withMonotonic(
    given === systemClock ? systemClock : { ...systemClock, now: () => given.now() },
  );
}

function isActive(actor: AnyActorRef): boolean {
  return actor.getSnapshot().status === 'active';
}
