/** An answer belongs to the question that was shown. */
import { createSteppingClock, createTestRuntime } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { aborted, never } from '../channels/harness.ts';
import { faultyStore, gate, startBot } from '../support/chat-platform.ts';

const MINUTE = 60_000;
const forward = (_, control) => (control.running ? control.forward() : control.reply('idle'));
const withButtons = (text) => ({ text, channelData: { buttons: [[{ value: 'yes' }]] } });

async function start(onMessage, options?) {
  const bot = await createTestRuntime({ onMessage, onControl: forward, ...options });
  let presses = 0;
  const idOf = (text) => bot.replies.findLast((reply) => reply.text === text).id;
  return {
    ...bot,
    answer: (text = 'yes') => bot.post(text, { control: true }),
    press: (on) => bot.post('yes', { control: true, id: `${idOf(on)}:${++presses}` }),
  };
}

/** Runtimes that follow one another on one store and one platform's numbering. */
function deployment() {
  const store = { ...faultyStore(), close: async () => {} };
  const clock = createSteppingClock();
  const isControl = ({ text }) => text === 'yes' || text === 'no';
  const boot = (options) =>
    startBot({ store, clock, isControl, onControl: forward, stopTimeoutMs: 0, ...options });
  return { store, clock, boot };
}

/** Asks, and says what it heard. */
const ask = (question, options?) => async (message, turn) => {
  await turn.send(typeof question === 'function' ? question(message, turn) : question);
  turn.reply(`${message.text}: ${(await turn.nextControl(options))?.text}`);
};

