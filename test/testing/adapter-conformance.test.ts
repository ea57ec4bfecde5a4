import { once } from 'node:events';
import { ConnectionError, defineAdapter, PlatformMessageRejectedError } from 'hawser';
import type { AdapterContext } from 'hawser';
import { adapterConformance } from 'hawser/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { Harness } from '../../src/testing/adapter-conformance/harness.ts';
import { eventually } from '../../src/testing/adapter-conformance/subject.ts';
import { receipt } from '../support/chat-platform.ts';
import { startWsServer } from '../support/ws-server.ts';
import { createScreen } from '../turns/screen.ts';

const PASS = 'right/pass';
const WRONG = 'wrong-pass';

/** An adapter that brings its own socket. Each flaw spoils it in one way. */
function ownSocket(url: string, flaw: string) {
  return defineAdapter({
    id: 'own',
    capabilities: ['inbound', 'outbound'],
    create({ config, ingress, logger }: AdapterContext<{ pass: string }>) {
      const { pass } = config;
      let socket: WebSocket | undefined;
      let isOpen = flaw === 'is born open' || flaw === 'dials when created';
      let count = 0;

      function offer(text: string) {
        const raw = flaw === 'stores its pass' ? `/?p=${encodeURIComponent(pass)}` : undefined;
        const message = { id: String(++count), conversation: { id: 'room' }, text, raw };
        if (isOpen) ingress.admit(message).catch(() => {});
      }

      async function start() {
        if (socket && flaw !== 'dials at each start') return;
        if (flaw === 'logs its pass') logger.debug('Dialling', { config });
        if (flaw === 'leaves a timer') {
          const timer = setInterval(() => {}, 1000);
          onTestFinished(() => clearInterval(timer));
        }
        socket = new WebSocket(url, { headers: { pass } }).on('error', () => {});
        socket.on('message', (data: Buffer) => {
          if (flaw !== 'is deaf') offer(data.toString());
          if (flaw === 'offers twice') offer(data.toString());
        });
        await once(socket, 'open').catch(() => {
          const problem = flaw === 'quotes a refused pass' ? `${pass} is wrong.` : 'Refused.';
          const kind = flaw === 'retries a refused pass' ? 'retry' : 'fatal';
          socket = flaw === 'retries a refused pass' ? undefined : socket;
          throw new ConnectionError('refused', problem, '', { verdict: { kind } });
        });
      }

      const ready = flaw === 'dials when created' ? start() : Promise.resolve();
      return ready.then(() => ({
        start,
        client: flaw === 'shows its pass in the client' ? { pass } : {},
        open: () => void (isOpen = true),
        ...(flaw !== 'outlives stop' && {
          close: () => void (isOpen &&= flaw === 'ignores close'),
        }),
        async stop() {
          if (flaw === 'cannot stop unstarted' && !socket) throw new Error('No socket.');
          if (flaw === 'hangs in stop') await new Promise(() => {});
          if (flaw === 'outlives stop') return;
          socket?.terminate();
          socket = undefined;
        },
        send({ payload }) {
          if (flaw === 'cannot send') throw new Error('No.');
          if (flaw === 'hears itself') offer(payload.text!);
          return `sent-${++count}`;
        },
      }));
    },
  });
}

async function subjectWith(flaw: string) {
  const { url, peers } = await startWsServer({
    admit: ({ headers }) => (headers.pass === PASS ? undefined : { status: 401 }),
  });
  const adapter = ownSocket(url, flaw);
  return {
    adapter: adapter({ pass: PASS }),
    refused: adapter({ pass: WRONG }),
    secrets: [PASS, WRONG],
    post: (text: string) => peers.forEach(({ socket }) => socket.send(text, () => {})),
  };
}

describe('a sound adapter with its own socket', () => {
  for (const { title, run } of adapterConformance) {
    test(title, async () => run(await subjectWith('none')));
  }
});

const checkWith = (words: string) => adapterConformance.find(({ title }) => title.includes(words))!;

