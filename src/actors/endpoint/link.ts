import type { Frame, Link } from '../../core/transport.ts';
import type { Attempt } from './attempt.ts';

/** The part of an attempt that protocol code may touch. */
export class LinkFace implements Link {
  readonly signal: AbortSignal;
  readonly #attempt: Attempt;

  constructor(attempt: Attempt, signal: AbortSignal) {
    this.signal = signal;
    this.#attempt = attempt;
  }

  get cursor(): string | undefined {
    return this.#attempt.cursor;
  }

  send(data: string | Uint8Array): Promise<void> {
    return this.#attempt.send(data);
  }

  next(): Promise<Frame> {
    return this.#attempt.next();
  }

  drop(reason?: unknown): void {
    this.#attempt.drop(reason);
  }

  alive(): void {
    this.#attempt.heard = true;
  }

  suspend(reason: unknown, recheck?: () => unknown): void {
    this.#attempt.suspend(reason, recheck);
  }

  resume(): void {
    this.#attempt.resume();
  }

  handOver(): void {
    this.#attempt.handOver();
  }

  startHeartbeat(intervalMs: number, firstBeatAfterMs?: number): void {
    this.#attempt.startHeartbeat(intervalMs, firstBeatAfterMs);
  }
}
