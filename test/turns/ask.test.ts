import { PermanentError } from 'hawser';
import { expect, test } from 'vitest';
import { describeOnStores, latch, probing, YES_NO, type World } from './world.ts';

const DAY = 86_400_000;

/** "ask a" asks the question `a`, and "unask a" closes it. "wait" holds the conversation until `busy` opens. */
function asking(options = {}, busy = latch()) {
  return {
    async onMessage({ text }, turn) {
      const [verb, name] = text.split(' ');
      if (verb === 'ask')
        turn.ask(name, `${name}?`, { choices: YES_NO, data: { name }, ...options });
      if (verb === 'unask') turn.unask(name);
      if (verb === 'wait') await busy.opened;
    },
    onEvent() {},
  };
}

const answers = ({ events }: World) => events.map(({ name, value }) => `${name} ${value}`);
const heard = (world: World) => world.heard.map(({ text }) => text);

describeOnStores('questions as text', (start) => {
  test.each(['yes', '  YES\n', 'no WAY', 'No'])(
    '%j answers once, and is no message',
    async (text) => {
      const world = await start(asking());
      await world.tell('ask a');
      expect(world.texts()).toEqual(['a?\n\n• Yes\n• No way']);
      await world.restart();
      await world.tell('maybe');
      await world.tell(text);
      await world.tell('yes');
      const value = /y.s/i.test(text) ? 'yes' : 'no';
      expect(world.events).toMatchObject([
        {
          kind: 'answer',
          name: 'a',
          value,
          timedOut: false,
          data: { name: 'a' },
          author: { id: 'ann' },
        },
      ]);
      expect(heard(world)).toEqual(['ask a', 'maybe', 'yes']);
    },
  );

  test('an open question holds no slot', async () => {
    const world = await start({ ...asking(), concurrency: 1 });
    for (const to of ['x', 'y', 'z']) await world.tell('ask a', { to });
    await world.tell('yes', { to: 'y' });
    expect(world.events).toMatchObject([{ conversation: { id: 'y' } }]);
  });

  test('what is early, old, edited, elsewhere or by another author is an ordinary message', async () => {
    const sending = latch();
    const world = await start(asking({ from: 'ann' }));
    await world.tell('first');
    world.beforeSend = () => sending.opened;
    await world.runtime.send({ endpoint: 'chat~default', id: 'room' }, 'holds the question back');
    await Promise.all([world.say('ask a'), world.say('yes')]);
    await expect.poll(() => world.heard.length).toBe(3);
    await world.say('YES');
    await expect.poll(() => world.heard.length).toBe(4);
    sending.open();
    await world.idle();
    await world.tell('Yes', { timestamp: Date.now() - 60_000 });
    await world.tell('Yes', { isEdit: true });
    await world.tell('Yes', { threadId: 'aside' });
    await world.tell('Yes', { author: 'bob' });
    expect([world.heard.length, answers(world)]).toEqual([8, []]);
    await world.tell('no', { timestamp: Math.floor(Date.now() / 1000) * 1000 });
    expect(answers(world)).toEqual(['a no']);
  });

  test('a message that fits two questions answers neither', async () => {
    const world = await start(asking());
    for (const text of ['ask a', 'ask b', 'yes', 'unask a', 'no']) await world.tell(text);
    expect([answers(world), heard(world)]).toEqual([
      ['b no'],
      ['ask a', 'ask b', 'yes', 'unask a'],
    ]);
  });

  test('an answer is recognised before isControl, onControl and merge', async () => {
    const busy = latch();
    const [asked, controls]: string[][] = [[], []];
    const world = await start({
      ...asking({}, busy),
      merge: { windowMs: 0 },
      isControl: ({ text }) => (asked.push(text), text === 'no'),
      onControl: ({ text }) => controls.push(text),
    });
    await world.tell('ask a');
    await world.say('wait');
    await expect.poll(() => world.heard.length).toBe(2);
    await Promise.all(['x', 'no', 'no', 'y', 'z'].map((text) => world.say(text)));
    expect(asked).toEqual(['ask a', 'wait', 'x', 'y', 'z']);
    busy.open();
    await world.idle();
    expect(heard(world)).toEqual(['ask a', 'wait', 'x', 'y\nz']);
    expect([answers(world), controls]).toEqual([['a no'], ['no']]);
  });

  test('a choice typed by somebody who may not answer is still a control event', async () => {
    const world = await start({
      ...asking({ from: 'bob' }),
      isControl: ({ text }) => text === 'no',
      onControl: (_, control) => control.cancel(),
    });
    await world.tell('ask a');
    await world.say('wait');
    await expect.poll(() => world.heard.length).toBe(2);
    await world.tell('no');
    expect(answers(world)).toEqual([]);
  });

  test("an operator's retry does not make an answer of a message that fitted two questions", async () => {
    const bot = asking();
    const world = await start({
      onMessage: (message, turn) =>
        message.text === 'yes'
          ? Promise.reject(new PermanentError('Which?'))
          : bot.onMessage(message, turn),
      onEvent() {},
    });
    for (const text of ['ask a', 'ask b', 'yes', 'unask a']) await world.tell(text);
    await world.store.ingressQueue({ channel: 'chat' }).resubmit('room/m3');
    await world.idle();
    expect(world.events.map(({ kind }) => kind)).toEqual(['failure', 'failure']);
  });

  test('an answer counts although the clock was set back after its question', async () => {
    const world = await start(asking());
    await world.tell('ask a');
    world.step(-60_000);
    await world.tell('yes');
    expect(answers(world)).toEqual(['a yes']);
  });

  test('without isControl too, an answer ends a burst', async () => {
    const world = await start({ ...asking(), merge: { windowMs: 0 } });
    await world.tell('ask a');
    await Promise.all(['x', 'yes', 'y'].map((text) => world.say(text)));
    await world.idle();
    expect([answers(world), heard(world)]).toEqual([['a yes'], ['ask a', 'x', 'y']]);
  });

  test('it times out once, and a later answer is a message', async () => {
    const world = await start(asking({ timeoutMs: DAY }));
    await world.tell('ask a');
    world.step(DAY);
    await world.say('yes');
    await expect.poll(() => world.events).toMatchObject([{ timedOut: true, data: { name: 'a' } }]);
    await world.idle();
    expect([answers(world), heard(world)]).toEqual([['a undefined'], ['ask a', 'yes']]);
  });

  test('an answer stored before the deadline wins, although it is handled after', async () => {
    const busy = latch();
    const world = await start(asking({ timeoutMs: DAY }, busy));
    await world.tell('ask a');
    await world.say('wait');
    await world.say('yes');
    await world.restart(2 * DAY);
    await expect.poll(() => world.runtime.status().endpoints[0].inbox.backlog).toBe(3);
    busy.open();
    await world.idle();
    expect(answers(world)).toEqual(['a yes']);
  });

  test('an answer whose turn fails for good has still closed its question', async () => {
    const world = await start({
      ...asking(),
      onEvent({ kind }) {
        if (kind === 'answer') throw new PermanentError('No.');
      },
    });
    for (const text of ['ask a', 'yes', 'no']) await world.tell(text);
    expect(world.events).toMatchObject([
      { kind: 'answer' },
      { failed: { kind: 'answer', value: 'yes' } },
    ]);
    expect(heard(world)).toEqual(['ask a', 'no']);
  });

  test('a failed read of the questions costs an answer no attempt', async () => {
    const world = await start({ ...asking(), retryPolicy: { maxAttempts: 1 } });
    await world.tell('ask a');
    world.failingReads = 1;
    await world.tell('yes');
    expect([answers(world), await world.dead()]).toEqual([['a yes'], []]);
  });

  test('a question that cannot be sent gives an undelivered, and takes no answer', async () => {
    const world = await start(asking());
    await world.tell('ask refused');
    await world.tell('yes');
    expect(world.events).toMatchObject([{ kind: 'undelivered', name: 'refused' }]);
  });

  test('a bad call throws, with the remedy', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage, onEvent() {} }, { anonymous: true });
    const ask =
      (options, content: unknown = 'Well?') =>
      (turn) =>
        turn.ask('a', content, options);
    world.runtime.hooks.on('message_sending', () => ({ cancel: true }));
    const fill = (turn) =>
      Array.from({ length: 2001 }, (_, n) => turn.ask(`q${n}`, '?', { choices: YES_NO }));
    await expectRefusals(world, [
      [ask({ choices: YES_NO, from: 'ann' }), /names no authors/],
      [ask({ choices: [] }), /choices/],
      [ask({ choices: ['yes'] }), /choices\[0\]: must be an object/],
      [ask({ choices: [...YES_NO, { label: 'YES ', value: 'sure' }] }), /stands for two/],
      [ask({ choices: YES_NO, timeout: 5 }), /Did you mean "timeoutMs"/],
      [ask({ choices: YES_NO }, { text: '?', channelData: { buttons: [] } }), /its own choices/],
      [fill, /at most 2000 questions/],
    ]);
    // The hook has cancelled every question's send, so nobody has seen one.
    await world.restart(0, {
      onMessage: (_, turn) => Array.from({ length: 1999 }, (_, n) => turn.unask(`q${n}`)),
    });
    for (const text of ['unask all but one', 'yes']) await world.tell(text);
    expect(answers(world)).toEqual([]);
    await world.restart(0, { onEvent: undefined });
    await expectRefusals(world, [[ask({ choices: YES_NO }), /no onEvent/]]);
  });
});

