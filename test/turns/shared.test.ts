import { PermanentError } from 'hawser';
import { expect, test } from 'vitest';
import { describeOnStores, INBOX, latch, probing } from './world.ts';

describeOnStores('shared data', (start) => {
  test('a turn sees its own writes, which commit with it or not at all', async () => {
    const world = await start({
      async onMessage({ text }, { shared, reply }) {
        if (text === 'fill')
          for (const key of ['h/1', 'h/2', 'h/3', 'h/😀', 'i']) shared.set(key, { key });
        if (text === 'fail') throw (shared.delete('i'), new PermanentError('No.'));
        if (text !== 'change') return;
        shared.delete('h/1');
        shared.delete('h/2');
        shared.set('h/\uFFFD', null);
        const keys = async (more) =>
          (await shared.list({ prefix: 'h/', ...more })).map(({ key }) => key);
        const lists = [{}, { limit: 1 }, { reverse: true, limit: 2 }, { after: 'h/3' }].map(keys);
        reply(
          JSON.stringify([
            await shared.get('h/1'),
            await shared.get('i'),
            ...(await Promise.all(lists)),
          ]),
        );
      },
    });
    for (const text of ['fill', 'fail']) await world.tell(text);
    await world.tell('change', { to: 'elsewhere' });
    expect(JSON.parse(world.texts()[0])).toEqual([
      null,
      { key: 'i' },
      ['h/3', 'h/\uFFFD', 'h/😀'],
      ['h/3'],
      ['h/😀', 'h/\uFFFD'],
      ['h/\uFFFD', 'h/😀'],
    ]);
    expect(await world.runtime.shared.list({ prefix: 'h/', limit: 2 })).toEqual([
      { key: 'h/3', value: { key: 'h/3' } },
      { key: 'h/\uFFFD', value: null },
    ]);
  });

  test('a conflict reruns only a writer, with its steps and sends kept and no attempt spent', async () => {
    const changed = latch();
    let paid = 0;
    const world = await start({
      retryPolicy: { maxAttempts: 1 },
      async onMessage({ text }, turn) {
        if (text === 'take') return turn.shared.set('seat', 'taken');
        await turn.step('pay', () => ++paid);
        await turn.send('looking');
        const seat = await (text === 'list'
          ? turn.shared.list({ prefix: 's' })
          : turn.shared.get('seat'));
        reads.push(text);
        await changed.opened;
        if (text !== 'read') turn.shared.set(`${text}-saw`, seat ?? 'nothing');
        turn.reply(`${JSON.stringify(seat)} on attempt ${turn.attempt}`);
      },
    });
    const reads: string[] = [];
    for (const text of ['write', 'read', 'list']) await world.say(text, { to: text });
    await expect.poll(() => reads.length).toBe(3);
    await world.say('take');
    await expect.poll(() => world.runtime.shared.get('seat')).toBe('taken');
    changed.open();
    await world.idle();
    expect(world.texts('write')).toEqual(['looking', '"taken" on attempt 1']);
    expect(world.texts('read')).toEqual(['looking', 'undefined on attempt 1']);
    expect(world.texts('list')).toEqual(['looking', '[] on attempt 1']);
    expect(paid).toBe(3);
  });

  test('erasing a prefix is a write, so it conflicts too', async () => {
    const changed = latch();
    const seen: unknown[] = [];
    const world = await start({
      async onMessage({ text }, turn) {
        if (text === 'pay') return turn.shared.set('u/balance', 10);
        seen.push(await turn.shared.get('u/balance'));
        await changed.opened;
        if (!seen.at(-1)) turn.forget({ sharedPrefix: 'u/' });
      },
    });
    await world.say('close', { to: 'elsewhere' });
    await expect.poll(() => seen.length).toBe(1);
    await world.say('pay');
    await expect.poll(() => world.runtime.shared.get('u/balance')).toBe(10);
    changed.open();
    await world.idle();
    expect([seen, await world.runtime.shared.get('u/balance')]).toEqual([[undefined, 10], 10]);
  });

  test('a control event waits for a turn that is in line for a key', async () => {
    const [changed, firstMayEnd] = [latch(), latch()];
    const runs: string[] = [];
    const world = await start({
      async onMessage({ text }, turn) {
        if (text === 'change') return turn.shared.set('k', 0);
        const isRerun = (await turn.shared.get('k')) !== undefined;
        runs.push(text);
        if (!isRerun) await changed.opened;
        else await (text === 'first' ? firstMayEnd.opened : new Promise(() => {}));
        turn.shared.set('k', text);
      },
      isControl: ({ text }) => text === 'stop',
      onControl: (_, control) => (control.cancel(), control.reply(`running: ${control.running}`)),
    });
    for (const [n, text] of ['first', 'second'].entries()) {
      await world.say(text, { to: text });
      await expect.poll(() => runs.length).toBe(n + 1);
    }
    await world.say('change');
    await expect.poll(() => world.runtime.shared.get('k')).toBe(0);
    changed.open();
    await expect.poll(() => runs).toEqual(['first', 'second', 'first']);
    await world.say('stop', { to: 'second' });
    const stop = () => world.store.queue(INBOX).find({ id: 'second/m4' });
    await expect.poll(async () => (await stop()).dueAt).toBeDefined();
    firstMayEnd.open();
    await expect.poll(world.texts).toEqual(['running: true']);
  });

  test('a thousand conversations on two endpoints add to one key, in linear runs', async () => {
    const world = await start({
      retryPolicy: { maxAttempts: 1 },
      onMessage(_, turn) {
        for (let n = 0; n < 1000; n++)
          turn.dispatch(
            { endpoint: `${n % 2 ? 'chat' : 'other'}~default`, id: `c${n}` },
            { name: 'add' },
          );
      },
      onEvent: async (_, { shared }) => shared.set('count', ((await shared.get('count')) ?? 0) + 1),
    });
    await world.say('go');
    await expect
      .poll(() => world.runtime.shared.get('count'), { timeout: 110_000, interval: 100 })
      .toBe(1000);
    await world.idle();
    expect(await world.runtime.shared.get('count')).toBe(1000);
    expect(world.events.length).toBeLessThanOrEqual(2100);
  }, 120_000);

  test('a bad call throws, with the remedy', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage });
    const big = 'x'.repeat(1_000_000);
    const tooMuch = (turn) => Array.from({ length: 70 }, () => turn.shared.set('k', big));
    await expectRefusals(world, [
      [(turn) => turn.shared.get(5), /the key/],
      [(turn) => turn.shared.set('', 1), /must not be empty/],
      [(turn) => turn.shared.set('a\0', 1), /NUL/],
      [(turn) => turn.shared.delete('é'.repeat(513)), /1,024 bytes/],
      [(turn) => turn.shared.set('k', undefined), /use delete/],
      [(turn) => turn.shared.set('k', { later: Promise.resolve() }), /value.later holds a Promise/],
      [(turn) => turn.shared.list({}), /prefix/],
      [tooMuch, /more than 64 MiB/],
    ]);
  });
});

