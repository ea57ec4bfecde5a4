/** Faults to put into the store, to show that the oracles notice them. */
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Effects, Timer } from '../../../src/core/effects.ts';
import type { Claim, ExchangeResult, RequestOf, Settlement } from '../../../src/core/queue.ts';
import type { Answer, Call, Operation } from '../../../src/stores/calls.ts';
import type { World } from '../world.ts';
import { playWritten } from './written.ts';

type Run = (calls: readonly Call[]) => Answer[];

const faults: ((run: Run) => Run)[] = [];

/** The store does something else than it was asked. The oracles still see what was asked. */
export function onCall<Name extends Operation>(
  name: Name,
  change: (request: RequestOf<Name>) => unknown,
) {
  faults.push((run) => (calls) => {
    const copies = structuredClone(calls);
    for (const call of copies)
      if (call.name === name && 'request' in call) change(call.request as never);
    return run(copies);
  });
}

export function onAnswer<Value>(name: Operation, change: (value: Value) => Value) {
  faults.push(
    (run) => (calls) =>
      run(calls).map((each, index) =>
        calls[index]!.name === name && 'value' in each
          ? { ...each, value: change(each.value as Value) }
          : each,
      ),
  );
}

export const onWrite = (change: (settlement: Settlement) => unknown) =>
  onCall('exchange', ({ writes }) => writes.forEach(({ settlement }) => change(settlement)));
export const onEffects = (change: (effects: Effects) => unknown) =>
  onWrite(({ effects }) => effects && change(effects));
export const drop = (member: keyof Effects) => () => onEffects((effects) => delete effects[member]);
export const onTimer = (change: (timer: Timer) => unknown) =>
  onEffects(({ timers = [] }) => timers.forEach(({ timer }) => timer && change(timer)));
export const rewrite = (from: string | RegExp, to: string) => (row: { payload: string }) =>
  (row.payload = row.payload.replace(from, to));
export const onClaim = (change: (claim: Claim) => unknown) =>
  onAnswer<ExchangeResult>('exchange', (result) => (result.claims.forEach(change), result));
export const onEntry = (change: (row: { id: string; payload: string }) => unknown) =>
  onCall('append', ({ entries }) => entries.forEach(({ row }) => row && change(row)));

type PlayWritten<Step, Rest> = (
  list: Step[],
  rest?: Rest,
  tamper?: (world: World) => void,
) => Promise<World>;

/** Gives a family its `notices`, whose `verdict` matches the violation that the fault must give. */
export function createNotices<Step, Rest>(play: PlayWritten<Step, Rest>) {
  return (what: string, verdict: RegExp, putIn: () => unknown, list: Step[], rest?: Rest) =>
    test(`notices ${what}`, async () => {
      const sound = await play(list, rest);
      expect(sound.violation, sound.trace.join('\n')).toBeUndefined();
      onTestFinished(() => {
        faults.length = 0;
        vi.restoreAllMocks();
      });
      putIn();
      const { violation } = await play(list, rest, ({ engine }) => {
        for (const fault of faults) engine.run = fault(engine.run.bind(engine));
      });
      expect(violation).toMatch(verdict);
    });
}

export const notices = createNotices(playWritten);