const flaws = [
  ['cannot stop unstarted', 'any order', /stop failed in the order stop: No socket/],
  ['hangs in stop', 'any order', /stop failed .* never finished/],
  ['dials at each start', 'any order', /Left open after stop: a socket/],
  ['dials when created', 'before it is opened', /offered before start/],
  ['is born open', 'before it is opened', /offered before open/],
  ['is deaf', 'one turn', /never reached the handler/],
  ['cannot send', 'one turn', /never sent/],
  ['offers twice', 'one turn', /Too many turns/],
  ['hears itself', 'one turn', /own reply started a turn/],
  ['ignores close', 'while closed', /offered a message while closed/],
  ['outlives stop', 'while closed', /offered a message after stop/],
  ['outlives stop', 'no socket', /Left open after stop: a socket/],
  ['leaves a timer', 'no socket', /Left open after stop: a timer/],
  ['logs its pass', 'credential', /secrets\[0] appears in the log/],
  ['stores its pass', 'credential', /secrets\[0] appears in a stored message/],
  ['shows its pass in the client', 'credential', /secrets\[0] appears in turn.client/],
  ['quotes a refused pass', 'credential', /secrets\[1] appears in/],
  ['retries a refused pass', 'credential', /should be failed/],
] as const;

test.each(flaws)('an adapter that %s fails the check "%s"', async (flaw, words, complaint) => {
  const { run } = checkWith(words);
  const timeoutMs = /never|Left|should/.test(complaint.source) ? 1500 : undefined;
  const subject = { ...(await subjectWith(flaw)), timeoutMs, quietMs: 500 };
  await expect(run(subject)).rejects.toThrow(complaint);
});

/** An adapter with buttons and no connection. */
function buttonSubjectWith(flaw: string) {
  let admit: (text: string, more?: object) => unknown;
  let [count, removals, value] = [0, 0, ''];
  const adapter = defineAdapter({
    id: 'pressed',
    capabilities: ['inbound', 'outbound'],
    create({ ingress }) {
      admit = (text, more) =>
        ingress.admit({ id: `m${++count}`, conversation: { id: 'room' }, text, ...more });
      async function send({ payload }) {
        const buttons = payload?.channelData.buttons;
        if (flaw === 'overstates its limits' && buttons?.length > 1) throw new Error('Too many.');
        value = buttons?.[0][0].value;
        return receipt(`sent-${++count}`);
      }
      async function remove() {
        if (++removals > 1 && flaw === 'removes only once') throw new Error('Not modified.');
      }
      const buttons = { limits: { perRow: 2, rows: 2, label: 10 }, remove };
      return { message: { id: 'pressed', send: { text: send, payload: send }, buttons } };
    },
  });
  const press = (label: string) =>
    admit(flaw === 'offers the label' ? label : value, {
      control: flaw !== 'offers a plain message',
      author: flaw === 'names nobody' ? undefined : { id: 'ada' },
      conversation: { id: 'room', threadId: flaw === 'moves the press' ? '1' : undefined },
    });
  const timeoutMs = flaw === 'offers the label' ? 1500 : undefined;
  const subject = {
    adapter: adapter(),
    secrets: [],
    post: (text: string) => admit(text),
    timeoutMs,
  };
  return flaw === 'is given no press' ? subject : { ...subject, press };
}

const buttonCheck = checkWith('buttons');

test.each([
  ['is given no press', /needs a "press"/],
  ['overstates its limits', /Too many/],
  ['offers the label', /value as its text/],
  ['offers a plain message', /control: true/],
  ['names nobody', /name its author/],
  ['moves the press', /conversation of its buttons/],
  ['removes only once', /Removing them again failed: Not modified/],
])('an adapter that %s fails the check of buttons', async (flaw, complaint) => {
  await expect(buttonCheck.run(buttonSubjectWith(flaw))).rejects.toThrow(complaint);
});

