import { once } from 'node:events';
import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { AnyJson } from '../../src/actors/turns/events.ts';
import { createRouter, type Middleware, type Router, type Turn } from '../../src/index.ts';
import { createTestRuntime, type TestRuntime } from '../../src/testing/index.ts';

async function start(router: Router): Promise<TestRuntime> {
  const bot = await createTestRuntime({ ...router.handlers });
  onTestFinished(() => bot.stop());
  return bot;
}

const says = (text: string) => (_: unknown, turn: Pick<Turn, 'reply'>) => turn.reply(text);
const pressed = { control: true };

describe('routes', () => {
  it('runs only the first that matches, and completes quietly if none does', async () => {
    const bot = await start(
      createRouter()
        .command(['Start', '/go'], ({ command }, turn) => turn.reply(`started ${command.args}`))
        .command('start', says('second'))
        .message('hi', says('exact'))
        .message(/^add (\d+)/, (_, turn, match) => turn.reply(`added ${match[1]}`)),
    );
    expect(await bot.say('/sTART now')).toEqual(['started now']);
    expect(await bot.say('/go on')).toEqual(['started on']);
    expect(await bot.say('hi')).toEqual(['exact']);
    expect(await bot.say('add 12')).toEqual(['added 12']);
    for (const text of ['hi there', '/starter', '/start@other'])
      expect(await bot.say(text)).toEqual([]);
    expect(await bot.dispatch('chat', { name: 'unheard' })).toEqual([]);
    expect(bot.events.filter(({ type }) => /retrying|dead/.test(type))).toEqual([]);
  });

  it('keeps presses and messages apart, and gives a press the state', async () => {
    const bot = await start(
      createRouter()
        .command('buy', says('command'))
        .press('buy', (_, turn) => turn.reply(`bought ${(turn.state = (turn.state ?? 0) + 1)}`))
        .message(says('message'))
        .press(says('other press')),
    );
    expect(await bot.say('buy', pressed)).toEqual(['bought 1']);
    expect(await bot.say('buy', pressed)).toEqual(['bought 2']);
    expect(await bot.say('/buy', pressed)).toEqual(['other press']);
    expect(await bot.say('buy')).toEqual(['message']);
  });

  it.each([/a(.)/g, /a(.)/y])('matches %s afresh each time', async (pattern) => {
    const bot = await start(createRouter().message(pattern, (_, turn, [, b]) => turn.reply(b!)));
    expect([await bot.say('ab'), await bot.say('ac')]).toEqual([['b'], ['c']]);
    expect(pattern.lastIndex).toBe(0);
  });

  it('lets a test read the state, and refuses one that is async', async () => {
    const bot = await start(
      createRouter()
        .command('name', (_, turn) => (turn.state = 'asking'))
        .message((_, turn) => turn.state === 'asking', says('noted'))
        .message((async () => false) as never, says('never')),
    );
    await expect(bot.say('Ann', { conversation: 'other' })).rejects.toThrow('remove "async"');
    await bot.say('/name');
    expect(await bot.say('Ann')).toEqual(['noted']);
  });

  it('takes events by kind and by name', async () => {
    const bot = await start(
      createRouter()
        .on('timer', 'tea', says('tea timer'))
        .on('app', 'tea', says('tea event'))
        .on('app', /^order-(\d+)$/g, (_, turn, [, id]) => turn.reply(`order ${id}`))
        .on('app', ({ name }, turn) => turn.reply(`event ${name}`)),
    );
    expect(await bot.dispatch('chat', { name: 'tea' })).toEqual(['tea event']);
    expect(await bot.dispatch('chat', { name: 'cake' })).toEqual(['event cake']);
    expect(await bot.dispatch('chat', { name: 'order-7' })).toEqual(['order 7']);
    await bot.schedule('chat', 'tea', { inMs: 10 });
    await bot.schedule('chat', 'cake', { inMs: 10 });
    expect(await bot.advance(10)).toEqual(['tea timer']);
  });
});

it('takes a control command with or without its slash', async () => {
  const bot = await start(createRouter().control('stop', says('stopped')));
  expect([await bot.say('/stop'), await bot.say('stop')]).toEqual([['stopped'], []]);
});

