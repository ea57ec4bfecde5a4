import { afterAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { root } from '../support/child.ts';
import type { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';
import { brokenLinks, listPages, readSnippets, unpackedLinks } from './pages.ts';
import { createProject, isConfig } from './project.ts';
import { NTFY, runSnippet, standsAlone } from './run.ts';

// The React example, in `tsx`, is compiled and run in `test/browser`.
const LANGUAGES = ['ts', 'tsx', 'js', 'yaml', 'sh', 'console', 'sql', 'text'];

const pages = listPages(root);
const snippets = pages.flatMap((page) => readSnippets(root, page));
const programs = snippets.filter(standsAlone);
const project = createProject(snippets);
afterAll(project.remove);

let compiled: ReturnType<typeof project.compile> | undefined;
const compile = () => (compiled ??= project.compile());

it('links only to files and headings that exist', () => {
  expect(pages.flatMap((page) => brokenLinks(root, page))).toEqual([]);
});

it('links from docs/ only to pages that are installed with it', () => {
  const packed = pages.filter((page) => page.startsWith('docs/'));
  expect(packed.flatMap((page) => unpackedLinks(root, page))).toEqual([]);
});

it('lets no snippet past the checks by its language or a directive', () => {
  const unchecked = snippets.filter(
    ({ language, code }) => !LANGUAGES.includes(language) || code.includes('@ts-'),
  );
  expect(unchecked.map(({ place }) => place)).toEqual([]);
});

it('has snippets that compile strictly against the built package', async () => {
  expect(await compile()).toEqual({ code: 0, errors: '' });
});

describe('YAML', () => {
  for (const snippet of snippets.filter(({ language }) => language === 'yaml')) {
    if (isConfig(snippet)) it(`${snippet.place} loads`, () => project.loadConfig(snippet));
    else it(`${snippet.place} parses`, () => expect(parse(snippet.code)).toBeTypeOf('object'));
  }
});

describe('programs', () => {
  for (const snippet of programs.filter(({ code }) => !code.includes(NTFY))) {
    it(`${snippet.place} runs`, async () => {
      await compile();
      await runSnippet(project, snippet);
    });
  }
});

describeWith('ntfy', 'bots', () => {
  for (const snippet of programs.filter(({ code }) => code.includes(NTFY))) {
    it(`${snippet.place} answers`, async () => {
      await compile();
      const servers = await runSnippet(project, snippet);
      const ntfy = servers.get(NTFY) as Awaited<ReturnType<typeof startNtfy>>;
      await ntfy.publish('help', 'hello');
      const said = async () => (await ntfy.history('help')).map(({ message }) => message);
      await expect.poll(said).toEqual(['hello', '#1: hello']);
    });
  }
});
