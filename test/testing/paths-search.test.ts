import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createMachine } from 'xstate';
import { loadMachine } from '../../src/cli/load-machine.ts';
import { generateTests } from '../../src/cli/paths/generate.ts';
import { mutate } from '../../src/cli/paths/mutate.ts';
import { Stepper, type Visit } from '../../src/cli/paths/search/stepper.ts';
import { readSource } from '../../src/cli/paths/source/index.ts';
import { toSources } from '../../src/cli/paths/write/bodies.ts';
import { replay } from '../../src/cli/paths/write/replay.ts';
import { machineFile, userProject } from '../support/user-project.ts';

/** Generates tests in this process, and runs them on every mutant. */
async function generate(config: string, { before = '', samples = {} } = {}) {
  const { cwd } = userProject({ 'm.ts': machineFile(config, before) });
  const { machine, file } = await loadMachine(join(cwd, 'm.ts'), undefined);
  const subject = { machine, samples };
  const generated = await generateTests({
    ...subject,
    facts: await readSource(file, machine),
    canImportSamples: false,
    replayElsewhere: async (bodies) => replay(bodies, subject),
  });
  const source = toSources(generated.tests, false).map(({ body }) => body);
  return { ...generated, ...mutate(generated.tests, subject), source: source.join('\n') };
}

const gate = (guard: string, rest = '', context = '{}') =>
  `{ id: 'm', context: ${context}, initial: 'shut', states: {
    shut: { on: { GO: { guard: ({ context, event }) => ${guard}, target: 'open' }, ${rest} } }, open: {} } }`;

