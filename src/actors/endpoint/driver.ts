import type { AnyActorRef } from 'xstate';
import { clampDelay, systemClock } from '../../core/clock.ts';
import type { EndpointCommand, EndpointFact } from '../../core/connection-events.ts';
import {
  ConnectionError,
  requestedWaitMs,
  toFailure,
  type Verdict,
} from '../../core/connection-failure.ts';
import { isTimed, retryWaitMs, type ConnectionPolicy } from '../../core/connection-options.ts';
import type { Fault } from '../../core/reports.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import { guardLogger, stderrLogger, type LogFields, type LogLevel } from '../../core/logger.ts';
import { redact } from '../../core/secrets.ts';
import type { Frame, Link } from '../../core/transport.ts';
import type { EndpointContext } from '../../machines/endpoint.ts';
import { Attempt, type AttemptOwner } from './attempt.ts';
import { contain } from '../contain.ts';
import { faults } from './faults.ts';
import type { EndpointInput } from './input.ts';
import { ReceiveWindow } from './window.ts';

/**
 * The hands of one endpoint chart: it does what the chart's actions say, and tells the chart what
 * happened. It holds what a snapshot must not: sockets, frames, raw errors and application code.
 */
export class Driver implements AttemptOwner {
  readonly input: EndpointInput;
  readonly policy: ConnectionPolicy;
  readonly window: ReceiveWindow;
  /** The latest attempt, even once it is over. */
  current: Attempt | undefined;
  /** The last failure as it was thrown, so not free of credentials. */
  failure: { readonly reason: unknown; readonly verdict: Verdict } | undefined;

  readonly #actor: AnyActorRef;
  #retired: Attempt | undefined;
  #hasOpened = false;
  #wasStale = false;
  #pulseAt = 0;
  #forgetting: Promise<void> | undefined;
  #batch: Frame[] | undefined;

  constructor(actor: AnyActorRef, input: EndpointInput, policy: ConnectionPolicy) {
    this.#actor = actor;
    this.input = input;
    this.policy = policy;
    this.window = new ReceiveWindow(policy.inbound, () => {
      this.current?.regulate();
      this.#retired?.regulate();
    });
    // XState runs no exit action for an actor that is stopped from outside, or that crashes.
    const release = (): void => {
      input.signal?.removeEventListener('abort', release);
      this.hangUp();
      this.hangUpRetired();
      this.#discardQueue();
      this.tell({ type: 'stop' });
    };
    input.signal?.addEventListener('abort', release);
    actor.subscribe({
      complete: release,
      error: (error) => {
        release();
        this.log('error', 'the endpoint crashed', { error: messageOf(error) });
      },
    });
  }

  now(): number {
    return (this.input.clock ?? systemClock).now();
  }

