/**
 * The oracles' own account of what each conversation is owed: every message and event, from the commit
 * that gives it to the commit that ends it. It checks that each is handled in order and takes effect once.
 */
import type { HandlerCall } from '../fate.ts';
import { LIMITS } from '../schedule.ts';
import type { World } from '../world.ts';
import { isWithin, partsOf, PLACES, type Place } from './places.ts';
import type { Deed } from './schedule.ts';

/** What the handler must see of a message or event. */
export interface Shown {
  kind: string;
  name?: string | undefined;
  /** The label in its `data`, or in a message's `raw`. */
  label?: string | undefined;
  dueAt?: number | undefined;
  value?: string | undefined;
  timedOut?: boolean | undefined;
  author?: string | undefined;
  /** The key of what failed. */
  failed?: string | undefined;
}

/** A message or an event. */
export interface Item {
  label: string;
  place: Place;
  shown: Shown;
  state: 'owed' | 'done' | 'dead' | 'cancelled' | 'erased';
  /** `first` goes ahead of all others. A timer may join its line `anywhere`, and a `control` row passes it. */
  position: 'first' | 'last' | 'anywhere' | 'control';
  /** It tells of a failure, or stems from a turn that does, so it gives no further one. */
  isQuiet?: boolean | undefined;
  /** Known once its row has been seen. */
  row?: { id: string; key: string };
  /** It was claimed while it was owed. Nothing that commits after that can keep the run from starting. */
  mayStart?: boolean;
  /** It was cancelled, but a run that holds its claim may still end as usual. */
  mayFinish?: boolean;
  /** It was cancelled, and may or may not run after all. */
  isOptional?: boolean;
  script?: Deed[] | undefined;
  /** The messages of the run that stored its first step. */
  burst?: Item[];
  /** Those since it last joined its line. */
  runs: Run[];
  wasRetried?: boolean;
}

export interface Run extends HandlerCall {
  /** The first of `items`. */
  item: Item;
  items: Item[];
  /** What each oracle is to note if the run commits. */
  effects: (() => void)[];
  forgets?: { withShared: boolean };
  /** The labels of the questions that its commit closed. */
  closed?: string[];
  isControl?: boolean;
  hasBadSql?: boolean;
  isPermanent?: boolean;
}

type NewItem = Pick<Item, 'label' | 'place' | 'shown' | 'position' | 'isQuiet' | 'script'>;

const labelsOf = (items: Item[]) => items.map(({ label }) => label).join('+') || 'nothing';
const hasFailed = (run: Run) => run.outcome === 'threw' || run.wasSignalled || run.hasBadSql;
const print = (shown: Shown) => JSON.stringify(shown, Object.keys(shown).sort());

