/** What outlives every process: the time, the rows, the faults still to come and the record. */
import type { Row } from '../../src/core/queue.ts';
import { createEngine, IN_MEMORY } from '../../src/stores/sqlite/engine.ts';
import { createSteppingClock } from '../../src/testing/clock.ts';
import type { Schedule } from './schedule.ts';
import { THROWN } from './thrown.ts';

export const CHANNEL = 'sim';

export type Tape = 'commits' | 'turns' | 'calls' | 'changes' | 'lookups' | 'dials' | 'thrown';

export class World {
  readonly schedule: Schedule;
  readonly clock = createSteppingClock();
  readonly #start = this.clock.monotonic();
  readonly engine = createEngine(IN_MEMORY);
  readonly tapes: Pick<Schedule, Tape>;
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
  clockSteps = 0;
  setBackMs = 0;
  isOver = false;
  /** Set by whoever runs the processes. */
  crash: (downMs: number) => void = () => {};

  constructor(schedule: Schedule) {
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

  log(line: string) {
    if (!this.isOver) this.trace.push(`${String(this.now).padStart(7)}  ${line}`);
  }

  expect(holds: unknown, promise: string, detail: () => string) {
    if (holds || this.violation || this.isOver) return;
    this.violation = `${promise}: ${detail()}`;
    this.log(`BROKEN ${this.violation}`);
  }

  draw<Name extends Tape>(tape: Name): Schedule[Name][number] | undefined {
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

  /** Reads what is committed at this instant, as an operator's command could. */
  #read<T>(accountId: string, direction: 'in' | 'out', name: string, request: object) {
    const address = { channel: CHANNEL, accountId, direction };
    const [answer] = this.engine.run([{ name, address, request } as never]);
    if ('failure' in answer!) throw new Error(answer.failure.message);
    return answer!.value as T;
  }

  row(account: string, id: string) {
    return this.#read<Row | undefined>(account, 'in', 'find', { id });
  }

  rows(account: string, direction: 'in' | 'out', state: 'unfinished' | 'failed') {
    return this.#read<Row[]>(account, direction, 'list', { state, limit: 1000 });
  }

  cursor(account: string, key: string) {
    return Number(this.#read(account, 'in', 'cursor', { key }) ?? 0);
  }

  /** The handler keeps, as a conversation's state, the numbers of the runs that took effect. */
  state(account: string, lane: string): number[] {
    return JSON.parse(this.#read<string>(account, 'in', 'laneState', { lane }) ?? '[]');
  }
}
