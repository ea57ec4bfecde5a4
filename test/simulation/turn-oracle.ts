/**
 * Receive, Handle and Commit, judged from outside: from what the source and the handlers see, and
 * from what the store's public reads return. It believes none of the runtime's own reports.
 */
import type { InboundEvent, InboundMessage } from '../../src/index.ts';
import type { HandlerCall } from './fate.ts';
import { LIMITS, type AccountName, type Step } from './schedule.ts';
import type { Post } from './send-oracle.ts';
import { READABLE, SAYS } from './thrown.ts';
import type { World } from './world.ts';

type StepOf<Type> = Extract<Step, { type: Type }>;

export interface Said extends Partial<Pick<StepOf<'message'>, 'replies' | 'style'>> {
  id: string;
  account: AccountName;
  conversation: string;
  /** Only a control event has one. */
  order?: StepOf<'control'>['order'];
  /** The question whose button it is. */
  pressed?: Post;
  /** What it is admitted with, beside the usual. */
  content?: Partial<InboundMessage>;
  /** It is admitted as this chat event instead. */
  event?: InboundEvent;
  /** The id of its row, if that is not its own. */
  rowId?: string;
}

export interface Run extends HandlerCall {
  /** The first of `messages`. */
  message: Said;
  messages: Said[];
  /** What is to leave if it commits. Each part is one word, unique to this run. */
  words: string[];
  /** Its `turn.send` resolved. */
  hasSent?: boolean;
  /** The word that it sent before it waited. */
  question?: string;
  /** Its call of `nextControl`, with the world's counts as they stood when that began. */
  wait?: { from: number; until?: number; storeFaults: number; clockSteps: number };
  /** The control event that the wait gave it. */
  received?: Said;
  /** For a control event: the turn that it asked to cancel. */
  cancels?: Run;
}

const isBeside = (one: Said, other: Said) =>
  one.account === other.account && one.conversation === other.conversation;

