import { appendFileSync, cpSync, readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { root, startHawser, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { charts } from './machines.ts';

const check = (cwd) => startNode(['scripts/visualize.mjs', '--check'], { cwd }).exited;

test('visualizations are up to date', async () => {
  expect(await check(root)).toMatchObject({ stderr: '', code: 0 });
});

test('the check names each file that is changed, missing or left over', async () => {
  // A project with one small chart, because laying out all of them again is slow.
  const project = tempFolder();
  for (const path of ['scripts/visualize.mjs', 'src/machines/presence.ts']) {
    cpSync(root + path, `${project}/${path}`);
  }
  symlinkSync(`${root}dist`, `${project}/dist`, 'junction');
  const folder = `${project}/visualizations`;
  for (const name of ['presence.svg', 'presence.mmd']) {
    cpSync(`${root}visualizations/${name}`, `${folder}/${name}`);
  }
  appendFileSync(`${folder}/presence.svg`, ' ');
  appendFileSync(`${folder}/retired.svg`, '<svg/>');
  const { code, stderr } = await check(project);
  expect(code).toBe(1);
  for (const part of ['presence.svg', 'presence.json', 'retired.svg', 'npm run visualize']) {
    expect(stderr).toContain(part);
  }
  expect(stderr).not.toContain('presence.mmd');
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

describe("the README's picture", () => {
  const read = (path) => readFileSync(root + path, 'utf8');
  const picture = () => read(/!\[.*\]\((visualizations\/.*?\.svg)\)/.exec(read('README.md'))[1]);

  test('has letters of at least 11 px on a page 830 px wide', () => {
    const svg = picture();
    const sizes = [...svg.matchAll(/font-size: ([\d.]+)px/g)].map(([, size]) => Number(size));
    const [, width, drawnWidth] = /width="(.*?)".*?viewBox="\S+ \S+ (\S+)/.exec(svg);
    expect(sizes).not.toEqual([]);
    expect((Math.min(...sizes) * Math.min(830, width)) / drawnWidth).toBeGreaterThanOrEqual(11);
  });

  test('tells of connecting, the open link, the watchdog, backoff and stop', () => {
    const text = picture();
    for (const word of ['connecting', 'open', 'watchdog', 'Backs off', 'stopped']) {
      expect(text).toContain(word);
    }
  });

  test('is what the command in the manual draws', async () => {
    const [, command] = /^npx hawser (chart hawser [^`]*?) --out/m.exec(read('docs/charts.md'));
    const { stdout } = await startHawser(command.split(/[\s\\]+/), { cwd: root }).exited;
    expect(stdout).toBe(picture());
  });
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
