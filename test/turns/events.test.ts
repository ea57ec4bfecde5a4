/** Keys, other conversations, failures and forgetting. */
import { PermanentError } from 'hawser';
import { expect, test } from 'vitest';
import { describeOnStores, INBOX, latch, probing, ROOM, YES_NO, type World } from './world.ts';

const OTHER = { endpoint: 'other~default', id: 'far' };
const kinds = ({ events }: World) => events.map(({ kind }) => kind);

describeOnStores('events', (start) => {
  test("a message's key is the same on every run, and differs where ids collide", async () => {
    const world = await start({
      onMessage: (_, turn) => turn.attempt === 1 && Promise.reject(new Error('Again.')),
    });
    await world.tell('a', { id: '1' });
    await world.tell('a', { id: '1', to: 'elsewhere' });
    await world.tell('a, edited', { id: '1', eventId: 'edit/1' });
    const [a, b, c] = new Set(world.heard.map(({ key }) => key));
    expect(world.heard.map(({ key }) => key)).toEqual([a, a, b, b, c, c]);
  });

  test('keys differ across endpoints, for the same conversation and id', async () => {
    const world = await start({ onEvent() {} });
    for (const { endpoint } of [ROOM, OTHER])
      await world.runtime.dispatch({ endpoint, id: 'same' }, { name: 'x', id: 'same' });
    await expect.poll(() => new Set(world.events.map(({ key }) => key)).size).toBe(2);
  });

  test('a bot may take only events, and warns once of the messages that it ignores', async () => {
    const world = await start({ onEvent: ({ name }, turn) => turn.reply(name) });
    for (const text of ['a', 'b']) await world.tell(text);
    await world.runtime.dispatch(ROOM, { name: 'ping' });
    await expect.poll(world.texts).toEqual(['ping']);
    expect(world.log.filter((line) => line.includes('no onMessage'))).toHaveLength(1);
  });

  test('sends and events for other conversations take effect once, in order, or never', async () => {
    const world = await start({
      onMessage({ text, conversation }, turn) {
        for (const n of [1, 2]) {
          turn.sendTo({ ...OTHER, threadId: 't' }, `${text} ${n}`, {
            priority: n === 1 ? 'low' : 'normal',
          });
          turn.dispatch(OTHER, { name: text, data: n });
          turn.sendTo(conversation, `to ${n}`);
          turn.reply(`reply ${n}`);
        }
        if (text === 'never' || turn.attempt === 1) throw new Error('No.');
      },
      onEvent() {},
    });
    for (const text of ['never', 'once']) await world.tell(text);
    expect(world.sent.filter(({ to }) => to === 'far')).toMatchObject(
      [1, 2].map((n) => ({ endpoint: 'other', threadId: 't', text: `once ${n}` })),
    );
    expect(world.texts('room')).toEqual(['to 1', 'reply 1', 'to 2', 'reply 2']);
    expect(world.events.filter(({ kind }) => kind === 'app')).toMatchObject(
      [1, 2].map((data) => ({ name: 'once', data, endpoint: { id: OTHER.endpoint } })),
    );
  });

  test('a live reply passes a broadcast, and raises the low send ahead of it', async () => {
    const slow = latch();
    const world = await start({
      sending: { concurrency: 4 },
      onMessage({ text }, turn) {
        if (text === 'live') return turn.reply('live');
        for (let n = 0; n < 300; n++)
          turn.sendTo({ ...ROOM, id: `c${n}` }, `news ${n}`, { priority: 'low' });
      },
    });
    let calls = 0;
    world.beforeSend = () => ++calls <= 3 && slow.opened;
    await world.say('broadcast');
    await expect.poll(() => calls).toBe(3);
    await world.say('live', { to: 'c299' });
    await expect.poll(world.texts).toEqual(['news 299', 'live']);
    slow.open();
    await expect.poll(() => world.sent.length).toBe(301);
  });

  test('an address gets its kind from the adapter, and a bad one throws at the call', async () => {
    const { onMessage, expectRefusals } = probing();
    const kindOf = (id) => (id.startsWith('@') ? 'private' : undefined);
    const world = await start({ onMessage, onEvent() {} }, { kindOf });
    await expectRefusals(world, [
      [
        (turn) => turn.sendTo({ endpoint: 'chat', id: 'a' }, 'x'),
        /no endpoint "chat".*chat~default/,
      ],
      [(turn) => turn.sendTo({ ...ROOM, id: 5 }, 'x'), /address: id/],
      [(turn) => turn.sendTo({ ...ROOM, thread: 't' }, 'x'), /Did you mean "threadId"/],
      [(turn) => turn.sendTo(ROOM, 'x', { quote: true }), /unknown key "quote"/],
      [(turn) => turn.dispatch(ROOM, { name: 'x' }), /Add "kind"/],
      [(turn) => turn.dispatch({ ...ROOM, id: '@ann' }, {}), /name/],
      [(turn) => turn.sendTo(ROOM, 'needs no kind'), /nothing was thrown/],
      [(turn) => turn.dispatch({ ...ROOM, id: '@ann' }, { name: 'x' }), /nothing was thrown/],
    ]);
    expect(world.events).toMatchObject([{ conversation: { kind: 'private', id: '@ann' } }]);
  });
});

