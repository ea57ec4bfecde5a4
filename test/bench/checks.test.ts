import { describe, expect, it } from 'vitest';
import { planFrom } from '../../bench/harness/plan.mjs';
import { lateGrowth, summarize } from '../../bench/harness/statistics.mjs';
import { judge } from '../../bench/harness/targets.mjs';
import { createLedger } from '../../bench/workload/ledger.mjs';

/** Four events in two lanes: the even and the odd. */
function ledgerAfter(handled, options = {}) {
  const ledger = createLedger({ events: 4, laneOf: (seq) => seq % 2, ...options });
  for (const seq of handled) ledger.record(seq);
  return ledger;
}

describe("the benchmark's ledger", () => {
  it('lets lanes pass each other', async () => {
    const ledger = ledgerAfter([1, 3, 0]);
    const full = ledger.whenFull();
    ledger.record(2);
    await full;
    expect(ledger.verify()).toEqual({});
  });

  it.each([
    ['1 lost', [0, 1, 2]],
    ['1 repeated', [0, 1, 2, 3, 3]],
    ['1 lost, 1 repeated', [0, 1, 1, 2]],
    ['1 reordered', [2, 0, 1, 3]],
    ['3 unknown', [0, 1, 2, 3, 4, -1, undefined]],
  ])('fails a run with %s', (faults, handled) => {
    expect(ledgerAfter(handled).verify).toThrow(`Of 4 events: ${faults}.`);
  });

  it('forgives only reordering where no order is promised, and counts it', () => {
    expect(ledgerAfter([2, 0, 3, 1], { isOrdered: false }).verify()).toEqual({ reordered: 2 });
    expect(ledgerAfter([2, 0, 0], { isOrdered: false }).verify).toThrow('2 lost, 1 repeated.');
  });

  it('accounts for the events that a run left stored', () => {
    expect(ledgerAfter([0, 1]).verify({ stored: 2 })).toEqual({});
    expect(() => ledgerAfter([0, 1]).verify({ stored: 1 })).toThrow('1 lost');
    expect(() => ledgerAfter([0, 1]).verify({ stored: 3 })).toThrow('Of 4 events');
  });

  it('gives up on an event that never comes', async () => {
    await expect(ledgerAfter([0, 1, 2], { stallMs: 1 }).whenFull()).rejects.toThrow('1 lost');
  });
});

describe("the benchmark's verdicts", () => {
  const contestants = [
    { name: 'ours', figures: { rate: summarize([30, 90, 20]) } },
    { name: 'theirs', figures: { rate: summarize([10, 10, 20]) } },
    { name: 'absent' },
  ];

  it.each([
    [
      { over: 'theirs', atLeast: 3 },
      { verdict: 'met', value: 3, min: 1, max: 9 },
    ],
    [{ over: 'theirs', atLeast: 3.1 }, { verdict: 'missed' }],
    [{ over: 'absent', atLeast: 3 }, { verdict: 'skipped' }],
    [{ atMost: 30 }, { verdict: 'met', value: 30 }],
    [{ atMost: 29 }, { verdict: 'missed' }],
    [{ under: 30 }, { verdict: 'missed' }],
  ])('judges %o as %o', (bound, outcome) => {
    expect(judge({ figure: 'rate', of: 'ours', ...bound }, contestants)).toMatchObject(outcome);
  });

  it('tells a leak from a series that fills up and then has a spike', () => {
    expect(lateGrowth([1, 2, 3, 4, 5, 6, 7, 8, 9])).toBe(1.6);
    expect(lateGrowth([1, 3, 5, 5, 5, 5, 5, 9, 5])).toBe(1);
  });
});

describe("the benchmark's command line", () => {
  it.each([
    [['thruput'], /no scenario "thruput".*throughput.*soak.*restart/s],
    [['frames', '--only', 'bullmq'], /no contestant "bullmq" here. Use hawser, ws/],
    [['frames', '--set', 'lanes=2'], /no setting "lanes"/],
    [['--rounds', '0'], /--rounds must be/],
    [['--size', 'small'], /--size must be/],
  ])('refuses %j', (args, message) => {
    expect(() => planFrom(args)).toThrow(message);
  });

  it('runs the soak only on request', () => {
    const hasSoak = (args) => planFrom(args).contests.some(({ name }) => name === 'soak');
    expect([[], ['--soak'], ['soak']].map(hasSoak)).toEqual([false, true, true]);
  });
});