/** An adapter that declares everything, on a platform that lives in the test. */
function chatSubjectWith(flaw: string) {
  const screen = createScreen();
  const { message } = screen;
  const conversation = { id: 'room' };
  let [ingress, count] = [undefined, 0];
  const post = (text: string, more = {}) =>
    ingress.admit({ id: `m${++count}`, conversation, text, ...more });
  const event = (details) => ingress.admitEvent({ id: `e${++count}`, conversation, ...details });
  const refuseRepeats = (kind: string) => (call: string) => {
    if (call.startsWith(kind) && screen.calls.filter((each) => each === call).length > 1)
      throw new PlatformMessageRejectedError('Already done.');
  };
  if (flaw.startsWith('cannot repeat')) screen.before = refuseRepeats(flaw.split(' ')[2]);
  const spoilt = {
    'mangles code': { markdown: { render: () => ({ text: 'a_b', formatting: {} }) } },
    'keeps the buttons': { edit: (context) => message.edit({ ...context, buttons: undefined }) },
    'deletes nothing': { delete: async () => {} },
    'drops files': { send: { ...message.send, media: (context) => message.send.text(context) } },
  }[flaw];
  const resolve = async (reference) => {
    const value = { kind: 'base64', value: flaw === 'downloads wrongly' ? '' : btoa('sample') };
    return { status: 'resolved', reference, value };
  };
  const adapter = defineAdapter({
    id: 'chat',
    capabilities: ['inbound', 'outbound'],
    create(context) {
      ({ ingress } = context);
      const hears = ['edit', 'mention', 'interaction', 'attachment', 'join'];
      return { message: { ...message, ...spoilt }, content: { resolve }, hears };
    },
  });
  const join = { kind: 'join', member: { id: 'bo' }, isMe: false };
  const cause = {
    edit: (text) => post(text, { isEdit: flaw !== 'hides an edit' || undefined }),
    mention: (text) => post(text, { mentionsMe: flaw !== 'misses a mention' }),
    interaction: (name) => post(`/${name}`, { raw: flaw === 'stores a token' && PASS }),
    attachment: () =>
      post('', { segments: [{ type: 'file', data: { media: { kind: 'file', value: 'f' } } }] }),
    async join() {
      await event({ ...join, ...(flaw === 'moves a join' && { conversation: { id: 'hall' } }) });
      if (flaw === 'doubles a join') await event(join);
    },
  };
  const shown = () =>
    screen.shown().map(({ text, buttons = [], files }) => ({
      text,
      buttons: buttons.flat().map(({ label }) => label),
      files: files.map(({ bytes }) => bytes),
      reactions: flaw === 'shows no reaction' ? 0 : 1,
    }));
  return {
    adapter: adapter(),
    secrets: [PASS],
    post: (text: string) => post(text),
    shown: flaw === 'is given no shown' ? undefined : shown,
    cause: flaw === 'is given no cause' ? {} : cause,
    timeoutMs: /^(mangles|keeps|deletes|drops|shows)/.test(flaw) ? 1000 : undefined,
  };
}

const chatFlaws = [
  ['is given no shown', 'Markdown', /needs a "shown"/],
  ['mangles code', 'Markdown', /A reply in Markdown.* did not show/],
  ['shows no reaction', 'Markdown', /A reaction did not show/],
  ['cannot repeat react', 'Markdown', /A reaction failed: Already done/],
  ['keeps the buttons', 'Markdown', /An edit did not show/],
  ['cannot repeat edit', 'Markdown', /An edit failed: Already done/],
  ['deletes nothing', 'Markdown', /A deletion did not show/],
  ['drops files', 'Markdown', /A file did not show/],
  ['is given no cause', 'it hears', /needs a "cause.edit"/],
  ['hides an edit', 'it hears', /The edit failed: .* as a message/],
  ['misses a mention', 'it hears', /The mention failed/],
  ['stores a token', 'it hears', /secrets\[0\] appears in a stored message/],
  ['downloads wrongly', 'it hears', /The attachment failed/],
  ['moves a join', 'it hears', /in hall, and not in room/],
  ['doubles a join', 'it hears', /more than one turn/],
] as const;

