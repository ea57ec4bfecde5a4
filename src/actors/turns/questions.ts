import { createHash } from 'node:crypto';
import type { NewRow } from '../../core/store.ts';
import type { Shown, TurnProgress } from './progress.ts';

/** How many sends are remembered, beside questions and those with buttons. */
const MAX_REMEMBERED = 100;

/** One send, or one stream, of this run. */
export interface Said {
  /** The same on every run, such as `send.0`. */
  name: string;
  content: unknown;
  hasButtons: boolean;
  /** Absent for a stream, whose draft a rerun takes over. */
  row?: NewRow;
}

/** A row for the outbox. */
export interface Post {
  row: NewRow;
  hasButtons: boolean;
}

interface Noted extends Said {
  digest: string;
  /** Whether it is posted by this run, and not left standing from an earlier one. */
  isNew: boolean;
}

/**
 * Compares what a run says with what the chat was shown. A rerun does not repeat a send, whatever
 * its text. But before it waits for an answer, the chat must show what this run has said.
 */
export class Questions {
  /** How many sends this run has made. */
  count = 0;
  readonly #progress: TurnProgress;
  readonly #key: string;
  readonly #merged: readonly string[];
  readonly #said = new Set<string>();
  readonly #asked = new Set<string>();
  /** The last that was said since the last wait. */
  #last: Noted | undefined;
  /** What was said since the last wait, from the first that differs from what was shown. */
  #differing: Noted[] = [];
  /** The sends whose buttons are the latest, and whether a wait has followed them. */
  #buttons = { names: [] as string[], wereAsked: false };
  readonly #outdated = new Set<string>();

  constructor(progress: TurnProgress, key: string, merged: readonly string[]) {
    this.#progress = progress;
    this.#key = key;
    this.#merged = merged;
  }

  /** Notes a send or stream. The post's id is already on record, unless it is new to the chat. */
  note(said: Said): Post | undefined {
    const { name } = said;
    const shown = this.#progress.shown[name];
    // The same words about other messages are another question.
    const digest = digestOf([said.content, this.#merged]);
    const noted = (this.#last = { ...said, digest, isNew: shown?.digest === undefined });
    if (said.row) this.count += 1;
    this.#said.add(name);
    if (said.hasButtons) this.#noteButtons(name);
    if (this.#differing.length > 0 || (!noted.isNew && shown!.digest !== digest))
      this.#differing.push(noted);
    if (noted.isNew) this.#show(noted);
    const post = this.#toPost(noted);
    if (post) this.#progress.opening ??= { id: post.row.id, isChange: false };
    return post;
  }

  get hasDiffering(): boolean {
    return this.#differing.length > 0;
  }

  /**
   * The turn is about to take an answer. If its question is not the one that was shown, this
   * returns what must be posted, and no earlier answer may count.
   */
  ask(isPoll: boolean): Post[] | undefined {
    const last = this.#last;
    if (!last) return undefined;
    const hasChanged = this.hasDiffering || (!isPoll && this.#replacesQuestion(last));
    const posts = hasChanged ? this.#change(last) : undefined;
    if (isPoll) return posts;
    this.#progress.shown[last.name]!.isQuestion = true;
    this.#asked.add(last.name);
    this.#buttons.wereAsked = true;
    this.#last = undefined;
    return posts;
  }

  /** The name of the send with this id, if it is this turn's and the turn stands by it. */
  nameOf(id: string): string | undefined {
    return Object.entries(this.#progress.shown).find(
      ([name, { digest }]) => digest !== undefined && this.idOf(name) === id,
    )?.[0];
  }

  idOf(name: string): string {
    const reposts = this.#progress.shown[name]?.reposts;
    return reposts ? `${this.#key}.repost.${reposts}.${name}` : `${this.#key}.${name}`;
  }

  /** Whether the buttons of a later question have taken the place of this send's. */
  isOutdated(name: string): boolean {
    return this.#outdated.has(name);
  }

  #noteButtons(name: string): void {
    if (this.#buttons.wereAsked) {
      for (const earlier of this.#buttons.names) this.#outdated.add(earlier);
      this.#buttons = { names: [], wereAsked: false };
    }
    this.#buttons.names.push(name);
    this.#outdated.delete(name);
  }

  /** An earlier run waited behind another send than this one. */
  #replacesQuestion({ name }: Noted): boolean {
    const { shown } = this.#progress;
    return (
      !shown[name]!.isQuestion &&
      Object.entries(shown).some(([other, { isQuestion }]) => isQuestion && !this.#asked.has(other))
    );
  }

  #change(last: Noted): Post[] {
    const progress = this.#progress;
    const again = this.hasDiffering ? this.#differing.splice(0) : last.isNew ? [] : [last];
    // What an earlier run went on to say followed from answers that no longer count.
    for (const [name, shown] of Object.entries(progress.shown)) {
      if (!this.#said.has(name)) progress.shown[name] = { reposts: shown.reposts };
      else if (!this.#asked.has(name)) shown.isQuestion = undefined;
    }
    const posts = again.flatMap((noted) => {
      this.#show(noted);
      return this.#toPost(noted) ?? [];
    });
    const id = posts[0]?.row.id ?? (last.row ? this.idOf(last.name) : progress.opening?.id);
    if (id !== undefined) progress.opening = { id, isChange: true };
    return posts;
  }

  #show({ name, digest, hasButtons }: Noted): void {
    const { shown } = this.#progress;
    const reposts = shown[name] && (shown[name].reposts ?? 0) + 1;
    delete shown[name];
    shown[name] = { digest, reposts, hasButtons: hasButtons || undefined };
    // Each send rewrites the progress, so the progress must not grow with them.
    const plain = Object.keys(shown).filter(
      (each) => this.#said.has(each) && isPlain(shown[each]!),
    );
    if (plain.length > MAX_REMEMBERED) delete shown[plain[0]!];
  }

  #toPost({ name, row, hasButtons }: Noted): Post | undefined {
    return row && { row: { ...row, id: this.idOf(name) }, hasButtons };
  }
}

function isPlain({ hasButtons, isQuestion, reposts }: Shown): boolean {
  return !hasButtons && !isQuestion && !reposts;
}

function digestOf(content: unknown): string {
  return createHash('sha256').update(JSON.stringify(content)).digest('base64url').slice(0, 16);
}