describe('a rerun', () => {
  test('posts a question that differs, and leaves the same one alone', async () => {
    let target = 'cache';
    const bot = await start(ask(() => `Delete the ${target}?`));
    expect(await bot.say('clean')).toEqual(['Delete the cache?']);
    expect(await bot.crash()).toEqual([]);
    for (target of ['backups', 'cache']) {
      expect(await bot.crash()).toEqual([`Delete the ${target}?`]);
      expect(await bot.crash()).toEqual([]);
    }
    expect(await bot.answer()).toEqual(['clean: yes']);
  });

  /** Crashes once the first run has its answer. */
  async function answerThenCrash(speak) {
    const bot = await start(async (_, turn) => {
      const [answer] = await speak(turn, turn.attempt === 1);
      if (turn.attempt === 1) await never();
      turn.reply(`heard ${answer.text}`);
    });
    await bot.say('clean');
    await bot.answer();
    return { bot, posted: await bot.crash() };
  }
  const sending = (list) => async (turn, isFirst) => {
    for (const each of list(isFirst)) await turn.send(...[each].flat());
    return [await turn.nextControl()];
  };

  test.each([
    ['its text', sending((first) => ['Hello', first ? 'Cache?' : 'Backups?']), ['Backups?']],
    ['what led up to it', sending((first) => [first ? 'A' : 'B', 'Sure?']), ['B', 'Sure?']],
    ['its key', sending((first) => [first ? ['A?', { key: 'a' }] : ['B?', { key: 'b' }]]), ['B?']],
    ['a further send', sending((first) => (first ? ['A?'] : ['A?', 'And B?'])), ['And B?']],
    ['a missing send', sending((first) => (first ? ['A?', 'Or B?'] : ['A?'])), ['A?']],
    [
      'its buttons',
      sending((first) => [{ text: 'Go?', channelData: { buttons: [first] } }]),
      ['Go?'],
    ],
    [
      'a send made after the wait began',
      (turn, first) => Promise.all([turn.nextControl(), turn.send(first ? 'A?' : 'B?')]),
      ['B?'],
    ],
    [
      'one send among hundreds',
      sending((first) => [...Array(150).keys()].map(String).concat(first ? 'A' : 'B', 'Sure?')),
      ['B', 'Sure?'],
    ],
  ])('drops the answer to a question that differs in %s', async (_, speak, expected) => {
    const { bot, posted } = await answerThenCrash(speak);
    expect(posted).toEqual(expected);
    expect(await bot.crash()).toEqual([]);
    expect(await bot.answer('no')).toEqual(['heard no']);
  });

  test('fails rather than wait behind the old text, if a hook cancels the new', async () => {
    const { boot, clock } = deployment();
    const first = await boot({ onMessage: ask('Cache?') });
    await first.say('clean');
    await first.stop();
    const hooked = gate();
    const second = await boot({
      retryPolicy: { maxAttempts: 1 },
      onMessage: (...given) => hooked.opened.then(() => ask('Backups?')(...given)),
    });
    second.runtime.hooks.on('message_sending', () => ({ cancel: true }));
    hooked.open();
    await clock.advance(0);
    expect(await second.dead()).toMatchObject([
      { lastError: expect.stringContaining('still shows the old one') },
    ]);
  });

  test.each([
    ['adds a notice', (first) => (first ? ['A?'] : [['Again', { key: 'n' }], 'A?']), ['Again']],
    ['does not ask again', (first) => (first ? ['A?'] : []), []],
  ])('keeps the answer if it only %s', async (_, list, expected) => {
    const { posted } = await answerThenCrash(sending(list));
    expect(posted).toEqual([...expected, 'heard yes']);
  });

  test('asks again whatever followed a changed question, and keeps what came before', async () => {
    const bot = await start(async (_, turn) => {
      const answers = [];
      for (const question of ['Start?', `Plan ${Math.min(turn.attempt, 2)}?`, 'Sure?']) {
        await turn.send(question);
        answers.push((await turn.nextControl()).text);
      }
      if (turn.attempt === 1) await never();
      turn.reply(answers.join());
    });
    await bot.say('go');
    for (const text of ['a', 'b', 'c']) await bot.answer(text);
    expect(await bot.crash()).toEqual(['Plan 2?']);
    expect(await bot.answer('d')).toEqual(['Sure?']);
    expect(await bot.answer('e')).toEqual(['a,d,e']);
  });

  test('takes no answer that the platform held from before the change', async () => {
    const { boot, clock } = deployment();
    const first = await boot({ onMessage: ask('Cache?') });
    await first.say('clean');
    await first.stop();
    const timestamp = clock.now();
    await clock.advance(5000);
    const second = await boot({ onMessage: ask('Backups?') });
    await second.say('yes', { timestamp });
    await second.say('no', { timestamp: clock.now() });
    expect(second.texts()).toEqual(['Backups?', 'clean: no']);
    expect(second.logs).toMatchObject([{ level: 'warn', reason: 'the question has changed' }]);
  });

  test('reads the answers that version 0.1.0 stored', async () => {
    const { boot, clock } = deployment();
    const first = await boot({ onMessage: ask('Go?'), onControl: undefined, isControl: undefined });
    await first.say('deploy');
    await first.stop();
    const now = clock.now();
    const claim = { limit: 1, leaseMs: 1000 };
    const { claims } = await first.inbox.exchange({ now, writes: [], claim });
    const progress = JSON.stringify([{ id: 'a', conversation: { id: 'room' }, text: 'yes' }]);
    const settlement = { kind: 'release', refund: true, progress };
    await first.inbox.exchange({ now, writes: [{ token: claims[0].token, settlement }] });
    expect((await boot({ onMessage: ask('Go?') })).texts()).toEqual(['deploy: yes']);
  });
});

