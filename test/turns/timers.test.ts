import { PermanentError } from 'hawser';
import { expect, test } from 'vitest';
import { silentLogger } from '../../src/core/logger.ts';
import { toTimerChange } from '../../src/actors/turns/timers/when.ts';
import { describeOnStores, INBOX, latch, probing, ROOM, type World } from './world.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const onEvent = ({ kind, name }, turn) => turn.reply(`${kind} ${name}`);
const timersOf = ({ store }: World) =>
  store.queue(INBOX).timers({ kind: 'timer', lane: 'room', limit: 5000 });

describeOnStores('timers', (start) => {
  test('a timer gives one event, with its data and the state, and is never early', async () => {
    const world = await start({
      onMessage(_, turn) {
        const data = { tea: 'green' };
        turn.state = 'kept';
        turn.schedule('brew', { inMs: 60, data });
        data.tea = 'changed after the call';
      },
      onEvent: ({ dueAt }, turn) => turn.reply(`${turn.state} ${Date.now() >= dueAt}`),
    });
    const before = Date.now();
    await world.say('go');
    await expect.poll(world.texts).toEqual(['kept true']);
    const endpoint = { id: 'chat~default', adapter: 'chat' };
    expect(world.events).toEqual([
      {
        kind: 'timer',
        name: 'brew',
        data: { tea: 'green' },
        key: expect.any(String),
        endpoint,
        conversation: { endpoint, kind: 'channel', id: 'room' },
        timestamp: expect.any(Number),
        dueAt: expect.toSatisfy((at) => at >= before + 60),
      },
    ]);
    expect(await timersOf(world)).toEqual([]);
  });

  test('a turn that throws sets and cancels nothing', async () => {
    const world = await start({
      onMessage({ text }, turn) {
        turn.schedule(text, { inMs: DAY });
        if (text === 'kept') return;
        turn.unschedule('kept');
        throw new PermanentError('No.');
      },
      onEvent() {},
    });
    await world.tell('kept');
    await world.tell('lost');
    expect(await timersOf(world)).toMatchObject([{ name: 'kept' }]);
  });

  test('one years ahead holds nothing up, and those missed while down fire in order', async () => {
    const world = await start({
      onMessage({ text }, turn) {
        turn.schedule(text, { at: new Date(Date.now() + Number(text) * 365 * DAY) });
        turn.reply('set');
      },
      onEvent,
    });
    for (const years of ['3', '1', '9', '2']) await world.tell(years);
    await world.restart(5 * 365 * DAY);
    await expect.poll(() => world.texts().slice(4)).toEqual(['timer 1', 'timer 2', 'timer 3']);
    expect(await timersOf(world)).toMatchObject([{ name: '9' }]);
  });

  test('a timer follows a step of the wall clock, unprompted', async () => {
    const world = await start({
      onMessage: (_, turn) => turn.schedule('t', { inMs: DAY }),
      onEvent,
    });
    await world.tell('go');
    world.step(DAY);
    await expect.poll(world.texts).toEqual(['timer t']);
  });

  test.each(['cancels', 'replaces'])('a turn that %s a queued timer stops it', async (verb) => {
    const slow = latch();
    const world = await start({
      async onMessage({ text }, turn) {
        if (text === 'set') return turn.schedule('t', { inMs: DAY, data: 'old' });
        if (text !== 'slow') return;
        await slow.opened;
        if (verb === 'cancels') turn.unschedule('t');
        else turn.schedule('t', { inMs: 0, data: 'new' });
      },
      onEvent() {},
    });
    await world.tell('set');
    await world.say('slow');
    await expect.poll(() => world.heard.length).toBe(2);
    world.step(DAY);
    await world.say('wakes the pump', { to: 'elsewhere' });
    const queued = () =>
      world.store.queue(INBOX).list({ state: 'unfinished', lane: 'room', limit: 9 });
    await expect.poll(queued).toHaveLength(2);
    slow.open();
    await expect.poll(() => timersOf(world)).toEqual([]);
    await world.idle();
    expect(world.events.map(({ data }) => data)).toEqual(verb === 'cancels' ? [] : ['new']);
  });

  test('missed times of a cron fire once, and it goes on after a dead letter', async () => {
    const world = await start({
      onMessage: (_, turn) => turn.schedule('daily', { cron: '0 9 * * *', timeZone: 'Asia/Tokyo' }),
      onEvent({ kind }) {
        if (kind === 'timer') throw new PermanentError('No.');
      },
    });
    await world.tell('go');
    const [{ dueAt }] = await timersOf(world);
    expect(dueAt % DAY).toBe(0);
    await world.restart(dueAt - world.clock.now() + 5 * DAY + HOUR);
    await expect.poll(() => world.events.map(({ kind }) => kind)).toEqual(['timer', 'failure']);
    expect(world.events[0]).toMatchObject({ name: 'daily', dueAt });
    expect(await timersOf(world)).toMatchObject([{ dueAt: dueAt + 6 * DAY }]);
    await world.restart(DAY);
    await expect.poll(() => world.events.length).toBe(4);
    expect(world.events[2].key).not.toBe(world.events[0].key);
  });

  test('a failed read does not end a cron', async () => {
    const world = await start({
      retryPolicy: { maxAttempts: 1 },
      onMessage: (_, turn) => turn.schedule('t', { cron: '0 0 1 1 *' }),
      onEvent,
    });
    await world.tell('go');
    world.failingReads = 1;
    await world.restart(400 * DAY);
    await expect.poll(world.texts).toEqual(['timer t']);
    expect(await timersOf(world)).toHaveLength(1);
  });

  test.each([{ cron: '0 0 1 1 *' }, { inMs: DAY }])(
    'cancelling %j from outside stops its retry',
    async (when) => {
      const world = await start({
        retryPolicy: { baseMs: HOUR, maxMs: HOUR },
        onMessage: (_, turn) => turn.schedule('t', when),
        onEvent: () => Promise.reject(new Error('Not now.')),
      });
      await world.tell('go');
      await world.restart(400 * DAY);
      await expect
        .poll(() => world.reports.some(({ type }) => type === 'ingress.retrying'))
        .toBe(true);
      await world.runtime.unschedule(ROOM, 't');
      await world.restart(2 * HOUR);
      await world.idle();
      expect([world.events.length, await timersOf(world)]).toEqual([1, []]);
    },
  );

  test('a timer that is cancelled from outside while it runs cannot commit', async () => {
    const slow = latch();
    const world = await start({
      onEvent: ({ name }, turn) => slow.opened.then(() => turn.reply(name)),
    });
    await world.runtime.schedule(ROOM, 'old', { inMs: 0 });
    await expect.poll(() => world.events.length).toBe(1);
    await world.runtime.unschedule(ROOM, 'old');
    slow.open();
    await world.runtime.schedule(ROOM, 'new', { inMs: 0 });
    await expect.poll(world.texts).toEqual(['new']);
  });

  test('a timer fires once after a reload has replaced its endpoint', async () => {
    const world = await start({
      onMessage: (_, turn) => turn.schedule('t', { inMs: DAY }),
      onEvent,
    });
    await world.tell('go');
    await world.reload();
    world.step(DAY);
    await world.say('wakes the pump', { to: 'elsewhere' });
    await expect.poll(world.texts).toEqual(['timer t']);
    expect(await timersOf(world)).toEqual([]);
  });

  test('a cron ends when its own turn cancels it', async () => {
    const world = await start({
      onMessage: (_, turn) => turn.schedule('t', { cron: '0 0 1 1 *' }),
      onEvent: (_, turn) => (turn.unschedule('t'), turn.reply('last')),
    });
    await world.tell('go');
    await world.restart(400 * DAY);
    await expect.poll(world.texts).toEqual(['last']);
    expect(await timersOf(world)).toEqual([]);
  });

  test('a live message passes a flood of due timers, and a full backlog loses none', async () => {
    const flood = latch();
    const world = await start({
      concurrency: 4,
      backlog: { maxEvents: 50 },
      onMessage({ text }, turn) {
        if (text === 'live') return turn.reply('here');
        for (let n = 0; n < 10; n++) turn.schedule(`t${n}`, { inMs: DAY });
      },
      onEvent: () => flood.opened,
    });
    for (let n = 0; n < 20; n++) await world.say('set', { to: `room${n}` });
    await world.idle();
    await world.restart(2 * DAY);
    await expect.poll(() => world.events.length).toBe(3);
    await world.say('live');
    await expect.poll(world.texts).toEqual(['here']);
    flood.open();
    await expect.poll(() => new Set(world.events.map(({ key }) => key)).size).toBe(200);
  });

  test('the limit is refused at the call, and a name may still be replaced there', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage, onEvent });
    const set = (turn, name) => turn.schedule(name, { inMs: DAY });
    const fill = (turn) => Array.from({ length: 2001 }, (_, n) => set(turn, `t${n}`));
    await expectRefusals(world, [[fill, /at most 2000 timers/]]);
    await expectRefusals(world, [
      [(turn) => set(turn, 'new'), /at most 2000 timers/],
      [(turn) => set(turn, 't5'), /nothing was thrown/],
      [(turn) => (turn.unschedule('t6'), set(turn, 'new')), /nothing was thrown/],
    ]);
    expect(await timersOf(world)).toHaveLength(2000);
  });

  test('a bad call throws, with the remedy', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage, onEvent });
    const at = (when) => (turn) => turn.schedule('t', when);
    await expectRefusals(world, [
      [at({}), /exactly one of inMs, at and cron/],
      [at({ inMs: 1, at: 1 }), /exactly one/],
      [at({ inMS: 1 }), /Did you mean "inMs"/],
      [at({ inMs: NaN }), /finite number/],
      [at({ at: new Date('soon') }), /valid Date/],
      [at({ at: '2030-01-01' }), /valid Date, or epoch/],
      [at({ cron: '* * * * * *' }), /five fields/],
      [at({ cron: '61 * * * *' }), /cron: .*61/],
      [at({ cron: '0 0 30 2 *' }), /never comes/],
      [at({ cron: '0 0 * * *', timeZone: 'Mars/Base' }), /"Mars\/Base" is not known/],
      [at({ inMs: 1, timeZone: 'UTC' }), /only to cron/],
      [at({ inMs: 1, data: new Map() }), /data holds a Map/],
      [at({ inMs: 1, data: 'x'.repeat(2 ** 20) }), /limit of 1 MiB/],
      [(turn) => turn.schedule(' ', { inMs: 1 }), /name: must not be blank/],
      [(turn) => turn.schedule('n'.repeat(1001), { inMs: 1 }), /name.*1000/],
    ]);
    await world.restart(0, { onEvent: undefined });
    await expectRefusals(world, [[at({ inMs: 1 }), /no onEvent/]]);
    expect(await timersOf(world)).toEqual([]);
  });

  test('a timer that finds no onEvent is a dead letter', async () => {
    const world = await start({
      onMessage: (_, turn) => turn.schedule('t', { inMs: DAY }),
      onEvent,
    });
    await world.tell('go');
    await world.restart(DAY, { onEvent: undefined });
    await expect.poll(world.dead).toMatchObject([{ reason: 'no-event-handler' }]);
  });
});

