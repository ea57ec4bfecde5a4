import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { createEndpoint, type MessageHandler } from 'hawser';
import { createSteppingClock, createTestRuntime, fakeTransport } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { silentLogger } from '../../src/core/logger.ts';
import { root, startNode } from '../support/child.ts';

const count: MessageHandler = (message, turn) => {
  turn.state = (turn.state ?? 0) + 1;
  turn.reply(`#${turn.state}: ${message.text}`);
};
const never = () => new Promise<void>(() => {});

describe('a test runtime', () => {
  test('keeps each conversation apart, and drops a duplicate', async () => {
    const bot = await createTestRuntime({ onMessage: count });
    const thread = { id: 'chat', threadId: '7' };
    expect(await bot.say('a', { id: 'x' })).toEqual(['#1: a']);
    expect(await bot.say('a', { id: 'x' })).toEqual([]);
    expect(await bot.say('b')).toEqual(['#2: b']);
    expect(await bot.say('c', { conversation: thread })).toEqual(['#1: c']);
    expect([await bot.state(), await bot.state(thread)]).toEqual([2, 1]);
    expect(bot.replies.at(-1)).toStrictEqual({
      id: 'reply-3',
      conversation: 'chat',
      threadId: '7',
      text: '#1: c',
    });
  });

  test('shows attachments, buttons and quotes, and hands over the author and client', async () => {
    const bot = await createTestRuntime({
      client: { name: 'stub' },
      onMessage(message, turn) {
        turn.reply({ text: message.author!.id, mediaUrls: ['a.png'] }, { quote: true });
        turn.reply({ text: turn.client.name, channelData: { buttons: ['ok'] } });
      },
    });
    await bot.say('hi', { id: 'm', author: 'someone' });
    expect(bot.replies).toMatchObject([
      { text: 'someone', mediaUrls: ['a.png'], replyToId: 'm' },
      { text: 'stub', channelData: { buttons: ['ok'] } },
    ]);
  });

  test('waits for a handler that does real I/O', async () => {
    const bot = await createTestRuntime({
      onMessage: async (_, turn) =>
        turn.reply((await readFile(`${root}LICENSE`, 'utf8')).slice(0, 3)),
    });
    expect(await bot.say('read')).toEqual(['MIT']);
  });

  test.each([
    ['beforeCommit', [1, 2]],
    ['afterCommit', [1]],
  ] as const)('a crash %s takes effect once', async (crash, expected) => {
    const attempts: number[] = [];
    const bot = await createTestRuntime({
      onMessage: (message, turn) => (attempts.push(turn.attempt), count(message, turn)),
    });
    expect(await bot.say('a', { crash })).toEqual(['#1: a']);
    expect(attempts).toEqual(expected);
    expect(await bot.state()).toBe(1);
    expect(bot.events.filter((event) => 'state' in event && event.state === 'open')).toHaveLength(
      2,
    );
  });

  test('a turn of a crashed process leaves no trace when it ends', async () => {
    let finish!: () => void;
    const bot = await createTestRuntime({
      async onMessage(_, turn) {
        if (turn.attempt === 1) await new Promise<void>((resolve) => (finish = resolve));
        turn.state = turn.attempt;
        turn.reply(`attempt ${turn.attempt}`);
      },
    });
    expect(await bot.post('a')).toEqual([]);
    expect(await bot.crash()).toEqual(['attempt 2']);
    finish();
    expect(await bot.idle()).toEqual([]);
    expect(await bot.state()).toBe(2);
  });

  test('runs a failing handler through its retries to a dead letter', async () => {
    const bot = await createTestRuntime({
      retryPolicy: { maxAttempts: 2 },
      onMessage: () => Promise.reject(new Error('broken')),
    });
    await expect(bot.say('a')).rejects.toThrow('broken');
    await bot.advance(1000);
    expect(bot.events.at(-1)).toMatchObject({ type: 'ingress.dead', error: { message: 'broken' } });
  });

  test('does not wait for a turn that has timed out, and stops past one that hangs', async () => {
    const bot = await createTestRuntime({ onMessage: never, turnTimeoutMs: 60_000 });
    await bot.post('a');
    await bot.advance(60_000);
    expect(await bot.idle()).toEqual([]);
    await bot.advance(1000);
    await bot.stop();
    await expect(bot.say('b')).rejects.toMatchObject({ code: 'not_running' });
  });

  test('shows a stream as one reply that grows, and a rerun takes its draft over', async () => {
    let finish!: () => void;
    const more = new Promise<void>((resolve) => (finish = resolve));
    async function* words(attempt: number) {
      yield `Try ${attempt}`;
      await more;
      yield ' is done';
    }
    const bot = await createTestRuntime({
      onMessage: (_, turn) => turn.stream(words(turn.attempt)),
    });
    expect(await bot.post('go')).toEqual(['Try 1']);
    await bot.crash();
    expect(await bot.advance(1000)).toEqual(['Try 2']);
    finish();
    expect(await bot.idle()).toEqual(['Try 2 is done']);
    expect(bot.replies).toMatchObject([{ text: 'Try 2 is done', drafts: ['Try 1', 'Try 2'] }]);
  });

  test('merges what is posted within the window', async () => {
    const bot = await createTestRuntime({ onMessage: count, merge: { windowMs: 500 } });
    expect([await bot.say('a'), await bot.say('b')]).toEqual([[], []]);
    expect(await bot.advance(500)).toEqual(['#1: a\nb']);
  });

  test('lets a control event cancel a turn, and reports what onControl threw', async () => {
    const bot = await createTestRuntime({
      onMessage: never,
      isControl: ({ text }) => text !== 'work',
      onControl({ text }, control) {
        if (text !== 'stop') throw new Error('unknown command');
        control.cancel();
        control.reply('Stopped');
      },
    });
    await bot.post('work');
    expect(await bot.say('stop')).toEqual(['Stopped']);
    await expect(bot.say('what')).rejects.toThrow('unknown command');
  });

  test('names a mistaken option', async () => {
    await expect(createTestRuntime({} as never)).rejects.toThrow('onMessage: must be a function');
    await expect(createTestRuntime({ onMessage: count, store: {} } as never)).rejects.toThrow(
      'store: the test runtime brings its own',
    );
    const bot = await createTestRuntime({ onMessage: count });
    await expect(bot.say('a', { converstion: 'x' } as never)).rejects.toThrow('"conversation"?');
  });

  test.each(['shop.test.mjs', 'approval.test.mjs', 'reminder.test.mjs'])(
    'runs the example %s',
    async (file) => {
      const { code, stdout } = await startNode([`examples/testing-bots/${file}`]).exited;
      expect(stdout).toMatch(/pass [12]/);
      expect(code).toBe(0);
    },
  );

  test.each(['shop.mjs', 'shop.test.mjs', 'approval.test.mjs', 'reminder.test.mjs'])(
    'has %s on its page',
    async (file) => {
      const page = await readFile(`${root}docs/testing-bots.md`, 'utf8');
      expect(page).toContain(await readFile(`${root}examples/testing-bots/${file}`, 'utf8'));
    },
  );
});

