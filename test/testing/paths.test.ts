import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format } from 'prettier';
import { expect, test } from 'vitest';
import { toLiteral } from '../../src/cli/paths/write/literal.ts';
import { root } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { machineFile, userProject } from '../support/user-project.ts';

test('the example in the manual passes, and fails once a target, guard or action changes', async () => {
  const { cwd, read, write, paths, vitest } = userProject();
  cpSync(join(root, 'examples/testing'), cwd, { recursive: true });
  const made = await paths('checkout.ts', '--out', 'checkout.test.ts');
  expect(made.all).toBe('Wrote 4 tests to checkout.test.ts, covering 7 of 7 transitions.\n');

  const manual = readFileSync(join(root, 'docs/testing.md'), 'utf8');
  for (const file of ['checkout.ts', 'samples.yaml', 'checkout.rules.test.ts']) {
    expect(manual).toContain(read(file));
  }
  expect(manual).toContain(made.all);
  const [excerpt] = /^test\('PAY ×3[^]*?^\}\);/m.exec(manual)!;
  expect(read('checkout.test.ts')).toContain(excerpt.replace(/^/gm, '  '));

  const changes = {
    // Every state stays reachable: the cart still leads to `cancelled`.
    target: ["on: { CANCEL: 'cancelled' }", "on: { CANCEL: 'paid' }"],
    guard: ["event.type === 'PAY' && event.amount > 0", 'true'],
    action: ["entry: 'countAttempt',", ''],
  };
  for (const [name, [old, now]] of Object.entries(changes)) {
    write(`${name}.ts`, read('checkout.ts').replace(old, now));
    write(`${name}.test.ts`, read('checkout.test.ts').replace('./checkout.js', `./${name}.js`));
  }
  const { all } = await vitest();
  expect(new Set(all.match(/(?<=FAIL +)\S+/g))).toEqual(
    new Set(Object.keys(changes).map((name) => `${name}.test.ts`)),
  );
  expect(all).toMatch(/Test Files +3 failed \| 2 passed/);
}, 120_000);

test('awkward machines give files that pass vitest and a strict type check', async () => {
  const secret = 'not-for-a-test-file';
  const { paths, vitest, tsc, read } = userProject(
    {
      'src/odd.mjs': `import { createMachine, fromPromise } from 'xstate';
      export const other = createMachine({});
      export const test = createMachine({
        id: "it's */ odd",
        context: ({ input }) => ({ allow: input.allow }),
        type: 'parallel',
        states: {
          'a b': { initial: 'x', states: {
            x: { on: { "say'\`\${hi}\\n": { guard: ({ context, event }) => context.allow(event.at), target: 'y' },
                       CALL: { guard: ({ event }) => event.check(), target: 'y' } } },
            y: { on: { 'any.*': 'x', "never\\nrun()": { guard: () => false } } } } },
          job: { initial: 'run', states: {
            run: { invoke: { id: 'work', src: fromPromise(() => process.exit(9)), onDone: 'end',
              onError: [{ guard: ({ event }) => event.error instanceof RangeError, target: 'end' }, 'wait'] } },
            wait: { after: { 10: 'run' } }, end: {} } },
        },
      });`,
      'samples.ts': `export const limit = 500;
      export const input = { allow: (at: Date) => at.getTime() > 0 };
      export const events = { "say'\`\${hi}\\n": [{ at: new Date(5) }], CALL: () => [{ check: () => false }, { check: () => true }] };
      export const errors = { work: [new RangeError('far'), new Error('near')] };`,
      'list.tsx': `import { randomBytes, randomInt } from 'node:crypto';
      import { assign, fromPromise, setup } from 'xstate';
      const loadedAt = Date.now();
      export const createListMachine = () => setup({
        types: {} as { events: { type: 'ADD'; tags: Map<string, number> } | { type: 'PICK'; id: string } | { type: 'TOSS' } | { type: 'LATE' } },
        actors: { item: fromPromise(async () => 1) },
      }).createMachine({
        id: 'list',
        context: { ids: [] as string[], picked: '', die: 0, pinned: 0, loadedAt, key: process.env.LIST_SK, basic: btoa(String(process.env.LIST_SK)), price: (1234.5).toLocaleString(), tags: new Map() },
        on: {
          ADD: { actions: assign(({ context, event, spawn }) => ({
            ids: [...context.ids, spawn('item', { id: randomBytes(8).toString('hex') }).id], die: randomBytes(1)[0]! % 5, pinned: randomInt(1e9), tags: event.tags })) },
          PICK: { guard: ({ context, event }) => context.ids.includes(event.id), actions: assign({ picked: ({ event }) => event.id }) },
          TOSS: { guard: () => randomBytes(1)[0]! < 128, actions: 'cheer' as never },
          LATE: { guard: () => new Date(loadedAt).getFullYear() < ${new Date().getFullYear() + 3} },
          ['xstate.done.actor.*' as never]: { actions: assign({ picked: 'none' }) },
        },
      });`,
    },
    { LIST_SK: secret },
  );
  const out = 'test/deep/odd.test.ts';
  const [odd, list] = await Promise.all([
    paths('src/odd.mjs', '--export', 'test', '--samples', 'samples.ts', '--out', out),
    paths('list.tsx', '--out', 'list.test.ts', '--limit', '300'),
  ]);
  expect(odd.all).toContain('covering 7 of 8 transitions');
  expect(read(out)).toContain('{ input: samples.input }');

  expect(list.all).toContain('covering 3 of 5 transitions');
  expect(list.all).toMatch(/guard .* of list: TOSS is not repeatable, so no test depends on it/);
  expect(list.all).toMatch(/guard .* of list: LATE is not repeatable, so no test depends on it/);
  expect(read('list.test.ts')).toContain("run.send({ type: 'PICK', id: run.state.context.ids[");
  expect(read('list.test.ts')).toContain('loadedAt: expect.any(Number)');
  expect(read('list.test.ts')).toMatch(/pinned: \d{5}/);
  for (const text of [secret, btoa(secret), '234'])
    expect(read('list.test.ts')).not.toContain(text);

  expect(await Promise.all([vitest(), tsc(out, 'list.test.ts')])).toMatchObject([
    { code: 0 },
    { code: 0, all: '' },
  ]);
}, 180_000);

test('only root causes are named, and the skeleton that it writes works once corrected', async () => {
  const { paths, read, write } = userProject({
    'm.js': machineFile(`{ id: 'm', initial: 'a', states: {
      a: { on: { GO: { guard: ({ event }) => btoa(event.user.word) === 'b3Blbg==', target: 'b' }, TWICE: ['a', 'b'] } },
      b: { on: { ON: 'c' } }, c: { on: { BACK: 'a' } } } }`),
  });
  const args = ['m.js', '--out', 'm.test.js', '--limit', '200', '--min-coverage', '80'];
  const { code, stdout, stderr } = await paths(...args);
  for (const text of [stdout, read('m.test.js')]) {
    expect(text).toMatch(/m.a: GO: its guard, .*, never passed/);
    expect(text).toContain('m.a: TWICE #2: "m.a: TWICE #1" comes first and has no guard');
    expect(text).toContain('2 transitions in states that were never reached');
    expect(text).not.toContain('BACK');
  }
  expect(stderr).toContain('20% of the transitions are covered, below --min-coverage 80');
  expect(code).toBe(1);

  expect(stdout).toContain('add --samples m.samples.js');
  write(
    'm.samples.js',
    read('m.samples.js').replace(/(GO: \[\{ user: \{ word: )'.*?'/, "$1'open'"),
  );
  expect(await paths(...args, '--samples', 'm.samples.js')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('covering 4 of 5 transitions'),
  });
});

test('a throw on a timer is shown with its path, and fails the command', async () => {
  const { cwd, paths } = userProject({
    'm.js': machineFile(`{ id: 'sale', context: { bids: [] }, initial: 'idle', states: {
      idle: { on: { OPEN: 'open' } },
      open: { on: { BID: { actions: assign({ bids: ({ context, event }) => [...context.bids, event.amount] }) } },
        after: { 500: { target: 'sold', actions: assign({ best: ({ context }) => context.bids.reduce((a, b) => Math.max(a, b)) }) } } },
      sold: {} } }`),
  });
  expect(await paths('m.js', '--out', 'm.test.js')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('covering 3 of 3 transitions'),
    stderr: expect.stringMatching(
      /"sale" has a bug.*Reduce of empty array.*\n.*1\. init → idle\n.*2\. OPEN → open\n.*3\. after 500\n$/,
    ),
  });
  expect(existsSync(join(cwd, 'm.test.js'))).toBe(true);
});

test('--check accepts a reformatted file, refuses a stale one, and --mutate lists what is missed', async () => {
  const source = (step: number) =>
    machineFile(`{ id: 'm', context: { n: 0 }, on: { ADD: { guard: ({ context }) => context.n >= 0,
      actions: assign({ n: ({ context }) => context.n + ${step} }) } } }`);
  const { paths, read, write } = userProject({ 'm.js': source(1) });
  const args = ['m.js', '--out', 'm.test.js', '--limit', '100'];
  expect((await paths(...args, '--mutate')).all).toMatch(
    /catch 4 of 5 mutants. They miss:\n  remove guard .* from m: ADD\n$/,
  );

  const formatted = await format(read('m.test.js'), {
    parser: 'babel',
    printWidth: 40,
    semi: false,
    endOfLine: 'crlf',
  });
  write('m.test.js', formatted);
  expect(await paths(...args, '--check')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('up to date'),
  });
  write('m.js', source(2));
  expect(await paths(...args, '--check')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('m.test.js is stale'),
  });
  expect(read('m.test.js')).toBe(formatted);
  expect((await paths(...args, '--ignore', 'n')).code).toBe(0);
  expect(read('m.test.js')).toContain('{ n: 2 }');
});

