/** Which messages a change must reach, when it is aimed at a name. */
import type { Action, NamedMessages } from '../../../src/messages/intent.ts';
import { isWithin, type Chat } from '../events/places.ts';
import type { World } from '../world.ts';
import type { Output, Part } from './outbox-oracle.ts';
import type { Change } from './screen.ts';

/** The messages that a send is known to have become. Edits and reactions go to `main`. */
export interface Target {
  main: string;
  /** An edit removes the texts, and a deletion the files too. */
  texts: string[];
  files: string[];
}

/** A named post. Its times are positions in the trace. */
interface Entry {
  post: Output;
  joinedAt: number;
  settledAt?: number;
  ids: string[];
  target?: Target | undefined;
  crashes?: number;
  forgottenAt?: number;
}

export function callsTo({ main, texts, files }: Target, change: Omit<Change, 'messageId'>) {
  const removed = { edit: texts, delete: [...texts, ...files], react: [], dismiss: [] }[
    change.kind
  ];
  return [
    { ...change, messageId: main },
    ...removed.map((messageId): Change => ({ kind: 'delete', messageId })),
  ];
}

export class Names {
  /** In the order of their lines. A post that is retried has another. */
  readonly #entries: Entry[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  #of({ place, name }: Output) {
    return this.#entries.filter(({ post }) => post.place === place && post.name === name);
  }

  #current(output: Output) {
    return this.#of(output).findLast(({ settledAt, forgottenAt }) => settledAt && !forgottenAt);
  }

  joined(post: Output) {
    if (post.kind === 'post' && post.name !== undefined)
      this.#entries.push({ post, joinedAt: this.#world.trace.length, ids: [] });
  }

  settled(post: Output, known: (Part & { id: string })[], hasFailed: boolean) {
    const world = this.#world;
    const entry = this.#entries.findLast((each) => each.post === post);
    if (!entry) return;
    if (this.#current(post))
      world.reached.add(hasFailed ? 'name taken by a failure' : 'name taken over');
    const main = known.findLast(({ hasText }) => hasText) ?? known.at(-1);
    const others = known.filter((each) => each !== main);
    entry.target = main && {
      main: main.id,
      texts: others.flatMap(({ id, bytes }) => (bytes ? [] : id)),
      files: others.flatMap(({ id, bytes }) => (bytes ? id : [])),
    };
    const ids = known.map(({ id }) => id);
    Object.assign(entry, { ids, settledAt: world.trace.length, crashes: world.crashes });
  }

  /** A change has reached all of its target. */
  changed(change: Output, { main }: Target) {
    const { target, crashes } = this.#current(change) ?? {};
    if (target?.main !== main) return;
    if (crashes! < this.#world.crashes) this.#world.reached.add('name kept through a crash');
    if (change.kind !== 'react') target.texts = [];
  }

  /** `kept` says which posts stay in their line. */
  forget(parent: Chat, kept: (post: Output) => boolean) {
    for (const entry of this.#entries) {
      if (!isWithin(entry.post.place, parent) || (!entry.settledAt && kept(entry.post))) continue;
      if (entry.settledAt) this.#world.reached.add('name forgotten');
      entry.forgottenAt ??= this.#world.trace.length;
    }
  }

  /** What the name stands for, now that the change is at the head of its line. */
  find(change: Output, { ifForgotten }: Action): Target | undefined {
    const current = this.#current(change);
    if (current || !change.forgetting) return current?.target && { ...current.target };
    const { ownPost, since } = change.forgetting;
    if (!ownPost) return this.#checkRead(change, since, ifForgotten as NamedMessages | undefined);
    // Only its receipts are left, which do not tell texts from files.
    const { ids = [] } = this.#of(change).findLast(({ post }) => post.label === ownPost) ?? {};
    return ids.length > 0 ? { main: ids.at(-1)!, texts: [], files: ids.slice(0, -1) } : undefined;
  }

  /** A change keeps its target, unless a retry of that send has posted more of it. */
  follow(change: Output, fixed: Target | undefined): Target | undefined {
    const { target } = this.#current(change) ?? {};
    if (fixed && target?.main === fixed.main) return { ...fixed, files: target.files };
    return fixed && target?.texts.includes(fixed.main) ? { ...target } : fixed;
  }

  /**
   * A turn that forgets its conversation reads the name shortly before its commit. Sends may
   * settle meanwhile, so what it read is taken from the row, and must be the newest send as of then.
   */
  #checkRead(change: Output, since: number, read: NamedMessages | undefined) {
    const world = this.#world;
    const entries = this.#of(change).filter(({ post }) => post.item !== change.item);
    const newest = entries.findLastIndex(({ joinedAt }) => joinedAt < since);
    const possible = entries.slice(Math.max(0, newest));
    const main = read?.main;
    if (main === undefined) {
      const [{ target, settledAt = Infinity, forgottenAt = 0 } = {}, later] = possible;
      const wasPlain = target && !later && settledAt <= since && forgottenAt > since;
      world.expect(!wasPlain, 'Change', () => `${change.label} has lost its target`);
      return undefined;
    }
    const isNewest = possible.some(({ ids }) => ids.includes(main));
    world.expect(isNewest, 'Change', () => `${change.label} is aimed at the older ${main}`);
    world.reached.add('name read before a forget');
    return { ...read!, main };
  }
}
