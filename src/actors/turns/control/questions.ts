import { createHash } from 'node:crypto';
import type { NewRow } from '../../../core/queue.ts';
import type { Forwarded, Shown, TurnProgress } from '../progress.ts';

/** How many sends are remembered, beside questions and those with buttons. */
const MAX_REMEMBERED = 100;

/** One send, or one stream, of this run. */
export interface Outgoing {
  /** The same on every run, such as `send.0`. */
  name: string;
  content: unknown;
  hasButtons: boolean;
  /** Absent for a stream, whose draft a rerun takes over. */
  row?: NewRow;
}

/** The whole text of a stream, which a wait must not leave as a draft. */
export interface Final {
  name: string;
  row: NewRow;
}

/** A row for the outbox. */
export interface Post {
  name: string;
  row: NewRow;
  hasButtons: boolean;
}

interface Noted extends Outgoing {
  digest: string;
  /** This run posts it. Otherwise the chat still shows an earlier run's copy. */
  isNew: boolean;
}

/**
 * Compares what a run sends with what the chat shows. A rerun does not repeat a send, even if its
 * text differs. But if it then waits for an answer, the new text is posted, so that a "yes" to
 * "Delete 3 files?" is never taken as a "yes" to "Delete 300 files?".
 */
export class Questions {
  /** How many sends this run has made. */
  count = 0;
  readonly #progress: TurnProgress;
  readonly #key: string;
  readonly #merged: readonly string[];
  readonly #now: () => number;
  readonly #sent = new Set<string>();
  readonly #asked = new Set<string>();
  /** The latest send or stream since the last wait. */
  #last: Noted | undefined;
  /** The sends since the last wait, starting at the first that differs from what the chat shows. */
  #differing: Noted[] = [];
  /** The sends whose buttons are the latest, and whether a wait has followed them. */
  #buttons = { names: [] as string[], wereAsked: false };
  readonly #outdated = new Set<string>();
  /** The latest wait's question: the number of the send before it, and the sends that have its buttons. */
  #question = { number: 0, buttons: [] as string[] };

  constructor(progress: TurnProgress, key: string, merged: readonly string[], now: () => number) {
    this.#now = now;
    this.#progress = progress;
    this.#key = key;
    this.#merged = merged;
  }

