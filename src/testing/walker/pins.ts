import nodeCrypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { z } from 'zod';
import type { RunState } from './instrument.ts';
import type { Cause } from './types.ts';

/** Makes time and chance the same in every run, for the machine's guards and assigns only. */
export interface Pins {
  /**
   * What `Date` says in the next step, such as `2030-01-01T12:00:00Z`. Each later step comes a second
   * after it, or as long after as the timer that it fires. `new Date()` tells its hour and day in UTC. Default: the real time.
   */
  now?: string | undefined;
  /**
   * What `Math.random()` returns next, from 0 up to 1. A fixed sequence follows, which `randomUUID`,
   * `randomInt` and the global `getRandomValues` draw on too. Default: real chance.
   */
  random?: number | undefined;
}

export const pinsShape = {
  now: z.iso
    .datetime({ offset: true, error: 'must be a time such as 2030-01-01T12:00:00Z' })
    .optional(),
  random: z.number().min(0).lt(1).optional(),
};

export interface PinState {
  readonly now: number | undefined;
  /** Whether `now` was set for the coming step, which then leaves it alone. */
  readonly isNowSet: boolean;
  readonly seed: number | undefined;
  /** Whether the next number drawn is the seed itself. */
  readonly isSeedNext: boolean;
  readonly draws: number;
}

export const UNPINNED: PinState = {
  now: undefined,
  isNowSet: false,
  seed: undefined,
  isSeedNext: false,
  draws: 0,
};

const STEP_MS = 1_000;
/** More random numbers in one step than any shuffle needs. */
const MAX_DRAWS = 1_000_000;

export function pin(state: PinState, { now, random }: Pins): PinState {
  return {
    ...state,
    ...(now !== undefined && { now: Date.parse(now), isNowSet: true }),
    ...(random !== undefined && { seed: random, isSeedNext: true }),
  };
}

/** Moves the time on to that of the step with this cause. */
export function advance(state: PinState, cause: Cause, from: RunState | undefined): PinState {
  if (state.now === undefined) return state;
  if (state.isNowSet || !from) return { ...state, isNowSet: false };
  const delayMs = cause.kind === 'after' ? from.timerByName.get(cause.timer)?.delayMs : undefined;
  return { ...state, now: state.now + (Number.isFinite(delayMs) ? delayMs! : STEP_MS) };
}

/** A number from 0 up to 1 that depends only on its arguments, mixed as in MurmurHash3. */
export function randomAt(seed: number, index: number): number {
  let bits = (Math.floor(seed * 2 ** 32) + Math.imul(index + 1, 0x9e3779b9)) | 0;
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** What the machine is told now, and how often it has asked. */
let current = UNPINNED;
let firstDraw = 0;
export const reads = { time: 0, chance: 0 };

function now(): number {
  reads.time++;
  return current.now!;
}

function random(): number {
  reads.chance++;
  const { seed, isSeedNext, draws } = current;
  if (draws - firstDraw > MAX_DRAWS) throw new Error('It keeps drawing random numbers.');
  current = { ...current, isSeedNext: false, draws: draws + 1 };
  return isSeedNext ? seed! : randomAt(seed!, draws);
}

function randomUUID(): string {
  const digit = (): string => Math.floor(random() * 16).toString(16);
  return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replaceAll('x', digit);
}

function getRandomValues<T extends ArrayBufferView>(view: T): T {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  bytes.set(bytes.map(() => random() * 256));
  return view;
}

function randomInt(...bounds: number[]): number {
  const [min = 0, max = 0] = bounds.length > 1 ? bounds : [0, ...bounds];
  return min + Math.floor(random() * (max - min));
}

let isNodeCryptoWrapped = false;

/** Updating named imports is too slow for each step, so these stay, and pass on calls made outside one. */
function wrapNodeCrypto(): void {
  for (const [key, pinned] of Object.entries({ randomInt, randomUUID })) {
    const wrapper = new Proxy(Reflect.get(nodeCrypto, key), {
      apply: (real, self, args) =>
        Reflect.apply(Math.random === random ? pinned : real, self, args),
    });
    Reflect.set(nodeCrypto, key, wrapper);
  }
  syncBuiltinESMExports();
  isNodeCryptoWrapped = true;
}

const UNITS = ['FullYear', 'Month', 'Date', 'Day', 'Hours', 'Minutes'];
const UTC_METHODS = Object.fromEntries(
  UNITS.flatMap((unit) =>
    ['get', 'set'].map((verb) => [
      verb + unit,
      { value: Reflect.get(Date.prototype, `${verb}UTC${unit}`) },
    ]),
  ),
);

/** The hour of a pinned time must not depend on where the test runs. */
function inUtc(date: Date): Date {
  return Object.defineProperties(date, UTC_METHODS);
}

const pinnedDate = new Proxy(Date, {
  construct: (real, args, target) =>
    args.length > 0
      ? Reflect.construct(real, args, target)
      : inUtc(Reflect.construct(real, [now()], target)),
  apply: (Real) => new Real(now()).toString(),
  get: (real, key) => (key === 'now' ? now : Reflect.get(real, key)),
});

/** Runs `work` with the pinned globals in place. Returns its result, and the pins for the next step. */
export function withPins<T>(pins: PinState, work: () => T): { result: T; pins: PinState } {
  const swaps: [holder: object, key: string, value: unknown][] = [];
  if (pins.now !== undefined)
    swaps.push([globalThis, 'Date', pinnedDate], [performance, 'now', now]);
  if (pins.seed !== undefined) {
    if (!isNodeCryptoWrapped) wrapNodeCrypto();
    swaps.push([Math, 'random', random]);
    swaps.push([crypto, 'randomUUID', randomUUID], [crypto, 'getRandomValues', getRandomValues]);
  }
  const originals = swaps.map(([holder, key]): unknown => Reflect.get(holder, key));
  [current, firstDraw] = [pins, pins.draws];
  for (const [holder, key, value] of swaps) Reflect.set(holder, key, value);
  try {
    return { result: work(), pins: current };
  } finally {
    for (const [index, [holder, key]] of swaps.entries())
      Reflect.set(holder, key, originals[index]);
  }
}
