import { expect, it } from 'vitest';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';

const check = (files: Record<string, string>) =>
  startNode(['scripts/check-imports.mjs', tempFolder(files)]).exited;

it('passes imports that keep to the layers', async () => {
  const { code } = await check({
    'index.ts': "export type { A } from './stores/a.ts';",
    'adapters/x/index.ts': "import '../../transports/index.ts'; import 'zod';",
    'cli/main.ts': "import '../stores/a.ts';",
  });
  expect(code).toBe(0);
});

it('fails, naming each import that crosses a layer', async () => {
  const { code, stderr } = await check({
    'index.ts': "export * from './core/driver.ts';",
    'core/driver.ts': "import 'pg';",
    'core/a.ts': "import type { B } from '../machines/b.ts';",
    'machines/b.ts': "export { c } from '../actors/c.ts'; import 'node:fs';",
    'adapters/x/index.ts': "import 'xstate'; await import('../../stores/d.ts');",
    'testing/e.ts': "import { it } from 'vitest';",
    'utils/f.ts': '',
  });
  expect(code).toBe(1);
  expect(stderr.trim().split('\n').sort()).toEqual([
    'adapters/x/index.ts may not import stores/d.ts.',
    'adapters/x/index.ts may not import xstate.',
    'core/a.ts may not import machines/b.ts.',
    'core/driver.ts makes the root import load pg.',
    'machines/b.ts may not import actors/c.ts.',
    'machines/b.ts may not import node:fs.',
    'testing/e.ts may not import vitest.',
    expect.stringContaining('utils/f.ts is in no known layer'),
  ]);
});

it('keeps the turn below the runtime', async () => {
  const { stderr } = await check({
    'actors/runtime/a.ts': "import '../turns/b.ts'; import '../c.ts';",
    'actors/turns/b.ts': "import type { D } from '../runtime/d.ts'; import '../sender/e.ts';",
    'actors/c.ts': "import './queue/f.ts';",
  });
  expect(stderr.trim().split('\n').sort()).toEqual([
    'actors/c.ts may not import actors/queue/f.ts.',
    'actors/turns/b.ts may not import actors/runtime/d.ts.',
  ]);
});

it.each([
  "import './a.ts';",
  "import type { A } from './a.ts';",
  "export type { A } from './a.ts';",
  "export * from './a.ts';",
  "await import('./a.ts');",
  "type C = import('./a.ts').A;",
])('names a cycle that is closed by %s', async (closing) => {
  const { code, stderr } = await check({
    'cli/a.ts': "import './b.ts'; import './c.ts';",
    'cli/b.ts': "import './c.ts';",
    'cli/c.ts': closing,
  });
  expect([code, stderr]).toEqual([
    1,
    'Import cycle: cli/a.ts -> cli/b.ts -> cli/c.ts -> cli/a.ts.\n',
  ]);
});