describeOnStores('giving up', (start) => {
  test('a dead letter gives one failure, ahead of later messages', async () => {
    const queued = latch();
    const world = await start({
      async onMessage({ text }, turn) {
        await queued.opened;
        if (text === 'permanent') throw new PermanentError('No such order.');
        if (text === 'flaky') throw Object.assign(new Error('Down.'), { code: 'EDOWN' });
        turn.reply(text);
      },
      onEvent: ({ failed, error }, turn) =>
        turn.reply(`${failed.text}: ${error.code} ${error.message}`),
    });
    for (const text of ['permanent', 'flaky', 'fine']) await world.say(text);
    queued.open();
    await world.idle();
    expect(world.texts()).toEqual([
      'permanent: permanent No such order.',
      'flaky: EDOWN Down.',
      'fine',
    ]);
    expect(world.events[0].failed).toEqual(world.heard[0]);
    expect(await world.dead()).toMatchObject([
      { reason: 'permanent', attempts: 1 },
      { reason: 'retry-limit-exceeded', attempts: 3 },
    ]);
  });

  test('a dead control event gives its conversation a failure, and a too-old message none', async () => {
    const world = await start({
      maxBacklogAgeMs: 60_000,
      onMessage: (_, { signal }) => new Promise((end) => signal.addEventListener('abort', end)),
      onControl: () => Promise.reject(new PermanentError('No.')),
      onEvent() {},
    });
    await world.press({ value: 'x' });
    await world.idle();
    await world.say('old');
    await world.restart(120_000);
    await expect.poll(world.dead).toHaveLength(2);
    await world.idle();
    expect(world.events).toMatchObject([{ conversation: { id: 'room' }, failed: { text: 'x' } }]);
  });

  test('a send that is set aside gives its destination an undelivered', async () => {
    const world = await start({
      onMessage: (_, turn) => turn.sendTo(OTHER, 'refused', { name: 'news' }),
      onEvent() {},
    });
    await world.tell('go');
    expect(world.events).toMatchObject([
      {
        kind: 'undelivered',
        name: 'news',
        conversation: { id: 'far', endpoint: { id: OTHER.endpoint } },
        error: { code: 'message_rejected', message: 'The chat said no.' },
      },
    ]);
  });

  test("a failure's timer or timeout gives no further one, but a person's answer does", async () => {
    const world = await start({
      onMessage: () => Promise.reject(new PermanentError('No.')),
      onEvent({ kind, failed }, turn) {
        if (kind !== 'failure') throw new PermanentError('Nor this.');
        if (failed.kind === 'answer') return;
        turn.schedule('retry', { inMs: 0 });
        turn.ask('soon', '?', { choices: [{ label: 'a', value: 'a' }], timeoutMs: 0 });
        turn.ask('again', '?', { choices: YES_NO, timeoutMs: Number.MAX_SAFE_INTEGER });
      },
    });
    await world.say('go');
    await expect.poll(world.dead).toHaveLength(3);
    await world.idle();
    const open = await world.store
      .queue(INBOX)
      .timers({ kind: 'question', lane: 'room', limit: 9 });
    expect(open.map(({ name, dueAt }) => [name, dueAt])).toEqual([['again', undefined]]);
    await world.tell('yes');
    expect(kinds(world)).toEqual(['failure', 'timer', 'answer', 'answer', 'failure']);
  });

  test('what the turn of a failure or an undelivered does gives no further one', async () => {
    const world = await start({
      onMessage({ text }, turn) {
        if (text === 'throw') throw new PermanentError('No.');
        turn.reply('refused');
      },
      async onEvent({ kind }, turn) {
        await turn.send('refused');
        turn.sendTo(OTHER, 'refused');
        if (kind !== 'failure') throw new PermanentError('Nor this.');
        turn.dispatch(OTHER, { name: 'tell' });
      },
    });
    for (const text of ['throw', 'reply']) await world.tell(text);
    expect(kinds(world)).toEqual(['failure', 'app', 'undelivered']);
  });
});

describeOnStores('forgetting', (start) => {
  test('a turn erases its conversation and threads at its commit, and keeps its replies', async () => {
    const thread = latch();
    const world = await start({
      async onMessage({ text, conversation: { id } }, turn) {
        if (text === 'die') throw new PermanentError('No.');
        if (text === 'slow') await thread.opened;
        turn.state = text;
        turn.schedule(text, { inMs: 1e9 });
        turn.shared.set(`${id}/${text}`, 1);
        if (text === 'fill') return turn.ask('q', '?', { choices: YES_NO });
        if (text === 'forget') turn.forget({ sharedPrefix: `${id}/` });
        if (text === 'forget') await world.say('queued behind');
        turn.reply(text);
      },
      onEvent() {},
    });
    for (const to of ['room', 'room2']) await world.tell('fill', { to });
    await world.tell('die');
    await world.say('slow', { threadId: 't' });
    await expect.poll(() => world.heard.length).toBe(4);
    await world.tell('forget');
    thread.open();
    await world.tell('fill', { id: 'm1' });
    await world.restart();

    expect(world.texts('room').slice(1)).toEqual(['forget']);
    expect(world.heard).toHaveLength(5);
    expect(await world.dead()).toEqual([]);
    expect(await world.store.queue(INBOX).count({})).toMatchObject({ timers: 1, questions: 1 });
    expect((await world.store.queue(INBOX).lanesWithState({ limit: 9 })).lanes).toEqual(['room2']);
    expect(await world.runtime.shared.list({ prefix: '' })).toEqual([
      { key: 'room2/fill', value: 1 },
    ]);
  });

  test('an empty prefix throws, as does a second one', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage });
    await expectRefusals(world, [
      [(turn) => turn.forget({ sharedPrefix: '' }), /must not be empty/],
      [
        (turn) => ['a/', 'b/'].map((sharedPrefix) => turn.forget({ sharedPrefix })),
        /only one sharedPrefix/,
      ],
    ]);
  });
});
