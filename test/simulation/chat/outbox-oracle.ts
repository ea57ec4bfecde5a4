/**
 * Keeps a line of what is owed to each destination. A claim is for the head of its line, whatever the
 * row says, and the platform's calls must be the ones that the head implies.
 */
import type { Action, Progress } from '../../../src/messages/intent.ts';
import { isWithin, partsOf, type Chat } from '../events/places.ts';
import type { PlatformWatcher } from '../platform.ts';
import type { Post, Request } from '../send-oracle.ts';
import type { World } from '../world.ts';
import type { InboxOracle, Item } from './inbox-oracle.ts';
import { callsTo, Names, type Target } from './names.ts';
import { describe, Screen, type Change } from './screen.ts';

/** One message of a post. */
export interface Part {
  word: string;
  hasText: boolean;
  /** In hexadecimal, as they were at the handler's call. */
  bytes?: string | undefined;
}

/** A post or a change that a handler has asked for. */
export interface Output {
  kind: 'post' | Change['kind'];
  label: string;
  item: Item;
  place: Chat;
  /** The name that a post takes, or that a change is aimed at. */
  name?: string | undefined;
  /** What a change without a name is aimed at. */
  messageId?: string | undefined;
  /** Only a post has any. */
  parts: Part[];
  /** Its run began at this position in the trace, had made that post of its name, and forgets the conversation. */
  forgetting?: { since: number; ownPost: string | undefined };
}

interface Owed extends Output {
  state: 'owed' | 'done' | 'dead' | 'erased';
  rowId?: string;
  /** Set at each claim: the calls that make this change. There are none if its name is unknown. */
  calls?: Change[] | undefined;
  /** What its name stood for at its latest claim. Once that `isFixed`, a retry keeps it. */
  target?: Target | undefined;
  isFixed?: boolean;
  hasCalled?: boolean;
  /** Those of its calls that have landed, and whether any went wrong, since it last joined its line. */
  landed: Change[];
  hasFailedCall?: boolean;
  retries: number;
  /** When it first joined its line. A deletion's is when it last did. */
  order: number;
  /** The messages that its calls have reached, in any try. */
  reached: Set<string>;
}

const isSame = (one: Change) => (other: Change) => describe(one) === describe(other);

const messageOf = ({ messageId }: Change) => messageId.split(':')[0]!;

export class OutboxOracle implements PlatformWatcher {
  readonly requests: Request[] = [];
  readonly posts: Post[] = [];
  failedChanges = 0;
  /** What the platform shows, after the calls that have landed. */
  readonly shown = new Screen();
  /** What it should show, after the changes that have settled. */
  readonly #implied = new Screen();
  /** Messages that a change reached while it was being erased, and so in no set order. */
  readonly #unsure = new Set<string>();
  /** In the order of their lines. */
  readonly #all: Owed[] = [];
  #joins = 0;
  readonly #names: Names;
  readonly #world: World;
  readonly #inbox: InboxOracle;

  constructor(world: World, inbox: InboxOracle) {
    this.#world = world;
    this.#inbox = inbox;
    this.#names = new Names(world);
  }