test.each([
  [
    'a counter with no end',
    `{ context: { n: 0 }, on: { LAP: { actions: assign({ n: ({ context }) => context.n + 1 }) } } }`,
    'context: { n: 1 }',
  ],
  [
    'a child for each event',
    `{ on: { ADD: { actions: spawnChild(fromPromise(async () => 1), { id: ({ event }) => event.id, input: 7 }) } } }`,
    "started: [{ child: 'id-1', input: 7 }]",
  ],
  ['a literal', gate('event.pin === 4821'), 'pin: 4821'],
  [
    'a nested field behind another',
    gate("event.user.role === 'admin' && event.user.age > 64"),
    "role: 'admin', age: 65",
  ],
  ['an item of a list', gate("event.tags.includes('urgent')"), "tags: ['urgent']"],
  [
    'a value from the context',
    gate('event.guess === context.secret', '', '{ secret: 6 * 7 * 101 }'),
    'guess: 4242',
  ],
  [
    'an input that a later guard reads',
    gate("context.plan.kind === 'pro'", '', '({ input }) => ({ plan: input.plan })'),
    "{ plan: { kind: 'pro' } }",
  ],
  [
    'an input that is spread',
    gate('context.isReady', '', '({ input }) => ({ ...input })'),
    '{ input: { isReady: true } }',
  ],
  [
    'a form of several fields',
    gate(
      '/^\\d{5}$/.test(context.zip) && context.name.length > 2',
      'SET: { actions: assign(({ event }) => ({ [event.field]: event.value })) }',
      "{ zip: '', name: '' }",
    ),
    "field: 'zip'",
  ],
  [
    'a long count',
    gate(
      'context.n >= 300',
      'ADD: { actions: assign({ n: ({ context }) => context.n + 1 }) }',
      '{ n: 0 }',
    ),
    /for \(let count = 0; count < 300; count\+\+\)/,
  ],
  [
    'a reset that matters only later',
    `{ context: { n: 0 }, on: { RESET: { actions: assign({ n: 0 }) }, SET: { actions: assign({ n: 5 }) } } }`,
    /RESET' \}\);\s+expect.*context: \{ n: 0 \}/,
  ],
  [
    'each part of a guard',
    `{ on: { GO: { guard: and([({ event }) => event.a > 3, ({ event }) => event.b > 3]), actions: 'go' } } }`,
    "actions: ['go']",
  ],
  [
    'a branch within an action',
    `{ on: { GO: { actions: enqueueActions(({ event, enqueue }) => event.size > 50 ? enqueue.emit({ type: 'big' }) : enqueue('fit')) } } }`,
    /^(?=.*'big')(?=.*'fit')/s,
  ],
  [
    'a context that is changed in place',
    gate(
      'context.list.length === 3',
      'ADD: { actions: assign(({ context }) => (context.list.push(1), context)) }',
      '{ list: [] }',
    ),
    'list: { 2: 1 }',
  ],
  [
    'two fields that must agree',
    gate('event.first.length > 3 && event.first === event.second'),
    /first: (.*), second: \1 /,
  ],
  [
    'two fields that must both be right',
    gate('event.all >= 100 && event.bad / event.all > 0.5'),
    'all: 100',
  ],
  [
    'keys that are typed one by one',
    gate(
      "context.line === 'wq!'",
      'KEY: { guard: ({ event }) => event.key.length === 1, actions: assign({ line: ({ context, event }) => context.line + event.key }) }',
      "{ line: '' }",
    ),
    "key: '!'",
  ],
  [
    'an output, an error and an input that are only compared',
    `{ context: ({ input }) => ({ isOn: input === 'on' }), initial: 'a', states: { b: {}, c: {}, d: {}, a: {
    always: { guard: ({ context }) => context.isOn, target: 'd' }, invoke: { id: 'job', src: fromPromise(fetch),
    onDone: [{ guard: ({ event }) => event.output === 'ok', target: 'b' }, 'c'], onError: [{ guard: ({ event }) => event.error === 'late', target: 'b' }, 'd'] } } } }`,
    "run.resolve('job', 'ok')",
  ],
  [
    'a field of JSON text',
    gate("JSON.parse(event.frames[0].data).side === 'buy'"),
    `data: '{"side":"buy"}'`,
  ],
  ['the hour of the day', gate('new Date().getHours() >= 18'), 'run.pin({ now:'],
  [
    'a receiver that an event names',
    `{ context: { ids: ['tab'] }, entry: spawnChild(fromPromise(fetch), { id: 'tab' }), on: { POKE: { guard: ({ context, event }) => context.ids.includes(event.id),
    actions: enqueueActions(({ event, enqueue }) => enqueue.sendTo(event.id, { type: 'HI' })) } } }`,
    "to: 'tab'",
  ],
  ['a rare chance', gate('Math.random() < 0.001'), 'run.pin({ random: 0 })'],
  [
    'the time',
    gate('Date.now() - context.since > 3_000_000', '', '() => ({ since: Date.now() })'),
    "run.pin({ now: '2030-01-07T13:00",
  ],
  [
    "a child's output and error",
    `{ initial: 'a', states: { b: {}, c: {}, a: { invoke: { id: 'job', src: fromPromise(fetch),
    onDone: { guard: ({ event }) => event.output.items.length > 1, target: 'b' }, onError: [{ guard: ({ event }) => event.error.status === 429, target: 'c' }, 'b'] } } } }`,
    '{ status: 429 }',
  ],
  [
    "a child's state",
    `{ invoke: { id: 'lamp', src: createMachine({ initial: 'off', states: { off: { on: { ON: 'on' } }, on: {} } }) },
    on: { FLIP: { actions: sendTo('lamp', { type: 'ON' }) }, READ: { guard: ({ context }) => context.lamp.getSnapshot().matches('on'), actions: 'read' } },
    initial: 'a', states: { a: { entry: assign({ lamp: ({ spawn }) => spawn(createMachine({ initial: 'off', states: { off: { on: { ON: 'on' } }, on: {} } })) }),
      on: { LIGHT: { actions: sendTo(({ context }) => context.lamp, { type: 'ON' }) } } } } }`,
    "actions: ['read']",
  ],
  [
    'an actor as input',
    `{ context: ({ input }) => ({ owner: input.owner }), on: { PING: { actions: sendTo(({ context }) => context.owner, { type: 'PONG' }) } } }`,
    'owner: createEmptyActor()',
  ],
  [
    'a state that is passed through',
    `{ initial: 'a', states: { a: { on: { GO: 'b' } }, b: { always: 'c' }, c: {} } }`,
    "via: ['b']",
  ],
  [
    'history',
    `{ initial: 'on', states: { off: { on: { BACK: 'on.last' } }, on: { initial: 'x', on: { OFF: 'off' },
    states: { last: { type: 'history' }, x: { on: { NEXT: 'y' } }, y: {} } } } }`,
    /BACK' \}\);\s+expect.*on: 'y'/,
  ],
])('with no samples, the tests catch every mutant of %s', async (_, config, sign) => {
  const { declared, covered, missed, mutants, source, bugs } = await generate(config);
  expect({ covered, missed, bugs }).toEqual({ covered: declared, missed: [], bugs: [] });
  expect(mutants).toBeGreaterThan(2);
  expect(source).toMatch(sign);
});

