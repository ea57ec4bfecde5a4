/**
 * The Send promise, judged from what the platform is asked and what it shows. Each message is one
 * word, which names the run that made it and its part in that run.
 */
import { ACCOUNTS, LIMITS } from './schedule.ts';
import type { Run, Said, TurnOracle } from './turn-oracle.ts';
import type { World } from './world.ts';

/** One request to post a message. */
export interface Request {
  word: string;
  key: string;
  at: number;
  /** What the caller was told. Until it is told, and if it never is, the outcome is unknown. */
  answer: 'unknown' | 'accepted' | 'failed' | 'refused' | 'limited';
  /** The platform has said, with no request on its way, that it does not have it. */
  isDisproved?: boolean;
}

export interface Post {
  id: string;
  /** What it was posted with. */
  word: string;
  /** What it says after any edits. Absent once it is deleted. */
  shows: string | undefined;
  key: string;
  at: number;
}

/** In the order in which a turn's parts must appear. A stream's final text grows from its draft. */
export const PARTS = { send: 's', question: 'q', draft: 'd', final: 'ddf', reply: 'w' } as const;

export const wordOf = (text: string) => text.replace(/[\s_]/g, '');

export class SendOracle {
  readonly requests: Request[] = [];
  readonly posts: Post[] = [];
  /** Edits and deletions that went wrong. */
  failedChanges = 0;
  readonly #world: World;
  readonly #turns: TurnOracle;

  constructor(world: World, turns: TurnOracle) {
    this.#world = world;
    this.#turns = turns;
  }

