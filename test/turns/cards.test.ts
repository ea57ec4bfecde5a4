/** A named message that people react to, and that is edited again and again. */
import { PlatformMessageRejectedError } from 'hawser';
import { createOperator } from 'hawser/inspector';
import { createTestRuntime } from 'hawser/testing';
import { expect, onTestFinished, test } from 'vitest';
import { gate, startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';
import { describeOnStores, ROOM, type World } from './world.ts';

const TEA = [[{ label: 'Tea', value: 'tea' }]];
const long = (initials: string) => initials.replace(/./g, (each) => each.repeat(60));
const parts = (initials: string) => initials.split('').map(long);
const reaction = (id: string) => ({ kind: 'reaction', emoji: '👍', added: true, target: { id } });
const refuse = () => Promise.reject(new PlatformMessageRejectedError('No.'));

/** Runs the function that a message's first word names, with its second. */
const handlers = {
  onMessage({ text }, turn) {
    const [verb, word] = text.split(' ');
    const scripts = {
      post: () => turn.reply(word ?? 'open', { name: 'card' }),
      postLong: () => turn.reply(long(word), { name: 'card' }),
      plain: () => turn.reply('plain'),
      stream: () => turn.stream(slowly(word), { name: 'card' }),
      edit: () => turn.edit('card', word),
      editLong: () => turn.edit('card', { text: long(word), buttons: TEA }),
      editId: () => turn.edit({ id: 'p1' }, word),
      pressed: () => turn.edit(word),
      delete: () => turn.delete('card'),
    };
    return scripts[verb]();
  },
  onEvent() {},
  presses: 'turn',
};

let resume = gate();
async function* slowly(word: string) {
  yield word;
  await resume.opened;
  yield ' and more';
}

async function targetsOf(world: World, ids: string[], place?: object) {
  const before = world.events.length;
  for (const id of ids) await world.hear(reaction(id), place);
  await world.idle();
  return world.events.slice(before).map(({ target }) => target);
}

const namesOf = async (...given: Parameters<typeof targetsOf>) =>
  (await targetsOf(...given)).map(({ name }) => name);

async function letters(world: World) {
  const all = [];
  for await (const letter of createOperator(world.store).letters()) all.push(letter);
  return all;
}

async function retry(world: World, letter) {
  await createOperator(world.store).retry(letter);
  await world.idle();
}

describeOnStores("a chat event's target", (start) => {
  test('has the name of any part of a send in its destination, until that is forgotten', async () => {
    const world = await start(handlers, createScreen());
    for (const text of ['postLong ab', 'plain']) await world.tell(text);
    await world.tell('post', { threadId: 'topic' });
    await world.restart();
    expect(await targetsOf(world, ['p1', 'p2', 'p3', 'p4'])).toEqual([
      { id: 'p1', name: 'card' },
      { id: 'p2', name: 'card' },
      { id: 'p3' },
      { id: 'p4', name: 'card', threadId: 'topic' },
    ]);
    await world.hear({ kind: 'delete', target: { id: 'p1' } });
    await world.idle();
    expect(world.events.at(-1)).toMatchObject({ kind: 'delete', target: { name: 'card' } });
    expect(await namesOf(world, ['p1'], { to: 'hall' })).toEqual([undefined]);

    await world.runtime.forget({ ...ROOM, threadId: 'topic' });
    expect(await namesOf(world, ['p1', 'p4'])).toEqual(['card', undefined]);
    await world.runtime.forget(ROOM);
    expect(await namesOf(world, ['p1'])).toEqual([undefined]);
  });

  test('keeps its name for as long as the name is kept', async () => {
    const DAY_MS = 86_400_000;
    const world = await start(handlers, createScreen());
    await world.tell('post');
    await world.tell('post', { to: 'hall' });
    await world.restart(20 * DAY_MS);
    await world.tell('edit renewed');
    await world.restart(20 * DAY_MS);
    await expect.poll(() => namesOf(world, ['p2'], { to: 'hall' })).toEqual([undefined]);
    expect(await namesOf(world, ['p1'])).toEqual(['card']);
  });

  test('has the name of a send that is under way, and waits for a receipt', async () => {
    const [screen, answer] = [createScreen(), gate()];
    screen.before = (call) => (call.startsWith('post b') ? answer.opened : undefined);
    const world = await start(handlers, screen);
    await world.say('postLong ab');
    await expect.poll(() => screen.calls).toHaveLength(2);
    for (const id of ['p1', 'p2']) await world.hear(reaction(id));
    const inbox = world.store.queue({ channel: 'chat', accountId: 'default', direction: 'in' });
    await expect.poll(() => inbox.lanes({ limit: 1 })).toMatchObject([{ state: 'waiting' }]);
    expect(world.events).toMatchObject([{ target: { id: 'p1', name: 'card' } }]);
    answer.open();
    await world.idle();
    expect(world.events[1].target).toEqual({ id: 'p2', name: 'card' });
  });

  test('has no name once the receipt is overdue', async () => {
    const [screen, answer] = [createScreen(), gate()];
    screen.before = () => answer.opened;
    const world = await start(handlers, screen);
    await world.say('post');
    await expect.poll(() => screen.calls).toHaveLength(1);
    await world.hear(reaction('p1'));
    world.step(11_000);
    await expect.poll(() => world.events.map(({ target }) => target)).toEqual([{ id: 'p1' }]);
    answer.open();
  });

  test("has a stream's name while only its draft is shown", async () => {
    const [screen, answer] = [createScreen(), gate()];
    resume = gate();
    screen.before = (call) =>
      call.startsWith('edit') && world.reports.some(isDone) ? answer.opened : undefined;
    const isDone = ({ type }) => type === 'ingress.completed';
    const world = await start(handlers, screen);
    await world.say('stream draft');
    await expect.poll(() => screen.texts()).toEqual(['draft']);
    await world.hear(reaction('p1'));
    resume.open();
    await expect.poll(() => world.events).toMatchObject([{ target: { name: 'card' } }]);
    answer.open();
  });
});

describeOnStores('a long edit', (start) => {
  test('goes on in new messages, which all have the name', async () => {
    const screen = createScreen();
    const world = await start({ ...handlers, sending: { baseMs: 1 } }, screen);
    await world.tell('postLong ab');
    // The edit is given back between its parts.
    screen.before = (call) => {
      if (call.startsWith('post e') && screen.calls.indexOf(call) === screen.calls.length - 1)
        throw new PlatformMessageRejectedError('Slow.', { retryable: true, retryAfterMs: 1 });
    };
    await world.tell('editLong cde');
    expect(screen.texts()).toEqual(parts('cde'));
    expect(screen.shown().map(({ buttons }) => buttons)).toEqual([[], undefined, TEA]);
    expect(await namesOf(world, ['p2', 'p3', 'p4'])).toEqual(['card', 'card', 'card']);
    await world.tell('editLong fg');
    expect(screen.texts()).toEqual(parts('fg'));
    await world.tell('delete');
    expect(screen.texts()).toEqual([]);
  });

  test('parks a post whose answer is lost, and a retry sends only the rest', async () => {
    const screen = createScreen();
    const world = await start(handlers, screen);
    await world.tell('post');
    screen.before = (call) => call.startsWith('post c') && Promise.reject(new Error('Reset.'));
    await world.tell('editLong abc');
    const [letter] = await letters(world);
    expect([letter.reason, screen.texts()]).toEqual(['parked', parts('ab')]);
    screen.before = undefined;
    await retry(world, letter);
    expect(screen.texts()).toEqual(parts('abc'));
    await world.tell('edit short');
    expect(screen.texts()).toEqual(['short']);
  });
});

describeOnStores("an operator's retry of an edit", (start) => {
  const tell = (world: World, text: string) =>
    world.tell(text, text.startsWith('pressed') ? { id: `p1:${text}`, control: true } : {});

  test.each([
    ['edit claimed', 'edit closed', ['closed']],
    ['edit claimed', 'edit closed,post', ['closed', 'open']],
    ['edit claimed', 'pressed closed', ['closed']],
    ['pressed claimed', 'editId closed', ['closed']],
    ['editId claimed', 'delete', []],
    ['editLong abc', 'edit closed', ['closed']],
  ])('"%s" does not undo "%s"', async (old, newer, texts) => {
    const screen = createScreen();
    const world = await start(handlers, screen);
    await world.tell('post');
    screen.before = (call) => /claimed|post c/.test(call) && refuse();
    await tell(world, old);
    screen.before = undefined;
    for (const text of newer.split(',')) await tell(world, text);
    await retry(world, (await letters(world))[0]);
    expect(screen.texts()).toEqual(texts);
    expect(await letters(world)).toMatchObject([{ reason: 'superseded' }]);
    expect(world.events).toMatchObject([{ kind: 'undelivered' }]);
  });

  test('stays superseded after the retry of an even older deletion', async () => {
    const screen = createScreen();
    const world = await start(handlers, screen);
    await world.tell('post');
    screen.before = (call) => !call.includes('closed') && refuse();
    for (const text of ['delete', 'edit claimed', 'edit closed']) await world.tell(text);
    screen.before = undefined;
    for (const letter of await letters(world)) await retry(world, letter);
    expect(await letters(world)).toMatchObject([{ reason: 'superseded' }]);
  });

  test.each([
    ['oldest', 0],
    ['newest', 1],
  ])('leaves the newest of two that failed, with the %s retried first', async (_, first) => {
    const screen = createScreen();
    const world = await start(handlers, screen);
    await world.tell('post');
    screen.before = refuse;
    for (const text of ['editLong ab', 'edit closed']) await world.tell(text);
    screen.before = undefined;
    const both = await letters(world);
    for (const letter of [both[first], both[1 - first]]) await retry(world, letter);
    expect(screen.texts()).toEqual(['closed']);
  });
});

test('long Markdown is edited as it is posted', async () => {
  const screen = createScreen();
  const markdown = `**a**\n\n${parts('bc').join('\n\n')}`;
  const bot = await startBot({
    message: screen.message,
    onMessage(_, turn) {
      turn.reply({ markdown, buttons: TEA });
      turn.reply('open', { name: 'card' });
      turn.edit('card', { markdown, buttons: TEA });
    },
  });
  await bot.say('go');
  const shown = screen.shown().map((each) => ({ ...each, buttons: each.buttons ?? [] }));
  expect(shown.length).toBeGreaterThan(2);
  expect(shown.slice(shown.length / 2)).toEqual(shown.slice(0, shown.length / 2));
});

test('votes can be counted in the test runtime', async () => {
  const bot = await createTestRuntime({
    onMessage: (_, turn) => turn.reply('0 votes', { name: 'poll' }),
    onEvent: ({ target }, turn) => turn.edit(target.name, '1 vote'),
  });
  onTestFinished(() => bot.stop());
  await bot.say('go');
  await bot.react('👍');
  expect(bot.replies).toMatchObject([{ text: '1 vote' }]);
});
