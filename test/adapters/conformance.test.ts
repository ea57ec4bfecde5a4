import { readFileSync } from 'node:fs';
import { feed } from 'hawser/adapters/feed';
import { ntfy } from 'hawser/adapters/ntfy';
import { onebot } from 'hawser/adapters/onebot';
import { adapterConformance, type AdapterSubject } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { root, startNode } from '../support/child.ts';
import { startNtfy } from '../support/ntfy.ts';
import { startOneBot, TOKEN } from '../support/onebot-server.ts';
import { describeWith } from '../support/programs.ts';
import { startSseServer } from '../support/sse-server.ts';
import { startWsServer } from '../support/ws-server.ts';

const WRONG = 'tk_wrongwrongwrongwrongwrongwron';

function conforms(makeSubject: () => Promise<AdapterSubject>) {
  for (const { title, run } of adapterConformance)
    test(title, async () => run(await makeSubject()));
}

function feedSubject(url: string, post: (text: string) => void): AdapterSubject {
  const withToken = (token: string) => feed({ url, headers: { authorization: `Bearer ${token}` } });
  return { adapter: withToken(TOKEN), refused: withToken(WRONG), secrets: [TOKEN, WRONG], post };
}

describe('onebot', () =>
  conforms(async () => {
    const { config, say } = await startOneBot();
    const refused = onebot({ ...config, access_token: WRONG });
    return { adapter: onebot(config), refused, secrets: [TOKEN, WRONG], post: say };
  }));

describe('feed over WebSocket', () =>
  conforms(async () => {
    const { url, peers } = await startWsServer({
      admit: ({ headers }) =>
        headers.authorization?.endsWith(TOKEN) ? undefined : { status: 401 },
    });
    return feedSubject(url, (text) => peers.forEach(({ socket }) => socket.send(text, () => {})));
  }));

describe('feed over SSE', () =>
  conforms(async () => {
    const { url, exchanges } = await startSseServer((exchange) =>
      exchange.request.headers.authorization?.endsWith(TOKEN)
        ? exchange.open()
        : exchange.response.writeHead(401).end(),
    );
    return feedSubject(url, (text) => exchanges.at(-1)?.response.write(`data: ${text}\n\n`));
  }));

describeWith('ntfy', 'ntfy', () =>
  conforms(async () => {
    const server = await startNtfy({ auth: true });
    const withToken = (token?: string) => ntfy({ url: server.url, topics: ['a'], token });
    return {
      adapter: withToken(server.token),
      refused: withToken(WRONG),
      secrets: [server.token!, WRONG],
      post: (text) => server.publish('a', text),
    };
  }),
);

test("the guide's example adapter passes its own tests", async () => {
  const { code, all } = await startNode(['--test-reporter=tap', 'examples/adapter/check.mjs'])
    .exited;
  expect(all).toContain(`# pass ${adapterConformance.length + 1}`);
  expect(code).toBe(0);
});

test('the guide shows that example as it is', () => {
  const read = (path: string) => readFileSync(root + path, 'utf8');
  expect(read('docs/adapters.md')).toContain(read('examples/adapter/chat.mjs'));
});
