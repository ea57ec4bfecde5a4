import { appendFileSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { root, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { charts } from './machines.ts';

const check = (...folder) => startNode(['scripts/visualize.mjs', '--check', ...folder]).exited;

test('visualizations are up to date', async () => {
  expect(await check()).toMatchObject({ stderr: '', code: 0 });
});

test('the check names each file that is changed, missing or left over', async () => {
  const folder = tempFolder({ 'retired.svg': '<svg/>' });
  cpSync(`${root}visualizations`, folder, { recursive: true });
  appendFileSync(`${folder}/endpoint.svg`, ' ');
  rmSync(`${folder}/endpoint.json`);
  const { code, stderr } = await check(folder);
  expect(code).toBe(1);
  for (const part of ['endpoint.svg', 'endpoint.json', 'retired.svg', 'npm run visualize']) {
    expect(stderr).toContain(part);
  }
});

test.each(charts)('the index shows $name with its invariants', ({ name }) => {
  const index = readFileSync(`${root}visualizations/README.md`, 'utf8');
  const [, comment] = readFileSync(`${root}src/machines/${name}.ts`, 'utf8').split(
    /Invariants:|\*\//,
  );
  const section = index.split('\n## ').find((text) => text.startsWith(`${name}\n`));
  expect(section).toContain(`(${name}.svg)`);
  for (const invariant of comment.match(/(?<=^ \* )- .*/gm)) expect(section).toContain(invariant);
});

test('the layout engine is loaded only to draw a picture', async () => {
  const script = `
    import { createRequire } from 'node:module';
    import { toJson, toSvg } from 'hawser/charts';
    import { createMachine } from 'xstate';
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('elkjs'));
    toJson(createMachine({}));
    const before = isLoaded();
    await toSvg(createMachine({}));
    console.log(JSON.stringify([before, isLoaded()]));`;
  const { all } = await startNode(['--input-type=module', '--eval', script]).exited;
  expect(all).toBe('[false,true]\n');
});