  tell(event: EndpointFact | EndpointCommand): void {
    if (this.#actor.getSnapshot().status === 'active') this.#actor.send(event);
  }

  redact(text: string): string {
    const { input } = this;
    try {
      const known = input.transport.redact?.(text) ?? text;
      return redact(input.redact?.(known) ?? known);
    } catch {
      return 'a message that could not be redacted';
    }
  }

  log(level: LogLevel, message: string, fields?: LogFields): void {
    const { logger = stderrLogger, name } = this.input;
    guardLogger(logger, { endpoint: name }, (text) => this.redact(text))[level](message, fields);
  }

  complain(what: string, error: unknown): void {
    this.log('warn', what, { error: messageOf(error) });
  }

  dial(number: number): void {
    if (this.input.signal?.aborted) return this.tell({ type: 'stop' });
    const attempt = new Attempt(this, number);
    this.current = attempt;
    // Application code must not run inside a transition, and a stop in this tick still wins.
    void Promise.resolve().then(() => attempt.run());
  }

  readCursor(signal: AbortSignal): string | undefined | Promise<string | undefined> {
    const { input, window } = this;
    if (!input.cursor && !this.#forgetting && !this.#awaitsWindow) return window.cursor;
    const settled = new Promise<void>((resolve) => {
      if (this.#awaitsWindow) signal.addEventListener('abort', window.whenSettled(resolve));
      else resolve();
    });
    return Promise.all([settled, this.#forgetting]).then(() =>
      input.cursor ? input.cursor() : window.cursor,
    );
  }

  /** Resuming from a cursor that is still moving would repeat frames. */
  get #awaitsWindow(): boolean {
    const canResume = this.window.hasIds || this.input.cursor !== undefined;
    return canResume && !this.window.isSettled && !this.#retired;
  }

  forgetCursor(): void {
    this.log('warn', 'the source refuses to resume, so the cursor is forgotten');
    const settled = new Promise<void>((resolve) => {
      if (this.#awaitsWindow) this.window.whenSettled(resolve);
      else resolve();
    });
    this.#forgetting = settled
      .then(() => {
        this.window.cursor = undefined;
        return this.input.forgetCursor?.();
      })
      .catch((error: unknown) => this.complain('forgetCursor failed', error));
  }

  noteOpen({ announced }: EndpointContext): void {
    const isCovered = this.#retired || this.policy.catchesUp || this.current?.link.cursor;
    if (this.#hasOpened && (this.#wasStale || !isCovered)) {
      this.tell({ type: 'report', report: { type: 'endpoint.gap', name: this.input.name } });
    }
    if (announced.state === 'reconnecting') {
      this.log('info', this.#hasOpened ? 'reconnected' : 'connected');
    }
    this.#hasOpened = true;
    this.#wasStale = false;
    this.failure = undefined;
    if (this.current) this.current.dataAt = this.now();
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
    if (!this.current?.isReady) throw faults.notOpen();
    return this.current.send(data);
  }

  write({ data, id }: { data: string | Uint8Array; id?: string }): void {
    this.send(data).catch((reason: unknown) => {
      const { name } = this.input;
      const error = this.#describe(reason);
      this.tell({ type: 'report', report: { type: 'endpoint.unsent', name, id, error } });
    });
  }

  lose(attempt: Attempt, reason: unknown): void {
    this.#flush();
    if (attempt === this.#retired) {
      this.#retired = undefined;
      if (attempt.refused) this.complain('a frame of a draining connection was refused', reason);
      return this.tell({ type: 'link.drained' });
    }
    const verdict = this.#classify(reason);
    const error = this.#describe(reason, verdict.kind === 'fatal' ? verdict.message : undefined);
    // When the first attempt is retried, no rejected start tells anyone that it failed.
    const isUnannounced = !this.failure && this.policy.reconnect.retryFirstConnect;
    this.failure = { reason, verdict };
    const level = (attempt.isReady || isUnannounced) && verdict.kind !== 'ended' ? 'warn' : 'debug';
    this.log(level, attempt.isReady ? 'connection lost' : 'attempt failed', {
      error: error.message,
    });
    const resume = verdict.kind === 'retry' ? verdict.resume : undefined;
    this.tell({ type: 'link.lost', attempt: attempt.number, error, verdict: verdict.kind, resume });
  }

  #classify(reason: unknown): Verdict {
    try {
      const answer = this.input.classify?.(toFailure(reason));
      const verdict = typeof answer === 'string' ? { kind: answer } : answer;
      if (verdict && ['retry', 'fatal', 'ended'].includes(verdict.kind)) return verdict;
      if (verdict) throw new TypeError('Return "retry", "fatal", a verdict or undefined.');
    } catch (error) {
      this.complain('classify failed', error);
    }
    return reason instanceof ConnectionError ? reason.verdict : { kind: 'retry' };
  }

  #describe(reason: unknown, message = messageOf(reason)): Fault {
    const code = codeOf(reason);
    return {
      code: typeof code === 'string' ? this.redact(code) : 'connection_failed',
      message: this.redact(message),
    };
  }

  planRetry({ retries }: EndpointContext): void {
    const now = this.now();
    const waitMs = clampDelay(this.#chooseWait(retries, now));
    this.log('debug', 'retrying', { retries, waitMs });
    this.tell({ type: 'retry.planned', waitMs, dueAt: now + waitMs });
  }

  #chooseWait(retries: number, now: number): number {
    const { reconnect } = this.policy;
    const { reason, verdict } = this.failure ?? {};
    if (verdict?.kind === 'retry' && isWait(verdict.afterMs)) return verdict.afterMs;
    let waitMs = retryWaitMs(reconnect, retries, 0.5);
    try {
      const { random = Math.random } = this.input;
      const chosen = reconnect.delay
        ? reconnect.delay(retries)
        : retryWaitMs(reconnect, retries, random());
      if (!isWait(chosen)) throw new TypeError('Return a number of milliseconds, zero or more.');
      waitMs = chosen;
    } catch (error) {
      this.complain('reconnect.delay failed, so the usual backoff applies', error);
    }
    const requestedMs = requestedWaitMs(toFailure(reason), now);
    return Math.max(waitMs, Math.min(requestedMs, reconnect.maxRetryAfterMs));
  }

  giveUp({ verdict, error, retries }: EndpointContext): void {
    if (verdict === 'ended') this.log('debug', 'the source ended');
    else if (verdict === 'fatal' || this.input.reconnect !== false) {
      this.log('warn', 'giving up', { retries, error: error?.message });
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
    this.log('debug', 'stopped');
    this.#discardQueue();
  }

  #discardQueue(): void {
    const frames = this.window.discard();
    if (frames > 0) this.log('warn', 'stopped with frames that were never received', { frames });
  }

  dropOverdue(): void {
    const isStalled = this.#awaitsWindow && !this.current?.connection;
    this.current?.drop(
      isStalled ? faults.unsettled() : faults.overdue(this.policy.connectTimeoutMs),
    );
  }

  startHeartbeat(intervalMs: number, firstBeatAfterMs = intervalMs): void {
    if (this.policy.polling) return;
    if (!isTimed(intervalMs)) return this.tell({ type: 'heartbeat.stop' });
    this.tell({
      type: 'heartbeat.start',
      intervalMs,
      firstBeatAfterMs: isWait(firstBeatAfterMs) ? firstBeatAfterMs : intervalMs,
    });
  }

  resetPulse(): void {
    this.#pulseAt = this.now();
    if (this.current) this.current.heard = false;
  }

  takePulse({ beat }: EndpointContext): void {
    const attempt = this.current;
    const isAlive = (): boolean => attempt !== undefined && (attempt.heard || attempt.isPaused);
    this.#readFirstIf(!isAlive() && this.now() > this.#pulseAt + beat.nextMs, () => {
      const alive = isAlive();
      this.resetPulse();
      this.tell({ type: 'pulse.taken', alive });
    });
  }

  checkData(): void {
    const attempt = this.current;
    const quietMs = (): number =>
      attempt && !attempt.isPaused ? Math.max(0, this.now() - attempt.dataAt) : 0;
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
      (error) => this.complain('a beat failed', error),
    );
  }

  dropSilent(): void {
    const attempt = this.current;
    if (!attempt || attempt.isOver) return;
    this.log('warn', 'the watchdog tripped');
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
    this.#wasStale = true;
    this.current?.drop(faults.stale(this.policy.dataTimeoutMs));
  }
}

function isWait(value: unknown): value is number {
  return typeof value === 'number' && value >= 0;
}
