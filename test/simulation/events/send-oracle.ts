/** Each message that has committed is posted once and in order, or is set aside and gives one `undelivered`. */
import type { PlatformWatcher } from '../platform.ts';
import type { Post, Request } from '../send-oracle.ts';
import type { World } from '../world.ts';
import type { Ledger, Run } from './ledger.ts';
import { isWithin, partsOf, type Place } from './places.ts';

interface Send {
  /** Its whole text, which no other has. */
  word: string;
  name: string;
  place: Place;
  isLow: boolean;
  /** Absent if it came from outside a turn. */
  run?: Run;
  state: 'owed' | 'dead' | 'erased';
  rowId?: string;
  /** It was claimed while it was owed, so one request may be on its way whatever commits next. */
  mayLeave?: boolean;
  /** Since it last joined its line. */
  wasRequested?: boolean;
  retries: number;
}

export class SendOracle implements PlatformWatcher {
  readonly requests: Request[] = [];
  readonly posts: Post[] = [];
  failedChanges = 0;
  /** A removal of buttons has been set aside. */
  hasFailedRemoval = false;
  /** In the order of their lines. */
  readonly #sends: Send[] = [];
  readonly #world: World;
  readonly #ledger: Ledger;

  constructor(world: World, ledger: Ledger) {
    this.#world = world;
    this.#ledger = ledger;
  }

  #find(word: string) {
    return this.#sends.find((send) => send.word === word);
  }

  #timesPosted({ word }: Send) {
    return this.posts.filter((post) => post.word === word).length;
  }

  /** It was never set aside, so the id of its message is known. */
  wentWell(word: string) {
    const { state, retries } = this.#find(word)!;
    return state === 'owed' && retries === 0;
  }

  owe(send: Pick<Send, 'word' | 'name' | 'place' | 'isLow' | 'run'>) {
    this.#sends.push({ ...send, state: 'owed', retries: 0 });
  }

  claimed(word: string, rowId: string) {
    const send = this.#find(word);
    if (send) Object.assign(send, { rowId, mayLeave: send.state === 'owed' });
  }

  requested(account: string, to: string, request: Request) {
    const world = this.#world;
    const { word } = request;
    const send = this.#find(word);
    const destination = `${account}/${to}`;
    this.requests.push(request);
    const isOwed = send?.state === 'owed' || send?.mayLeave;
    world.expect(
      isOwed && partsOf(send!.place).destination === destination,
      'Send',
      () => `${word} went to ${destination}, where it was not owed`,
    );
    if (!send) return;
    if (send.state !== 'owed') return void (send.mayLeave = false);

    const line = this.#sends.filter(
      ({ place, state }) => partsOf(place).destination === destination && state === 'owed',
    );
    const [ahead, behind] = [line.slice(0, line.indexOf(send)), line.slice(line.indexOf(send) + 1)];
    const other =
      ahead.find((each) => this.#timesPosted(each) === 0) ??
      behind.find((each) => each.wasRequested);
    world.expect(!other, 'Send', () => `${word} and ${other!.word} left out of order`);
    if (send.isLow && behind.some(({ isLow }) => !isLow))
      world.reached.add('low send ahead of another');
    if (send.run && partsOf(send.run.item.place).account !== account)
      world.reached.add('sent across endpoints');
    send.wasRequested = true;
  }

  /** This bot edits nothing. */
  changing() {}

  setAside(word: string) {
    const send = this.#find(word);
    if (!send) return;
    const { name, place, run } = send;
    this.#world.log(`${word} is set aside`);
    Object.assign(send, { state: 'dead', mayLeave: false });
    if (run?.item.isQuiet) return void this.#world.reached.add('quiet send set aside');
    const shown = { kind: 'undelivered', name };
    this.#ledger.owe({
      label: `undelivered ${name} in ${place}`,
      place,
      shown,
      position: 'last',
      isQuiet: true,
    });
  }

  retried(account: string, rowId: string) {
    const send = this.#sends.find(
      (each) => each.rowId === rowId && partsOf(each.place).account === account,
    );
    if (!send) return;
    this.#world.log(`${send.word} is retried`);
    this.#world.reached.add('send retried');
    this.#sends.push(...this.#sends.splice(this.#sends.indexOf(send), 1));
    Object.assign(send, { state: 'owed', wasRequested: false, retries: send.retries + 1 });
  }

  /** The messages of a run that forgets its own conversation are kept. Returns the words of the others. */
  forget(parent: Place, by: Run | undefined) {
    const erased = this.#sends.filter(
      ({ place, run }) => isWithin(place, parent) && !(by && run === by),
    );
    for (const send of erased) send.state = 'erased';
    return erased.map(({ word }) => word);
  }

  /** Once everything has settled. */
  judge() {
    const world = this.#world;
    for (const send of this.#sends.filter(({ place }) => place !== 'local/x')) {
      const times = this.#timesPosted(send);
      const most = world.schedule.resendsUnknown ? Infinity : 1 + send.retries;
      world.expect(
        times <= most && (times > 0 || send.state !== 'owed'),
        'Send',
        () => `${send.word} was posted ${times} times`,
      );
    }
  }
}