describe('a press', () => {
  const askWithButtons = ask(({ text }) => withButtons(`${text}?`));

  test('does not answer the next message, even after a crash', async () => {
    const bot = await start(askWithButtons);
    await bot.say('a');
    await bot.say('b');
    expect(await bot.press('a?')).toEqual(['a: yes', 'b?']);
    expect(await bot.press('a?')).toEqual([]);
    await bot.crash();
    expect(await bot.press('a?')).toEqual([]);
    expect(await bot.press('b?')).toEqual(['b: yes']);
  });

  test('on a sent button reaches no later turn, and one on a reply does', async () => {
    const bot = await start(async ({ text }, turn) => {
      if (text === 'wait') return turn.reply((await turn.nextControl()).text);
      await turn.send(withButtons('sent'));
      turn.reply(withButtons('replied'));
    });
    await bot.say('menu');
    await bot.say('wait');
    expect(await bot.press('sent')).toEqual([]);
    expect(await bot.press('replied')).toEqual(['yes']);
  });

  test('on a question from long ago answers nothing', async () => {
    const bot = await start(askWithButtons);
    for (let n = 0; n <= 100; n++) await bot.say(`q${n}`).then(() => bot.press(`q${n}?`));
    await bot.say('last');
    expect(await bot.press('q0?')).toEqual([]);
    expect(await bot.press('last?')).toEqual(['last: yes']);
  });

  test('that outruns its receipt answers only its own question', async () => {
    const posted = gate();
    const bot = await startBot({
      onMessage: askWithButtons,
      onControl: forward,
      answer: (_, post) => posted.opened.then(post),
    });
    await bot.say('a');
    await bot.say('b');
    for (const id of ['p1:1', 'p1:2']) await bot.say('yes', { id, control: true });
    posted.open();
    await bot.clock.advance(0);
    expect(bot.texts()).toEqual(['a?', 'a: yes', 'b?']);
  });

  test('on a question that a rerun has replaced does not count', async () => {
    const bot = await start(ask((_, { attempt }) => withButtons(`Plan ${attempt}?`)));
    await bot.say('go');
    await bot.crash();
    expect(await bot.press('Plan 1?')).toEqual([]);
    expect(await bot.press('Plan 2?')).toEqual(['go: yes']);
  });

  test('may be repeated on a menu, until the turn shows other buttons', async () => {
    const bot = await start(async (_, turn) => {
      for (const next of [withButtons('Menu'), 'Added', withButtons('Pay?')]) {
        await turn.send(next);
        await turn.nextControl();
      }
      turn.reply('Paid');
    });
    await bot.say('shop');
    expect(await bot.press('Menu')).toEqual(['Added']);
    expect(await bot.press('Menu')).toEqual(['Pay?']);
    expect(await bot.press('Menu')).toEqual([]);
    expect(await bot.press('Pay?')).toEqual(['Paid']);
  });

  test('that is repeated at once does not answer a question that was still to come', async () => {
    const worked = gate();
    const bot = await start(async (message, turn) => {
      await askWithButtons(message, turn);
      await worked.opened;
      await ask('Type yes to wipe')(message, turn);
    });
    await bot.say('step');
    await bot.press('step?');
    await bot.press('step?');
    worked.open();
    expect(await bot.advance(0)).toEqual(['Type yes to wipe']);
    expect(await bot.answer('no')).toEqual(['step: yes', 'step: no']);
  });

  test('on a reply does not answer a question that has buttons of its own', async () => {
    const bot = await start(async (message, turn) => {
      await askWithButtons(message, turn);
      turn.reply(withButtons('Helpful?'));
    });
    await bot.say('a');
    await bot.press('a?');
    await bot.say('b');
    expect(await bot.press('Helpful?')).toEqual([]);
    expect(await bot.press('b?')).toEqual(['b: yes', 'Helpful?']);
  });

  test('counts where the adapter does not say what was pressed', async () => {
    const bot = await start(askWithButtons, { retention: { completedMaxEntries: 1 } });
    for (const text of ['a', 'b', 'c']) {
      await bot.say(text);
      expect(await bot.post('yes', { control: true, id: `cb:${text}` })).toEqual([`${text}: yes`]);
    }
  });
});

test.each([
  ['does not answer it', undefined, ['Go?']],
  ['is still there for a poll', { timeoutMs: 0 }, ['Go?', 'deploy: yes']],
])('an event from before the question %s', async (_, options, expected) => {
  const thought = gate();
  const bot = await start((...given) => thought.opened.then(() => ask('Go?', options)(...given)));
  await bot.post('deploy');
  await bot.answer();
  thought.open();
  expect(await bot.advance(0)).toEqual(expected);
});

test.each([
  ['does not answer one with buttons', withButtons('Go?'), ['Go?']],
  ['is kept for one without', 'Go?', ['Go?', 'deploy: yes']],
])('an event between a notice and the question %s', async (_, question, expected) => {
  const thought = gate();
  const bot = await start(async (message, turn) => {
    await turn.send('Working');
    await thought.opened;
    await ask(question)(message, turn);
  });
  await bot.post('deploy');
  await bot.answer();
  thought.open();
  expect(await bot.advance(0)).toEqual(expected);
});

