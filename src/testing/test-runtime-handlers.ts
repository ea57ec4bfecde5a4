/** Watches the calls of the application's handlers, so that a test can wait for them and see what they threw. */
import { createConditions } from '../actors/conditions.ts';
import { wasUnrouted } from '../actors/router/index.ts';
import type { RuntimeReport } from '../actors/runtime/events.ts';
import type { TurnEvent, TurnMessage } from '../actors/turns/events.ts';
import type { Handlers, Turn } from '../actors/turns/types.ts';
import { HawserError } from '../core/errors.ts';
import { laneOf } from '../core/lanes.ts';
import type { FakeProcess } from './test-runtime-process.ts';

/** Failures that the test causes itself, by a crash or by moving time, and that are not rethrown. */
const INDUCED_FAILURES = new Set(['crashed', 'delivery_stalled', 'event_too_old']);

/** How long the clock stands still for one event's handler, in real milliseconds. */
const PATIENCE_MS = 2000;

/** Captured at import, in case the test installs fake timers. */
const realTimers = { setTimeout, clearTimeout };

type Input = TurnMessage | TurnEvent;

interface HandlerCall {
  input: Input;
  /** How many control events it is waiting for. Only the test can end such a wait. */
  waits: number;
}

interface Thrown {
  error: unknown;
  place: string;
}

function placeOf({ endpoint, conversation }: Input): string {
  return `${endpoint.id} ${laneOf(conversation)}`;
}

export class HandlerCalls {
  /** How many calls have ended. */
  ended = 0;
  /** A call counts as running until it ends or is signalled, and only while its process lives. */
  readonly #running = new Set<HandlerCall>();
  /** The keys of the events whose handlers have kept the clock waiting for too long. */
  readonly #slow = new Set<string>();
  readonly #conditions = createConditions();
  #thrown: Thrown[] = [];

  track<State>(handlers: Handlers<State>, process: FakeProcess): Handlers<State> {
    const { onMessage, onEvent, onControl } = handlers;
    return {
      onMessage: onMessage && this.#tracked(onMessage, process),
      onEvent: onEvent && this.#tracked(onEvent, process),
      onControl: onControl && this.#tracked(onControl, process),
    };
  }

  /** A turn can also fail after its handler has returned, as when its state cannot be stored. */
  note(report: RuntimeReport): void {
    if (report.type !== 'ingress.retrying' && report.type !== 'ingress.dead') return;
    const { error, endpoint, lane } = report;
    if (INDUCED_FAILURES.has(error.code)) return;
    this.#thrown.push({ error: HawserError.from(error), place: `${endpoint} ${lane}` });
  }

  /** Their process has been killed. */
  forgetRunning(): void {
    this.#running.clear();
    this.#conditions.check();
  }

  forgetThrown(): void {
    this.#thrown = [];
  }

  get hasThrown(): boolean {
    return this.#thrown.length > 0;
  }

  rethrow(): void {
    if (this.hasThrown) throw this.#thrown[0]!.error;
  }

  /** Waits until no call is working. Resolves to false if none was. */
  async waitForAll(): Promise<boolean> {
    if (this.#working().length === 0) return false;
    await this.#conditions.until(() => this.#working().length === 0);
    return true;
  }

  /** The same for calls of `onEvent`. It gives up on an event whose handler may never end, and on its retries. */
  async waitForEvents(): Promise<boolean> {
    const awaited = (): HandlerCall[] =>
      this.#working().filter(({ input }) => !('text' in input) && !this.#slow.has(input.key));
    const calls = new Set(awaited());
    if (calls.size === 0) return false;
    const left = (): HandlerCall[] => awaited().filter((call) => calls.has(call));
    const timer = realTimers.setTimeout(() => {
      for (const { input } of left()) this.#slow.add(input.key);
      this.#conditions.check();
    }, PATIENCE_MS);
    await this.#conditions.until(() => left().length === 0);
    realTimers.clearTimeout(timer);
    return true;
  }

  #working(): HandlerCall[] {
    return [...this.#running].filter(({ waits }) => waits === 0);
  }

  #tracked<Given extends Input, Context extends { signal: AbortSignal }>(
    handler: (input: Given, context: Context) => unknown,
    process: FakeProcess,
  ): typeof handler {
    return async (input, context) => {
      if (!process.isAlive) return;
      const call = { input, waits: 0 };
      const place = placeOf(input);
      const end = (): void => {
        if (this.#running.delete(call)) this.ended += 1;
        this.#conditions.check();
      };
      // The bot is dealing with what failed there, and the test is to see how.
      const excused = this.#thrown.filter(
        (each) => input.kind === 'failure' && each.place === place,
      );
      this.#thrown = this.#thrown.filter((each) => !excused.includes(each));
      if ('nextControl' in context) this.#countWaits(call, context as Pick<Turn, 'nextControl'>);
      this.#running.add(call);
      context.signal.addEventListener('abort', end);
      try {
        await handler(input, context);
        if (wasUnrouted(input)) this.#thrown.unshift(...excused);
      } catch (error) {
        if (this.#running.has(call)) this.#thrown.push({ error, place });
        throw error;
      } finally {
        end();
      }
    };
  }

  #countWaits(call: HandlerCall, turn: Pick<Turn, 'nextControl'>): void {
    const { nextControl } = turn;
    turn.nextControl = (options) => {
      const answer = nextControl(options);
      const end = (): void => void (call.waits -= 1);
      call.waits += 1;
      answer.then(end, end);
      this.#conditions.check();
      return answer;
    };
  }
}
