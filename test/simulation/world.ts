/** What outlives every process: the time, the rows, the faults still to come and the record. */
import type { QueueOperations, RequestOf, ResultOf } from '../../src/core/queue.ts';
import type { Call } from '../../src/stores/calls.ts';
import { createEngine, IN_MEMORY } from '../../src/stores/sqlite/engine.ts';
import { createSteppingClock } from '../../src/testing/clock.ts';
import type { Conditions } from './schedule.ts';
import { THROWN } from './thrown.ts';

export const CHANNEL = 'sim';

export type Tape = 'commits' | 'turns' | 'calls' | 'changes' | 'lookups' | 'dials' | 'thrown';

/** The true time, and what the wall clock showed then. */
export interface Moment {
  now: number;
  wall: number;
  clockSteps: number;
}

/** An endpoint's account. The simulated platform's are named by their id alone. */
export function addressOf(account: string, direction: 'in' | 'out') {
  if (account === 'local') return { channel: 'local', accountId: 'default', direction };
  return { channel: CHANNEL, accountId: account, direction };
}

export class World {
  readonly schedule: Conditions;
  readonly clock = createSteppingClock();
  readonly #start = this.clock.monotonic();
  readonly engine = createEngine(IN_MEMORY);
  readonly tapes: Pick<Conditions, Tape>;
  readonly trace: string[] = [];
  /** What has happened at least once, to show that the schedules reach it. */
  readonly reached = new Set<string>();
  /** The first broken promise. It is noted, not thrown, since the runtime would contain a throw. */
  violation: string | undefined;
  crashes = 0;
  storeFaults = 0;
  isDiskSlow = false;
  /** Faults of connections, any of which may fail a reload. */
  troubles = 0;
  /** Stops and reloads, during which work may wait. */
  pauses = 0;
  commits = 0;
  /** What the wall clock showed before and after each time that it was set. */
  readonly #settings: [before: number, after: number][] = [];
  setBackMs = 0;
  isOver = false;
  /** Set by whoever runs the processes. */
  crash: (downMs: number) => void = () => {};

  constructor(schedule: Conditions) {
    this.schedule = schedule;
    const { commits, turns, calls, changes, lookups, dials, thrown } = schedule;
    this.tapes = structuredClone({ commits, turns, calls, changes, lookups, dials, thrown });
  }

  /** The true time since the start, whatever the wall clock says. */
  get now() {
    return this.clock.monotonic() - this.#start;
  }

  /** Crashes and store faults, each of which may cost a claim one attempt. */
  get upsets() {
    return this.crashes + this.storeFaults;
  }

  get clockSteps() {
    return this.#settings.length;
  }

  get moment(): Moment {
    return { now: this.now, wall: this.clock.now(), clockSteps: this.clockSteps };
  }

  setClock(byMs: number) {
    this.#settings.push([this.clock.now(), this.clock.now() + byMs]);
    this.setBackMs += Math.max(0, -byMs);
    this.clock.stepWall(byMs);
    this.log(`the wall clock is set by ${byMs} ms`);
  }

  /** The least and the most that the wall clock has shown since then. */
  wallSince({ wall, clockSteps }: Moment) {
    const shown = [wall, ...this.#settings.slice(clockSteps).flat(), this.clock.now()];
    return { least: Math.min(...shown), most: Math.max(...shown) };
  }

  log(line: string) {
    if (!this.isOver) this.trace.push(`${String(this.now).padStart(7)}  ${line}`);
  }

  expect(holds: unknown, promise: string, detail: () => string) {
    if (holds || this.violation || this.isOver) return;
    this.violation = `${promise}: ${detail()}`;
    this.log(`BROKEN ${this.violation}`);
  }

  draw<Name extends Tape>(tape: Name): Conditions[Name][number] | undefined {
    const fate = this.tapes[tape].shift();
    if (fate) this.reached.add(`${tape}.${typeof fate === 'string' ? fate : fate.type}`);
    return fate;
  }

  /** The next value for application code to throw. */
  thrown(shape = this.draw('thrown') ?? 'error'): unknown {
    this.log(`  (throws ${shape})`);
    return THROWN[shape]();
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.clock.setTimeout(resolve, ms));
  }

  /** Calls the store at this instant, as an operator's command could. */
  call<T>(call: Call) {
    const [answer] = this.engine.run([call]);
    if ('failure' in answer!) throw new Error(answer.failure.message);
    return answer!.value as T;
  }

  query(text: string) {
    return this.call<Record<string, unknown>[]>({ name: 'query', statement: { text, params: [] } });
  }

  read<Name extends keyof QueueOperations>(
    account: string,
    direction: 'in' | 'out',
    name: Name,
    request: RequestOf<Name>,
  ) {
    return this.call<ResultOf<Name>>({ name, address: addressOf(account, direction), request });
  }

  row(account: string, id: string) {
    return this.read(account, 'in', 'find', { id });
  }

  rows(account: string, direction: 'in' | 'out', state: 'unfinished' | 'failed') {
    return this.read(account, direction, 'list', { state, limit: 1000 });
  }

  cursor(account: string, key: string) {
    return Number(this.read(account, 'in', 'cursor', { key }) ?? 0);
  }

  /** The handler keeps, as a conversation's state, the numbers of the runs that took effect. */
  state(account: string, lane: string): number[] {
    return JSON.parse(this.read(account, 'in', 'laneState', { lane }) ?? '[]');
  }
}