test('a second yes that outlasts its turn does not answer the next', async () => {
  const decided = gate();
  let calls = 0;
  const bot = await start(
    ask(({ text }) => `${text}?`),
    { onControl: async (...given) => (++calls === 1 && (await decided.opened), forward(...given)) },
  );
  await bot.post('a');
  await bot.post('b');
  await bot.answer();
  expect(await bot.answer()).toEqual(['a: yes', 'b?']);
  decided.open();
  expect(await bot.advance(0)).toEqual([]);
  expect(await bot.answer('no')).toEqual(['b: no']);
});

describe('a deadline', () => {
  const askInTime = ask('Go?', { timeoutMs: 10 * MINUTE });

  test('holds across a crash', async () => {
    const bot = await start(askInTime);
    await bot.say('deploy');
    await bot.advance(9 * MINUTE);
    await bot.crash();
    expect(await bot.advance(MINUTE - 1)).toEqual([]);
    expect(await bot.advance(1)).toEqual(['deploy: undefined']);
  });

  test('that has passed stays passed, and takes no answer from a later question', async () => {
    const bot = await start(async (_, turn) => {
      const answers = [];
      for (const question of ['A?', 'B?']) {
        await turn.send(question);
        answers.push((await turn.nextControl({ timeoutMs: 1000 }))?.text);
      }
      if (turn.attempt === 1) await never();
      turn.reply(JSON.stringify(answers));
    });
    await bot.say('go');
    await bot.advance(1000);
    await bot.answer();
    expect(await bot.crash()).toEqual(['[null,"yes"]']);
  });

  test('is not stretched by a wall clock that was set back', async () => {
    const { boot, clock } = deployment();
    const first = await boot({ onMessage: askInTime });
    await first.say('deploy');
    await first.stop();
    clock.stepWall(-60 * MINUTE);
    const second = await boot({ onMessage: askInTime });
    await clock.advance(10 * MINUTE);
    expect(second.texts()).toEqual(['deploy: undefined']);
  });
});

test('an answer counts after the wall clock was set back', async () => {
  const { boot, clock } = deployment();
  const bot = await boot({ onMessage: ask('Go?') });
  await bot.say('deploy');
  clock.stepWall(-60 * MINUTE);
  await bot.say('yes');
  expect(bot.texts()).toEqual(['Go?', 'deploy: yes']);
});

describe('a turn that a restart interrupted', () => {
  /** Restarts with one slot, which another conversation has until `busy` opens. */
  async function restartBehind(onMessage) {
    const { boot, clock } = deployment();
    const busy = gate();
    const handle = (wait) => (message, turn) =>
      message.text === 'work' ? wait(turn) : onMessage(message, turn);
    const first = await boot({ onMessage: handle((turn) => aborted(turn.signal)) });
    await first.say('work', { to: 'elsewhere' });
    await first.say('deploy');
    await first.stop();
    const bot = await boot({ concurrency: 1, onMessage: handle(() => busy.opened) });
    async function rerun() {
      busy.open();
      await clock.advance(5000);
      return bot.texts();
    }
    return { bot, clock, rerun };
  }

  test('is given the answers that came before its rerun, in order', async () => {
    const { bot, clock, rerun } = await restartBehind(async (_, turn) => {
      await turn.send('Go?');
      turn.reply(`${(await turn.nextControl()).text} ${(await turn.nextControl()).text}`);
    });
    await bot.say('yes');
    await clock.advance(1100);
    await bot.say('no');
    await clock.advance(170);
    expect(await rerun()).toEqual(['yes no']);
  });

  test.each([
    [9, 'deploy: yes'],
    [11, 'deploy: undefined'],
  ])('judges by its deadline an answer of second %i', async (second, said) => {
    const { bot, clock, rerun } = await restartBehind(ask('Go?', { timeoutMs: 10_000 }));
    await clock.advance(second * 1000);
    await bot.say('yes');
    await clock.advance(3100);
    expect(await rerun()).toEqual([said]);
  });

  test('is found by a control event that checks again between its claim and its start', async () => {
    const { store, clock, boot } = deployment();
    const [busy, listed] = [gate(), gate()];
    const first = await boot({ onMessage: (_, turn) => aborted(turn.signal) });
    await first.say('work', { to: 'elsewhere' });
    await first.say('deploy');
    await first.stop();
    /** Holds up the read of the burst, which comes before the handler. */
    function queue(address) {
      const rows = store.queue(address);
      const list = (query) =>
        query.lane === 'room' ? listed.opened.then(() => rows.list(query)) : rows.list(query);
      return { ...rows, list };
    }
    const bot = await boot({
      store: { ...store, queue },
      concurrency: 1,
      merge: { windowMs: 0 },
      onMessage: ({ text }, turn) => (text === 'work' ? busy.opened : aborted(turn.signal)),
      onControl: (_, control) => control.reply(`running: ${control.running}`),
    });
    await bot.say('no');
    busy.open();
    await clock.advance(1000);
    listed.open();
    await clock.advance(1000);
    expect(bot.texts()).toEqual(['running: true']);
  });
});