describe('a fake transport', () => {
  test('carries frames both ways, and offers the cursor after a cut', async () => {
    const clock = createSteppingClock();
    const transport = fakeTransport({
      onSend: (data, socket) => socket.push(`re: ${String(data)}`),
    });
    expect(() => transport.socket).toThrow('Nothing has connected yet');
    const endpoint = createEndpoint({ name: 'feed', transport, clock, logger: silentLogger });
    const heard: unknown[] = [];
    endpoint.messages$.subscribe((frame) => heard.push(frame.data));
    await endpoint.start();
    transport.socket.push({ data: 'one', id: '1' });
    await endpoint.send('hello');
    transport.socket.close();
    await clock.advance(11_000);
    expect(heard).toEqual(['one', 're: hello']);
    expect(transport.sockets).toMatchObject([
      { isOpen: false, sent: ['hello'] },
      { isOpen: true, cursor: '1' },
    ]);
  });

  test('answers pings until it is frozen', async () => {
    const clock = createSteppingClock();
    const transport = fakeTransport();
    await createEndpoint({ name: 'feed', transport, clock, logger: silentLogger }).start();
    await clock.advance(300_000);
    expect(transport.sockets).toHaveLength(1);
    transport.socket.freeze();
    await clock.advance(100_000);
    expect(transport.sockets.map(({ isOpen }) => isOpen)).toEqual([false, true]);
  });

  test('holds frames back while the client has paused', async () => {
    const transport = fakeTransport();
    const taken: unknown[] = [];
    const endpoint = createEndpoint({
      name: 'feed',
      transport,
      clock: createSteppingClock(),
      inbound: { maxFrames: 1, maxQueuedFrames: 1 },
      receive: async (frame) => taken.push(frame.data),
    });
    await endpoint.start();
    await new Promise(setImmediate);
    for (const data of 'abcd') transport.socket.push(data);
    await expect.poll(() => taken.join('')).toBe('abcd');
    expect(endpoint.state).toBe('open');
  });

  test('refuses an attempt when its hook throws', async () => {
    const transport = fakeTransport({ onConnect: () => Promise.reject(new Error('no room')) });
    await expect(createEndpoint({ name: 'feed', transport }).start()).rejects.toThrow('no room');
    expect(transport.socket.isOpen).toBe(false);
  });
});

test('a handler that streams sets off no warning from the development build of XState', async () => {
  const script = `
    import { createTestRuntime } from 'hawser/testing';
    const bot = await createTestRuntime({
      onMessage: (_, turn) => turn.stream((async function* () { yield 'hi'; })()),
    });
    console.log(...(await bot.say('go')));`;
  const args = ['--conditions=development', '--input-type=module', '--eval', script];
  const output = await promisify(execFile)(process.execPath, args, { cwd: root });
  expect(output).toEqual({ stdout: 'hi\n', stderr: expect.not.stringContaining('Custom actions') });
});
