/** Which timers each conversation has, and when each may fire. The ledger checks that it fires once. */
import type { When } from '../../../src/index.ts';
import type { Moment, World } from '../world.ts';
import type { Item, Ledger } from './ledger.ts';
import { isWithin, type Place } from './places.ts';
import type { Timing } from './schedule.ts';

const MINUTE_MS = 60_000;

export interface Timer {
  label: string;
  place: Place;
  name: string;
  calledAt: Moment;
  /** As for an item. An occurrence never is. */
  isQuiet?: boolean | undefined;
  /** Absent unless it repeats. */
  minutes?: number;
  /** The bounds of its time. They differ if a minute ended while it was being set again. */
  due: { least: number; most: number };
  /** Its events: one, or one for each occurrence. */
  items: Item[];
}

const nextTime = (minutes: number, after: number) =>
  (Math.floor(after / (minutes * MINUTE_MS)) + 1) * minutes * MINUTE_MS;

export class TimerOracle {
  /** Those that have not been cancelled or replaced. */
  readonly standing = new Set<Timer>();
  /** Every one that has committed, in order. */
  readonly all: Timer[] = [];
  readonly #world: World;
  readonly #ledger: Ledger;

  constructor(world: World, ledger: Ledger) {
    this.#world = world;
    this.#ledger = ledger;
  }

  /** The argument for a call of `schedule` that is made now, and the timer that it should give. */
  plan(label: string, place: Place, name: string, timing: Timing) {
    const calledAt = this.#world.moment;
    const data = { label };
    const minutes = timing.type === 'cron' ? timing.minutes : undefined;
    const at =
      timing.type === 'cron' ? nextTime(timing.minutes, calledAt.wall) : calledAt.wall + timing.ms;
    const timer: Timer = {
      label,
      place,
      name,
      calledAt,
      minutes,
      due: { least: at, most: at },
      items: [],
    };
    const when: When =
      timing.type === 'cron'
        ? { cron: `*/${minutes} * * * *`, data }
        : timing.type === 'in'
          ? { inMs: timing.ms, data }
          : { at: new Date(at), data };
    return { when, timer };
  }

  set(timer: Timer) {
    const old = this.#named(timer.place, timer.name);
    if (old?.minutes && old.minutes === timer.minutes) {
      this.#world.reached.add('cron set again');
      Object.assign(timer, { due: old.due, calledAt: old.calledAt, items: old.items });
      this.standing.delete(old);
    } else this.cancel(timer.place, timer.name);
    this.all.push(timer);
    this.standing.add(timer);
    if (timer.minutes) this.#revive(timer);
    else this.#owe(timer, timer.due.least, 'anywhere');
  }

  /** A cron that is cancelled and set again counts as unchanged, for an occurrence that is still waiting. */
  #revive({ place, name, minutes }: Timer) {
    const same = this.all.filter(
      (each) => each.place === place && each.name === name && each.minutes === minutes,
    );
    for (const item of same.flatMap(({ items }) => items)) {
      if (item.state === 'cancelled')
        Object.assign(item, { isOptional: true, mayStart: true, mayFinish: true });
    }
  }

  cancel(place: Place, name: string) {
    const timer = this.#named(place, name);
    if (!timer) return;
    this.standing.delete(timer);
    for (const item of this.#ledger.items) {
      if (item.place === place && item.shown.name === name) item.isOptional = false;
    }
    // What an operator has retried is no longer the timer's.
    for (const item of timer.items.filter((each) => each.state === 'owed' && !each.wasRetried)) {
      const isDue = item.shown.dueAt! <= this.#world.clock.now();
      this.#world.reached.add(isDue ? 'due timer cancelled' : 'timer cancelled');
      this.#ledger.end([item], 'cancelled');
      item.mayFinish = timer.minutes !== undefined;
    }
  }

  forget(parent: Place) {
    for (const timer of this.standing)
      if (isWithin(timer.place, parent)) this.standing.delete(timer);
  }

  /**
   * A repeating timer that was claimed at `claimedAt` has given an occurrence. Its next is the first
   * that then lay ahead, so those that it missed fire only this once.
   */
  recurred(label: string, dueAt: number | undefined, claimedAt: Moment) {
    const world = this.#world;
    const timer = [...this.standing].find((each) => each.label === label);
    if (!timer) return undefined;
    const { least, most } = timer.due;
    const minutes = timer.minutes!;
    const at = dueAt ?? least;
    world.expect(
      least <= at && at <= most,
      'Cron',
      () => `${label} fired for a time ${at - least} ms from its next`,
    );
    const wall = world.wallSince(claimedAt);
    const after = (time: number) => nextTime(minutes, Math.max(at, time));
    timer.due = { least: after(wall.least), most: after(wall.most) };
    if (timer.due.least > after(at)) world.reached.add('missed occurrences');
    if (timer.items.at(-1)?.state === 'dead') world.reached.add('cron after a dead letter');
    return this.#owe(timer, at, 'first');
  }

  /** A timer's event is about to run. */
  fired(item: Item) {
    const world = this.#world;
    const timer = this.all.find(({ items }) => items.includes(item))!;
    const earlyMs = item.shown.dueAt! - world.wallSince(timer.calledAt).most;
    world.expect(earlyMs <= 0, 'Timer', () => `${item.label} fired ${earlyMs} ms early`);
    if (item.position !== 'anywhere' || item.state !== 'owed') return;
    const passed = this.all
      .slice(0, this.all.indexOf(timer))
      .flatMap(({ items }) => items)
      .filter(
        ({ place, position, state }) =>
          place === item.place && position === 'anywhere' && state === 'owed',
      )
      .find(({ shown }) => shown.dueAt! < item.shown.dueAt!);
    world.expect(!passed, 'Timer', () => `${item.label} fired ahead of ${passed!.label}`);
  }

  /** When those that have yet to fire are due. */
  get dueTimes() {
    return [...this.standing]
      .filter(({ minutes, items }) => minutes || items[0]!.state === 'owed')
      .map(({ due }) => due.least);
  }

  #named(place: Place, name: string) {
    return [...this.standing].find((timer) => timer.place === place && timer.name === name);
  }

  #owe(timer: Timer, dueAt: number, position: Item['position']) {
    const { label, place, name } = timer;
    const isQuiet = timer.isQuiet && !timer.minutes;
    const shown = { kind: 'timer', name, label, dueAt };
    timer.items.push(this.#ledger.owe({ label, place, position, shown, isQuiet }));
    return timer.items.at(-1)!;
  }
}
