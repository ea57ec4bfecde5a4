import { describe, expect, test } from 'vitest';
import { startNode } from '../support/child.ts';
import { play } from './run.ts';
import { CALM, type Schedule } from './schedule.ts';
import { FAMILIES } from './seeds.ts';

const LONG_MS = 600_000;

test('400 seeded schedules of messages keep every promise', { timeout: LONG_MS }, async () => {
  const reached = new Set<string>();
  for (let seed = 1; seed <= 400; seed++) {
    for (const what of (await FAMILIES.messages.check(seed)).reached) reached.add(what);
  }
  // Promises are easily kept where nothing happens.
  expect([...reached]).toEqual(
    expect.arrayContaining([
      'admission refused',
      'button pressed',
      'control forwarded',
      'control handed to a rerun',
      'crash under a waiting turn',
      'dead letter',
      'draft finalized',
      'draft replaced',
      'draft taken over',
      'merged turn',
      'turn cancelled',
      'failed send',
      'found by a lookup',
      'late close beside a new socket',
      'offered behind a gap',
      'parked',
      'question asked anew',
      'reload committed',
      'reload rolled back',
      'resent after a lookup',
      'resent by policy',
      'resent under its key',
      'shared crash',
      'wait resumed',
    ]),
  );
});

test('100 seeded schedules of events keep every promise', { timeout: LONG_MS }, async () => {
  const reached = new Set<string>();
  for (let seed = 1; seed <= 100; seed++) {
    for (const what of (await FAMILIES.events.check(seed)).reached) reached.add(what);
  }
  expect([...reached]).toEqual(
    expect.arrayContaining([
      'answer fits two questions',
      'answer pressed',
      'answer typed',
      'app handled',
      'burst set aside',
      'buttons removed',
      'cron set again',
      'dead letter retried',
      'dead letter: permanent',
      'dead letter: retry-limit-exceeded',
      'dead letter: too-old',
      'due timer cancelled',
      'failure handled',
      'forgotten by a turn',
      'forgotten from outside',
      'id repeated',
      'low send ahead of another',
      'missed occurrences',
      'press dropped',
      'question closed',
      'question timed out',
      'quiet dead letter',
      'quiet send set aside',
      'rerun after a conflict',
      'running turn forgotten',
      'send retried',
      'sent across endpoints',
      'statement refused',
      'step called again',
      'step kept for a rerun',
      'step kept for a retry',
      'timer handled',
      'turn awaited',
      'turn cancelled',
      'undelivered handled',
    ]),
  );
});

test('80 seeded schedules of chat keep every promise', { timeout: LONG_MS }, async () => {
  const reached = new Set<string>();
  for (let seed = 1; seed <= 80; seed++) {
    for (const what of (await FAMILIES.chat.check(seed)).reached) reached.add(what);
  }
  expect([...reached]).toEqual(
    expect.arrayContaining([
      'change failed',
      'change repeated',
      'change retried',
      'delete handled',
      'delete of several parts',
      'dismiss done',
      'edit of several parts',
      'event redelivered',
      'file forgotten',
      'file sent at a retry',
      'file shared',
      'interaction answered',
      'interaction set aside',
      'join handled',
      'leave handled',
      'merged turn',
      'name forgotten',
      'name kept through a crash',
      'name read before a forget',
      'name taken by a failure',
      'name taken over',
      'name unknown',
      'platform handled',
      'press handled',
      'react done',
      'reaction to our own message',
      'typing shown',
      'undelivered handled',
    ]),
  );
});

describe.each(['keys', 'reconciler', 'neither'] as const)('on a platform with %s', (platform) => {
  const base: Schedule = {
    ...CALM,
    platform,
    steps: (['x', 'x', 'y'] as const).map((conversation) => ({
      step: {
        type: 'message',
        account: 'a',
        conversation,
        replies: [2],
        style: conversation === 'y' ? 'sendsAndStreams' : 'replies',
      },
      atOnce: conversation === 'y',
    })),
  };

  test.each(['crashBefore', 'crashAfter'] as const)('%s each commit in turn', async (type) => {
    let after = 0;
    for (; ; after++) {
      const world = await play({ ...base, commits: [{ type, after, downMs: 100 }] });
      expect(world.violation, world.trace.join('\n')).toBeUndefined();
      if (!world.reached.has(`commits.${type}`)) break;
    }
    expect(after).toBeGreaterThan(8);
  });
});

test.each(['messages', 'events', 'chat'] as const)('a seed of %s replays exactly', async (name) => {
  for (let seed = 1; seed <= 10; seed++) {
    expect((await FAMILIES[name].play(seed)).trace).toEqual(
      (await FAMILIES[name].play(seed)).trace,
    );
  }
});

test('the command takes a count, a seed and a time limit', async () => {
  const simulate = (...args: string[]) =>
    startNode(['node_modules/jiti/lib/jiti-cli.mjs', 'scripts/simulate.ts', ...args]).exited;
  const limited = await simulate('100,000', '--seed', '7', '--minutes', '0.005');
  expect(limited.stdout).toMatch(/^Playing 100000 .*\n.*seeds 7 to .*stopped at the time limit/);
  expect(limited.code).toBe(0);
  expect((await simulate('many')).stderr).toContain('Give a whole number above zero.');
});
