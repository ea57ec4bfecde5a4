import { isDeepStrictEqual } from 'node:util';
import { createRandom, pickEarly, pickFrom } from '../random.ts';
import type { Frontier, SearchParts } from './frontier.ts';
import type { Rank } from './novelty.ts';
import { slotKey } from './slots.ts';
import { isVisit, pathTo, type Move, type Visit } from './stepper.ts';

/** How many variations of each move are tried from a step, by the step's rank. */
const VARIATIONS = [60, 6, 2, 2, 1] as const;
const INPUT_VARIATIONS = 120;
/** How often one move is repeated, such as the ticks of an hour's countdown. */
const MAX_REPEATS = 4_000;
const MAX_IDLE_REPEATS = 130;
/** How many other values a walk tries for an event that was refused. */
const RETRIES = 3;
const MAX_EDITED_DEPTH = 60;

/** The ways in which a search looks for new steps. */
export class Strategies {
  /** Whether any move has had a variation. If none has, expanding every step finds all that there is. */
  canVary = false;
  readonly #parts: SearchParts;
  readonly #frontier: Frontier;
  readonly #random = createRandom();

  constructor(parts: SearchParts, frontier: Frontier) {
    this.#parts = parts;
    this.#frontier = frontier;
  }

  /** Takes every move from a step, with more variations the newer the step is. */
  expand(visit: Visit | undefined, rank: Rank): void {
    const { moves } = this.#parts;
    const count = visit ? VARIATIONS[rank] : INPUT_VARIATIONS;
    for (const move of moves.from(visit)) {
      const outcome = this.#frontier.take(visit, move);
      const varied =
        rank === 0
          ? moves.neighbours(visit, move, outcome).slice(0, count)
          : Array.from({ length: count }, () => moves.vary(this.#random, visit, move, outcome));
      const known = [...moves.hinted(outcome), ...(rank < 4 ? moves.proven.for(move) : [])];
      // The first to meet a goal goes into a test, so the plainest come first.
      for (const each of [...varied.slice(0, 8), ...known, ...varied.slice(8)]) {
        if (each === move) continue;
        this.canVary = true;
        this.#frontier.take(visit, each);
      }
    }
  }

  /** Varies a promising step further. If its guards are still in the way, also takes it after each other move. */
  refine(visit: Visit): void {
    const { moves, findings } = this.#parts;
    const { parent, move, guards } = visit;
    const varied = move.choices
      ? [...moves.hinted(visit), ...moves.neighbours(parent, move, visit)]
      : [];
    for (const each of varied.slice(0, VARIATIONS[0])) this.#frontier.take(parent, each);
    if (!parent || findings.openGuards.length === 0 || guards.every(({ readsEvent }) => readsEvent))
      return;
    for (const first of moves.from(parent).flatMap((each) => [each, ...moves.fruitful.for(each)])) {
      const between = this.#frontier.take(parent, first);
      if (this.#frontier.canGoOn(between) && between.text !== parent.text)
        this.#frontier.take(between, move);
    }
  }

  /** Takes a move again for as long as it changes something that a guard with an open goal reads. */
  repeat(start: Visit): void {
    const { findings } = this.#parts;
    let [visit, idle] = [start, 0];
    for (let count = 0; count < MAX_REPEATS && idle < MAX_IDLE_REPEATS; count++) {
      const keys = findings.openKeys();
      const next = keys.length > 0 ? this.#frontier.take(visit, start.move) : undefined;
      if (!this.#frontier.canGoOn(next) || next.text === visit.text) return;
      const [old, now] = [Object(visit.data), Object(next.data)];
      idle = keys.every((key) => isDeepStrictEqual(old[key], now[key])) ? idle + 1 : 0;
      visit = next;
    }
  }

  /** Edits a path at random, or walks on from its end. */
  gamble(): void {
    const random = this.#random;
    const { notable } = this.#frontier;
    const likely = random() < 0.5 ? this.#parts.findings.nearMisses() : notable;
    const start =
      random() < 0.1 ? undefined : (pickEarly(random, likely) ?? pickFrom(random, notable));
    if (start && start.depth < MAX_EDITED_DEPTH && random() < 0.85) this.#edit(start);
    else this.#walk(start?.step.to.done ? start.parent : start);
  }

  /** Changes or adds one move, and takes the rest again: a guard may read what came long before. */
  #edit(last: Visit): void {
    const [{ moves }, random] = [this.#parts, this.#random];
    const path = pathTo(last);
    const index = Math.floor(random() * path.length);
    const { parent, move } = path[index]!;
    const added = parent && random() < 0.4 ? pickFrom(random, moves.from(parent)) : undefined;
    const varied = added
      ? moves.vary(random, parent, added)
      : moves.vary(random, parent, move, path[index]);
    if (varied === move) return;
    let visit = parent;
    for (const each of [
      varied,
      ...path.slice(added ? index : index + 1).map((step) => step.move),
    ]) {
      const outcome = this.#frontier.take(visit, each);
      if (this.#frontier.canGoOn(outcome)) visit = outcome;
      else if (!visit) return;
    }
  }

  /** Each walk favours some of the moves, since one that uses all of them keeps undoing itself. */
  #walk(start: Visit | undefined): void {
    const [{ moves }, random] = [this.#parts, this.#random];
    const favoured = new Map<string, boolean>();
    const isFavoured = (move: Move): boolean => {
      if (!favoured.has(slotKey(move))) favoured.set(slotKey(move), random() < 0.55);
      return favoured.get(slotKey(move))!;
    };
    const boldness = random();
    let visit = start;
    for (let left = random() < 0.04 ? 600 : 5 + random() * 50; left > 0; left--) {
      const all = moves.from(visit);
      const move = pickFrom(random, all.filter(isFavoured)) ?? pickFrom(random, all);
      if (!move) return;
      let outcome = this.#frontier.take(
        visit,
        random() < boldness ? moves.vary(random, visit, move) : move,
      );
      for (let tries = 0; tries < RETRIES && isVisit(outcome); tries++) {
        const isRefused = visit && outcome.step.transitions.length === 0;
        const isPinned =
          tries === 0 && (outcome.readsChance || outcome.readsTime) && random() < boldness;
        const varied: Move =
          isRefused || isPinned ? moves.vary(random, visit, move, outcome) : move;
        if (varied === move) break;
        outcome = this.#frontier.take(visit, varied);
      }
      if (this.#frontier.canGoOn(outcome) && (!visit || outcome.step.transitions.length > 0))
        visit = outcome;
    }
  }
}
