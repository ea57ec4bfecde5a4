import type { Choice } from '../guess/options.ts';
import { isVisit, pathTo, type Move, type Outcome, type Stepper, type Visit } from './stepper.ts';

const BASE_WORK = 1_500;
const WORK_PER_STEP = 4;
/** In a path this short, every run of steps is tried without. */
const SHORT = 12;

/** A shorter path, with plainer values, whose last step still has what `holds` asks for. */
export function shrink<T extends Outcome>(
  stepper: Stepper,
  last: T,
  holds: (outcome: Outcome) => boolean,
): T {
  const until = stepper.work + BASE_WORK + WORK_PER_STEP * last.depth;
  let path: Outcome[] = pathTo(last);

  /** Puts `moves` in place of `count` steps at `index`, and keeps the result if it still holds. */
  function attempt(index: number, count: number, moves: Move[]): boolean {
    if (stepper.work > until) return false;
    let visit: Visit | undefined = path[index]!.parent;
    for (const move of [...moves, ...path.slice(index + count).map((each) => each.move)]) {
      const outcome = stepper.take(visit, move);
      if (outcome && holds(outcome)) return ((path = pathTo(outcome)), true);
      if (isVisit(outcome)) visit = outcome;
      else if (!visit) break;
    }
    return false;
  }

  function simplify(): void {
    for (let index = 0; index < path.length; index++) {
      while (
        index < path.length &&
        plainer(path[index]!.move).some((move) => attempt(index, 1, [move]))
      );
    }
  }

  function shorten(): void {
    const next = (size: number): number => (size > SHORT ? Math.ceil(size / 2) : size - 1);
    for (let size = next(path.length - 1); size > 0; size = next(size)) {
      const stride = path.length > SHORT ? size : 1;
      for (let index = 1; index + size < path.length;) {
        if (!attempt(index, size, [])) index += stride;
      }
    }
  }

  shorten();
  simplify();
  shorten();
  return path.at(-1) as T;
}

function plainer(move: Move): Move[] {
  const { choices = new Map<string, Choice>(), waitMs, random, ...plain } = move;
  const count = choices.size + Number(waitMs !== undefined) + Number(random !== undefined);
  const without = [...choices.keys()].map((path) => ({
    ...move,
    choices: new Map([...choices].filter(([each]) => each !== path)),
  }));
  // The first item of a list needs the fewest steps before it.
  const firstItems = [...choices].flatMap(([key, choice]) => {
    if (!('path' in choice) || !choice.path.some((step) => typeof step === 'number' && step > 0))
      return [];
    const path = choice.path.map((step) => (typeof step === 'number' ? 0 : step));
    return [{ ...move, choices: new Map(choices).set(key, { ...choice, path }) }];
  });
  if (count < 2) return count === 0 ? [] : [plain, ...firstItems];
  return [
    plain,
    ...without,
    ...firstItems,
    ...(waitMs === undefined ? [] : [{ ...move, waitMs: undefined }]),
    ...(random === undefined ? [] : [{ ...move, random: undefined }]),
  ];
}
