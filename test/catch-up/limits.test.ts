import { PlatformMessageRejectedError } from 'hawser';
import { expect, test } from 'vitest';
import { HOUR_MS, onSqlite, type World } from './world.ts';

async function started(options?): Promise<World> {
  const world = onSqlite();
  await world.start(options);
  await world.say('hello');
  await world.idle();
  return world;
}

function failOnce(world: World, error: Error) {
  world.beforeRead = () => {
    world.beforeRead = undefined;
    throw error;
  };
}

const limited = (retryAfterMs: number) =>
  new PlatformMessageRejectedError('Too fast.', { retryable: true, retryAfterMs });

test('answers nothing from before a conversation was first heard with catching up on', async () => {
  const world = onSqlite();
  await world.start({ history: { maxAgeMs: 0 } });
  await world.say('while off');
  world.miss('old');
  await world.reconnect();
  await world.idle();
  await world.start();
  await world.idle();
  expect(world.reads).toEqual([]);
  await world.say('hello');
  world.miss('new');
  await world.reconnect();
  await world.idle();
  expect(world.texts()).toEqual(['while off', 'hello', 'new']);
});

test.each([
  ['maxAgeMs', {}],
  [
    'the store remembers ids',
    { history: { maxAgeMs: 9e9 }, retention: { completedTtlMs: HOUR_MS } },
  ],
])('reads no further back than %s, and reports the gap once', async (_, options) => {
  const world = await started(options);
  await world.say('hi', { to: 'hall' });
  await world.idle();
  world.miss('too old');
  world.pass(2 * HOUR_MS);
  world.miss('recent');
  await world.start(options);
  await world.idle();
  expect([world.texts('room'), world.gaps()]).toEqual([['hello', 'recent'], 1]);
  expect(world.warnings).toEqual([expect.stringContaining('away for longer')]);
});

test('does not take a long silence on a live link for a gap', async () => {
  let beats = 0;
  const endpoint = {
    transport: { connect: async () => ({}) },
    heartbeat: { intervalMs: 5 },
    beat: (link) => (beats++, link.alive()),
  };
  const world = await started({ endpoint });
  world.pass(2 * HOUR_MS);
  beats = 0;
  await expect.poll(() => beats).toBeGreaterThan(2);
  world.miss('missed');
  await world.start({ endpoint });
  await world.idle();
  expect([world.texts(), world.gaps()]).toEqual([['hello', 'missed'], 0]);
});

test('lets a live message go on after 30 seconds, and still handles the missed one', async () => {
  const world = await started();
  world.miss('missed');
  const open = world.stall();
  await world.reconnect();
  await world.say('live');
  world.pass(30_000);
  await expect.poll(() => world.texts()).toEqual(['hello', 'live']);
  expect([world.gaps(), world.warnings]).toEqual([1, [expect.stringContaining('30 seconds')]]);
  open();
  await world.idle();
  expect(world.texts()).toEqual(['hello', 'live', 'missed']);
});

test('keeps to a rate limit, and holds no live message for one that is too long', async () => {
  const world = await started();
  failOnce(world, limited(60_000));
  await world.reconnect();
  await expect.poll(() => world.reads.length).toBe(1);
  await world.say('live');
  await expect.poll(() => world.texts()).toEqual(['hello', 'live']);
  // Further gaps add nothing to the row that is waiting.
  await world.reconnect();
  await world.reconnect();
  await expect.poll(async () => (await world.host.store.accounts())[0].inbox.backlog).toBe(1);
  expect(world.reads).toHaveLength(1);
});

test.each([
  ['a short rate limit', limited(20)],
  ['a network error', new Error('reset')],
])('tries again after %s', async (_, error) => {
  const world = await started();
  world.miss('missed');
  failOnce(world, error);
  await world.reconnect();
  await world.say('live');
  await world.idle();
  expect([world.texts(), world.gaps()]).toEqual([['hello', 'missed', 'live'], 0]);
});

test('gives up on a refusal with one warning, and no dead letter or failure event', async () => {
  const events = [];
  const world = await started({ onEvent: (event) => void events.push(event) });
  await world.say('hi', { to: 'hall' });
  world.beforeRead = () => Promise.reject(new PlatformMessageRejectedError('Add the scope x.'));
  await world.reconnect();
  await world.say('live');
  await world.idle();
  expect([world.texts('room'), world.gaps(), events]).toEqual([['hello', 'live'], 1, []]);
  expect(world.warnings).toEqual([expect.stringContaining('Add the scope x.')]);
  expect(world.reports).not.toContain('ingress.dead');
});

test('skips an invalid missed message with a warning, and goes on', async () => {
  const world = await started();
  world.miss('bad', { id: '' });
  world.miss('good');
  await world.reconnect();
  await world.idle();
  expect(world.texts()).toEqual(['hello', 'good']);
  expect(world.warnings).toEqual([expect.stringContaining("message's id must be")]);
});

test('handles a missed control event in its place', async () => {
  const world = await started({
    isControl: ({ text }) => text === '/stop',
    onControl: (message) => void world.heard.push({ ...message, text: 'control' }),
  });
  for (const text of ['a', '/stop', 'b']) world.miss(text);
  await world.reconnect();
  await world.idle();
  expect(world.texts()).toEqual(['hello', 'a', 'control', 'b']);
});

test('recovers an event that was refused, once the inbox takes another', async () => {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  const world = onSqlite();
  await world.start({
    backlog: { maxEvents: 1 },
    onMessage: async (message) => void (await opened, world.heard.push(message)),
  });
  await world.say('hello');
  await expect(world.say('refused')).rejects.toThrow(/backlog/i);
  open();
  await world.idle();
  await world.say('hi', { to: 'hall' });
  await world.idle();
  expect(world.texts('room')).toEqual(['hello', 'refused']);
});

test('remembers at most 512 conversations, and drops the longest silent', async () => {
  const world = await started();
  const rooms = Array.from({ length: 800 }, (_, index) => `room ${index}`);
  await Promise.all(rooms.map((to) => world.say(to, { to })));
  await world.reconnect();
  await world.idle();
  const read = world.reads.map(({ conversation }) => conversation.id);
  expect(read).toHaveLength(512);
  expect(read).toEqual(expect.arrayContaining(rooms.slice(-200)));
  expect(read).not.toContain('room');
  expect(world.warnings).toEqual([expect.stringContaining('at most 512')]);
});

test('stops reading a busy conversation once it is past the gap', async () => {
  const world = await started();
  world.beforeRead = () => {
    world.pass(40_000);
    for (const letter of 'abc') world.miss(`${letter}${world.reads.length}`);
  };
  await world.reconnect();
  await world.idle();
  expect(world.reads).toHaveLength(3);
});

test('refuses a history that is misspelt', async () => {
  await expect(onSqlite().start({ history: { maxAge: 1 } })).rejects.toThrow(/history.*maxAge/);
});
