import type { AnyActorRef } from 'xstate';
import { systemClock } from '../../core/clock.ts';
import type { Verdict } from '../../core/connection/failure.ts';
import { messageOf } from '../../core/errors.ts';
import type { MonotonicClock } from '../../core/monotonic.ts';
import type { Frame, Link } from '../../core/transport.ts';
import type { ConnectionPolicy } from '../../machines/endpoint/policy.ts';
import type { EndpointCommand, EndpointContext } from '../../machines/endpoint/types.ts';
import type { EndpointFact } from '../../machines/endpoint/types.ts';
import { contain } from '../contain.ts';
import { attempts, type Attempt, type AttemptOwner } from './attempt.ts';
import { notifyError, toConnectionFault, log, toConnectionError } from './diagnostics.ts';
import { errors } from './errors.ts';
import { host } from './host.ts';
import type { EndpointInput } from './input.ts';
import { chooseWaitMs, classify, mayBeTransient, ownVerdict, type LastFailure } from './retry.ts';
import { ReceiveWindow } from './window.ts';

/**
 * Performs the endpoint chart's actions, in methods named after them, and sends it the outcomes. It
 * holds what a snapshot must not: sockets, frames, raw errors and application code.
 */
export class ConnectionManager implements AttemptOwner {
  readonly input: EndpointInput;
  readonly policy: ConnectionPolicy;
  readonly window: ReceiveWindow;
  readonly clock: Pick<MonotonicClock, 'now' | 'monotonic'>;
  minWaitMs = 0;
  /** The latest attempt, even once it is over. */
  current: Attempt | undefined;
  /** Why the last attempt ended, until one opens. */
  lastFailure: LastFailure | undefined;

  readonly #actor: AnyActorRef;
  /** The link that was handed over, while it is still being read. */
  #retired: Attempt | undefined;
  #hasOpened = false;
  #graceStartedAt: number | undefined;
  #pulseAt = 0;
  #forgetting: Promise<void> | undefined;
  #batch: Frame[] | undefined;
  /** Listens from a dial until the chart hangs up, and so through each wait for a retry. */
  readonly #onOnline = (): void => this.notify({ type: 'online' });

  constructor(actor: AnyActorRef, input: EndpointInput, policy: ConnectionPolicy) {
    this.#actor = actor;
    this.input = input;
    this.policy = policy;
    this.clock = toClock(input.clock);
    this.window = new ReceiveWindow(policy.inbound, this);
    this.#watch();
  }

