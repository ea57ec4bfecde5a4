import { PermanentError } from 'hawser';
import { createTestRuntime } from 'hawser/testing';
import { expect, test } from 'vitest';
import { describeOnStores, INBOX, latch, probing } from './world.ts';

const aborted = (signal) => new Promise((_, reject) => signal.addEventListener('abort', reject));

describeOnStores('steps', (start) => {
  test('a rerun gets stored results, and repeats a cut or failed step under its key', async () => {
    const calls: [name: string, key: string][] = [];
    const world = await start({
      async onMessage(_, turn) {
        const step = (name, work) =>
          turn.step(name, (given) => (calls.push([name, given.key]), work(given)));
        const first = await step('first', () => ({ at: new Date(0), gone: undefined }));
        const nothing = await step('nothing', () => {});
        await step('second', async ({ signal }) => {
          if (calls.length === 3) await aborted(signal);
          if (calls.length === 4) throw new Error('Not now.');
        });
        turn.reply(`${typeof first.at} ${Object.keys(first).join()} ${nothing}`);
      },
    });
    await world.say('go');
    await expect.poll(() => calls.length).toBe(3);
    await world.restart();
    await expect.poll(world.texts).toEqual(['string at undefined']);
    expect(calls.map(([name]) => name)).toEqual(['first', 'nothing', 'second', 'second', 'second']);
    await world.tell('another');
    const keys = new Set(calls.map(([, key]) => key));
    expect([...keys]).toEqual(Array(6).fill(expect.stringMatching(/^[\w-]{1,64}$/)));
    expect(await world.store.queue(INBOX).step({ id: 'room/m1', name: 'first' })).toBeUndefined();
  });

  test("results last through a dead letter and an operator's retry", async () => {
    let paid = 0;
    let isMended = false;
    const world = await start({
      async onMessage(_, turn) {
        const bill = await turn.step('pay', () => ++paid);
        if (!isMended) throw new PermanentError('Broken.');
        turn.reply(`bill ${bill}`);
      },
    });
    await world.tell('go');
    isMended = true;
    await world.store.ingressQueue({ channel: 'chat' }).resubmit('room/m1');
    await expect.poll(world.texts).toEqual(['bill 1']);
  });

  test('a step that outlasts its failed sibling is still stored', async () => {
    const calls: string[] = [];
    const failed = latch();
    const world = await start({
      async onMessage(_, turn) {
        await Promise.all([
          turn.step('slow', () => (calls.push('slow'), failed.opened)),
          turn.step('bad', () => calls.push('bad') === 2 && Promise.reject(new Error('No.'))),
        ]).finally(() => setImmediate(failed.open));
      },
    });
    await world.tell('go');
    expect(calls).toEqual(['slow', 'bad', 'bad']);
  });

  test('the commit waits for a step that is not awaited, and fails with it', async () => {
    const world = await start({
      onMessage(_, turn) {
        void turn.step('bad', () => Promise.reject(new PermanentError('Unseen.')));
        turn.reply('never');
      },
    });
    await world.tell('go');
    expect(await world.dead()).toMatchObject([{ lastError: 'Unseen.' }]);
    expect(world.texts()).toEqual([]);
  });

  test('what JSON loses of a result, and a stored step that a rerun skips, draw warnings', async () => {
    const world = await start({
      async onMessage({ text }, turn) {
        const found = await turn.step('a', () => ({ byName: new Map() }));
        if (turn.attempt === 1 || text === 'same') await turn.step('b', () => 1);
        if (turn.attempt === 1) throw new Error('Again.');
        turn.reply(JSON.stringify(found));
      },
    });
    for (const text of ['same', 'differs']) await world.tell(text);
    expect(world.texts()).toEqual(Array(2).fill('{"byName":{}}'));
    expect(world.log.filter((line) => /step/.test(JSON.parse(line)[1]))).toEqual([
      expect.stringContaining('turn.step.result.byName (Map)'),
      expect.stringMatching(/without reaching.*"room\/m2","count":1/),
    ]);
  });

  test.each([1n, new Response()])('a result such as %s is not paid for again', async (result) => {
    let paid = 0;
    const world = await start({ onMessage: (_, turn) => turn.step('pay', () => (paid++, result)) });
    await world.tell('go');
    expect(await world.dead()).toMatchObject([
      { reason: 'step-not-stored', lastError: expect.stringContaining('step "pay"') },
    ]);
    expect(paid).toBe(1);
  });

  test('a turn that has lost its claim stores no step, and does not go on', async () => {
    const late = latch();
    const ended = latch();
    let wentOn = false;
    const world = await start({
      async onMessage(_, turn) {
        await turn.step('late', () => late.opened).finally(ended.open);
        wentOn = true;
      },
      isControl: ({ text }) => text === 'stop',
      onControl: (_, control) => control.cancel(),
    });
    await world.say('go');
    await expect.poll(() => world.heard.length).toBe(1);
    await world.tell('stop');
    late.open();
    await ended.opened;
    expect(wentOn).toBe(false);
    expect(await world.store.queue(INBOX).step({ id: 'room/m1', name: 'late' })).toBeUndefined();
  });

  test('a stored step fixes the burst, which is set aside and retried together', async () => {
    const busy = latch();
    let isMended = false;
    const world = await start({
      merge: { windowMs: 0 },
      async onMessage({ text }, turn) {
        if (text === 'busy') return busy.opened;
        const seen = await turn.step('read', () => text);
        if (turn.attempt === 1 && text === 'a\nb' && !isMended) await world.say('c');
        if (text !== 'c' && !isMended) throw new Error('Broken.');
        turn.reply(seen);
      },
      onEvent() {},
    });
    await world.say('busy');
    await expect.poll(() => world.heard.length).toBe(1);
    await Promise.all([world.say('a'), world.say('b')]);
    busy.open();
    await expect.poll(world.texts).toEqual(['c']);
    expect(world.heard.map(({ text }) => text)).toEqual(['busy', 'a\nb', 'a\nb', 'a\nb', 'c']);
    expect((await world.dead()).map(({ id }) => id)).toEqual(['room/m2', 'room/m3']);
    expect(world.events).toMatchObject([{ failed: { text: 'a\nb', key: world.heard[1].key } }]);

    isMended = true;
    await world.store.ingressQueue({ channel: 'chat' }).resubmit('room/m2');
    await expect.poll(world.texts).toEqual(['c', 'a\nb']);
    expect(world.heard.at(-1).text).toBe('a\nb');
    expect(await world.dead()).toEqual([]);
  });

  test('a bad call throws, with the remedy', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage });
    const many = (turn) => Array.from({ length: 10_000 }, (_, n) => turn.step(`s${n}`, () => n));
    await expectRefusals(world, [
      [(turn) => turn.step('a', Promise.resolve()), /takes a function/],
      [(turn) => turn.step('', () => 1), /name: must not be blank/],
      [(turn) => [1, 2].map(() => turn.step('twice', () => 1)), /already has a step "twice"/],
      [many, /at most 10000 steps/],
    ]);
  });
});

test('each stored step restarts the time limit', async () => {
  await using bot = await createTestRuntime({
    turnTimeoutMs: 1000,
    async onMessage(_, turn) {
      for (const name of 'abc')
        await turn.step(name, () => new Promise<void>((end) => bot.clock.setTimeout(end, 900)));
      turn.reply(`attempt ${turn.attempt}`);
    },
  });
  await bot.post('go');
  expect(await bot.advance(2700)).toEqual(['attempt 1']);
});
