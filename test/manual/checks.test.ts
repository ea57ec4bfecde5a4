import { expect, it, onTestFinished } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { brokenLinks, readSnippets, unpackedLinks } from './pages.ts';
import { createProject } from './project.ts';
import { runSnippet } from './run.ts';

const fenced = (language: string, ...lines: string[]) =>
  ['```' + language, ...lines, '```'].join('\n');

function projectOf(...blocks: string[]) {
  const snippets = readSnippets(tempFolder({ 'page.md': blocks.join('\n\n') }), 'page.md');
  const project = createProject(snippets);
  onTestFinished(project.remove);
  return { project, snippets };
}

it('names the line of a type error, in TypeScript and in JavaScript', async () => {
  const { project } = projectOf(
    fenced('ts', "import { createBot } from 'hawser';"),
    fenced('js', "import { sqliteStore } from 'hawser/sqlite';", "sqliteStore({ file: 'a.db' });"),
  );
  const { code, errors } = await project.compile();
  expect(code).not.toBe(0);
  expect(errors).toMatch(/^page\.md:2: error .*createBot/m);
  expect(errors).toMatch(/^page\.md:7: error .*'file'/m);
});

it('fails a program that throws, prints something else, or dials a server not its own', async () => {
  let requests = 0;
  const other = await serve((_, response) => response.end(String(++requests)));
  const { project, snippets } = projectOf(
    fenced('js', "throw new Error('broken');"),
    fenced('js', 'console.log(1 + 1); // prints 3'),
    fenced('js', `await fetch('${other.url}');`),
  );
  await project.compile();
  await expect(runSnippet(project, snippets[0]!)).rejects.toThrow('Error: broken');
  await expect(runSnippet(project, snippets[1]!)).rejects.toThrow('Ended without 3');
  await expect(runSnippet(project, snippets[2]!)).rejects.toThrow('not one of its servers');
  expect(requests).toBe(0);
});

it('refuses a config with a misspelt key', async () => {
  const { project, snippets } = projectOf(fenced('yaml', 'concurency: 4'));
  await expect(project.loadConfig(snippets[0]!)).rejects.toThrow('Did you mean "concurrency"');
});

it('finds links to a missing file, heading or image', () => {
  const folder = tempFolder({
    'a.md': '# A `b`\n[ok](#a-b) [ok](b.md#top) [x](c.md) [x](b.md#end)\n\n- ![x](d.png)',
    'b.md': '# Top',
  });
  expect(brokenLinks(folder, 'a.md')).toEqual(['a.md: c.md', 'a.md: b.md#end', 'a.md: d.png']);
});

it('finds links that leave the installed package', () => {
  const folder = tempFolder({
    'docs/a.md': '[ok](#a) [ok](b/c.md#d) [ok](../README.md) [x](../src/a.ts) [x](../api/a.md)',
  });
  expect(unpackedLinks(folder, 'docs/a.md')).toEqual([
    'docs/a.md: ../src/a.ts',
    'docs/a.md: ../api/a.md',
  ]);
});
