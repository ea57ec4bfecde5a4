import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startNode } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';

test('the HTTP inbox handles each order once and in order, and refuses a bad one', async () => {
  const inbox = startNode(['examples/http-inbox.mjs', `${tempFolder()}/inbox.db`], {
    env: { PORT: '0' },
  });
  await inbox.printed(/Listening on \S+\n/);
  const [url] = /http:\S+/.exec(inbox.output.stdout);
  const statuses = [];
  for (const item of ['tea', 'tea', '', 'rice']) {
    const body = JSON.stringify({ id: item, customer: 'c1', item });
    statuses.push((await fetch(url, { method: 'POST', body })).status);
  }
  await inbox.printed('rice');
  const { code, all } = await inbox.kill('SIGTERM');
  expect([statuses, code]).toEqual([[202, 202, 400, 202], 0]);
  expect(all).toBe(`Listening on ${url}\nc1 ordered tea\nc1 ordered rice\n`);
});

test('the fetch sender waits out a limit, repeats a lost call under its key, and sends an id once', async () => {
  const requests = [];
  const { url } = await serve(async (request, response) => {
    const count = requests.push([request.headers['idempotency-key'], await json(request)]);
    if (count === 1) response.writeHead(429, { 'retry-after': '0.05' }).end();
    else if (count === 2) response.destroy();
    else response.end('{"id":"m1"}');
  });
  const args = ['examples/fetch-sender.mjs', `${tempFolder()}/outbox.db`, url, 'deploy-1', 'Done'];
  expect(await startNode(args).exited).toMatchObject({ code: 0, stdout: 'queued\nsent m1\n' });
  expect(await startNode(args).exited).toMatchObject({ code: 0, stdout: 'sent m1\n' });
  expect(requests).toEqual(Array(3).fill([requests[0][0], { to: 'ops', text: 'Done' }]));
});

test('the agent asks, streams, tells the staff, remembers, apologises, stops and forgets', async () => {
  const { code, stdout } = await startNode(['examples/agent/main.mjs']).exited;
  expect(stdout.split('\n').filter((line) => !line.startsWith('user:'))).toEqual([
    'agent: Shall I tidy the logs? • Yes • No',
    'agent: Working on "tidy the logs": 1 2 3 done.',
    'staff: Job 1 in room: tidy the logs',
    'agent: Shall I tidy the logs again? • Yes • No',
    'agent: Left alone.',
    'agent: Sorry, I could not do that.',
    'agent: Shall I reindex everything? • Yes • No',
    expect.stringMatching(/^agent: Working on "reindex everything":( \d+)+$/),
    'agent: Stopped.',
    'agent: Forgotten.',
    'agent: Shall I tidy the logs? • Yes • No',
    '',
  ]);
  expect(code).toBe(0);
});
