/** What a waiting turn is owed: an answer to the question that it asked, within its first deadline. */
import { LIMITS } from './schedule.ts';
import type { Run, Said, TurnOracle } from './turn-oracle.ts';
import type { World } from './world.ts';

/** A rerun whose deadline has passed may still wait this long for answers that came in time. */
const CATCH_UP_MS = 2000;

export class AnswerOracle {
  readonly #world: World;
  readonly #turns: TurnOracle;

  constructor(world: World, turns: TurnOracle) {
    this.#world = world;
    this.#turns = turns;
  }

  /** The run, and those before it that asked the same with no other question between. */
  #askersLike(run: Run) {
    const askers = this.#turns.runs.filter(({ message, wait }) => message === run.message && wait);
    return askers.slice(askers.findLastIndex(({ question }) => question !== run.question) + 1);
  }

  /** `storeFaults` is their count when the store last answered the run. */
  waitBegan(run: Run, storeFaults: number) {
    const { now, clockSteps } = this.#world;
    run.wait = { from: now, storeFaults, clockSteps };
  }

  /** A turn's `nextControl` has resolved, with an event's id or at its timeout. */
  waitEnded(run: Run, id: string | undefined) {
    const world = this.#world;
    const answer = this.#turns.said.find((each) => each.id === id);
    run.wait!.until = world.now;
    const earlier = this.#askersLike(run).find(({ received }) => received);
    world.expect(
      !earlier || earlier.received === answer,
      'Control',
      () => `a rerun of ${run.message.id} was not handed ${earlier!.received!.id} again`,
    );
    this.#checkDeadline(run, answer);
    if (!answer) return;
    world.reached.add(earlier ? 'control handed to a rerun' : 'control forwarded');
    this.#checkAnswer(run, answer);
    run.received = answer;
  }

  #checkAnswer(run: Run, answer: Said) {
    const world = this.#world;
    const { message, question } = run;
    const other = this.#turns.runs.find(
      (each) =>
        each.received === answer && (each.message !== message || each.question !== question),
    );
    const isBeside =
      answer.account === message.account && answer.conversation === message.conversation;
    world.expect(
      answer.order === 'forward' && isBeside && !other,
      'Control',
      () => `${answer.id} reached run ${run.number}, for which it was not meant`,
    );
    if (answer.pressed === undefined) return;
    world.reached.add('button pressed');
    world.expect(
      answer.pressed.word === question,
      'Question',
      () => `a press on ${answer.pressed!.word} answered ${question ?? message.id}`,
    );
  }

  #checkDeadline(run: Run, answer: Said | undefined) {
    const world = this.#world;
    const { from, storeFaults } = run.wait!;
    const check = (holds: boolean, what: string) =>
      world.expect(holds, 'Deadline', () => `the wait of run ${run.number} ${what}`);
    if (storeFaults !== world.storeFaults || world.isDiskSlow) return;
    check(world.now <= from + LIMITS.awaitsControlMs, 'was longer than asked');

    // A wait that ended in its first instant may not have been stored.
    const first = this.#askersLike(run).find(({ wait }) => wait!.until !== wait!.from)?.wait;
    if (!first || first.storeFaults !== storeFaults || first.clockSteps !== world.clockSteps)
      return;
    const deadline = first.from + LIMITS.awaitsControlMs;
    if (first !== run.wait) world.reached.add('wait resumed');
    check(world.now <= Math.max(deadline, from + CATCH_UP_MS), 'began its deadline again');
    if (answer) check(this.#turns.storedAt(answer) <= deadline, `took ${answer.id} too late`);
  }

  /** `onControl` has been told whether a turn is running. */
  controlBegan({ message }: Run, isRunning: boolean) {
    const world = this.#world;
    const turns = this.#turns;
    const last = turns.lastTurnBeside(message);
    if (!last?.wait || last.isAlive() || last.outcome !== 'running' || last.wasSignalled) return;
    const isOwed =
      last.wait.until !== last.wait.from &&
      world.storeFaults + world.clockSteps === 0 &&
      ['pending', 'claimed'].includes(turns.stateOf(last.message)!) &&
      turns.storedAt(last.message) < turns.storedAt(message);
    world.expect(
      isRunning || !isOwed,
      'Control',
      () => `${message.id} was not kept for the rerun of ${last.message.id}`,
    );
  }
}
