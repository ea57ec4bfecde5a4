import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toLiteral } from '../../src/cli/paths/literal.ts';
import { root, startHawser, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

/** A user's project, with the built package, XState and vitest installed. */
function project(files: Record<string, string> = {}) {
  const cwd = tempFolder({ 'package.json': '{ "type": "module" }', ...files });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/hawser'));
  for (const name of ['xstate', 'vitest']) {
    symlinkSync(join(root, 'node_modules', name), join(cwd, 'node_modules', name));
  }
  const options = { cwd, env: { NO_COLOR: '1' } };
  return {
    cwd,
    read: (name: string) => readFileSync(join(cwd, name), 'utf8'),
    paths: (...args: string[]) => startHawser(['paths', ...args], options).exited,
    vitest: () => startNode([`${root}node_modules/vitest/vitest.mjs`, 'run'], options).exited,
  };
}

const machineFile = (config: string) =>
  `import { assign, createMachine } from 'xstate';\nexport default createMachine(${config});`;

test('the example in the manual passes, and fails once a target changes', async () => {
  const { cwd, read, paths, vitest } = project();
  cpSync(join(root, 'examples/testing'), cwd, { recursive: true });
  const made = await paths('checkout.ts', '--samples', 'samples.yaml', '--out', 'checkout.test.ts');
  expect(made.all).toBe('Wrote 4 tests to checkout.test.ts, covering 7 of 7 transitions.\n');
  expect(await vitest()).toMatchObject({ code: 0, all: expect.stringContaining('7 passed') });

  const manual = readFileSync(join(root, 'docs/testing.md'), 'utf8');
  for (const file of ['checkout.ts', 'samples.yaml', 'checkout.rules.test.ts']) {
    expect(manual).toContain(read(file));
  }
  expect(manual).toContain(made.all);
  const [excerpt] = /^test\('PAY, error charge, CANCEL[^]*?^\}\);/m.exec(manual)!;
  expect(read('checkout.test.ts')).toContain(excerpt.replace(/^/gm, '  '));

  // Every state stays reachable: the cart still leads to `cancelled`.
  const changed = read('checkout.ts').replace(
    "on: { CANCEL: 'cancelled' }",
    "on: { CANCEL: 'paid' }",
  );
  writeFileSync(join(cwd, 'checkout.ts'), changed);
  const { code, all } = await vitest();
  expect(code).toBe(1);
  expect(all).toContain("expected 'paid' to deeply equal 'cancelled'");
  expect(all).toContain('1 failed | 6 passed');
}, 120_000);

test('awkward names, parallel states and samples with no literal give a passing file', async () => {
  const { paths, vitest, read } = project({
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
    'samples.ts': `export const input = { allow: (at: Date) => at.getTime() > 0 };
      export const events = { "say'\`\${hi}\\n": [{ at: new Date(5) }], CALL: [{ check: () => false }, { check: () => true }] };
      export const errors = { work: [new RangeError('far'), new Error('near')] };`,
  });
  const out = 'test/deep/odd.test.ts';
  const made = await paths(
    'src/odd.mjs',
    '--export',
    'test',
    '--samples',
    'samples.ts',
    '--out',
    out,
  );
  expect(made.all).toContain('covering 7 of 8 transitions');
  expect(read(out)).toContain('{ input: samples.input }');
  expect(await vitest()).toMatchObject({ code: 0 });
});

test('what was not reached is named with its reason, on screen and in the file', async () => {
  const { paths, read } = project({
    'm.ts': machineFile(`{ id: 'm', initial: 'a', states: {
      a: { on: { GO: { guard: ({ event }) => event.user.admin, target: 'b' }, TWICE: ['a', 'b'] } },
      b: { on: { BACK: 'a' } } } }`),
  });
  const { code, all } = await paths('m.ts', '--out', 'm.test.ts');
  expect(code).toBe(0);
  for (const text of [all, read('m.test.ts')]) {
    expect(text).toMatch(/m.a: GO: trying it threw .*admin.*sample payload/);
    expect(text).toContain('m.a: TWICE #2: "m.a: TWICE #1" comes first and has no guard');
    expect(text).toContain('m.b: BACK: its state, m.b, was never reached');
  }
});

test('an endless state space is refused with a remedy that works', async () => {
  const { cwd, paths } = project({
    'm.js': machineFile(`{ context: { count: 0, name: 'x' },
      on: { ADD: { actions: assign({ count: ({ context }) => context.count + 1 }) } } }`),
  });
  const refused = await paths('m.js', '--out', 'm.test.js');
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/10,000 states.*--ignore count\./),
  });
  expect(existsSync(join(cwd, 'm.test.js'))).toBe(false);
  expect((await paths('m.js', '--out', 'm.test.js', '--ignore', 'count')).all).toContain('1 of 1');
});

test('it says so when it cannot write', async () => {
  const { paths } = project({ 'm.js': machineFile('{}') });
  expect((await paths('m.js', '--out', 'm.js/m.test.js')).stderr).toContain('Give --out a file');
});

test('it replaces its own file and no other', async () => {
  const { paths, read } = project({ 'm.js': machineFile('{}'), 'mine.test.js': '// by hand' });
  expect((await paths('m.js', '--out', 'mine.test.js')).stderr).toContain(
    'was not written by this',
  );
  expect(read('mine.test.js')).toBe('// by hand');
  expect((await paths('m.js', '--out', 'm.test.js')).code).toBe(0);
  expect((await paths('m.js', '--out', 'm.test.js')).code).toBe(0);
});

test.each([
  [['none.js'], /exports no XState 5 machine/],
  [['two.js'], /Add --export with one of: first, second/],
  [['two.js', '--export', 'secnod'], /Did you mean "second"/],
  [['needy.js'], /failed to start.*give --input/],
  [['needy.js', '--input', '{max: 1}'], /must be JSON/],
  [['needy.js', '--samples', 'typo.json'], /Did you mean "events"/],
  [['needy.js', '--samples', 'gone.yaml'], /Reading the samples in gone.yaml failed/],
])('%j is refused with the remedy', async (args, message) => {
  const { paths } = project({
    'none.js': 'export default {};',
    'two.js': `${machineFile('{}').replace('default', 'const first =')} export const second = createMachine({});`,
    'needy.js': machineFile('{ context: ({ input }) => ({ max: input.max }) }'),
    'typo.json': '\uFEFF{\r\n\t"event": {}\r\n}',
  });
  expect(await paths(...args, '--out', 'm.test.ts')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});

test('a literal evaluates to the value it was written from', async () => {
  const value = {
    text: ['\\', "\\'", '\\"', '"\'\n`${x}`'],
    'odd key': [1n, NaN, undefined, null, new Date(5), new Map([[1, new Set([2])]])],
    error: Object.assign(new Error('no'), { code: 7 }),
    own: JSON.parse('{ "__proto__": 1 }'),
  };
  const file = join(
    tempFolder({ 'value.mjs': `export default ${toLiteral(value)};` }),
    'value.mjs',
  );
  expect((await import(file)).default).toEqual(value);
});