test('every sample that shows something is used, before any guess', async () => {
  const samples = { events: { GO: [{ pin: 1234 }, { pin: 9 }] } };
  const { source, missed } = await generate(gate('event.pin === 1234'), { samples });
  expect(source.match(/pin: \d+/g)).toEqual(['pin: 9', 'pin: 1234']);
  expect(missed).toEqual([]);
});

test('a list of samples is added to, but a function of the state is not', async () => {
  const given = [{ pin: 1234 }];
  const config = gate('event.pin === 1234');
  expect((await generate(config, { samples: { events: { GO: given } } })).missed).toEqual([]);
  const { missed, unshown } = await generate(config, { samples: { events: { GO: () => given } } });
  expect({ missed, unshown }).toEqual({
    missed: ['remove guard (inline) from m.shut: GO'],
    unshown: 1,
  });
});

test('a guard against what the types rule out is made to refuse', async () => {
  const config = gate("event.mode === 'on'").replace(
    '{',
    "{ types: {} as { events: { type: 'GO'; mode: 'on' } },",
  );
  expect((await generate(config)).missed).toEqual([]);
});

test('a guard that reads the time or chance is named', async () => {
  expect((await generate(gate('Math.random() < 0.5'))).notes).toEqual([
    'The guard (inline) of m.shut: GO is not repeatable: it reads a random number, which the tests pin.',
  ]);
});

test('at its limit it keeps what it found', async () => {
  const config = gate(
    'context.n < 0',
    'ADD: { actions: assign({ n: ({ context }) => context.n + 1 }) }',
    '{ n: 0 }',
  );
  expect(await generate(config, { samples: { limit: 50 } })).toMatchObject({
    covered: 1,
    declared: 2,
    isCutShort: true,
  });
});

test('a throw on an event is shown, but is not called a bug', async () => {
  const config = `{ context: { past: [] }, on: { DO: { actions: assign({ past: [{ text: 'a' }] }) },
    UNDO: { actions: assign({ text: ({ context }) => context.past.at(-1).text }) } } }`;
  expect(await generate(config)).toMatchObject({
    covered: 2,
    bugs: [],
    doubts: [expect.stringMatching(/reading 'text'.*2\. UNDO$/s)],
  });
});