  /** Notes a send or stream. If the chat already shows it, the store drops the returned row as a duplicate. */
  note(outgoing: Outgoing): Post | undefined {
    const { name } = outgoing;
    const shown = this.#progress.shown[name];
    const digest = this.#digestOf(outgoing.content);
    const noted = (this.#last = { ...outgoing, digest, isNew: shown?.digest === undefined });
    if (outgoing.row) this.count += 1;
    this.#sent.add(name);
    if (outgoing.hasButtons) this.#noteButtons(name);
    if (this.#differing.length > 0 || (!noted.isNew && shown!.digest !== digest))
      this.#differing.push(noted);
    if (noted.isNew) this.#show(noted);
    const post = this.#toPost(noted);
    if (post) this.#progress.opening ??= { id: post.row.id, isChange: false };
    return post;
  }

  /** Whether the chat shows something else for this send. */
  differs({ name, content }: Pick<Outgoing, 'name' | 'content'>): boolean {
    const digest = this.#progress.shown[name]?.digest;
    return digest !== undefined && digest !== this.#digestOf(content);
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
    const posts = hasChanged ? this.#change(last, isPoll) : undefined;
    if (isPoll) return posts;
    this.#progress.shown[last.name]!.isQuestion = true;
    this.#asked.add(last.name);
    const { names, wereAsked } = this.#buttons;
    const number = this.#progress.shown[last.name]!.number ?? 0;
    this.#question = { number, buttons: wereAsked ? [] : [...names] };
    this.#buttons.wereAsked = true;
    this.#last = undefined;
    return posts;
  }

  /** The posts, joined by the final texts of streams, in the order in which the handler made them. */
  withFinals(posts: Post[], finals: Final[]): Post[] {
    if (finals.length === 0) return posts;
    for (const { name } of finals) {
      const shown = this.#progress.shown[name];
      if (shown) shown.isFinal = true;
    }
    const places = new Map([...this.#sent].map((name, place) => [name, place]));
    const all = [
      ...posts,
      ...finals.map((final) => this.#toPost({ ...final, hasButtons: false })!),
    ];
    all.sort((a, b) => places.get(a.name)! - places.get(b.name)!);
    return all;
  }

  /** How many sends the chat showed when an event was admitted. `shows` is the count when it was handled. */
  showsBefore(isBefore: (time: number) => boolean, shows: number): number {
    const later = Object.values(this.#progress.shown).filter(({ at }) => at && isBefore(at));
    return later.reduce((least, { number }) => Math.min(least, number! - 1), shows);
  }

  /**
   * Why an event does not answer the question that is being asked, if it does not. `isRepeat` is
   * for a press on buttons that have already given an answer.
   */
  whyNoAnswer(
    { pressed, isForeign, shows = Infinity }: Forwarded,
    isRepeat: boolean,
  ): string | undefined {
    const { number, buttons } = this.#question;
    if (pressed !== undefined && buttons.includes(pressed)) return undefined;
    if (isRepeat && shows < number) return 'it came before the question';
    if (buttons.length === 0) return undefined;
    if (isForeign) return 'its button belongs to another question';
    const first = this.#progress.shown[buttons[0]!]!.number!;
    // The turn's first send is dated by its row, since version 0.1.0 may have stored it.
    return first > 1 && shows < first ? 'it came before the question' : undefined;
  }

  /** The name of the send with this id, if it is this turn's and no rerun has withdrawn it. */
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

  /** Whether an earlier run asked its question with a different send. */
  #replacesQuestion({ name }: Noted): boolean {
    const { shown } = this.#progress;
    return (
      !shown[name]!.isQuestion &&
      Object.entries(shown).some(([other, { isQuestion }]) => isQuestion && !this.#asked.has(other))
    );
  }

  #change(last: Noted, isPoll: boolean): Post[] {
    const progress = this.#progress;
    const again = this.hasDiffering ? this.#differing.splice(0) : last.isNew ? [] : [last];
    // An earlier run's later sends followed from answers that no longer count, so they are withdrawn.
    for (const [name, shown] of Object.entries(progress.shown)) {
      if (!this.#sent.has(name))
        progress.shown[name] = { reposts: shown.reposts, isFinal: shown.isFinal };
      else if (!this.#asked.has(name)) shown.isQuestion = undefined;
    }
    const posts = again.flatMap((noted) => {
      this.#show(noted);
      return this.#toPost(noted) ?? [];
    });
    const id =
      posts[0]?.row.id ?? (last.row || !isPoll ? this.idOf(last.name) : progress.opening?.id);
    if (id !== undefined) progress.opening = { id, isChange: true };
    return posts;
  }

  #show({ name, digest, hasButtons }: Noted): void {
    const { shown } = this.#progress;
    const reposts = shown[name] && (shown[name].reposts ?? 0) + 1;
    const isFinal = shown[name]?.isFinal;
    delete shown[name];
    const number = (this.#progress.shows = (this.#progress.shows ?? 0) + 1);
    shown[name] = {
      digest,
      reposts,
      hasButtons: hasButtons || undefined,
      isFinal,
      number,
      at: this.#now(),
    };
    // Each send rewrites the progress, so the progress must not grow with them.
    const plain = Object.keys(shown).filter(
      (each) => this.#sent.has(each) && isPlain(shown[each]!),
    );
    if (plain.length > MAX_REMEMBERED) delete shown[plain[0]!];
  }

  /** The burst is part of the digest: the same text about other messages is another question. */
  #digestOf(content: unknown): string {
    const json = JSON.stringify([content, this.#merged]);
    return createHash('sha256').update(json).digest('base64url').slice(0, 16);
  }

  #toPost({ name, row, hasButtons }: Omit<Outgoing, 'content'>): Post | undefined {
    return row && { name, row: { ...row, id: this.idOf(name) }, hasButtons };
  }
}

function isPlain({ hasButtons, isQuestion, isFinal, reposts }: Shown): boolean {
  return !hasButtons && !isQuestion && !isFinal && !reposts;
}
