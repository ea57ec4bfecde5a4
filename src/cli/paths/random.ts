import { randomAt } from '../../testing/walker/pins.ts';

/** Gives numbers from 0 up to 1. */
export type Random = () => number;

/** The same sequence every time, so that the same machine always gets the same tests. */
export function createRandom(): Random {
  let index = 0;
  return () => randomAt(0.5, index++);
}

export function pickFrom<T>(random: Random, items: readonly T[]): T | undefined {
  return items[Math.floor(random() * items.length)];
}

/** Picks any item, but the first few most often. */
export function pickEarly<T>(random: Random, items: readonly T[]): T | undefined {
  return items[Math.floor(random() ** 2 * items.length)];
}
