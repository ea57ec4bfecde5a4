import { readFileSync } from 'node:fs';
import { endpointMachine, ingressMachine, senderMachine, sendCommand, withInput } from 'hawser';
import { expect, it } from 'vitest';
import { createActor } from 'xstate';
import { gate } from '../support/chat-platform.ts';
import { createFamily, SECRET, tagsOf, throughJson } from './family.ts';

const released = () =>
  JSON.parse(readFileSync(new URL('persisted-0.1.0.json', import.meta.url), 'utf8'));
const MACHINES = { link: endpointMachine, inbox: ingressMachine, outbox: senderMachine };
const message = (text) => ({ type: 'send', to: 'x', payloads: [{ text }] });

async function persist({ parent }, clock) {
  const saved = parent.getPersistedSnapshot();
  parent.stop();
  await clock.advance(0);
  return saved;
}

it.each([
  ['invoked, from the object', false, (saved) => saved],
  ['invoked, through JSON', false, throughJson],
  ['spawned, through JSON', true, throughJson],
])('brings back all three children: %s', async (_, spawns, copy) => {
  const { start, create, clock, wires, heard, delivered, sent } = createFamily({ spawns });
  const saved = await persist(await start(), clock);
  for (const { snapshot } of Object.values(saved.children))
    expect(throughJson(snapshot)).toStrictEqual(snapshot);
  expect(JSON.stringify(saved)).not.toContain(SECRET);

  heard.length = 0;
  const { parent, link, inbox, outbox } = create(copy(saved));
  expect([tagsOf(link), wires.length]).toEqual(['connecting', 1]);
  parent.start();
  inbox.send({ type: 'admit', id: 'a', payload: 1 });
  outbox.send(message('hello'));
  await clock.advance(0);
  expect([link, inbox, outbox].map(tagsOf)).toEqual(['open', 'running', 'ready']);
  expect([wires.map(({ signal }) => signal.aborted), delivered, sent]).toEqual([
    [true, false],
    ['a'],
    ['hello'],
  ]);
  expect(heard.map(({ type }) => type)).toEqual(
    expect.arrayContaining(['endpoint.gap', 'ingress.completed', 'sender.sent']),
  );
  parent.stop();
  await clock.advance(0);
  expect([[link, inbox, outbox].map(tagsOf), clock.armed]).toEqual([
    ['stopped', 'stopped', 'stopped'],
    0,
  ]);
});

it.each([
  ['link', { autoStart: false }, [], 'idle', 'idle'],
  ['link', { autoStart: false }, ['start'], 'connecting', 'open'],
  ['link', {}, ['reconnect'], 'reconnecting', 'open'],
  ['link', {}, ['stop'], 'stopped', 'stopped'],
  ['inbox', { autoStart: false }, [], 'idle', 'idle'],
  ['inbox', { autoStart: false }, ['start'], 'running', 'running'],
  ['inbox', {}, ['pause'], 'paused', 'paused'],
  ['inbox', {}, ['drain'], 'draining', 'drained'],
  ['inbox', { autoStart: false }, ['drain'], 'drained', 'drained'],
  ['inbox', {}, ['stop'], 'stopping', 'stopped'],
  ['outbox', {}, ['link.down'], 'offline', 'offline'],
  ['outbox', { online: false }, ['link.up'], 'ready', 'ready'],
  ['outbox', {}, ['stop'], 'stopping', 'stopped'],
])('restores the %s with %j after %j: %s becomes %s', async (id, input, commands, was, is) => {
  const { start, clock, errors } = createFamily({ [id]: input });
  const first = await start();
  for (const type of commands) first[id].send({ type });
  expect(tagsOf(first[id])).toBe(was);
  const second = await start(throughJson(await persist(first, clock)));
  expect([tagsOf(second[id]), errors]).toEqual([is, []]);
});

it('keeps an endpoint closed until it is started, and one that was open retrying', async () => {
  const once = createFamily({ link: { reconnect: false } });
  const first = await once.start();
  once.wires[0].closed();
  const { link } = await once.start(await persist(first, once.clock));
  expect([tagsOf(link), once.wires.length]).toEqual(['closed', 1]);
  expect(await sendCommand(link, { type: 'start' })).toMatchObject({ state: 'open' });

  const { start, clock, script } = createFamily();
  const saved = await persist(await start(), clock);
  script.connect = () => Promise.reject(new Error('The server is down.'));
  const second = await start(saved);
  expect(tagsOf(second.link)).toBe('reconnecting');
  script.connect = undefined;
  await clock.advance(6000);
  expect(tagsOf(second.link)).toBe('open');
});

