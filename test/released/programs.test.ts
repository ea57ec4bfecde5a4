import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, describe, expect, it } from 'vitest';
import { readSnippets } from '../manual/pages.ts';
import { createProject } from '../manual/project.ts';
import { NTFY, runSnippet } from '../manual/run.ts';
import { root, startChild, startHawser, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { describeWith } from '../support/programs.ts';

const RELEASE = `${root}test/released/0.1.0/`;
const startExample = (file: string, ...args: string[]) =>
  startNode(['--test-reporter=tap', `${RELEASE}examples/${file}`, ...args], { env: { PORT: '0' } });

describe('the examples of 0.1.0', () => {
  it('compile under strict', async () => {
    const tsc = startChild(`${root}node_modules/.bin/tsc`, ['--project', RELEASE]);
    expect(await tsc.exited).toMatchObject({ code: 0, all: '' });
  });

  it.each([
    ['adapter/check.mjs', /# pass [1-9]\d*\n# fail 0/],
    ['testing-bots/shop.test.mjs', /# pass 2\n# fail 0/],
    ['testing-bots/approval.test.mjs', /# pass 1\n# fail 0/],
    ['agent/main.mjs', /: 1 2 3 done.\nagent: Jobs finished: 1\n.*Left alone.*Stopped.\n$/s],
    ['spawn-endpoints.mjs', /(: \/\w+ 2\n.*){2}sockets left: 0\n$/s],
    ['spawn-inbox-outbox.mjs', /^warehouse got tea\nwarehouse got rice\nwarehouse got salt\n$/],
  ])('run %s', async (file, output) => {
    const { code, all } = await startExample(file).exited;
    expect(all).toMatch(output);
    expect(code).toBe(0);
  });

  it('run http-inbox.mjs', async () => {
    const inbox = startExample('http-inbox.mjs', `${tempFolder()}/inbox.db`);
    await inbox.printed(/Listening on \S+\n/);
    const [url] = /http:\S+/.exec(inbox.output.stdout);
    for (const item of ['tea', 'tea', 'rice']) {
      await fetch(url, { method: 'POST', body: JSON.stringify({ id: item, customer: 'c', item }) });
    }
    await inbox.printed('rice');
    const all = `Listening on ${url}\nc ordered tea\nc ordered rice\n`;
    expect(await inbox.kill('SIGTERM')).toMatchObject({ code: 0, all });
  });

  it('run fetch-sender.mjs', async () => {
    const bodies = [];
    const { url } = await serve(async (request, response) => {
      if (bodies.push(await json(request)) === 1) response.destroy();
      else response.end('{"id":"m1"}');
    });
    const sender = startExample('fetch-sender.mjs', `${tempFolder()}/outbox.db`, url, 'a', 'Done');
    expect(await sender.exited).toMatchObject({ code: 0, stdout: 'queued\nsent m1\n' });
    expect(bodies).toEqual(Array(2).fill({ to: 'ops', text: 'Done' }));
  });

  it("run the checkout's rules, and the path tests that are generated for it", async () => {
    const cwd = tempFolder({ 'package.json': '{ "type": "module" }', 'node_modules/.keep': '' });
    cpSync(`${RELEASE}examples/testing`, cwd, { recursive: true });
    symlinkSync(root, join(cwd, 'node_modules/hawser'));
    for (const name of ['node_modules/xstate', 'node_modules/vitest']) {
      symlinkSync(root + name, join(cwd, name));
    }
    const args = ['paths', 'checkout.ts', '--samples', 'samples.yaml', '--out', 'checkout.test.ts'];
    expect((await startHawser(args, { cwd }).exited).all).toContain('7 of 7 transitions');
    const vitest = [`${root}node_modules/vitest/vitest.mjs`, 'run'];
    const { code, all } = await startNode(vitest, { cwd, env: { NO_COLOR: '1' } }).exited;
    expect(all).toMatch(/Test Files +2 passed/);
    expect(code).toBe(0);
  });
});

describe("the programs in 0.1.0's README", () => {
  const [bot, dashboard] = readSnippets(RELEASE, 'programs.md');
  const project = createProject([bot, dashboard]);
  afterAll(project.remove);
  let compiled;
  const compile = () => (compiled ??= project.compile());

  it('compile under strict', async () => {
    expect(await compile()).toEqual({ code: 0, errors: '' });
  });

  it('spawn an endpoint', async () => {
    await compile();
    expect((await runSnippet(project, dashboard)).size).toBe(1);
  });

  describeWith('ntfy', 'the first bot', () => {
    it('answers', async () => {
      await compile();
      const ntfy = (await runSnippet(project, bot)).get(NTFY);
      await ntfy.publish('help', 'hello');
      const said = async () => (await ntfy.history('help')).map(({ message }) => message);
      await expect.poll(said).toEqual(['hello', '#1: hello']);
    });
  });
});
