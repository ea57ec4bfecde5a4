/**
 * The four promises, judged from outside: from what the source, the handler and the platform see,
 * and from what the store's public reads return. It believes none of the runtime's own reports.
 */
import { ACCOUNTS, CONVERSATIONS, LIMITS, type AccountName } from './schedule.ts';
import type { World } from './world.ts';

export interface Said {
  id: string;
  account: AccountName;
  conversation: string;
  replies: number[];
}

/** One call of the handler. */
export interface Run {
  number: number;
  message: Said;
  /** Each part of each reply is one word, unique to this run. */
  words: string[];
  outcome: 'running' | 'returned' | 'threw';
  /** It was signalled before it ended. */
  wasSignalled: boolean;
  isAlive(): boolean;
}

/** One request to the platform. */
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
  place: string;
  word: string;
  key: string;
  at: number;
}

export const placeOf = (account: string, conversation: string) => `${account}/${conversation}`;
const isBeside = (one: Said, other: Said) =>
  one.account === other.account && one.conversation === other.conversation;

export class Oracle {
  readonly said: Said[] = [];
  readonly runs: Run[] = [];
  readonly requests: Request[] = [];
  readonly posts: Post[] = [];
  /** Messages in the order of their commits. */
  readonly #stored: Said[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  acknowledged({ account, id }: Said) {
    this.#world.expect(
      this.#world.row(account, id),
      'Receive',
      () => `${id} was acknowledged before it was committed`,
    );
  }

  /** `covered` lists the messages at or before an account's stored cursor. */
  appended(ids: string[], covered: Said[]) {
    const world = this.#world;
    for (const id of ids) {
      const message = this.said.find((each) => each.id === id);
      if (!message || this.#stored.includes(message) || !world.row(message.account, id)) continue;
      this.#stored.push(message);
      // A source without a cursor can redeliver a refused message after a later one.
      if (world.schedule.source !== 'cursor') continue;
      const passed = this.said
        .slice(0, this.said.indexOf(message))
        .find((each) => isBeside(each, message) && !this.#stored.includes(each));
      world.expect(!passed, 'Handle', () => `${id} was stored ahead of ${passed!.id}`);
    }
    const lost = covered.find((message) => !this.#stored.includes(message));
    world.expect(!lost, 'Receive', () => `the cursor passed ${lost!.id}, which is not committed`);
  }

  #committed(account: string, conversation: string) {
    return this.#world.state(account, conversation).map((number) => this.runs[number]!);
  }

  turnBegan(run: Run, state: number[]) {
    const world = this.#world;
    const { message } = run;
    const { id, account, conversation } = message;
    const committed = this.#committed(account, conversation);
    const isDone = (each: Said) => committed.some((done) => done.message === each);
    world.expect(this.#stored.includes(message), 'Receive', () => `${id} ran before its commit`);
    world.expect(!isDone(message), 'Handle', () => `${id} ran again after it had committed`);

    const passed = this.#stored
      .slice(0, this.#stored.indexOf(message))
      .filter((each) => isBeside(each, message) && !isDone(each))
      .find((each) => world.row(account, each.id)?.state !== 'failed');
    world.expect(!passed, 'Handle', () => `${id} ran ahead of ${passed!.id}`);

    const rival = this.runs.find(
      (each) =>
        isBeside(each.message, message) &&
        each.outcome === 'running' &&
        !each.wasSignalled &&
        each.isAlive(),
    );
    world.expect(!rival, 'Handle', () => `${id} ran beside ${rival!.message.id}`);
    world.expect(
      String(state) === String(committed.map(({ number }) => number)),
      'Commit',
      () => `${id} was given the state [${String(state)}], which is not the committed one`,
    );
    this.runs.push(run);
  }

  /** After any commit: a message is complete exactly when its conversation's state shows it. */
  committed(account: string) {
    const world = this.#world;
    const tried = new Set(this.runs.map(({ message }) => message));
    for (const message of this.#stored) {
      if (message.account !== account || this.#settled.has(message) || !tried.has(message))
        continue;
      const isComplete = world.row(account, message.id)!.state === 'completed';
      const isInState = this.#committed(account, message.conversation).some(
        (run) => run.message === message,
      );
      world.expect(
        isComplete === isInState,
        'Commit',
        () => `the completion and the state of ${message.id} did not commit together`,
      );
      if (isComplete) this.#settled.add(message);
    }
  }

  readonly #settled = new Set<Said>();

  requested(account: string, conversation: string, request: Request) {
    const world = this.#world;
    const { platform, resendsUnknown } = world.schedule;
    const { word, key, at } = request;
    world.expect(
      this.#committed(account, conversation).some(({ words }) => words.includes(word)),
      'Commit',
      () => `${word} was sent, though its turn has not committed there`,
    );
    const earlier = this.requests.filter((each) => each.word === word);
    world.expect(
      this.requests.every((each) => (each.word === word) === (each.key === key)),
      'Send',
      () => `${word} has no idempotency key of its own that stays the same`,
    );
    const doubtful = earlier.find(
      ({ answer, isDisproved }) => (answer === 'unknown' || answer === 'accepted') && !isDisproved,
    );
    if (doubtful) {
      const isKeyed = platform === 'keys' && at - doubtful.at < LIMITS.keyWindowMs;
      world.reached.add(isKeyed ? 'resent under its key' : 'resent by policy');
      world.expect(isKeyed || resendsUnknown, 'Send', () => `${word} was repeated blindly`);
    } else if (earlier.some(({ isDisproved }) => isDisproved)) {
      world.reached.add('resent after a lookup');
    }
    this.requests.push(request);
  }

  /** Once everything has settled. */
  judge() {
    for (const account of ACCOUNTS) {
      const setAside = this.#world.rows(account, 'out', 'failed').map((row) => ({
        reason: row.reason,
        words: [...new Set(row.payload!.match(/m\d+r\d+w\d+/g))],
      }));
      for (const { reason, words } of setAside) this.#judgeSetAside(reason, words);
      for (const conversation of CONVERSATIONS) {
        const committed = this.#committed(account, conversation);
        this.#judgeTurns(account, conversation, committed);
        this.#judgePosts(
          placeOf(account, conversation),
          committed.flatMap(({ words }) => words),
          setAside.flatMap(({ words }) => words),
        );
      }
    }
  }

  #judgeTurns(account: string, conversation: string, committed: Run[]) {
    const world = this.#world;
    for (const message of this.said) {
      if (message.account !== account || message.conversation !== conversation) continue;
      const { id } = message;
      const isDead = world.row(account, id)?.state === 'failed';
      const effects = committed.filter((run) => run.message === message).length;
      world.expect(
        effects === (isDead ? 0 : 1),
        'Commit',
        () => `${id} took effect ${effects} times`,
      );
      if (!isDead) continue;
      world.reached.add('dead letter');
      const failures = this.runs.filter(
        (run) => run.message === message && (run.outcome === 'threw' || run.wasSignalled),
      );
      world.expect(
        failures.length + world.upsets >= LIMITS.attempts,
        'Handle',
        () => `${id} was set aside before its attempts were spent`,
      );
    }
    const unfit = committed.find((run) => run.outcome !== 'returned' || run.wasSignalled);
    world.expect(!unfit, 'Commit', () => `run ${unfit!.number} took effect, though it had failed`);
  }

  #judgeSetAside(reason: string | undefined, words: string[]) {
    const world = this.#world;
    const answers = this.requests.filter(({ word }) => words.includes(word)).map((r) => r.answer);
    const count = (...kinds: Request['answer'][]) =>
      answers.filter((a) => kinds.includes(a)).length;
    const isParked = reason === 'parked';
    world.reached.add(isParked ? 'parked' : 'failed send');
    const hasCause = isParked
      ? count('unknown') + world.upsets > 0
      : count('refused') > 0 ||
        count('failed', 'unknown') + world.upsets + world.schedule.lookups.length >=
          LIMITS.attempts;
    world.expect(hasCause, 'Send', () => `${words[0]} was set aside as ${reason} without cause`);
  }

  #judgePosts(place: string, promised: string[], setAside: string[]) {
    const world = this.#world;
    const { resendsUnknown } = world.schedule;
    const posted = this.posts.filter((post) => post.place === place).map(({ word }) => word);
    const stray = posted.find((word) => !promised.includes(word));
    world.expect(!stray, 'Commit', () => `${stray} was posted, but its turn never took effect`);
    const lost = promised.find((word) => !posted.includes(word) && !setAside.includes(word));
    world.expect(!lost, 'Send', () => `${lost} was neither posted nor set aside`);
    const twice = posted.find((word, index) => posted.indexOf(word) !== index);
    world.expect(!twice || resendsUnknown, 'Send', () => `${twice} was posted twice`);

    const inOrder = [...new Set(posted)].filter((word) => !setAside.includes(word));
    world.expect(
      String(inOrder) === String(promised.filter((word) => inOrder.includes(word))),
      'Send',
      () => `${place} shows ${inOrder.join(' ')}, which is out of order`,
    );
  }
}