it('delivers nothing from a restored pause, and runs an interrupted delivery again', async () => {
  const runs = [];
  const deliver = ({ id }) => (runs.push(id) === 1 ? gate().opened : undefined);
  const { start, clock } = createFamily({ inbox: { deliver } });
  const first = await start();
  first.inbox.send({ type: 'admit', id: 'a', payload: 1 });
  await clock.advance(0);
  first.inbox.send({ type: 'pause' });
  const { inbox } = await start(await persist(first, clock));
  await clock.advance(60_000);
  expect(runs).toEqual(['a']);
  inbox.send({ type: 'start' });
  await clock.advance(0);
  expect(runs).toEqual(['a', 'a']);
});

it.each([
  ['today', async ({ start, clock }) => throughJson(await persist(await start(), clock))],
  ['0.1.0', released],
])(
  'refuses children of %s that have no input, with a recipe that restores them',
  async (_, save) => {
    const unbound = createFamily({ bound: false });
    const saved = await save(unbound);
    const dials = unbound.wires.length;
    const { parent, ...children } = unbound.create(throughJson(saved));
    expect(tagsOf(children.link)).toBe('idle');
    parent.start();
    expect([unbound.errors, unbound.wires.length]).toMatchObject([
      [{ code: 'cannot_restore' }],
      dials,
    ]);
    for (const [id, name] of [
      ['link', 'endpoint'],
      ['inbox', 'ingress'],
      ['outbox', 'sender'],
    ])
      expect(children[id].getSnapshot().error.message).toContain(
        `withInput(${name}Machine, (input, { parent }) => ({ ...options, replyTo: parent }))`,
      );

    const { start, heard } = createFamily();
    const { link, inbox, outbox } = await start(saved);
    expect([link, inbox, outbox].map(tagsOf)).toEqual(['open', 'running', 'ready']);
    expect(heard).toContainEqual({ type: 'endpoint.gap', name: 'link' });
  },
);

it.each([
  ['link', 'open'],
  ['inbox', 'running'],
  ['outbox', 'ready'],
])('restores the %s as a root only with its input, and not once it has ended', async (id, tag) => {
  const { inputOf, clock } = createFamily();
  const errors = [];
  async function run(options) {
    const actor = createActor(MACHINES[id].provide({}), { clock, ...options });
    actor.subscribe({ error: ({ code }) => errors.push(code) });
    actor.start();
    await clock.advance(0);
    return actor;
  }
  const { snapshot } = released().children[id];
  const failed = await run({ snapshot });
  await run({ snapshot: throughJson(failed.getPersistedSnapshot()) });
  const actor = await run({ snapshot, input: inputOf(id) });
  expect([errors, tagsOf(actor)]).toEqual([['cannot_restore', 'cannot_restore'], tag]);
  const ended = await run({ snapshot: actor.stop().getPersistedSnapshot(), input: inputOf(id) });
  ended.send({ type: 'start' });
  expect([ended.getSnapshot().status, tagsOf(ended)]).toEqual(['stopped', 'stopped']);
});

it('persists the input of a bound machine, through any number of restores', async () => {
  const { inputOf, clock } = createFamily();
  const seen = [];
  const named = withInput(endpointMachine, (name) => ({ ...inputOf('link'), name }));
  const machine = withInput(named, (input) => (seen.push(input), input.symbol));
  let actor = createActor(machine, { clock, input: { symbol: 'BTC' } }).start();
  for (const _ of [1, 2]) {
    const snapshot = throughJson(actor.getPersistedSnapshot());
    actor.stop();
    actor = createActor(machine, { clock, snapshot }).start();
  }
  expect(await sendCommand(actor, { type: 'start' })).toMatchObject({ name: 'BTC' });
  expect(seen).toEqual(Array(3).fill({ symbol: 'BTC' }));
  actor.stop();
});

it('persists an input that has no prototype, as parseArgs returns', () => {
  const { inputOf } = createFamily();
  const machine = withInput(endpointMachine, () => inputOf('link'));
  const input = Object.assign(Object.create(null), { symbol: 'BTC' });
  expect(createActor(machine, { input }).getPersistedSnapshot()).toMatchObject({
    status: 'active',
    input: { symbol: 'BTC' },
  });
});

it('refuses an input that JSON would change, and a machine that is not ours', () => {
  const machine = withInput(endpointMachine, (input) => input);
  for (const input of [{ transport: { connect() {} } }, [new Date()], NaN])
    expect(createActor(machine, { input }).getSnapshot().error.message).toContain('must be JSON');
  expect(() => withInput({}, () => ({}))).toThrow('withInput takes endpointMachine');
});

it.each(['link', 'inbox', 'outbox'])(
  'fails the parent if the %s is restored with a bad option',
  async (id) => {
    const { start, errors } = createFamily({ [id]: { replyto: 1 } });
    await start(released());
    expect(errors).toMatchObject([{ message: expect.stringContaining('"replyTo"') }]);
  },
);
