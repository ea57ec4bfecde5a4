import { expect, it } from 'vitest';
import { WebSocketServer } from 'ws';
import { startHawser } from '../support/child.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';

it("prints a WebSocket's frames, and its reconnects apart from them", async () => {
  const { server, wsUrl } = await serve();
  let connections = 0;
  new WebSocketServer({ server }).on('connection', (socket, { headers }) => {
    socket.on('message', (data: Buffer) => {
      socket.send(`${++connections} ${String(headers['x-who'])} ${String(data)}`);
      if (connections === 1) socket.close();
    });
  });
  const child = startHawser(['tail', wsUrl, '-H', 'X-Who: a:b', '--send', 'hello']);
  await child.printed('2 a:b hello\n');
  const { code, stdout, stderr } = await child.kill('SIGINT');
  expect([code, stdout]).toEqual([0, '1 a:b hello\n2 a:b hello\n']);
  expect(stderr).toMatch(/reconnect/i);
});

it('resumes an SSE stream, and ends quietly when the server says that it is over', async () => {
  const { url } = await serve(({ headers }, response) => {
    if (headers['last-event-id'] === '7') response.writeHead(204).end();
    else response.writeHead(200, { 'content-type': 'text/event-stream' }).end('id: 7\ndata: a\n\n');
  });
  expect(await startHawser(['tail', url]).exited).toMatchObject({ code: 0, stdout: 'a\n' });
});

it('ends quietly when its reader has gone', async () => {
  const { server, wsUrl } = await serve();
  const sockets = new WebSocketServer({ server }).on('connection', (socket) => socket.send('one'));
  const child = startHawser(['tail', wsUrl]);
  await child.printed('one');
  child.process.stdout.destroy();
  for (const socket of sockets.clients) socket.send('two');
  expect((await child.exited).code).toBe(0);
});

it('fails with the reason when the address is wrong', async () => {
  const refused = await startHawser(['tail', `ws://127.0.0.1:${await freePort()}`]).exited;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/ECONNREFUSED/) });
  const bare = await startHawser(['tail', '127.0.0.1:80']).exited;
  expect(bare).toMatchObject({ code: 1, stderr: expect.stringContaining('ws://') });
});

it('names the flag whose value is no number', async () => {
  const url = `ws://127.0.0.1:${await freePort()}`;
  const { code, stderr } = await startHawser(['tail', url, '--max-frame-bytes', '1MB']).exited;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/--max-frame-bytes.*a whole number/)]);
});