describe('a turn that only waits', () => {
  test('is not set aside by crashes', async () => {
    const bot = await start(ask('Go?'), { retryPolicy: { maxAttempts: 3 } });
    await bot.say('deploy');
    for (let n = 0; n < 10; n++) await bot.crash();
    expect(await bot.answer()).toEqual(['deploy: yes']);
  });

  test('holds no other turn back after two crashes, and still takes its answer', async () => {
    const bot = await start(async (message, turn) => {
      if (message.text === 'deploy') return ask('Go?')(message, turn);
      await new Promise((resolve) => bot.clock.setTimeout(resolve, 2000));
      turn.reply('worked');
    });
    await bot.say('deploy');
    for (let n = 0; n < 20; n++) await bot.post('work', { conversation: `chat${n}` });
    await bot.crash();
    await bot.crash();
    expect(await bot.advance(22_000)).toEqual(Array(20).fill('worked'));
    expect(await bot.answer()).toEqual(['deploy: yes']);
  });

  test.each([
    ['after its answer', (turn) => turn.nextControl().then(never), 3],
    ['beside a wait, in the end', (turn) => Promise.race([turn.nextControl(), never()]), 25],
  ])('is set aside if it keeps dying %s', async (_, act, crashes) => {
    const bot = await start((__, turn) => act(turn), { retryPolicy: { maxAttempts: 3 } });
    await bot.post('deploy');
    if (crashes === 3) await bot.answer();
    for (let n = 0; n < crashes; n++) await bot.crash();
    expect(bot.events.filter(({ type }) => type === 'ingress.dead')).toHaveLength(1);
  });
});

describe('a burst', () => {
  const merge = { windowMs: 100 };

  async function sayAll(messages, options?) {
    const heard = [];
    const bot = await startBot({
      merge,
      onMessage: ({ text }, turn) => void heard.push([text, turn.messages.length]),
      ...options,
    });
    for (const [n, [text, more]] of messages.entries())
      await bot.say(text, { eventId: `e${n}`, ...more });
    await bot.clock.advance(10_000);
    expect(await bot.inbox.list({ state: 'unfinished', limit: 1 })).toEqual([]);
    return heard;
  }

  test('has an edit in the place of its original', async () => {
    const said = [['pay 100', { id: '1' }], ['to Ada'], ['pay 10', { id: '1' }]];
    expect(await sayAll(said)).toEqual([['pay 10\nto Ada', 2]]);
  });

  test('keeps an edit that came ahead of its original', async () => {
    const said = [
      ['pay 10', { id: '1', timestamp: 2 }],
      ['pay 100', { id: '1', timestamp: 1 }],
    ];
    expect(await sayAll(said)).toEqual([['pay 10', 1]]);
  });

  test('keeps the edit on its last attempt', async () => {
    const heard = [];
    await sayAll([['pay 100', { id: '1' }], ['to Ada'], ['pay 10', { id: '1' }]], {
      retryPolicy: { maxAttempts: 2 },
      onMessage: ({ text }) => (heard.push(text) === 1 ? Promise.reject(new Error('No.')) : 0),
    });
    expect(heard).toEqual(['pay 10\nto Ada', 'pay 10', 'to Ada']);
  });

  test('does not grow once it has asked', async () => {
    const bot = await start(ask('Go?'), { merge });
    await bot.say('tidy');
    await bot.advance(100);
    await bot.say('and delete the backups');
    await bot.crash();
    expect(await bot.answer()).toEqual(['tidy: yes']);
  });
});