test.each([
  [['none.js'], /exports no XState 5 machine/],
  [['two.js'], /Add --export with one of: first, second/],
  [['two.js', '--export', 'secnod'], /Did you mean "second"/],
  [['needy.js', '--limit', '50'], /failed to start: No way\..*give --input.*m.samples.ts/],
  [['needy.js', '--input', '{max: 1}'], /must be JSON/],
  [['needy.js', '--min-coverage', '0.9'], /must be a percentage/],
  [['needy.js', '--samples', 'typo.json'], /typo.json:2.*Did you mean "events"/],
  [['needy.js', '--samples', 'gone.yaml'], /There is no file gone.yaml/],
  [['needy.js', '--out', 'two.js'], /two.js exists and was not written by this/],
  [['two.js', '--export', 'first', '--out', 'two.js/m.test.js'], /Give --out a file/],
])('%j is refused with the remedy', async (args, message) => {
  const { paths } = userProject({
    'none.js': 'export default {};',
    'two.js': `${machineFile('{}').replace('default', 'const first =')} export const second = createMachine({});`,
    'needy.js': machineFile(
      `{ context({ input }) { input.max.toFixed(); throw new Error('No way.'); } }`,
    ),
    'typo.json': '\uFEFF{\r\n\t"event": {}\r\n}',
  });
  expect(await paths('--out', 'm.test.ts', ...args)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});

test.each([undefined, { indent: '', used: 90 }])(
  'a literal evaluates to the value it was written from',
  async (layout) => {
    const value = {
      text: ['\\', "\\'", '\\"', '"\'\n`${x}`'],
      'odd key': [
        1n,
        NaN,
        -0,
        undefined,
        null,
        new Date(5),
        new Date(NaN),
        new Map([[1, new Set([2])]]),
      ],
      long: Array.from({ length: 80 }, (_, index) => index),
      error: Object.assign(new Error('no'), { code: 7 }),
      own: JSON.parse('{ "__proto__": 1, "01": 2, "1": 3 }'),
    };
    const file = join(
      tempFolder({ 'value.mjs': `export default ${toLiteral(value, { layout })};` }),
      'value.mjs',
    );
    expect((await import(file)).default).toEqual(value);
  },
);
