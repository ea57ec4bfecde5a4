/** Each message and event is stored before it is acknowledged, and takes effect once and in order. */
import { isWithin, partsOf, type Chat } from '../events/places.ts';
import type { HandlerCall } from '../fate.ts';
import type { Said } from '../turn-oracle.ts';
import type { World } from '../world.ts';
import type { Output } from './outbox-oracle.ts';
import type { Deed, Sort } from './schedule.ts';

export interface Item {
  label: string;
  sort: Sort | 'undelivered';
  place: Chat;
  script: Deed[];
  /** The platform's id of the message that it is, or is about. */
  about?: string | undefined;
  /** Absent until it is stored. */
  state?: 'owed' | 'done' | 'dead' | 'erased';
  rowId?: string;
  /** What it has given to `turn.send`, which is the same in every run. */
  sends: Output[];
}

export interface Run extends HandlerCall {
  /** More than one if they were merged. */
  items: [Item, ...Item[]];
  /** What is to leave if it commits. */
  outputs: Output[];
  /** The position in the trace at which it began. */
  since: number;
  isTyping?: boolean;
  forgets?: boolean;
}

export class InboxOracle {
  readonly runs: Run[] = [];
  readonly #items = new Map<string, Item>();
  /** What has been stored, in the order of the lines. */
  readonly #stored: Item[] = [];
  /** The runs that have committed in each conversation since it was last forgotten. */
  readonly #states = new Map<Chat, number[]>();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  add(item: Item) {
    this.#items.set(item.label, item);
  }

  find(label: string) {
    return this.#items.get(label);
  }

  withRow(account: string, id: string) {
    return this.#stored.find(
      ({ rowId, place }) => rowId === id && partsOf(place).account === account,
    );
  }

  #line(place: Chat) {
    return this.#stored.filter((item) => item.place === place && item.state === 'owed');
  }

  stored(item: Item, rowId?: string) {
    this.#world.expect(!item.state, 'Event', () => `${item.label} was stored twice`);
    Object.assign(item, { state: 'owed', rowId });
    this.#stored.push(item);
  }

  /** The source has been told that it may forget this, or a cursor has passed it. */
  acknowledged({ id, account }: Said) {
    const { rowId } = this.find(id)!;
    const isStored = rowId && this.#world.row(account, rowId);
    this.#world.expect(isStored, 'Event', () => `${id} was acknowledged, and is not stored`);
  }

  oweUndelivered(place: Chat, name: string | undefined) {
    const label = `undelivered ${name}`;
    this.stored({ label, sort: 'undelivered', place, script: [], sends: [] });
  }

  /** An `undelivered` has no label of its own, so it is known by its place in the line. */
  claimedUndelivered(place: Chat, name: string | undefined, rowId: string, key: string) {
    const [head] = this.#line(place);
    const isOwed = head?.label === `undelivered ${name}` && (head.rowId ?? rowId) === rowId;
    this.#world.expect(
      isOwed,
      'Change',
      () => `an undelivered of ${name} was not owed in ${place}`,
    );
    if (isOwed) this.#items.set(key, Object.assign(head, { rowId }));
  }

  began(run: Run) {
    const world = this.#world;
    const { items } = run;
    const [{ place, state }] = items;
    this.runs.push(run);
    if (items.length > 1) world.reached.add('merged turn');
    const loner = items.length > 1 && items.find(({ sort }) => sort !== 'message');
    world.expect(!loner, 'Event', () => `a ${Object(loner).sort} was merged`);
    // It may have been claimed before its conversation was forgotten.
    if (state === 'erased') return;
    const line = this.#line(place);
    const early = items.find((item, index) => line[index] !== item);
    world.expect(
      !early,
      'Event',
      () => `${early!.label} ran out of order, or when ${early!.state}`,
    );
  }

  committed(run: Run) {
    const world = this.#world;
    const [{ place }] = run.items;
    world.log(`run ${run.number} has committed`);
    for (const item of run.items) {
      const isFit = item.state === 'owed' && run.outcome === 'returned';
      world.expect(isFit, 'Event', () => `run ${run.number} committed ${item.label}`);
      world.reached.add(`${item.sort} handled`);
      item.state = 'done';
    }
    this.#states.set(place, [...(this.#states.get(place) ?? []), run.number]);
  }

  retried(item: Item) {
    this.#stored.push(...this.#stored.splice(this.#stored.indexOf(item), 1));
    item.state = 'owed';
  }

  forget(parent: Chat) {
    for (const item of this.#stored) {
      if (isWithin(item.place, parent) && item.state !== 'done') item.state = 'erased';
    }
    for (const place of this.#states.keys()) {
      if (isWithin(place, parent)) this.#states.set(place, []);
    }
  }

  /** The platform is asked to show the indicator. */
  typing(place: string) {
    const world = this.#world;
    const runs = this.runs.filter((run) => run.isTyping && run.items[0].place === place);
    const isWanted = runs.some(
      (run) => run.outcome === 'running' && !run.wasSignalled && run.isAlive(),
    );
    world.expect(isWanted, 'Typing', () => `it was shown in ${place}, where no turn is typing`);
  }

  /** Once everything has settled. */
  judge() {
    const world = this.#world;
    for (const { label, sort, state } of this.#stored) {
      const promise = sort === 'undelivered' ? 'Change' : 'Event';
      world.expect(state !== 'owed', promise, () => `${label} never came`);
    }
    for (const [place, numbers] of this.#states) {
      const { account, lane } = partsOf(place);
      const state = world.state(account, lane).join();
      world.expect(state === numbers.join(), 'Event', () => `the state of ${place} is [${state}]`);
    }
  }
}