  /** XState runs no exit action for an actor that is stopped from outside, or that crashes. */
  #watch(): void {
    this.input.signal?.addEventListener('abort', this.release);
    this.#actor.subscribe({
      complete: this.release,
      error: (error) => {
        this.release();
        log(this.input, 'error', 'the endpoint crashed', { error: messageOf(error) });
      },
    });
  }

  readonly release = (): void => {
    const { signal, replyTo } = this.input;
    signal?.removeEventListener('abort', this.release);
    this.hangUp();
    this.hangUpRetired();
    this.#discardQueue();
    if (replyTo && !isActive(replyTo)) this.notify({ type: 'orphaned' });
    this.notify({ type: 'stop' });
  };

  /** The actor was stopped from outside, and has been started again in the state that it was in. */
  restart(): void {
    this.#watch();
    this.notify({ type: 'restarted' });
  }

  notify(event: EndpointFact | EndpointCommand): void {
    if (isActive(this.#actor)) this.#actor.send(event);
  }

  applyBackpressure(): void {
    this.current?.applyBackpressure();
    this.#retired?.applyBackpressure();
  }

  dial({ attempt: number }: EndpointContext): void {
    if (this.input.signal?.aborted) return this.notify({ type: 'stop' });
    host.network.addEventListener?.('online', this.#onOnline);
    const attempt = new attempts.Class(this, number);
    this.current = attempt;
    // Application code must not run inside a transition, and a stop in this tick must cancel the attempt.
    void Promise.resolve().then(() => attempt.run());
  }

  noteReady(attempt: Attempt): void {
    const resumed = Boolean(this.#retired ?? attempt.cursor);
    this.notify({ type: 'link.ready', attempt: attempt.number, resumed });
  }

  noteSuspended(attempt: Attempt, reason: unknown): void {
    const error = toConnectionFault(this.input, reason);
    this.lastFailure = { reason, verdict: { kind: 'retry' }, hadConnected: true };
    log(this.input, 'warn', 'connected, but the peer cannot serve', { error: error.message });
    this.notify({ type: 'link.suspended', attempt: attempt.number, error });
  }

  recheck(): void {
    // Application code must not run inside a transition.
    Promise.resolve(this.current?.suspension)
      .then((suspension) => suspension?.recheck?.())
      .catch((error: unknown) => notifyError(this.input, 'a recheck failed', error));
  }

  noteOpen({ announced, feed }: EndpointContext): void {
    if (announced.state === 'reconnecting') {
      log(this.input, 'info', feed === 'new' ? 'connected' : 'reconnected');
    }
    this.lastFailure = undefined;
    this.#hasOpened = true;
    this.#graceStartedAt = undefined;
    if (this.current) this.current.dataAt = this.clock.monotonic();
  }

  readCursor(signal: AbortSignal): string | undefined | Promise<string | undefined> {
    const { input, window } = this;
    if (!input.cursor && !this.#forgetting && !this.#isCursorMoving) return window.cursor;
    return Promise.all([this.#whenCursorStops(signal), this.#forgetting]).then(() =>
      input.cursor ? input.cursor() : window.cursor,
    );
  }

  forgetCursor(): void {
    log(this.input, 'warn', 'the source refuses to resume, so the cursor is forgotten');
    this.#forgetting = this.#whenCursorStops()
      .then(() => {
        this.window.cursor = undefined;
        return this.input.forgetCursor?.();
      })
      .catch((error: unknown) => notifyError(this.input, 'forgetCursor failed', error));
  }

  /** Resuming from a cursor that is still moving would repeat frames. */
  get #isCursorMoving(): boolean {
    const canResume = this.window.hasIds || this.input.cursor !== undefined;
    return canResume && !this.window.isSettled && !this.#retired;
  }

  /** Resolves once pending frames can no longer move the cursor, or never if `signal` aborts. */
  #whenCursorStops(signal?: AbortSignal): Promise<void> {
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
    this.notify({ type: 'report', report: { type: 'endpoint.frames', name, frames } });
  }

  async send(data: string | Uint8Array): Promise<void> {
    try {
      if (!this.current?.isReady) throw errors.notOpen();
      await this.current.send(data);
    } catch (error) {
      throw toConnectionError(this.input, error);
    }
  }

  /** Reports a failure. The caller need not await the outcome. */
  write({ data, id }: { data: string | Uint8Array; id?: string }): Promise<void> {
    const written = this.send(data);
    written.catch((reason: unknown) => {
      const { name } = this.input;
      const error = toConnectionFault(this.input, reason);
      this.notify({ type: 'report', report: { type: 'endpoint.unsent', name, id, error } });
    });
    return written;
  }

  noteLost(attempt: Attempt, reason: unknown): void {
    this.#flush();
    if (attempt === this.#retired) {
      this.#retired = undefined;
      if (attempt.refused)
        notifyError(this.input, 'a frame of a draining connection was refused', reason);
      return this.notify({ type: 'link.drained' });
    }
    const verdict = this.#verdictFor(reason);
    const error = toConnectionFault(this.input, reason, verdict);
    // With `retryFirstConnect`, `start` does not reject, so only the log shows the first failure.
    const isUnreported = !this.lastFailure && this.policy.reconnect.retryFirstConnect;
    this.lastFailure = { reason, verdict, hadConnected: attempt.connection !== undefined };
    const level = (attempt.isReady || isUnreported) && verdict.kind !== 'ended' ? 'warn' : 'debug';
    log(this.input, level, attempt.isReady ? 'connection lost' : 'attempt failed', {
      error: error.message,
    });
    const resume = verdict.kind === 'retry' ? verdict.resume : undefined;
    this.notify({
      type: 'link.lost',
      attempt: attempt.number,
      error,
      verdict: verdict.kind,
      resume,
    });
  }

  #verdictFor(reason: unknown): Verdict {
    const given = classify(this.input, reason);
    if (given) return given;
    const verdict = ownVerdict(reason);
    if (verdict.kind !== 'fatal' || !this.#hasOpened || !mayBeTransient(reason)) return verdict;
    // The address has worked before, so an answer such as 404 is retried for a grace period.
    const now = this.clock.monotonic();
    this.#graceStartedAt ??= now;
    return now - this.#graceStartedAt < this.policy.reconnect.graceMs ? { kind: 'retry' } : verdict;
  }

  planRetry({ retries }: EndpointContext): void {
    const { input, policy, lastFailure, minWaitMs } = this;
    const now = this.clock.now();
    const waitMs = chooseWaitMs(input, policy.reconnect, { lastFailure, retries, now, minWaitMs });
    log(input, 'debug', 'retrying', { retries, waitMs });
    this.notify({ type: 'retry.planned', waitMs, dueAt: now + waitMs });
  }

  giveUp({ verdict, error, retries }: EndpointContext): void {
    if (verdict === 'ended') log(this.input, 'debug', 'the source ended');
    else if (verdict === 'fatal' || this.input.reconnect !== false) {
      log(this.input, 'warn', 'giving up', { retries, error: error?.message });
    }
  }

  hangUp(): void {
    host.network.removeEventListener?.('online', this.#onOnline);
    this.current?.end();
  }

  retire(): void {
    this.hangUpRetired();
    this.#retired = this.current?.isOver ? undefined : this.current;
    if (!this.#retired) this.notify({ type: 'link.drained' });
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
      isStalled ? errors.receiveStalled() : errors.connectTimeout(this.policy.connectTimeoutMs),
    );
  }

  resetPulse(): void {
    this.#pulseAt = this.clock.now();
    if (this.current) this.current.sawActivity = false;
  }

  takePulse({ beat }: EndpointContext): void {
    const attempt = this.current;
    const isAlive = (): boolean =>
      attempt !== undefined && (attempt.sawActivity || attempt.isPaused);
    const sinceMs = this.clock.now() - this.#pulseAt;
    // A backward clock step could hide a stall, so it counts as one.
    this.#afterReadsIf(!isAlive() && (sinceMs > beat.nextMs || sinceMs < 0), () => {
      const alive = isAlive();
      // The sign of life came after the last pulse, which is long ago if the machine has slept.
      if (alive) attempt?.noteAlive?.(this.#pulseAt);
      this.resetPulse();
      this.notify({ type: 'pulse.taken', alive });
    });
  }

  checkData(): void {
    const attempt = this.current;
    const quietMs = (): number =>
      attempt && !attempt.isPaused ? this.clock.monotonic() - attempt.dataAt : 0;
    this.#afterReadsIf(quietMs() > this.policy.dataTimeoutMs, () =>
      this.notify({ type: 'data.checked', quietMs: quietMs() }),
    );
  }

  /** After a stall, overdue timers run before sockets are read: an answer may be waiting. */
  #afterReadsIf(isLate: boolean, decide: () => void): void {
    if (!isLate) return decide();
    const attempt = this.current;
    host.afterReads(() => attempt === this.current && decide());
  }

  beat(): void {
    const attempt = this.current;
    if (!attempt) return;
    contain(
      () => (this.input.beat ? this.input.beat(attempt.link) : attempt.connection?.ping?.()),
      (error) => notifyError(this.input, 'a beat failed', error),
    );
  }

  dropSilent(): void {
    const attempt = this.current;
    if (!attempt || attempt.isOver) return;
    log(this.input, 'warn', 'the watchdog tripped');
    attempt.dropSilent();
  }

  poll(): void {
    const attempt = this.current;
    void Promise.resolve().then(() => attempt?.poll?.());
  }

  dropUnanswered(): void {
    this.current?.dropUnanswered?.();
  }

  dropStale(): void {
    this.current?.drop(errors.dataStale(this.policy.dataTimeoutMs));
  }
}

function toClock(given: EndpointInput['clock'] = systemClock): ConnectionManager['clock'] {
  if (given.monotonic) return given as ConnectionManager['clock'];
  return host.withMonotonic(
    given === systemClock ? systemClock : { ...systemClock, now: () => given.now() },
  );
}

function isActive(actor: AnyActorRef): boolean {
  return actor.getSnapshot().status === 'active';
}