describeOnStores("the application's own tables", (start, isPostgres) => {
  const [one, two] = isPostgres ? ['$1', '$2'] : ['?', '?'];
  let tables = 0;

  test('statements commit with their turn, and a bad one fails only its own attempt', async () => {
    const table = isPostgres ? `orders_${++tables}` : 'items';
    const together = latch();
    const world = await start({
      async onMessage({ text }, turn) {
        await together.opened;
        turn.sql(`INSERT INTO ${table} VALUES (${one}, ${two})`, [text, turn.attempt]);
        if (text === 'throws') throw new PermanentError('No.');
        if (text === 'bad' || (text === 'mended' && turn.attempt === 1))
          turn.sql('DELETE FROM nowhere');
        if (text === 'commits') turn.sql('COMMIT');
        turn.state = 'changed';
        turn.reply(text);
      },
      onEvent: ({ error }, turn) => turn.reply(`${turn.state} ${error.code}`),
    });
    await world.store.query(`CREATE TABLE ${table} (name text, attempt integer)`);
    const texts = ["it's'); --", 'bad', 'mended', 'throws', 'commits'];
    for (const text of texts) await world.say(text, { to: text });
    await expect.poll(() => world.heard.length).toBe(texts.length);
    together.open();
    await world.idle();
    expect(await world.store.query(`SELECT * FROM ${table} ORDER BY name`)).toEqual([
      { name: "it's'); --", attempt: 1 },
      { name: 'mended', attempt: 2 },
    ]);
    expect(world.texts('bad')).toEqual(['undefined sql_failed']);
    expect((await world.dead()).find(({ lane }) => lane === 'bad')).toMatchObject({
      attempts: 3,
      lastError: expect.stringContaining('nowhere'),
    });
    expect(world.reports.filter(({ type }) => type === 'store.failed')).toEqual([]);
  });

  test('a bad value throws at the call', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage });
    await expectRefusals(world, [
      [(turn) => turn.sql(''), /one SQL statement/],
      [(turn) => turn.sql('SELECT 1', 'a'), /must be an array/],
      [(turn) => turn.sql('SELECT 1', [1, undefined]), /params\[1\] is undefined/],
      [(turn) => turn.sql('SELECT 1', [{}]), /its JSON/],
      [(turn) => turn.sql('SELECT 1', [NaN]), /is NaN/],
      [(turn) => turn.sql('SELECT 1', ['a\0']), /holds NUL/],
    ]);
  });
});