test('each condition of a guard is made to refuse, and numbers tell operators apart', async () => {
  const config = `{ context: { total: 0 }, on: { BUY: { guard: ({ event }) => event.age >= 18 && event.name !== '' && event.isPaid,
    actions: assign({ total: ({ event }) => event.price * event.quantity }) } } }`;
  const { source } = await generate(config);
  const refused = source.match(/\{ type: 'BUY'.*(?=\n.*ignored)/g)!;
  const faults = refused.map((event) => event.match(/age: 17|name: ''|isPaid: false/g)?.join());
  expect(new Set(faults)).toEqual(new Set(['age: 17', 'isPaid: false', "name: ''"]));
  expect(source).toMatch(/price: 3, quantity: 4.*\n.*total: 12/);
});

test.each([
  ['parses a guess', 'new URL(context.raw).host'],
  ['needs a browser', "matchMedia('print')"],
])('a timer that throws because it %s is not called a bug', async (_, value) => {
  const config = `{ context: ({ input }) => ({ raw: input.raw }), after: { 5: { actions: assign({ value: ({ context }) => ${value} }) } } }`;
  const { bugs, doubts } = await generate(config, { samples: { limit: 100 } });
  expect(bugs).toEqual([]);
  expect(doubts[0]).toMatch(/2\. after 5$/);
});

test('each bound and each declared value gets a step', async () => {
  const config = `{ types: {} as { events: { type: 'ORDER'; side: 'buy' | 'sell'; lots: number } }, context: { held: 0 },
    on: { ORDER: { guard: ({ event: { lots } }) => lots > 0 && lots <= 500,
      actions: assign({ held: ({ event }) => (event.side === 'buy' ? event.lots : -event.lots) }) } } }`;
  const { source } = await generate(config);
  for (const text of ['lots: 0 ', 'lots: 500 ', 'lots: 501 ', "'sell'"])
    expect(source).toContain(text);
});

test('a timer that throws only in a state found after all is covered is still a bug', async () => {
  const config = `{ context: { list: [1] }, initial: 'idle', states: { idle: { on: { START: 'open' } }, shut: {},
    open: { on: { DROP: { actions: assign({ list: [] }) } },
      after: { 5: { target: 'shut', actions: assign({ sum: ({ context }) => context.list.reduce((a, b) => a + b) }) } } } } }`;
  expect((await generate(config)).bugs).toEqual([
    expect.stringMatching(/3\. DROP → open\n  4\. after 5$/),
  ]);
});

test('a credential that the module holds stays out of the tests', async () => {
  const { source } = await generate(
    `{ context: { apiToken: 'made-up-0123', authState: 'signedOut' } }`,
  );
  expect(source).toContain("{ apiToken: expect.any(String), authState: 'signedOut' }");
});

test('a delay with no value is named', async () => {
  const { notes } = await generate(
    `{ initial: 'a', states: { a: { after: { SLOW: 'b' } }, b: {} } }`,
  );
  expect(notes).toEqual([expect.stringContaining('The delay SLOW has no value')]);
});

test('a step that never ends is given up, and the likes of it are avoided', async () => {
  const machine = createMachine({
    on: {
      SPIN: {
        guard: () => {
          for (;;);
        },
      },
      GO: {},
    },
  });
  const stepper = new Stepper(machine, {}, { guess: () => ({ value: undefined }) } as never);
  const start = stepper.take(undefined, { kind: 'init', name: '' }) as Visit;
  const spin = () => stepper.take(start, { kind: 'event', name: 'SPIN' });
  const { random } = Math;
  expect(stepper.unlessHung(2_500, spin)).toBeUndefined();
  expect(Math.random).toBe(random);
  expect(stepper.hangs).toMatchObject([{ move: { name: 'SPIN' } }]);
  expect(spin()).toBeUndefined();
  expect(stepper.take(start, { kind: 'event', name: 'GO' })).toHaveProperty('step');
});

test('parallel regions share their tests, and a second run writes the same', async () => {
  const region = (name: string) =>
    `${name}: { initial: 'x', states: { x: { on: { ${name}1: 'y' } }, y: { on: { ${name}2: 'z' } }, z: { on: { ${name}3: 'x' } } } }`;
  const config = `{ type: 'parallel', on: { RESET: '.a.x' }, states: { ${'abcdefg'.split('').map(region).join()} } }`;
  const { covered, tests, source } = await generate(config);
  expect(covered).toBe(22);
  expect(tests.length).toBeLessThanOrEqual(4);
  expect((await generate(config)).source).toBe(source);
});
