import { readFileSync } from 'node:fs';
import { feed } from 'hawser/adapters/feed';
import { ntfy } from 'hawser/adapters/ntfy';
import { onebot } from 'hawser/adapters/onebot';
import { adapterConformance, type AdapterSubject } from 'hawser/testing';
import { describe, expect, test } from 'vitest';
import { root, startNode } from '../support/child.ts';
import { startNtfy } from '../support/ntfy.ts';
import { SELF, startOneBot, text as textSegment, TOKEN } from '../support/onebot-server.ts';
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
    const server = await startOneBot();
    const config = { ...server.config, events: ['notice.notify.poke' as const] };
    const group = { group_id: 9, user_id: 42 };
    const latest = () => server.sent.at(-1)!.message_id;
    let posted: number;
    return {
      adapter: onebot(config),
      refused: onebot({ ...config, access_token: WRONG }),
      secrets: [TOKEN, WRONG],
      post: (words) => (posted = server.say(words, group).message_id),
      shown: server.shown,
      cause: {
        mention: (words) =>
          server.say([{ type: 'at', data: { qq: SELF } }, textSegment(words)], group),
        attachment(content) {
          server.images.set('id', { base64: btoa(content) });
          server.say([{ type: 'file', data: { file: 'a.txt', file_id: 'id' } }], group);
        },
        reaction: () => server.react(latest(), '76'),
        platform: () => server.notice('notify', { ...group, sub_type: 'poke' }),
        delete: () => server.recall(posted),
        join: () => server.notice('group_increase', group),
        leave: () => server.notice('group_decrease', group),
      },
    };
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
    const server = await startNtfy({ auth: true, files: true });
    let posted: string;
    const withToken = (token?: string) => ntfy({ url: server.url, topics: ['a'], token });
    return {
      adapter: withToken(server.token),
      refused: withToken(WRONG),
      secrets: [server.token!, WRONG],
      post: async (words) => (posted = (await server.publish('a', words)).id),
      shown: () => server.shown('a'),
      cause: {
        edit: (words) => server.publish(`a/${posted}`, words),
        attachment: (content) => server.publish('a', content, { filename: 'a.txt' }),
        delete: () => server.delete('a', posted),
      },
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
