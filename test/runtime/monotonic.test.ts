import { expect, onTestFinished, test, vi } from 'vitest';
import { withMonotonic } from '../../src/core/monotonic.ts';

const HOUR_MS = 3_600_000;

test.each([-HOUR_MS, -10, 500, HOUR_MS])(
  'a clock that runs in real time keeps its monotonic time through a step of %i ms',
  (stepMs) => {
    let [wall, real] = [0, 0];
    const spy = vi.spyOn(performance, 'now').mockImplementation(() => real);
    onTestFinished(() => spy.mockRestore());
    const clock = withMonotonic({ now: () => wall, setTimeout, clearTimeout });
    const pass = (ms: number) => ((wall += ms), (real += ms), clock.monotonic());
    expect(pass(100)).toBe(100);
    wall += stepMs;
    expect([pass(40), pass(60_000)]).toEqual([140, 60_140]);
  },
);