export class TurnOracle {
  readonly said: Said[] = [];
  readonly runs: Run[] = [];
  /** Messages in the order of their commits. */
  readonly stored: Said[] = [];
  readonly #storedAt = new Map<Said, number>();
  readonly #completed = new Set<Said>();
  /** A message is listed once for each crash that may count against it. */
  readonly #blamed: Said[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  stateOf({ account, id }: Said) {
    return this.#world.row(account, id)?.state;
  }

  storedAt(message: Said) {
    return this.#storedAt.get(message)!;
  }

  /** The runs that have taken effect in a message's conversation. */
  committedBeside({ account, conversation }: Pick<Said, 'account' | 'conversation'>) {
    return this.#world.state(account, conversation).map((number) => this.runs[number]!);
  }

  acknowledged(message: Said) {
    this.#world.expect(
      this.stateOf(message),
      'Receive',
      () => `${message.id} was acknowledged before it was committed`,
    );
  }

  /** `covered` lists the messages at or before an account's stored cursor. */
  appended(ids: string[], covered: Said[]) {
    const world = this.#world;
    for (const id of ids) {
      const message = this.said.find((each) => each.id === id);
      if (!message || this.#storedAt.has(message) || !this.stateOf(message)) continue;
      this.stored.push(message);
      this.#storedAt.set(message, world.now);
      // A source without a cursor can redeliver a refused message after a later one.
      if (world.schedule.source === 'acks') continue;
      const passed = this.said
        .slice(0, this.said.indexOf(message))
        .find((each) => isBeside(each, message) && !this.#storedAt.has(each));
      world.expect(!passed, 'Handle', () => `${id} was stored ahead of ${passed!.id}`);
    }
    const lost = covered.find((message) => !this.#storedAt.has(message));
    world.expect(!lost, 'Receive', () => `the cursor passed ${lost!.id}, which is not committed`);
  }

  #began(run: Run) {
    for (const message of run.messages) {
      const state = this.stateOf(message);
      this.#world.expect(state, 'Receive', () => `${message.id} ran before its commit`);
      this.#world.expect(state !== 'completed', 'Handle', () => `${message.id} ran once complete`);
    }
    this.runs.push(run);
  }

  /** The latest turn of a conversation. */
  lastTurnBeside(message: Said) {
    return this.runs.findLast((run) => !run.message.order && isBeside(run.message, message));
  }

  turnBegan(run: Run, state: number[]) {
    const world = this.#world;
    const { message, messages } = run;
    const ids = (list: Said[]) => list.map(({ id }) => id).join('+');
    const next = this.stored
      .filter((each) => !each.order && isBeside(each, message) && !this.#completed.has(each))
      .filter((each) => this.stateOf(each) !== 'failed')
      .slice(0, world.schedule.mergeMs === undefined ? 1 : messages.length);
    world.expect(
      ids(messages) === ids(next),
      'Handle',
      () => `${ids(messages)} ran in the place of ${ids(next) || 'nothing'}`,
    );
    if (messages.length > 1) world.reached.add('merged turn');

    const last = this.lastTurnBeside(message);
    const isBusy = last?.outcome === 'running' && !last.wasSignalled && last.isAlive();
    world.expect(!isBusy, 'Handle', () => `${message.id} ran beside ${last!.message.id}`);
    world.expect(
      String(state) === String(world.state(message.account, message.conversation)),
      'Commit',
      () => `${message.id} was given the state [${String(state)}], which is not the committed one`,
    );
    this.#began(run);
  }

  controlBegan(run: Run) {
    const world = this.#world;
    const { message } = run;
    const mayBeLate =
      world.upsets + world.pauses > 0 || this.runs.some((each) => each.message === message);
    world.expect(
      mayBeLate || this.#storedAt.get(message) === world.now,
      'Control',
      () => `${message.id} had to wait`,
    );
    this.#began(run);
  }

  /** The process is about to die. That counts against a message only if it was at work, and alone. */
  crashing() {
    const { now } = this.#world;
    const open = this.runs.filter((run) => run.isAlive() && run.outcome === 'running');
    const holding = open.filter(
      (run) => !run.wasSignalled && this.stateOf(run.message) === 'claimed',
    );
    const isWaiting = ({ wait }: Run) => wait && wait.until === undefined;
    for (const message of this.stored.filter((each) => this.stateOf(each) === 'claimed')) {
      const own = holding.find((run) => run.message === message);
      // At its first and last instant, the store may have the turn down as running.
      const { from = now } = own?.wait ?? {};
      if (own && isWaiting(own) && from < now && now < from + LIMITS.awaitsControlMs)
        this.#world.reached.add('crash under a waiting turn');
      else if (holding.some((run) => run !== own && !isWaiting(run)))
        this.#world.reached.add('shared crash');
      else this.#blamed.push(message);
    }
    for (const run of open) if (isWaiting(run)) run.wait!.until = now;
  }

  #wasCancelled(message: Said) {
    return this.runs.some(
      (run) => run.cancels?.messages.includes(message) && this.stateOf(run.message) === 'completed',
    );
  }

  /** After any commit: a message is complete exactly when the state shows it, or it was cancelled. */
  committed(account: string) {
    for (const message of this.stored) {
      if (message.account !== account || message.order || this.#completed.has(message)) continue;
      const isComplete = this.stateOf(message) === 'completed';
      const isInState = this.committedBeside(message).some((run) => run.messages.includes(message));
      const isCancelled = isComplete && !isInState && this.#wasCancelled(message);
      if (isCancelled) this.#world.reached.add('turn cancelled');
      this.#world.expect(
        isComplete === isInState || isCancelled,
        'Commit',
        () => `the completion and the state of ${message.id} did not commit together`,
      );
      if (isComplete) this.#completed.add(message);
    }
  }

  /** Once everything has settled. */
  judge() {
    const world = this.#world;
    for (const message of this.said) {
      const { id } = message;
      const state = this.stateOf(message);
      const effects = this.committedBeside(message).filter((run) => run.messages.includes(message));
      world.expect(state === 'completed' || state === 'failed', 'Handle', () => `${id} was lost`);
      const least = state === 'failed' || message.order || this.#wasCancelled(message) ? 0 : 1;
      world.expect(
        effects.length >= least && effects.length <= (state === 'failed' ? 0 : 1),
        'Commit',
        () => `${id} took effect ${effects.length} times`,
      );
      const unfit = effects.find((run) => run.outcome !== 'returned' || run.wasSignalled);
      world.expect(
        !unfit,
        'Commit',
        () => `run ${unfit!.number} took effect, though it had failed`,
      );
      if (state !== 'failed') continue;

      world.reached.add('dead letter');
      const failures = this.runs.filter(
        (run) => run.message === message && (run.outcome === 'threw' || run.wasSignalled),
      );
      const crashes = this.#blamed.filter((each) => each === message);
      world.expect(
        failures.length + crashes.length + world.storeFaults >= LIMITS.attempts,
        'Handle',
        () => `${id} was set aside before its attempts were spent`,
      );
      const { threw, wasSignalled } = failures.at(-1) ?? {};
      const { lastError } = world.row(message.account, id)!;
      world.expect(
        !(threw! in READABLE) || wasSignalled || world.upsets > 0 || lastError!.includes(SAYS),
        'Handle',
        () => `the dead letter ${id} does not say what was thrown: ${lastError}`,
      );
    }
  }
}