test.each(['Markdown', 'it hears'])('a sound chat adapter passes the check "%s"', (words) =>
  checkWith(words).run(chatSubjectWith('none')),
);

test.each(chatFlaws)(
  'a chat adapter that %s fails the check "%s"',
  async (flaw, words, complaint) => {
    await expect(checkWith(words).run(chatSubjectWith(flaw))).rejects.toThrow(complaint);
  },
);

test('a check waits for the turn that it caused, although an earlier one ends first', async () => {
  let [ingress, count] = [undefined, 0];
  const post = (text: string) =>
    ingress.admit({ id: `m${++count}`, conversation: { id: 'room' }, text });
  const adapter = defineAdapter({
    id: 'mute',
    capabilities: ['inbound'],
    create: (context) => (({ ingress } = context), {}),
  });
  await Harness.run({ adapter: adapter(), secrets: [], post }, async (harness) => {
    let end!: () => void;
    harness.script = () => new Promise<void>((resolve) => (end = resolve));
    await harness.roundTrip('earlier');
    const cause = () => (end(), void setTimeout(() => post('late'), 30));
    await harness.play('The edit', cause, undefined);
    expect(harness.handled).toEqual(['earlier', 'late']);
  });
});

test('a stall of the process does not use up the time of a check', async () => {
  let polls = 0;
  const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
  setTimeout(stall, 0);
  expect(await eventually({ timeoutMs: 500 }, () => ++polls > 2)).toBe(true);
});

/** An adapter whose history has one message on each page. */
function historySubjectWith(flaw: string) {
  const posted: { id: string; text: string; timestamp: number; isOwn?: true }[] = [];
  const conversation = { id: 'room' };
  let ingress;
  function add(text: string, isOwn?: true) {
    posted.push({ id: `m${posted.length}`, text, timestamp: Date.now(), isOwn });
    return posted.at(-1)!;
  }
  async function read({ cursor = '0' }) {
    const all = posted.filter(({ isOwn }) => !isOwn || flaw === 'has its own replies');
    if (flaw === 'runs backwards') all.reverse();
    const { isOwn: _, ...message } = all[Number(cursor)]!;
    const spoilt = {
      'has other ids': { eventId: `history/${message.id}` },
      'names another conversation': { conversation: { ...conversation, kind: 'private' } },
      'counts in seconds': { timestamp: message.timestamp / 1000 },
    }[flaw];
    const isLast = Number(cursor) === all.length - 1 || flaw === 'stops early';
    const next = flaw === 'never ends' ? '0' : isLast ? undefined : String(Number(cursor) + 1);
    return { messages: [{ ...message, conversation, ...spoilt }], next };
  }
  const adapter = defineAdapter({
    id: 'remembering',
    capabilities: ['inbound', 'outbound'],
    create(context) {
      ({ ingress } = context);
      return { send: ({ payload }) => add(payload.text, true).id, history: { maxAgeMs: 0, read } };
    },
  });
  const post = (text: string) => ingress.admit({ id: add(text).id, conversation, text });
  return { adapter: adapter(), secrets: [], post };
}

const historyCheck = checkWith('history');

test('a sound history passes its check', () => historyCheck.run(historySubjectWith('none')));

test.each([
  ['has its own replies', /own reply/],
  ['runs backwards', /but has \["third/],
  ['stops early', /but has \["first in history"]/],
  ['never ends', /had no end/],
  ['has other ids', /from history as .*history\/m0/],
  ['names another conversation', /from history as .*private:room/],
  ['counts in seconds', /epoch milliseconds/],
])('a history that %s fails its check', async (flaw, complaint) => {
  await expect(historyCheck.run(historySubjectWith(flaw))).rejects.toThrow(complaint);
});

test('every check is shown to fail', () => {
  const proven = [
    buttonCheck,
    historyCheck,
    ...[...flaws, ...chatFlaws].map(([, words]) => checkWith(words)),
  ];
  expect(adapterConformance.filter((check) => !proven.includes(check))).toEqual([]);
});