  #head(destination: string) {
    return this.#all.find(
      ({ place, state }) => state === 'owed' && partsOf(place).destination === destination,
    );
  }

  /** The head, once it is claimed, and any output that was erased after its claim. */
  #mayLeave(place: string) {
    const head = this.#head(partsOf(place as Chat).destination);
    const erased = this.#all.filter(({ state }) => state === 'erased');
    return [head ?? [], erased].flat().filter((each) => each.calls && each.place === place);
  }

  latestIn(place: Chat) {
    const parts = this.#all.flatMap((each) => (each.place === place ? each.parts : []));
    return this.posts.findLast((post) => parts.some(({ word }) => word === post.word));
  }

  /** A commit has added it. A send that an earlier run has made is not owed again. */
  owe(output: Output) {
    if (this.#all.some(({ label }) => label === output.label)) return;
    const order = this.#joins++;
    this.#all.push({ ...output, state: 'owed', landed: [], retries: 0, order, reached: new Set() });
    this.#names.joined(this.#all.at(-1)!);
  }

  #callsOf(output: Owed, action: Action): Change[] {
    const { kind, label, name } = output;
    if (kind === 'post') return [];
    const word = kind === 'edit' || kind === 'react' ? label : undefined;
    if (name === undefined) return [{ kind, messageId: output.messageId!, word }];
    output.target = output.isFixed
      ? this.#names.follow(output, output.target)
      : this.#names.find(output, action);
    return output.target ? callsTo(output.target, { kind, word }) : [];
  }

  /** `action` is the first part of the row. */
  claimed(destination: string, rowId: string, action: Action) {
    const head = this.#head(destination);
    const isHead = head && (head.rowId ?? rowId) === rowId;
    this.#world.expect(isHead, 'Change', () => `${destination} has a row that is not owed next`);
    return head && Object.assign(head, { rowId, calls: this.#callsOf(head, action) });
  }

  requested(_account: string, _to: string, request: Request) {
    this.requests.push(request);
  }

  /** Changes come through `calling` instead. */
  changing() {}

  /** The platform is asked to post a message. */
  posting(place: string, word: string, given: { bytes?: string; interactionId?: string }) {
    const world = this.#world;
    const isIt = (part: Part) => part.word === word;
    const post = this.#mayLeave(place).find(({ parts }) => parts.some(isIt));
    world.expect(post, 'Change', () => `${word} went to ${place}, where it was not owed next`);
    if (!post) return;
    const { item, parts, retries } = post;
    const { bytes } = parts.find(isIt)!;
    world.expect(given.bytes === bytes, 'File', () => `${word} came with the bytes ${given.bytes}`);
    if (bytes) world.reached.add(retries > 0 ? 'file sent at a retry' : 'file sent');
    const id = item.sort === 'command' && item.place === place ? item.about : undefined;
    const { interactionId } = given;
    world.expect(interactionId === id, 'Interaction', () => `${word} answered ${interactionId}`);
    if (id) world.reached.add('interaction answered');
  }

  /** The platform is asked for a change. Returns how to say what became of it. */
  calling(place: string, change: Change) {
    const world = this.#world;
    const owner = this.#mayLeave(place).find(({ calls }) => calls!.some(isSame(change)));
    const promise = change.kind === 'dismiss' ? 'Interaction' : 'Change';
    world.expect(owner, promise, () => `${describe(change)} was not owed next in ${place}`);
    if (owner) owner.hasCalled = true;
    const newer =
      owner?.state === 'owed' && this.#newerThan(owner).find(({ state }) => state === 'done');
    world.expect(!newer, 'Change', () => `${describe(change)} undoes ${Object(newer).label}`);
    if (owner?.landed.some(isSame(change))) world.reached.add('change repeated');
    return {
      land: () => {
        this.shown.apply(change);
        owner?.landed.push(change);
        owner?.reached.add(messageOf(change));
        if (owner?.state === 'erased') this.#unsure.add(change.messageId);
      },
      fail: () => {
        if (owner) owner.hasFailedCall = true;
      },
    };
  }

  /** The later edits, and deletions by name, that have reached the message of an edit. */
  #newerThan({ kind, order, place, calls: [call] = [] }: Owed) {
    if (kind !== 'edit' || !call) return [];
    return this.#all.filter(
      (each) =>
        each.order > order &&
        each.place === place &&
        (each.kind === 'edit' || (each.kind === 'delete' && each.name !== undefined)) &&
        each.reached.has(messageOf(call)),
    );
  }

  /** A commit has completed it, or set it aside for a `reason`. */
  settled(output: Owed, progress: Progress, reason: string | undefined) {
    const world = this.#world;
    const { kind, label, place, name } = output;
    world.log(`${kind} ${label} is ${reason ? `set aside: ${reason}` : 'done'}`);
    // After a crash, or a fault of the store, the target of its earlier calls may not be on record.
    output.isFixed ||= world.upsets > 0 ? progress.target !== undefined : output.hasCalled;
    // An edit is superseded on one message, without a call.
    output.isFixed ||= reason === 'superseded';
    if (kind === 'post') this.#posted(output, progress, reason);
    else if (reason === 'superseded') this.#superseded(output);
    else if (reason) this.#changeFailed(output, reason);
    else this.#changed(output);
    Object.assign(output, { state: reason ? 'dead' : 'done', calls: undefined });
    if (reason && reason !== 'superseded' && kind !== 'dismiss')
      this.#inbox.oweUndelivered(place, name);
  }

  #posted(post: Owed, progress: Progress, reason: string | undefined) {
    const world = this.#world;
    const { parts } = post;
    const ids = progress.parts.flatMap((part) =>
      part.state === 'sent' ? part.receipt.platformMessageIds : [],
    );
    const known = reason ? parts.slice(0, ids.length) : parts;
    const messages = known.map((part, index) => ({ ...part, id: ids[index]! }));
    for (const { id, word } of messages) {
      const isThere = this.posts.some((each) => each.id === id && each.word === word);
      world.expect(isThere, 'Send', () => `${word} counts as sent, and is not shown`);
    }
    this.#names.settled(post, messages, reason !== undefined);
  }

  #changed(output: Owed) {
    const world = this.#world;
    const { kind, label, calls = [] } = output;
    world.expect(calls.length > 0, 'Change', () => `${label} is done, and its name is unknown`);
    for (const call of calls) this.#implied.apply(call);
    world.reached.add(`${kind} done`);
    if (calls.length > 1) world.reached.add(`${kind} of several parts`);
    if (output.target) this.#names.changed(output, output.target);
  }

  #superseded(output: Owed) {
    const hasCause = this.#newerThan(output).length > 0;
    this.#world.expect(hasCause, 'Change', () => `${output.label} was superseded by nothing`);
  }

  #changeFailed({ label, calls = [], landed, hasFailedCall }: Owed, reason: string) {
    const world = this.#world;
    world.expect(reason !== 'parked', 'Change', () => `${label} was parked`);
    const hasCause = calls.length === 0 || hasFailedCall || world.upsets > 0;
    world.expect(hasCause, 'Change', () => `${label} was set aside without cause`);
    world.reached.add(calls.length === 0 ? 'name unknown' : 'change failed');
    for (const call of landed) this.#implied.apply(call);
  }

  retried(account: string, rowId: string) {
    const output = this.#all.find(
      (each) => each.rowId === rowId && partsOf(each.place).account === account,
    )!;
    this.#world.log(`${output.label} is retried`);
    if (output.kind !== 'post') this.#world.reached.add('change retried');
    this.#all.push(...this.#all.splice(this.#all.indexOf(output), 1));
    if (output.kind === 'delete') output.order = this.#joins++;
    const retries = output.retries + 1;
    Object.assign(output, { state: 'owed', landed: [], hasFailedCall: false, retries });
    this.#names.joined(output);
  }

  /** The outputs of a turn that forgets its own conversation are kept. */
  forget(parent: Chat, by: Item | undefined) {
    for (const output of this.#all) {
      const { place, item, state, landed, parts } = output;
      if (!isWithin(place, parent) || item === by || state === 'done') continue;
      if (state === 'owed') for (const { messageId } of landed) this.#unsure.add(messageId);
      if (parts.some(({ bytes }) => bytes)) this.#world.reached.add('file forgotten');
      output.state = 'erased';
    }
    this.#names.forget(parent, ({ item }) => item === by);
  }

  /** After each commit, the store holds the files of what is owed or set aside, each once. */
  audit() {
    const world = this.#world;
    const used = this.#all
      .filter(({ state }) => state === 'owed' || state === 'dead')
      .flatMap(({ parts }) => parts.flatMap(({ bytes }) => bytes ?? []));
    const wanted = [...new Set(used)].toSorted();
    if (wanted.length < used.length) world.reached.add('file shared');
    const held = world
      .query('SELECT lower(hex(bytes)) AS bytes FROM hawser_files ORDER BY 1')
      .map(({ bytes }) => String(bytes));
    world.expect(
      held.join() === wanted.join(),
      'File',
      () => `the store holds [${held.join()}], and should hold [${wanted.join()}]`,
    );
  }

  /** Once everything has settled. */
  judge() {
    const world = this.#world;
    for (const { kind, label, state, parts, retries } of this.#all) {
      const promise = kind === 'dismiss' ? 'Interaction' : 'Change';
      world.expect(state !== 'owed', promise, () => `${kind} ${label} never left`);
      for (const { word } of world.schedule.resendsUnknown ? [] : parts) {
        const times = this.posts.filter((post) => post.word === word).length;
        world.expect(times <= 1 + retries, 'Send', () => `${word} was posted ${times} times`);
      }
    }
    for (const id of new Set([...this.shown.ids, ...this.#implied.ids])) {
      const [shown, implied] = [this.shown.show(id), this.#implied.show(id)];
      const isRight = shown === implied || this.#unsure.has(id);
      world.expect(isRight, 'Change', () => `${id} shows ${shown}, and should show ${implied}`);
    }
  }
}
