import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { type AnyStateMachine, createMachine, fromPromise } from 'xstate';
import { readSource } from '../../src/cli/paths/source/index.ts';
import type { DeclaredType, Primitive, SourceFacts } from '../../src/cli/paths/source/types.ts';

const root = mkdtempSync(join(tmpdir(), 'hawser-source-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

/** Reads the first of these files. */
function read(
  files: Record<string, string>,
  machine: AnyStateMachine = createMachine({}),
): Promise<SourceFacts> {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return readSource(join(folder, Object.keys(files)[0]!), machine);
}

function show(type: DeclaredType | undefined): string {
  if (!type) return 'none';
  if (type.kind === 'literal')
    return typeof type.value === 'string' ? `'${type.value}'` : String(type.value);
  if (type.kind === 'union') return type.options.map(show).join(' | ');
  if (type.kind === 'tuple') return `[${type.items.map(show).join(', ')}]`;
  if (type.kind === 'object') return `{${showAll(type.fields)}}`;
  return 'item' in type ? `${type.kind}<${show(type.item)}>` : type.kind;
}

function showAll(types: ReadonlyMap<string, DeclaredType>): string {
  return [...types].map(([name, type]) => `${name}: ${show(type)}`).join('; ');
}

describe('declared types', () => {
  const EVENT = `{ type: 'GO'; n: number }`;
  it.each([
    `setup({ types: {} as { events: ${EVENT} } }).createMachine({})`,
    `setup({ types: { events: {} as ${EVENT} } }).createMachine({})`,
    `setup({ types: { events: <${EVENT}>{} } }).createMachine({})`,
    `setup({ types: {} as unknown as { events: ${EVENT} } }).createMachine({})`,
    `setup({ types: { events: { type: 'GO', n: 1 } satisfies ${EVENT} } }).createMachine({})`,
    `setup<{}, ${EVENT}>({}).createMachine({})`,
    `createMachine({ types: { events: {} as ${EVENT} } })`,
    `const types = { events: {} as ${EVENT} }; const s = setup({ types }); s.extend({}).createMachine({})`,
    `export const make = () => createMachine({ types: {} as { events: ${EVENT} } })`,
    `import { setup as s, createMachine as make } from 'xstate'; make({ types: {} as { events: ${EVENT} } })`,
  ])('finds the events in %s', async (code) => {
    expect(showAll((await read({ 'm.ts': code })).events)).toBe('GO: {n: number}');
  });

  it.each([
    [`type E = { type: 'A' | 'B'; n: number }`, 'A: {n: number}; B: {n: number}'],
    [`type E = { type: 'A'; n: 1 } | { type: 'A'; s: 2 }`, 'A: {n: 1} | {s: 2}'],
    [
      `enum K { A = 'a', B = 'b' } type E = { type: K.A; n: 1 } | { type: K.B }`,
      'a: {n: 1}; b: {}',
    ],
    [`const GO = 'go'; type E = { type: typeof GO }`, 'go: {}'],
    [
      `type E = ({ type: 'A' } | { type: 'B' }) & { id: string }`,
      'A: {id: string}; B: {id: string}',
    ],
    [
      `type Of<T, P = {}> = { type: T } & P; type E = Of<'A'> | Of<'B', { n: 1 }>`,
      'A: {}; B: {n: 1}',
    ],
    [
      `type M = { A: { n: 1 }; B: {} }; type E = { [K in keyof M]: { type: K } & M[K] }[keyof M]`,
      'A: {n: 1}; B: {}',
    ],
    ["type E = { type: `key.${'up' | 'down'}` }", 'key.up: {}; key.down: {}'],
    [`type E = Exclude<{ type: 'A' } | { type: 'B' }, { type: 'A' }>`, 'B: {}'],
  ])('reads the events of %s', async (code, expected) => {
    const facts = await read({ 'm.ts': `${code}; createMachine({ types: { events: {} as E } })` });
    expect(showAll(facts.events)).toBe(expected);
  });

  const DECLARATIONS = `
    import { z } from 'zod';
    interface Base { id: string }
    interface User extends Base { age?: number }
    interface Tree { children: Tree[] }
    type Box<T> = { value: T };
    enum Level { Low, High = 5, Top }
    const SIZES = ['s', 'm'] as const;
    const PRICES = { tea: 1, cake: 2 } as const;
    const initial = { count: 0, tags: [] as string[] };
    const schema = z.object({ mail: z.string().email(), role: z.enum(SIZES).optional(), n: z.array(z.number()) });
    declare function load(): Promise<Base>;`;
  it.each([
    ['User', '{id: string; age: number | undefined}'],
    ['Tree', '{children: array<unknown>}'],
    ['Box<Box<Date>>', '{value: {value: date}}'],
    ['Level', '0 | 5 | 6'],
    ['keyof typeof Level', `'Low' | 'High' | 'Top'`],
    ['(typeof SIZES)[number]', `'s' | 'm'`],
    ['keyof typeof PRICES', `'tea' | 'cake'`],
    ['(typeof PRICES)[keyof typeof PRICES]', '1 | 2'],
    ['typeof initial', '{count: number; tags: array<string>}'],
    [`User['id']`, 'string'],
    ['Partial<Base>', '{id: string | undefined}'],
    [`Required<Omit<User, 'id'>>`, '{age: number}'],
    [`Readonly<Pick<User, 'id'>>`, '{id: string}'],
    [`Record<'a' | 'b', 1>`, '{a: 1; b: 1}'],
    ['Record<string, Error>', 'record<error>'],
    ['{ [key: string]: boolean }', 'record<boolean>'],
    ['[Array<1>, readonly 2[], Map<string, 3>, Set<4>]', '[array<1>, array<2>, map<3>, set<4>]'],
    ['undefined | null | -1', 'null | -1 | undefined'],
    [`string & { brand: 'id' }`, 'string'],
    ['[ActorRefFrom<typeof child>, AnyActorRef, () => void]', '[actor, actor, function]'],
    ['Awaited<ReturnType<typeof load>>', '{id: string}'],
    ['z.infer<typeof schema>', `{mail: string; role: 's' | 'm' | undefined; n: array<number>}`],
    ['Missing', 'unknown'],
  ])('reads %s', async (type, expected) => {
    const facts = await read({
      'm.ts': `${DECLARATIONS} createMachine({ types: {} as { input: ${type} } })`,
    });
    expect(show(facts.input)).toBe(expected);
  });

  it('takes the input from the annotation of the context function', async () => {
    const facts = await read({
      'm.ts': `createMachine({ types: { context: {} as { n: 1 } }, context: ({ input }: { input: { max: number } }) => ({}) })`,
    });
    expect([show(facts.input), show(facts.context)]).toEqual(['{max: number}', '{n: 1}']);
  });

  it.each([
    [{ id: 'child' }, 'A'],
    [{ initial: 'on', states: { on: {} } }, 'B'],
    [{ on: { C: {} } }, 'C'],
    [{ id: 'other', initial: 'x', states: { x: {} } }, undefined],
  ])('tells the machine %j from the others in its file', async (config, event) => {
    const code = `
      createMachine({ types: { events: {} as { type: 'A' } }, id: 'child' });
      createMachine({ types: { events: {} as { type: 'B' } }, states: { on: {} } });
      createMachine({ types: { events: {} as { type: 'C' } }, on: { C: {} } });`;
    const facts = await read({ 'm.ts': code }, createMachine(config));
    expect([...facts.events.keys()][0]).toBe(event);
  });
});

describe('outputs', () => {
  it.each([
    ['fromPromise<{ n: 1 }, string>(run)', '{n: 1}'],
    ['fromPromise(async (): Promise<string[]> => run())', 'array<string>'],
    ['fromPromise(() => get<boolean>())', 'boolean'],
    [
      `fromPromise(async () => ({ ok: true, ids: [1], name: 'a' }))`,
      '{ok: boolean; ids: array<number>; name: string}',
    ],
    ['fromPromise(async () => { const body = (await run()) as { n: 1 }; return body.n; })', '1'],
    [
      'fromPromise(({ input }: { input: { id: 7 } }) => Promise.resolve({ id: input.id }))',
      '{id: 7}',
    ],
    ['fromPromise(() => new Promise((done) => setTimeout(() => done({ n: 1 }))))', '{n: number}'],
    ['child', '{won: boolean}'],
    ['child.provide({})', '{won: boolean}'],
    [`createMachine({ id: 'c', output: () => ({ total: 0 }) })`, '{total: number}'],
    ['fromPromise(run)', 'none'],
  ])('reads what %s finishes with', async (logic, expected) => {
    const code = `
      async function get<T>(): Promise<T> {}
      const child = setup({ types: { output: {} as { won: boolean } } }).createMachine({ id: 'child' });
      setup({ actors: { work: ${logic} } }).createMachine({ id: 'm', invoke: { id: 'job', src: 'work' } });`;
    const { outputs } = await read(
      { 'm.ts': code },
      createMachine({ id: 'm', invoke: { id: 'job', src: 'work' } }),
    );
    expect([show(outputs.get('work')), show(outputs.get('job'))]).toEqual([expected, expected]);
  });

  it('names an inline actor as XState does, and a spawned one by its id', async () => {
    const src = fromPromise(async () => 1);
    const machine = createMachine({ initial: 'a', states: { a: { invoke: [{ src }, { src }] } } });
    const code = `createMachine({
      entry: spawnChild(fromPromise<3>(f), { id: 'spawned' }),
      states: { a: { invoke: [{ src: fromPromise<1>(f) }, { src: fromPromise<2>(f) }] } } })`;
    const { outputs } = await read({ 'm.ts': code }, machine);
    const ids = [...machine.states.a!.invoke.map(({ id }) => id), 'spawned'];
    expect(ids.map((id) => show(outputs.get(id)))).toEqual(['1', '2', '3']);
  });
});

describe('compared values', () => {
  const guard = (body: string, before = ''): Promise<SourceFacts> =>
    read({ 'm.ts': `${before}; export const guard = ({ context, event }) => ${body};` });

  it.each<[string, Primitive[], string?]>([
    ['event.x === 1234', [1234, 1235, 1233]],
    ['event.a?.x! >= 18', [18, 19, 17]],
    ['10 < event.x', [11, 10, 9]],
    ['event.x >= 1 && event.x <= 9', [5, 1, 2, 0, 9, 10, 8]],
    ['event.x < 1 || event.x > 9', [5, 1, 2, 0, 9, 10, 8]],
    ['event.x > 0 && event.x < 1', [0.5, 0, 1, -1, 2]],
    ['event.x > 0.5', [0.6, 0.5, 0.4]],
    ['event.x * 100 > 80', [0.9, 0.8, 0.7]],
    ['event.x <= 0 || event.x % 5 !== 0', [5, 0, 1, -1, 6]],
    ['Number.isInteger(event.x) && event.x >= 3', [3, 4, 2, 3.5]],
    [`event.x.split(' ').length > 2`, ['word word word', 'word word', 'word', 'hello']],
    ['event.x > MAX', [2048, 2049, 2047], 'const KB = 2 ** 10, MAX = 2 * KB'],
    ['event.x + 1 >= rules.age', [20, 21, 19], 'const rules = Object.freeze({ age: 21 })'],
    ['event.x === Level.High', [1, 2, 0], 'enum Level { Low, High }'],
    ['event.x > 0 && event.x % 20 === 0', [20, 0, 1, -1, 21]],
    ['Number(event.x) > 5', ['6', '5', '4', 'hello', 6, 5, 4]],
    [`event.x.trim().toLowerCase() === 'yes'`, ['yes', 'hello']],
    [`event.x !== ''`, ['hello', '']],
    ['event.x === false', [false, true]],
    ['event.x !== null', [null]],
    ['event.x === 5n', [5n]],
    [`typeof event.x === 'number'`, [1, 'hello']],
    [
      `{ const { x: renamed } = event; const copy = renamed; return copy === 'a'; }`,
      ['a', 'hello'],
    ],
    [
      `{ switch (event.x) { case 'a': case B: return true; } }`,
      ['a', 'b', 'hello'],
      `const B = 'b'`,
    ],
    ['LIST.includes(event.x)', ['a', 'b', 'hello'], `const A = ['a'], LIST = [...A, 'b']`],
    ['SET.has(event.x)', [5, 10, 11, 4], 'const SET = new Set([5, 10])'],
    ['MAP.has(event.x)', ['a', 'hello'], `const MAP = new Map([['a', 1]])`],
    ['event.x in TABLE', ['a', 'b', 'hello'], 'const TABLE = { a: 1, b: 2 }'],
    ['TABLE[event.x]', ['a', 'b', 'hello'], 'const TABLE = { a: 1, b: 2 }'],
    ['Object.values(Kind).includes(event.x)', ['a', 'hello'], `enum Kind { A = 'a' }`],
    [
      'LIST.some((item) => item.id === event.x)',
      ['a', 'b', 'hello'],
      `const LIST = [{ id: 'a' }, { id: 'b' }]`,
    ],
    ['event.items.every((item) => item.x > 3)', [4, 3, 2]],
    ['event.x.length > 0 && event.x.every(isBig)', [4, 3, 2], 'const isBig = (n) => n > 3'],
    [
      'over(event.x, 3) && over(event.y, 70)',
      [4, 3, 2],
      'function over(n, floor) { return n > floor }',
    ],
    [
      'overThree(event.x)',
      [4, 3, 2],
      'const over = (floor) => (n) => n > floor, overThree = over(3)',
    ],
    ['event.x === LIMIT', [], 'let LIMIT = 0; LIMIT += 1'],
    ['{ const N = 2; return event.x === N; }', [2, 3, 1], 'const N = 50'],
    ['loop(event.x) === a', [], 'const loop = (n) => loop(n), a = b, b = a'],
  ])('%s', async (body, expected, before) => {
    expect((await guard(body, before)).valuesFor('x')).toEqual(expected);
  });

  it.each([
    ['event.x.length >= 8', [8, 9, 7]],
    ['event.x.length === 0', [1, 0]],
    ['event.x.size > 2', [3, 2, 1]],
    ['event.x.size > 5_000_000', []],
    ['Object.keys(event.x).length > 2', [3, 2, 1]],
    ['event.x.every((item) => item.length > 2)', []],
  ])('finds the lengths in %s', async (body, expected) => {
    expect((await guard(body)).lengthsFor('x')).toEqual(expected);
  });

  it('pairs a guard with the params that the config gives it', async () => {
    const facts = await read({
      'm.ts': `setup({ guards: {
        atLeast: ({ event }, params) => event.x >= params.min,
        isSeven: (_, { value }) => value === 7,
      } }).createMachine({ on: {
        A: { guard: { type: 'atLeast', params: { min: 30 } } },
        B: { guard: { type: 'isSeven', params: ({ event }) => ({ value: event.y, min: 90 }) } },
      } })`,
    });
    expect([facts.valuesFor('x'), facts.valuesFor('y')]).toEqual([
      [30, 31, 29],
      [7, 8, 6],
    ]);
  });

  it('uses what the context starts with, unless that is a placeholder', async () => {
    const facts = await read({
      'm.js': `createMachine({ context: { secret: 'abc', total: 0 },
        always: { guard: ({ context, event }) => event.x === context.secret && event.y > context.total } })`,
    });
    expect([facts.valuesFor('x'), facts.valuesFor('y')]).toEqual([['abc', 'hello'], []]);
  });

  it.each([
    'assign({ email: ({ event }) => event.value })',
    'assign(({ event }) => ({ [event.field]: event.value }))',
  ])('gives a field the values of the one that it is stored as by %s', async (action) => {
    const facts = await read({
      'm.js': `createMachine({ context: { email: '' }, entry: ${action},
        always: { guard: ({ context }) => context.email.includes('@') } })`,
    });
    expect(facts.valuesFor('value')[0]).toBe('user@example.com');
  });

  it('keeps the values of a comparison whose subject has no name', async () => {
    expect((await guard('roll() === 6 && event.x === 40')).values).toEqual([6, 7, 5, 40, 41, 39]);
  });

  it.each([
    ['email', String.raw`/^[^\s@]+@[^\s@]+\.[^\s@]+$/.test(x)`, 'user@example.com'],
    ['email', `x.endsWith('@corp.test')`, 'user@corp.test'],
    ['email', `x.split('@')[1] === 'corp.test'`, 'user@corp.test'],
    ['message', `x.includes('timeout')`, 'hello timeout'],
    ['room', `x.startsWith('#')`, '#hello'],
    ['roles', `x.includes('admin') || x.includes('owner')`, 'admin'],
    ['code', String.raw`x.match(/^\d{6}$/g)`, '123456'],
    [
      'password',
      '{ if (x.length < 8) return false; if (!/[A-Z]/.test(x)) throw new Error(); }',
      'Passw0rd!',
    ],
    ['name', String.raw`!/\s/.test(x) && x !== 'admin'`, 'sample'],
  ])('prefers a natural %s for %s', async (name, body, expected) => {
    const facts = await guard(`isValid(event.${name})`, `const isValid = (x) => ${body}`);
    expect(facts.valuesFor(name)[0]).toBe(expected);
  });

  const matches = (pattern: RegExp) =>
    [`${pattern}.test(event.x)`, (x: string) => pattern.test(x)] as const;
  const atLeast = (n: number) => [`event.x.length >= ${n}`, (x: string) => x.length >= n] as const;
  const atMost = (n: number) => [`event.x.length <= ${n}`, (x: string) => x.length <= n] as const;
  it.each([
    ['a password', [atLeast(12), matches(/[A-Z]/), matches(/\d/), matches(/[%^]/)]],
    ['lookaheads', [matches(/^(?=.*[a-z])(?=.*[A-Z])(?=.*\d{2})(?=.*[#~]).{10,}$/)]],
    ['a reference', [matches(/^[A-Z]{3}-\d{4}$/)]],
    ['a lookbehind and a Unicode property', [matches(/^\p{Lu}{2}-\d{2}(?<!00)$/u)]],
    ['a handle', [atLeast(3), atMost(15), matches(/^[a-z]+$/)]],
    ['a long message', [atLeast(40), atMost(500)]],
    ['a long number', [atLeast(19), matches(/^\d+$/)]],
    ['a pattern that backtracks', [matches(/^\w+([.-]?\w+)*@\w+([.-]?\w+)*(\.\w{2,3})+$/)]],
  ])('solves the rules of %s together, and breaks each alone', async (_, rules) => {
    const body = rules.map(([code]) => code).join(' && ');
    const values = (await guard(body)).valuesFor('x').map(String);
    const broken = values.map((value) =>
      rules.filter(([, holds]) => !holds(value)).map(([code]) => code),
    );
    expect(broken[0]).toEqual([]);
    for (const [code] of rules) expect(broken).toContainEqual([code]);
    expect((await guard(body)).valuesFor('x')).toEqual(values);
  });

  it('makes no long text for a pattern that would backtrack on it for ever', async () => {
    const facts = await guard(String.raw`/^(\w+\s?)+@$/.test(event.x) && event.x.length <= 254`);
    expect(facts.valuesFor('x').filter((text) => String(text).length > 20)).toEqual([]);
  });

  it('reads the rules of a zod schema', async () => {
    const facts = await read({
      'm.ts': 'z.object({ to: z.string().email(), age: z.number().min(18).max(20) })',
    });
    expect([facts.valuesFor('to')[0], facts.valuesFor('age')[0]]).toEqual(['user@example.com', 19]);
  });
});

describe('files', () => {
  const USE =
    'createMachine({ types: { input: {} as T }, always: { guard: ({ event }) => event.x === N } })';
  const DEFINE = 'export type T = string; export const N = 7;';
  const importing = (from: string): string => `import { type T, N } from '${from}'; ${USE}`;
  it.each<[string, Record<string, string>]>([
    ['a path without its extension', { 'm.ts': importing('./a'), 'a.ts': DEFINE }],
    ['.js for .ts', { 'm.ts': importing('./a.js'), 'a.ts': DEFINE }],
    ['an index file', { 'm.ts': importing('./a'), 'a/index.ts': DEFINE }],
    ['JSX', { 'm.tsx': `${importing('./a')}; <p>{1}</p>`, 'a.tsx': `${DEFINE} <b />` }],
    [
      'tsconfig paths',
      {
        'src/m.ts': importing('@/lib/a'),
        'src/lib/a.ts': DEFINE,
        'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } }',
      },
    ],
    [
      'a broken tsconfig',
      { 'm.ts': importing('./a'), 'a.ts': DEFINE, 'tsconfig.json': '{ "extends": "./gone" }' },
    ],
    [
      're-exports that form a cycle',
      {
        'm.ts': importing('./a'),
        'a.ts': `export * from './m'; export * from './a'; export * from './b';`,
        'b.ts': `export { type U as T, default as N } from './c';`,
        'c.ts': 'export type U = string; export default 7;',
      },
    ],
    [
      'a namespace import',
      { 'm.ts': `import * as a from './a'; type T = a.T; const { N } = a; ${USE}`, 'a.ts': DEFINE },
    ],
    [
      'a declaration file and JSON',
      {
        'm.ts': `import type { T } from './a'; import b from './b.json'; const N = b.n; ${USE}`,
        'a.d.ts': DEFINE,
        'b.json': '{ "n": 7 }',
      },
    ],
    ['a re-exported machine', { 'index.ts': `export * from './m';`, 'm.ts': DEFINE + USE }],
    [
      'the package that the machine is in',
      { 'node_modules/p/m.ts': importing('./a'), 'node_modules/p/a.ts': DEFINE },
    ],
  ])('follows %s', async (_, files) => {
    const facts = await read(files);
    expect([show(facts.input), facts.valuesFor('x')[0]]).toEqual(['string', 7]);
  });

  it.each<[string, Record<string, string>]>([
    ['another package', { 'm.ts': importing('p'), 'node_modules/p/index.js': DEFINE }],
    ['a missing file', { 'm.ts': importing('./a') }],
    ['a file that does not parse', { 'm.ts': importing('./a'), 'a.ts': `${DEFINE} }{ (` }],
    ['a file past the limit', { 'm.ts': importing('./a'), 'a.ts': DEFINE + ' '.repeat(2_000_000) }],
  ])('takes nothing from %s', async (_, files) => {
    const facts = await read(files);
    expect([show(facts.input), facts.values]).toEqual(['unknown', []]);
  });

  it('leaves out the parts of an imported file that the machine does not use', async () => {
    const facts = await read({
      'm.ts': `import { used } from './a'; createMachine({ always: { guard: used } })`,
      'a.ts':
        'const is = (e) => e.x === true; export const used = ({ event }) => is(event); export const other = (e) => e.x === 9;',
    });
    expect(facts.values).toEqual([true, false]);
  });

  it('reads every file where it cannot tell which made the machine', async () => {
    const facts = await read({
      'index.ts': `export * from './m';`,
      'm.ts': 'export const m = build((e) => e.x === true);',
    });
    expect(facts.values).toEqual([true, false]);
  });

  it('has no facts about a machine whose own file does not parse', async () => {
    const facts = await read({ 'm.ts': `${DEFINE} ${USE} }{ (` });
    expect([facts.events.size, facts.input, facts.values]).toEqual([0, undefined, []]);
  });
});