export class Ledger {
  /** In the order of their lines. */
  readonly items: Item[] = [];
  readonly runs: Run[] = [];
  /** By place, the numbers of the runs that have taken effect, which the bot keeps as its state. */
  readonly #states = new Map<Place, number[]>();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  owe(given: NewItem) {
    const item: Item = { ...given, state: 'owed', runs: [] };
    if (item.position === 'first') this.items.unshift(item);
    else this.items.push(item);
    return item;
  }

  owedIn(place: Place) {
    return this.items.filter((item) => item.place === place && item.state === 'owed');
  }

  withKey(key: string) {
    return this.items.find(({ row }) => row?.key === key);
  }

  /** The item that a row stands for. Those with the same label get their rows in order. */
  identify(account: string, label: string, row: { id: string; key: string }) {
    const isFit = (item: Item) => item.label === label && partsOf(item.place).account === account;
    const known = this.withKey(row.key);
    this.#world.expect(!known || isFit(known), 'Key', () => `${label} has that of ${known!.label}`);
    const item =
      known ?? this.items.find((each) => isFit(each) && !each.row && each.state !== 'erased');
    if (item) item.row = row;
    return item;
  }

  claimed(item: Item) {
    item.mayFinish = item.state === 'cancelled' && item.isOptional;
    item.mayStart = item.state === 'owed' || item.mayFinish;
  }

  began(run: Run, shown: Shown, place: string) {
    const world = this.#world;
    const { item } = run;
    world.expect(item.mayStart, 'Once', () => `${item.label} reached a handler when ${item.state}`);
    world.expect(
      print(shown) === print(item.shown) && place === item.place,
      'Event',
      () => `${print(item.shown)} in ${item.place} came as ${print(shown)} in ${place}`,
    );
    if (item.state === 'owed' && item.position !== 'control') this.#checkOrder(run);
    world.reached.add(run.items.length > 1 ? 'merged turn' : `${shown.kind} handled`);
    item.mayStart = false;
    item.runs.push(run);
    this.runs.push(run);
  }

  #checkOrder({ item, items }: Run) {
    const line = this.owedIn(item.place).filter(
      ({ position }) =>
        position === 'first' || (position === 'last' && item.position !== 'anywhere'),
    );
    if (item.position === 'anywhere') line.push(item);
    const next = line[0]!.burst?.filter(({ state }) => state === 'owed' || state === 'dead');
    const expected = labelsOf(next ?? line.slice(0, items.length));
    this.#world.expect(
      labelsOf(items) === expected && line[0] === item,
      'Order',
      () => `${labelsOf(items)} ran in the place of ${expected}`,
    );
    this.#move(item, 'first');
  }

  #move(item: Item, position: 'first' | 'last' | 'control') {
    this.items.splice(this.items.indexOf(item), 1);
    this.items.splice(position === 'first' ? 0 : Infinity, 0, item);
    item.position = position;
  }

  /** Only a failed run, a crash or a fault of the store may cost an attempt. A conflict does not. */
  checkAttempt({ item }: Run, attempt: number) {
    const world = this.#world;
    const earlier = item.runs.slice(0, -1);
    if (earlier.some((run) => run.outcome === 'returned' && !hasFailed(run)) && world.upsets === 0)
      world.reached.add('rerun after a conflict');
    world.expect(
      attempt <= 1 + earlier.filter(hasFailed).length + world.upsets,
      'Attempts',
      () => `${item.label} has reached attempt ${attempt} without cause`,
    );
  }

  committed(run: Run) {
    const { number, item } = run;
    this.#world.log(`run ${number} commits`);
    const isOwed = item.state === 'owed' || item.mayFinish;
    this.#world.expect(
      isOwed && run.outcome === 'returned' && !hasFailed(run),
      'Commit',
      () =>
        `run ${number} took effect, though ${isOwed ? 'it had failed' : `${item.label} was ${item.state}`}`,
    );
    this.end(run.items, 'done');
    this.#states.set(item.place, [...(this.#states.get(item.place) ?? []), number]);
    for (const effect of run.effects) effect();
  }

  end(items: Item[], state: Item['state']) {
    for (const item of items) Object.assign(item, { state, mayFinish: false, isOptional: false });
  }

  setAside(item: Item, reason: string) {
    const world = this.#world;
    const { label, place, position, runs } = item;
    world.log(`${label} is set aside: ${reason}`);
    world.reached.add(`dead letter: ${reason}`);
    const isTooOld = reason === 'too-old' && item.shown.kind === 'message';
    const isSpent = runs.filter(hasFailed).length + world.upsets >= LIMITS.attempts;
    world.expect(
      isTooOld || isSpent || runs.at(-1)?.isPermanent,
      'Attempts',
      () => `${label} was set aside before its attempts were spent`,
    );
    const burst = item.burst?.filter(({ state }) => state === 'owed') ?? [];
    if (burst.length > 1) world.reached.add('burst set aside');
    this.end([item, ...burst], 'dead');
    if (item.isQuiet) world.reached.add('quiet dead letter');
    if (isTooOld || item.isQuiet) return;
    this.owe({
      label: `failure of ${label}`,
      place,
      shown: { kind: 'failure', failed: item.row!.key },
      // A control row has no place in the line to leave to it.
      position: position === 'control' ? 'last' : 'first',
      isQuiet: true,
    });
  }

  retried(item: Item) {
    this.#world.log(`${item.label} is retried`);
    this.#world.reached.add('dead letter retried');
    this.#move(item, item.position === 'control' ? 'control' : 'last');
    Object.assign(item, { state: 'owed', runs: [], wasRetried: true });
  }

  forget(parent: Place) {
    const items = this.items.filter(({ place }) => isWithin(place, parent));
    const erased = items.filter(({ state }) => state !== 'done');
    const isRunning = (run: Run) => run.isAlive() && run.outcome === 'running';
    if (erased.some(({ runs }) => runs.some(isRunning)))
      this.#world.reached.add('running turn forgotten');
    this.end(erased, 'erased');
    for (const place of PLACES) if (isWithin(place, parent)) this.#states.delete(place);
  }

  /** The store's reads must agree with this account. */
  audit() {
    const world = this.#world;
    for (const place of PLACES) {
      const { account, lane } = partsOf(place);
      const [stored, expected] = [world.state(account, lane), this.#states.get(place) ?? []].map(
        String,
      );
      world.expect(
        stored === expected,
        'State',
        () => `${place} has [${stored}], not [${expected}]`,
      );
    }
    const failed = ['a', 'b', 'local'].flatMap((account) => world.rows(account, 'in', 'failed'));
    const dead = this.items.filter(({ state }) => state === 'dead');
    world.expect(
      String(failed.map(({ id }) => id).sort()) === String(dead.map(({ row }) => row!.id).sort()),
      'Failure',
      () => `the store has ${failed.length} dead letters, and should have ${labelsOf(dead)}`,
    );
  }
}
