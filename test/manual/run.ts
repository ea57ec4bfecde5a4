import { readFileSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { root, startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { startNtfy } from '../support/ntfy.ts';
import { startWsServer } from '../support/ws-server.ts';
import type { Snippet } from './pages.ts';
import { isCode, type Project } from './project.ts';

export const NTFY = 'http://127.0.0.1:8080';
const TRADE = '{"id":"1","symbol":"BTC","price":42}';
const EVALUATED = 'The snippet has reached its end.';

/** The addresses that the manual uses, each with a loopback server to stand for it. */
const SERVERS: Record<string, () => Promise<{ url: string }>> = {
  [NTFY]: startNtfy,
  'wss://stream.example.org': () => startWsServer({ onPeer: ({ socket }) => socket.send(TRADE) }),
  'https://api.example.org': () =>
    serve((_, response) => response.end(`{"id":"1","events":[${TRADE}],"next":"1"}`)),
};

/** Whether it is a program: not a module for others to import, and in need of no reader's code. */
export const standsAlone = (snippet: Snippet) =>
  isCode(snippet) && !/^(declare|export) /m.test(snippet.code);

/**
 * Runs a compiled snippet, which must print what its `// prints` comments say. One that names a
 * server must warn of nothing, and is left running until the test ends; any other must exit with 0.
 */
export async function runSnippet(project: Project, snippet: Snippet) {
  const file = project.builtFile(snippet);
  if (snippet.code.includes("from 'vitest'")) {
    const args = [`${root}node_modules/vitest/vitest.mjs`, 'run', file];
    const { code, all } = await startNode(args, { cwd: project.folder }).exited;
    expect(code, all).toBe(0);
    return new Map();
  }

  const servers = new Map<string, { url: string }>();
  let program = readFileSync(file, 'utf8');
  for (const [address, start] of Object.entries(SERVERS)) {
    if (!program.includes(address)) continue;
    servers.set(address, await start());
    program = program.replaceAll(address, servers.get(address)!.url);
  }
  const copy = file.replace(/(\.m?js)$/, '.run$1');
  writeFileSync(copy, `${program}\nconsole.log('${EVALUATED}');`);

  const confine = pathToFileURL(`${root}test/manual/confine.mjs`).href;
  const child = startNode(['--no-warnings', '--import', confine, copy], {
    cwd: tempFolder(),
    env: { SNIPPET_HOSTS: [...servers.values()].map(({ url }) => new URL(url).host).join() },
  });
  const promised = [...snippet.code.matchAll(/\/\/ prints (.+)/g)].map(([, text]) => text!);
  // A program that reads a stream for ever never reaches its end.
  for (const text of promised.length > 0 ? promised : [EVALUATED]) await child.printed(text);
  if (servers.size === 0) expect((await child.exited).code, child.output.all).toBe(0);
  // A runtime starts even if its endpoint cannot connect, and only warns.
  else expect(child.output.stderr).toBe('');
  return servers;
}
