import { once } from 'node:events';
import { ConnectionError, defineAdapter, type AdapterContext } from 'hawser';
import { adapterConformance } from 'hawser/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { receipt } from '../support/chat-platform.ts';
import { startWsServer } from '../support/ws-server.ts';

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
  const { run } = adapterConformance.find(({ title }) => title.includes(words))!;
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

const buttonCheck = adapterConformance.find(({ title }) => title.includes('buttons'))!;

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

test('every check is shown to fail', () => {
  const unproven = adapterConformance.filter(
    ({ title }) => title !== buttonCheck.title && !flaws.some(([, words]) => title.includes(words)),
  );
  expect(unproven).toEqual([]);
});
