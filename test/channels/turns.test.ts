import { PlatformMessageRejectedError } from 'hawser';
import { describe, expect, test, vi } from 'vitest';
import { startBot } from '../support/chat-platform.ts';
import { aborted, editablePlatform, gate, never, watch } from './harness.ts';

async function startAgent({ answer, ...options }) {
  const platform = editablePlatform(answer);
  const bot = await startBot({ message: platform.message, ...options });
  const unfinished = () => bot.inbox.list({ state: 'unfinished', limit: 100 });
  const say = (text, more?) => bot.say(text, more);
  return { ...bot, ...platform, say, unfinished };
}

/** Yields the strings, and awaits anything else. */
async function* pieces(...steps) {
  for (const step of steps) {
    if (typeof step === 'string') yield step;
    else await (typeof step === 'function' ? step() : step);
  }
}
const boom = () => Promise.reject(new Error('Boom.'));

describe('a send', () => {
  test('leaves while the turn runs, before the replies', async () => {
    const held = gate();
    const { say, clock, shown } = await startAgent({
      async onMessage(_, turn) {
        turn.reply('reply');
        await turn.send('sent');
        await held.opened;
      },
    });
    await say('go');
    expect(shown()).toEqual(['sent']);
    held.open();
    await clock.advance(0);
    expect(shown()).toEqual(['sent', 'reply']);
  });

  test('is not repeated by a rerun with other words, nor taken for a notice with its own key', async () => {
    const { say, clock, shown } = await startAgent({
      async onMessage(_, turn) {
        await turn.send(`one, run ${turn.attempt}`);
        if (turn.attempt === 1) await turn.send('trouble', { key: 'notice' }).then(boom);
        await turn.send('two');
      },
    });
    await say('go');
    await clock.advance(1000);
    expect(shown()).toEqual(['one, run 1', 'trouble', 'two']);
  });

  test('is refused, as is the completion, once the turn is past its limit', async () => {
    const held = gate();
    let late;
    const { say, clock, shown, dead } = await startAgent({
      turnTimeoutMs: 100,
      retryPolicy: { maxAttempts: 1 },
      async onMessage(_, turn) {
        await held.opened;
        late = await Promise.allSettled([turn.send('late'), turn.stream(['late'])]);
        turn.reply('late');
      },
    });
    await say('go');
    await clock.advance(100);
    held.open();
    await clock.advance(5000);
    expect(late.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
    expect([shown(), (await dead()).length]).toEqual([[], 1]);
  });
});

test.each([
  ['keepAlive', (turn, step) => step().then(step).then(turn.keepAlive)],
  [
    'a send',
    (turn, step) =>
      step()
        .then(step)
        .then(() => turn.send('x')),
  ],
  ['a streamed piece', (turn, step) => turn.stream(pieces(step, step, 'x', never))],
])('%s restarts the time limit', async (_, showLife) => {
  let signal;
  const step = () => new Promise((resolve) => clock.setTimeout(resolve, 40));
  const { say, clock } = await startAgent({
    turnTimeoutMs: 100,
    onMessage: (_message, turn) => ((signal = turn.signal), showLife(turn, step).then(never)),
  });
  await say('go');
  await clock.advance(179);
  expect(signal.aborted).toBe(false);
  await clock.advance(1);
  expect(signal.aborted).toBe(true);
});

describe('a stream', () => {
  test('grows a draft, whose final text commits with the turn, ahead of the replies', async () => {
    const [more, end] = [gate(), gate()];
    const { say, clock, shown, trace } = await startAgent({
      async onMessage(_, turn) {
        const text = await turn.stream(pieces('a', 'b', more.opened, 'c'));
        turn.reply(`${text.length} letters`);
        await end.opened;
      },
    });
    await say('go');
    await clock.advance(1000);
    more.open();
    await clock.advance(5000);
    expect(shown()).toEqual(['ab']);
    end.open();
    await clock.advance(0);
    expect(trace()).toEqual(['text a', 'edit ab', 'edit abc', 'text 3 letters']);
  });

  test('sends only its final text where the platform cannot edit', async () => {
    const more = gate();
    const bot = await startBot({
      onMessage: (_, turn) => turn.stream(pieces('a', more.opened, 'b')),
    });
    await bot.say('go');
    await bot.clock.advance(5000);
    more.open();
    await bot.clock.advance(0);
    expect(bot.texts()).toEqual(['ab']);
  });

  test('that breaks off is reported and not finalized, and the rerun takes over its draft', async () => {
    const broken = gate();
    const { say, clock, shown, trace, events } = await startAgent({
      onMessage: (_, turn) =>
        turn.stream(turn.attempt === 1 ? pieces('half', ' of', broken.opened) : pieces('whole')),
    });
    await say('go');
    broken.fail(new Error('The model left.'));
    await clock.advance(999);
    expect(trace()).toEqual(['text half']);
    expect(events.filter(({ type }) => type === 'sender.incomplete')).toMatchObject([
      { error: { code: 'stream_incomplete', message: expect.stringContaining('The model left.') } },
    ]);
    await clock.advance(5000);
    expect([trace(), shown()]).toEqual([['text half', 'edit whole'], ['whole']]);
  });

  test('leaves its draft as it stands when the rerun does not stream', async () => {
    const broken = gate();
    const { say, clock, shown } = await startAgent({
      onMessage: (_, turn) =>
        turn.attempt === 1 ? turn.stream(pieces('half', broken.opened)) : turn.reply('sorry'),
    });
    await say('go');
    broken.fail(new Error('Boom.'));
    await clock.advance(1000);
    expect(shown()).toEqual(['half', 'sorry']);
  });

  test('that the handler did not await still fails the turn when it breaks off', async () => {
    const { say, clock, shown } = await startAgent({
      onMessage(_, turn) {
        void turn.stream(
          turn.attempt === 1 ? pieces(() => new Promise(setImmediate), boom) : ['whole'],
        );
      },
    });
    await say('go');
    await clock.advance(1000);
    expect(shown()).toEqual(['whole']);
  });

  test('waits out rate limits on its final edit without spending attempts', async () => {
    let limits = 3;
    const end = gate();
    const { say, clock, shown } = await startAgent({
      sending: { maxAttempts: 1 },
      answer(call, perform) {
        if (call.verb !== 'edit' || limits-- <= 0) return perform();
        throw new PlatformMessageRejectedError('Slow.', { retryable: true, retryAfterMs: 10_000 });
      },
      onMessage: (_, turn) => turn.stream(pieces('a', end.opened, 'b')),
    });
    await say('go');
    end.open();
    await clock.advance(29_999);
    expect(shown()).toEqual(['a']);
    await clock.advance(1);
    expect(shown()).toEqual(['ab']);
  });

  test('edits in plain text when the markup of its final text is refused', async () => {
    const end = gate();
    const { say, clock, calls, shown } = await startAgent({
      answer(call, perform) {
        if (call.verb !== 'edit' || call.plain) return perform();
        throw new PlatformMessageRejectedError('Markup.', { retryable: false, markup: true });
      },
      onMessage: (_, turn) => turn.stream(pieces('a', end.opened, '*')),
    });
    await say('go');
    end.open();
    await clock.advance(0);
    expect([shown(), calls.at(-1).plain]).toEqual([['a*'], true]);
  });

  test.each([
    ['text', 'use turn.reply'],
    [[{ delta: 'a' }], 'Map each piece to its text'],
  ])('refuses the source %j', async (source, remedy) => {
    const { say, dead } = await startAgent({
      retryPolicy: { maxAttempts: 1 },
      onMessage: (_, turn) => turn.stream(source),
    });
    await say('go');
    expect((await dead())[0].lastError).toContain(remedy);
  });
});

describe('a control event', () => {
  const controls = {
    isControl: ({ text }) => ['stop', 'yes', 'no'].includes(text),
    onControl({ text }, control) {
      if (!control.running) return control.reply('nothing is running');
      if (text !== 'stop') return control.forward();
      control.cancel();
      control.reply('stopped');
    },
  };

  test('passes a busy lane and a full limit, and cancels with no retry and no commit', async () => {
    const heard = [];
    const { say, clock, shown, unfinished, dead } = await startAgent({
      ...controls,
      concurrency: 1,
      async onMessage({ text }, turn) {
        heard.push([text, turn.state]);
        if (text !== 'work') return;
        turn.state = 'changed';
        turn.reply('done');
        await turn.stream(pieces('half', ' of', never));
      },
    });
    await say('work');
    await say('next');
    await say('stop', { to: 'elsewhere' });
    await say('stop');
    await clock.advance(10_000);
    expect(shown()).toEqual(['half', 'nothing is running', 'stopped']);
    expect(heard).toEqual([
      ['work', undefined],
      ['next', undefined],
    ]);
    expect([await unfinished(), await dead()]).toEqual([[], []]);
  });

  test('is handled once however often it arrives, and has no state to write', async () => {
    const onControl = vi.fn();
    const { say } = await startAgent({ onControl });
    for (let copy = 0; copy < 2; copy++) await say('press', { id: 'b', control: true });
    expect(onControl).toHaveBeenCalledTimes(1);
    expect(onControl.mock.calls[0][1]).not.toHaveProperty('state');
  });

  test('is refused like any other event while the backlog is full', async () => {
    const { say } = await startAgent({ ...controls, backlog: { maxEvents: 1 }, onMessage: never });
    await say('work');
    await expect(say('stop')).rejects.toMatchObject({ code: 'backlog_full' });
  });

  test('is an ordinary message without a handler of its own', async () => {
    const { say, shown } = await startAgent({});
    await say('press', { control: true });
    expect(shown()).toEqual(['press']);
  });

  test('reaches the turn that awaits it, which keeps its slot and is not timed meanwhile', async () => {
    const { say, clock, shown } = await startAgent({
      ...controls,
      concurrency: 1,
      turnTimeoutMs: 100,
      async onMessage({ text }, turn) {
        turn.reply(text === 'ask' ? `${(await turn.nextControl()).text} ${turn.attempt}` : text);
      },
    });
    await say('ask');
    await say('other', { to: 'elsewhere' });
    await clock.advance(60_000);
    expect(shown()).toEqual([]);
    await say('yes');
    expect(shown()).toEqual(['yes 1', 'other']);
  });

  test('is kept until the turn commits, so a restarted turn gets the same answers in order', async () => {
    const onMessage = (finish) => async (_, turn) => {
      await turn.send('may I?');
      const answers = [await turn.nextControl(), await turn.nextControl()];
      await finish(turn);
      turn.reply(answers.map(({ text }) => text).join());
    };
    const first = await startAgent({
      ...controls,
      onMessage: onMessage((turn) => aborted(turn.signal)),
    });
    const store = { ...first.store, close: async () => {} };
    for (const text of ['ask', 'yes', 'no']) await first.say(text);
    const [{ id }] = await first.unfinished();
    await first.stop();
    const second = await startAgent({
      ...controls,
      store,
      clock: first.clock,
      onMessage: onMessage(() => {}),
    });
    expect([first.shown(), second.shown()]).toEqual([['may I?'], ['yes,no']]);
    expect(JSON.stringify(await second.inbox.find({ id }))).not.toContain('yes');
  });

  test('may never come: the wait times out, and the time limit runs again', async () => {
    let answer, signal;
    const { say, clock } = await startAgent({
      ...controls,
      turnTimeoutMs: 100,
      onMessage(_, turn) {
        [answer, signal] = [watch(turn.nextControl({ timeoutMs: 500 })), turn.signal];
        return never();
      },
    });
    await say('ask');
    await clock.advance(599);
    expect([answer, signal.aborted]).toEqual([{ state: 'resolved', value: undefined }, false]);
    await clock.advance(1);
    expect(signal.aborted).toBe(true);
  });

  test('that cancels ends a wait for another', async () => {
    let answer;
    const { say } = await startAgent({
      ...controls,
      onMessage: (_, turn) => ((answer = watch(turn.nextControl())), never()),
    });
    await say('ask');
    await say('stop');
    expect(answer).toMatchObject({ state: 'rejected', value: { code: 'delivery_superseded' } });
  });

  test('is asked about again if its turn ended first, and spares a later one', async () => {
    const [turnEnds, decided] = [gate(), gate()];
    const { say, clock, shown, unfinished } = await startAgent({
      ...controls,
      onControl: (...given) => decided.opened.then(() => controls.onControl(...given)),
      onMessage: ({ text }) => (text === 'first' ? turnEnds.opened : never()),
    });
    await say('first');
    await say('stop');
    await clock.advance(1);
    await say('second');
    turnEnds.open();
    await clock.advance(0);
    decided.open();
    await clock.advance(0);
    expect([shown(), (await unfinished()).length]).toEqual([['nothing is running'], 1]);
  });
});

describe('merging', () => {
  const by = (id) => ({ author: { id } });
  const onMessage = ({ text }, turn) => turn.reply(`${turn.messages.length}: ${text}`);

  test('makes one turn of a burst once it is quiet, and completes all of it', async () => {
    const { say, clock, shown, unfinished } = await startAgent({
      merge: { windowMs: 100 },
      onMessage,
    });
    await say('a');
    await clock.advance(60);
    await say('b');
    await clock.advance(99);
    expect(shown()).toEqual([]);
    await clock.advance(1);
    expect([shown(), await unfinished()]).toEqual([['2: a\nb'], []]);
  });

  test('joins only consecutive messages of one author and conversation, up to the limit', async () => {
    const { say, clock, shown } = await startAgent({
      merge: { windowMs: 100, maxMessages: 2 },
      onMessage,
    });
    await say('far', { ...by('x'), to: 'elsewhere' });
    for (const text of ['x1', 'y1', 'x2', 'x3', 'x4']) await say(text, by(text[0]));
    await clock.advance(100);
    expect(shown().filter((text) => text !== '1: far')).toEqual([
      '1: x1',
      '1: y1',
      '2: x2\nx3',
      '1: x4',
    ]);
  });

  test('does not wait for ever on someone who keeps writing', async () => {
    const { say, clock, shown } = await startAgent({
      merge: { windowMs: 100, maxWaitMs: 150 },
      onMessage,
    });
    for (const text of ['a', 'b', 'c']) await say(text).then(() => clock.advance(50));
    expect(shown()).toEqual(['3: a\nb\nc']);
  });

  test('completes nothing of a turn that fails, and blames no message for another', async () => {
    const { say, clock, shown, dead } = await startAgent({
      merge: { windowMs: 100 },
      retryPolicy: { maxAttempts: 2 },
      onMessage: ({ text }, turn) => (text.includes('bad') ? boom() : turn.reply(text)),
    });
    for (const text of ['good', 'bad', 'fine']) await say(text);
    await clock.advance(10_000);
    expect([shown(), (await dead()).length]).toEqual([['good', 'fine'], 1]);
  });

  test('is cancelled whole', async () => {
    const { say, clock, unfinished } = await startAgent({
      merge: { windowMs: 100 },
      onMessage: never,
      onControl: (_, control) => control.cancel(),
    });
    for (const text of ['a', 'b']) await say(text);
    await clock.advance(100);
    await say('stop', { control: true });
    expect(await unfinished()).toEqual([]);
  });
});

test('a message past the backlog age is a dead letter, which a retry answers after all', async () => {
  const held = gate();
  const { say, clock, shown, dead, inbox } = await startAgent({
    maxBacklogAgeMs: 1000,
    onMessage: ({ text }, turn) => held.opened.then(() => turn.reply(text)),
  });
  await say('running');
  await say('old');
  await clock.advance(1001);
  await say('young');
  held.open();
  await clock.advance(0);
  const [letter] = await dead();
  expect(letter).toMatchObject({ reason: 'too-old', payload: expect.stringContaining('old') });
  await inbox.resubmit({ now: clock.now(), id: letter.id });
  await clock.advance(0);
  expect(shown()).toEqual(['running', 'young', 'old']);
});