describe('middleware', () => {
  const around =
    (name: string): Middleware =>
    async (_, turn, next) => {
      turn.reply(`<${name}>`);
      await next();
      turn.reply(`</${name}>`);
    };

  it('runs around the routes after it, even if none matches, and can skip them', async () => {
    const bot = await start(
      createRouter()
        .command('early', says('early'))
        .use(around('a'))
        .use((input, _, next) => input.conversation.id === 'chat' && next())
        .command('late', says('late')),
    );
    expect(await bot.say('/early')).toEqual(['early']);
    expect(await bot.say('/late')).toEqual(['<a>', 'late', '</a>']);
    expect(await bot.say('other')).toEqual(['<a>', '</a>']);
    expect(await bot.say('/late', { conversation: 'banned' })).toEqual(['<a>', '</a>']);
  });

  it("of a nested router runs only for that router's routes", async () => {
    const deepest = createRouter().command('deep', says('deep'));
    const inner = createRouter().use(around('in')).command('inner', says('inner')).use(deepest);
    const bot = await start(createRouter().use(inner).message(says('outer')));
    expect(await bot.say('/inner')).toEqual(['<in>', 'inner', '</in>']);
    expect(await bot.say('/deep')).toEqual(['<in>', 'deep', '</in>']);
    expect(await bot.say('/other')).toEqual(['outer']);
  });

  describe.each<[string, Middleware]>([
    ['awaits next twice', async (_, __, next) => [await next(), await next()]],
    ['does not await next', (_, __, next) => void next()],
    ['outlasts a next that it does not await', (_, __, next) => (void next(), tick().then(tick))],
  ])('that %s', (_name, middleware) => {
    it('has the route run once and commit', async () => {
      const slow = (_: unknown, turn: Turn) => tick().then(() => turn.reply('done'));
      const bot = await start(createRouter().use(middleware).message(slow));
      expect(await bot.say('go')).toEqual(['done']);
    });

    it('fails the turn if the route throws', async () => {
      const router = createRouter().use(middleware);
      const bot = await start(router.message(() => Promise.reject(new Error('broken'))));
      await expect(bot.say('go')).rejects.toThrow('broken');
    });
  });

  it('can catch what a route throws', async () => {
    const bot = await start(
      createRouter()
        .use(async (_, turn, next) => {
          try {
            await next();
          } catch (error) {
            turn.reply(String(error));
          }
        })
        .message(() => Promise.reject(new Error('broken'))),
    );
    expect(await bot.say('go')).toEqual(['Error: broken']);
  });

  it('is warned of a next that comes after it has returned', async () => {
    let late!: () => Promise<void>;
    let runs = 0;
    const router = createRouter().use((_, __, next) => void (late = next));
    await (await start(router.message(() => runs++))).say('go');
    const warned = once(process, 'warning');
    await late();
    expect([runs, ...(await warned)]).toMatchObject([0, { code: 'HAWSER_LATE_NEXT' }]);
  });
});

describe('control routes', () => {
  it('are absent from the handlers of a router that has none', () => {
    expect(Object.keys(createRouter().handlers)).toEqual(['onMessage', 'onEvent', 'presses']);
  });

  it.each([
    ['/stop', '/STOP now', false],
    ['halt', 'halt', true],
    [/^enough/g, 'enough!', false],
    [({ text }: { text: string }) => text === 'no', 'no', true],
  ])('pass a busy conversation for %s, while other presses wait', async (test, text, control) => {
    const nested = createRouter().control(test, (_, running) => running.cancel());
    const bot = await start(
      createRouter()
        .command('work', (_, turn) => once(turn.signal, 'abort'))
        .press(says('pressed'))
        .use(nested),
    );
    await bot.post('/work');
    expect(await bot.post('other', pressed)).toEqual([]);
    expect(await bot.say(text, { control })).toEqual(['pressed']);
  });
});

it.each<[string, (router: AnyJson) => unknown]>([
  ['router.command: a command is one word', (router) => router.command('a b', says(''))],
  ['router.command: a command is one word', (router) => router.command([], says(''))],
  ['router.command: give one handler', (router) => router.command('a')],
  ['router.message: give one handler', (router) => router.message('a', says(''), says(''))],
  ['router.press: give one handler', (router) => router.press('a')],
  ['not empty or a RegExp', (router) => router.press(['a'], says(''))],
  ['a RegExp or a function', (router) => router.control(1, says(''))],
  ['Did you mean "join"?', (router) => router.on('joined', says(''))],
  ['Use router.message.', (router) => router.on('message', says(''))],
  ['"join" events have no name', (router) => router.on('join', 'a', says(''))],
  ['the name must be a string', (router) => router.on('timer', '', says(''))],
  ['one router from createRouter', (router) => router.use(createRouter().handlers)],
  ['cannot contain itself', (router) => router.use(createRouter().use(router))],
  ['would never run', (router) => router.use(createRouter().use(says(''))).handlers],
  ['before reading "handlers"', (router) => router.handlers && router.control('/a', says(''))],
])('refuses a bad argument at once: %s', (message, misuse) => {
  expect(() => misuse(createRouter())).toThrow(message);
});