  #read(word: string) {
    const [, number, mark, index] = /r(\d+)([a-z]+)(\d*)$/.exec(word)!;
    const parts = Object.keys(PARTS) as (keyof typeof PARTS)[];
    const part = parts.find((name) => PARTS[name] === mark) ?? 'draft';
    const run = this.#turns.runs[Number(number)]!;
    const rank = this.#turns.stored.indexOf(run.message) * 100 + parts.indexOf(part) * 10;
    return { run, part, rank: rank + (part === 'question' ? run.number / 1000 : Number(index)) };
  }

  #hasTakenEffect(run: Run) {
    const turns = this.#turns;
    if (!run.message.order) return turns.committedBeside(run.message).includes(run);
    const isFit = run.outcome === 'returned' && !run.wasSignalled;
    return isFit && turns.stateOf(run.message) === 'completed';
  }

  /** The questions with buttons that a chat shows, oldest first. */
  questionsIn({ account, conversation }: Pick<Said, 'account' | 'conversation'>) {
    return this.posts.filter(({ word }) => {
      const { part, run } = this.#read(word);
      return (
        part === 'question' &&
        run.message.style !== 'streamsQuestion' &&
        run.message.account === account &&
        run.message.conversation === conversation
      );
    });
  }

  requested(account: string, conversation: string, request: Request) {
    const world = this.#world;
    const { platform, resendsUnknown } = world.schedule;
    const { word, key, at } = request;
    const { run, part } = this.#read(word);
    world.expect(
      run.message.account === account && run.message.conversation === conversation,
      'Send',
      () => `${word} went to ${account}/${conversation}`,
    );
    world.expect(
      ['send', 'question', 'draft'].includes(part) || this.#hasTakenEffect(run),
      'Commit',
      () => `${word} was sent, though its run has not committed`,
    );
    const twin = this.requests.find((each) => {
      const other = this.#read(each.word);
      return other.run !== run && other.run.message === run.message && other.part === part;
    });
    if (twin && part === 'question') world.reached.add('question asked anew');
    else world.expect(!twin, 'Commit', () => `a rerun sent ${word} as well as ${twin!.word}`);
    world.expect(
      this.requests.every((each) => (each.word === word) === (each.key === key)),
      'Send',
      () => `${word} has no idempotency key of its own that stays the same`,
    );

    const earlier = this.requests.filter((each) => each.word === word);
    const doubtful = earlier.find(
      ({ answer, isDisproved }) => (answer === 'unknown' || answer === 'accepted') && !isDisproved,
    );
    if (doubtful) {
      // Across a restart only dates tell an attempt's age, and a step back makes it look younger.
      const hiddenMs = world.crashes + world.pauses > 0 ? world.setBackMs : 0;
      const isKeyed = platform === 'keys' && at - doubtful.at - hiddenMs < LIMITS.keyWindowMs;
      world.reached.add(isKeyed ? 'resent under its key' : 'resent by policy');
      world.expect(isKeyed || resendsUnknown, 'Send', () => `${word} was repeated blindly`);
    } else if (earlier.some(({ isDisproved }) => isDisproved)) {
      world.reached.add('resent after a lookup');
    }
    this.requests.push(request);
  }

  /** An edit is about to land, or with no `word` a deletion. */
  changing(post: Post, word: string | undefined) {
    const world = this.#world;
    const draft = this.#read(post.word);
    const edit = word === undefined ? undefined : this.#read(word);
    world.expect(
      draft.part === 'draft' && (!edit || edit.run.message === draft.run.message),
      'Stream',
      () => `${post.word} was changed to ${word}, and is not that turn's draft`,
    );
    if (!edit) return;
    if (edit.run !== draft.run) world.reached.add('draft taken over');
    const final = this.#turns
      .committedBeside(draft.run.message)
      .find((run) => run.message === draft.run.message)?.words[0];
    world.expect(
      final === undefined || post.shows !== final || word === final,
      'Stream',
      () => `the preview ${word} landed on the final text`,
    );
  }

  /** Once everything has settled. */
  judge() {
    const world = this.#world;
    const setAside = ACCOUNTS.flatMap((account) => world.rows(account, 'out', 'failed')).flatMap(
      ({ reason, payload }) => {
        const words = [...payload!.matchAll(/"text":"([^"]+)"/g)].map(([, text]) => wordOf(text!));
        this.#judgeSetAside(reason, words);
        return words;
      },
    );
    const shown = this.posts.flatMap(({ shows }) => shows ?? []);
    for (const message of this.#turns.said) this.#judgeMessage(message, shown, setAside);

    const posted = this.posts.map(({ word }) => word);
    const twice = posted.find((word, index) => posted.indexOf(word) !== index);
    world.expect(
      !twice || world.schedule.resendsUnknown,
      'Send',
      () => `${twice} was posted twice`,
    );

    const ranks = new Map<string, number>();
    for (const word of new Set(posted)) {
      const { run, rank } = this.#read(word);
      // Answers to control events pass a busy conversation, as the events do.
      if (run.message.order || setAside.includes(word)) continue;
      const place = `${run.message.account}/${run.message.conversation}`;
      world.expect(
        rank > (ranks.get(place) ?? -1),
        'Send',
        () => `${word} was posted out of order`,
      );
      ranks.set(place, rank);
    }
  }

  #judgeMessage(message: Said, shown: string[], setAside: string[]) {
    const world = this.#world;
    const { id } = message;
    const runs = this.#turns.runs.filter((run) => run.message === message);
    const kept = [...shown, ...setAside];
    const keptOf = (part: keyof typeof PARTS) =>
      kept
        .map((word) => this.#read(word))
        .find((each) => each.part === part && runs.includes(each.run));
    world.expect(
      keptOf('send') || !runs.some(({ hasSent }) => hasSent),
      'Send',
      () => `the send of ${id} was neither posted nor set aside`,
    );

    // A run that was killed while the store was away may have been waiting to store its question.
    const hasWaited = ({ wait, outcome }: Run) =>
      wait &&
      wait.until !== wait.from &&
      (outcome !== 'running' || wait.storeFaults === world.storeFaults);
    const unseen = runs.find(
      (run) => run.question && hasWaited(run) && !kept.includes(run.question),
    );
    world.expect(
      !unseen,
      'Question',
      () => `run ${unseen!.number} waited behind a question that was never posted`,
    );

    if (message.order) {
      if (this.#turns.stateOf(message) !== 'completed') return;
      const run = keptOf('reply')?.run;
      world.expect(run, 'Commit', () => `${id} completed without its reply`);
      const target = run?.cancels;
      const isVoid = target && (this.#hasTakenEffect(target) || this.#ranAfter(target));
      return world.expect(!isVoid, 'Control', () => `${id} did not cancel ${target!.message.id}`);
    }

    const run = runs.find((each) => this.#hasTakenEffect(each));
    if (!run) return;
    const lost = run.words.find((word) => !kept.includes(word));
    world.expect(!lost, 'Send', () => `${lost} was neither posted nor set aside`);

    const drafts = this.posts.filter(({ word }) => {
      const read = this.#read(word);
      return read.part === 'draft' && runs.includes(read.run);
    });
    const [draft] = drafts;
    if (!draft) return;
    const isReplaced = this.posts.some(({ word }) => word === run.words[0]);
    world.reached.add(isReplaced ? 'draft replaced' : 'draft finalized');
    const isNormal = isReplaced ? draft.shows === undefined : draft.shows === run.words[0];
    const isInDoubt =
      drafts.length > 1 || [draft.word, ...run.words].some((w) => setAside.includes(w));
    world.expect(
      isNormal || isInDoubt || this.failedChanges > 0 || world.upsets >= LIMITS.attempts,
      'Stream',
      () => `the draft of ${id} was left showing ${draft.shows}`,
    );
  }

  #ranAfter({ number, messages }: Run) {
    return this.#turns.runs.slice(number + 1).some((run) => messages.includes(run.message));
  }

  #judgeSetAside(reason: string | undefined, words: string[]) {
    const world = this.#world;
    const answers = this.requests.filter(({ word }) => words.includes(word)).map((r) => r.answer);
    const count = (...kinds: Request['answer'][]) =>
      answers.filter((a) => kinds.includes(a)).length;
    const isParked = reason === 'parked';
    world.reached.add(isParked ? 'parked' : 'failed send');
    const otherCosts = world.upsets + world.schedule.lookups.length + this.failedChanges;
    const hasCause = isParked
      ? count('unknown') + world.upsets > 0
      : count('refused') > 0 || count('failed', 'unknown') + otherCosts >= LIMITS.attempts;
    world.expect(hasCause, 'Send', () => `${words[0]} was set aside as ${reason} without cause`);
  }
}