describeOnStores('questions with buttons', (start) => {
  const controls: string[] = [];
  const withControl = (options?) => ({
    ...asking(options),
    onControl: ({ text }) => controls.push(text),
  });

  test('only the first press of its own buttons, by `from`, answers', async () => {
    const world = await start(withControl({ from: 'ann' }), { buttons: true });
    await world.tell('ask a');
    const [[yes, no]] = world.sent[0].buttons;
    expect([world.texts(), yes.label]).toEqual([['a?'], 'Yes']);
    await world.say('yes');
    await world.say(yes.value);
    await world.press({ value: 'yes' });
    await world.press(yes, { author: 'bob' });
    await world.press(yes, { to: 'elsewhere' });
    await world.idle();
    expect([answers(world), world.sent[0].wasCleared]).toEqual([[], undefined]);
    await Promise.all([world.press(no), world.press(yes), world.press(no)]);
    await world.idle();
    expect([answers(world), world.sent[0].wasCleared]).toEqual([['a no'], true]);
    expect([heard(world), controls.splice(0)]).toEqual([['ask a', 'yes', yes.value], ['yes']]);
  });

  test('replacing, closing or a timeout removes the buttons, and they then do nothing', async () => {
    const world = await start(withControl({ timeoutMs: DAY }), { buttons: true });
    for (const text of ['ask a', 'ask a', 'ask b', 'unask b']) await world.tell(text);
    expect(world.sent.map(({ wasCleared }) => wasCleared)).toEqual([true, undefined, true]);
    for (const n of [0, 2]) await world.press(world.sent[n].buttons[0][0]);
    await world.idle();
    world.step(DAY);
    await world.press(world.sent[1].buttons[0][0]);
    await expect.poll(() => world.sent[1].wasCleared).toBe(true);
    await world.idle();
    expect([answers(world), world.heard.length, controls]).toEqual([['a undefined'], 4, []]);
  });

  test('choices are laid out within the limits of the platform', async () => {
    const { onMessage, expectRefusals } = probing();
    const world = await start({ onMessage, onEvent() {} }, { buttons: true });
    const ask = (labels: string[]) => (turn) =>
      turn.ask('a', '?', { choices: labels.map((label) => ({ label, value: label })) });
    await expectRefusals(world, [
      [ask('abcdefg'.split('')), /up to 6 buttons/],
      [ask(['x'.repeat(21)]), /up to 20 characters/],
      [ask('abcde'.split('')), /nothing was thrown/],
    ]);
    expect(world.sent[0].buttons.map((row) => row.length)).toEqual([2, 2, 1]);
  });
});
