import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as onNode from 'hawser/endpoint';
import { websocket, sse } from 'hawser/transports';
import { expect, it } from 'vitest';
import * as inBrowser from '../../src/endpoint.browser.ts';
import { root, startChild } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { bundle, example } from './site.ts';

it('bundles whole for a browser in 20,000 bytes, with nothing of Node', async () => {
  const code = await bundle("export * from 'hawser/endpoint';", {
    minify: true,
    external: ['xstate', 'rxjs'],
  });
  expect(gzipSync(code).length).toBeLessThanOrEqual(20_000);
  expect(code.match(/\b(setImmediate|process|Buffer|require)\b|node:/g)).toBeNull();
});

it("has the same exports on Node, with Node's transports", () => {
  expect(Object.keys(onNode).toSorted()).toEqual(Object.keys(inBrowser).toSorted());
  expect(onNode).toMatchObject({ websocket, sse });
});

it("compiles the manual's example in a DOM project, without Node's types", async () => {
  const cwd = tempFolder();
  mkdirSync(join(cwd, 'node_modules/@types'), { recursive: true });
  symlinkSync(root, join(cwd, 'node_modules/hawser'));
  for (const name of ['xstate', '@xstate', '@types/react'])
    symlinkSync(join(root, 'node_modules', name), join(cwd, 'node_modules', name));
  writeFileSync(join(cwd, 'ticker.tsx'), example);
  const flags =
    '--noEmit --strict --jsx react-jsx --module preserve --lib es2022,dom --listFiles ticker.tsx';
  const { code, all } = await startChild(`${root}node_modules/.bin/tsc`, flags.split(' '), { cwd })
    .exited;
  expect(all.match(/.*(error TS|@types\/node|\/zod\/).*/g)).toBeNull();
  expect(code).toBe(0);
});
