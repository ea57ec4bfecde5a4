import { setImmediate as turn } from 'node:timers/promises';
import { createSteppingClock } from 'hawser/testing';
import { expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';

test('timers fire by deadline, then in the order set, each seeing its own time', async () => {
  const clock = createSteppingClock({ now: 0 });
  const fired: string[] = [];
  for (const [name, ms] of Object.entries({ c: 30, a: 10, b: 10, late: 51 })) {
    clock.setTimeout(() => fired.push(`${name}@${clock.now()}`), ms);
  }
  await clock.advance(50);
  expect(fired).toEqual(['a@10', 'b@10', 'c@30']);
  expect([clock.now(), clock.armed]).toEqual([50, 1]);
});

test('one advance crosses timers chained through promises and immediates', async () => {
  const clock = createSteppingClock({ now: 0 });
  const times: number[] = [];
  void (async () => {
    for (let round = 0; round < 3; round++) {
      for (let hop = 0; hop < 25; hop++) await turn();
      await new Promise<void>((resolve) => clock.setTimeout(resolve, 10));
      times.push(clock.now());
    }
  })();
  await clock.advance(1000);
  expect(times).toEqual([10, 20, 30]);
});

test('a cleared timer never fires, and clearing it again spares the others', async () => {
  const clock = createSteppingClock();
  const fired: number[] = [];
  const timers = [0, 1, 2].map((n) => clock.setTimeout(() => fired.push(n), 5));
  for (const timer of [timers[1], timers[1], undefined]) clock.clearTimeout(timer);
  await clock.advance(5);
  expect(fired).toEqual([0, 2]);
});

test('next steps an actor one deadline at a time, and says when none is left', async () => {
  const clock = createSteppingClock({ now: 0 });
  const machine = createMachine({
    initial: 'a',
    states: { a: { after: { 10: 'b' } }, b: { after: { 500: 'c' } }, c: {} },
  });
  const actor = createActor(machine, { clock }).start();
  const step = async () => [await clock.next(), clock.now(), actor.getSnapshot().value];
  expect(await step()).toEqual([true, 10, 'b']);
  expect(await step()).toEqual([true, 510, 'c']);
  expect(await step()).toEqual([false, 510, 'c']);
});

test('overlapping advances add up, on one clock or two', async () => {
  const [one, two] = [createSteppingClock({ now: 0 }), createSteppingClock({ now: 0 })];
  await Promise.all([one.advance(30), one.advance(10), two.advance(5)]);
  expect([one.now(), two.now()]).toEqual([40, 5]);
});

test('a throwing timer rejects the advance and leaves the clock usable', async () => {
  const clock = createSteppingClock({ now: 0 });
  clock.setTimeout(() => JSON.parse('{'), 1);
  await expect(clock.advance(5)).rejects.toThrow(SyntaxError);
  await clock.advance(5);
  expect(clock.now()).toBe(6);
});

test('loops that would hang the test are reported', async () => {
  const clock = createSteppingClock();
  let immediate: NodeJS.Immediate | undefined;
  const spin = () => void (immediate = setImmediate(spin));
  spin();
  await expect(clock.advance(1)).rejects.toThrow(/setImmediate loop/);
  clearImmediate(immediate);
  const again = () => void clock.setTimeout(again, 0);
  again();
  await expect(clock.advance(1)).rejects.toThrow(/without time moving/);
});

test.each([-1, NaN, Infinity])('advancing by %d is refused', async (ms) => {
  await expect(createSteppingClock().advance(ms)).rejects.toThrow(/finite number/);
});

test.each([1000, { start: 1000 }, { now: new Date() }, { now: NaN }])(
  'a clock cannot be made from %o',
  (options) => {
    expect(() => createSteppingClock(options as never)).toThrow(/^createSteppingClock: /);
  },
);