test.each([
  ['skips', 'America/New_York', '30 2 * * *', '2030-03-09T12:00Z', ['03-10', '03-11', '03-12']],
  ['repeats', 'America/New_York', '30 1 * * *', '2030-11-02T12:00Z', ['11-03', '11-04', '11-05']],
  ['skips', 'America/Santiago', '0 0 * * *', '2030-09-06T12:00Z', ['09-07', '09-08', '09-09']],
  ['repeats', 'Europe/Berlin', '30 2 * * *', '2030-10-26T12:00Z', ['10-27', '10-28', '10-29']],
  [
    'repeats',
    'Australia/Lord_Howe',
    '45 1 * * *',
    '2030-04-06T00:00Z',
    ['04-07', '04-08', '04-09'],
  ],
])(
  'a daily time that a clock change %s in %s fires once that day',
  (_, timeZone, cron, from, days) => {
    let now = Date.parse(from);
    const host = { now: () => now, nextKey: () => 'key', logger: silentLogger };
    const dayOf = new Intl.DateTimeFormat('sv', { timeZone });
    const fired = days.map(() => {
      now = toTimerChange('schedule', host, { conversation: { id: 'room' } }, 't', {
        cron,
        timeZone,
      }).timer!.dueAt!;
      return dayOf.format(now).slice(5);
    });
    expect(fired).toEqual(days);
  },
);
