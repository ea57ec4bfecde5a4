// The far end of a socket runs in a process of its own, so that its work and memory are not counted.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { WebSocketServer } from 'ws';

/** `next()` gives the server's next message. The server ends when this process does. */
export async function startServer(module, settings) {
  const child = fork(module, [JSON.stringify(settings)], { execArgv: [] });
  child.on('exit', (code, signal) => {
    throw new Error(`The scenario's server ended early (${signal ?? code}).`);
  });
  const next = async () => (await once(child, 'message'))[0];
  return { url: `ws://127.0.0.1:${await next()}`, next, tell: (word) => child.send(word) };
}

/** The other half. `prepare(settings)` gives the listener for each connection. */
export async function serve(prepare) {
  process.on('disconnect', () => process.exit());
  const onConnection = prepare(JSON.parse(process.argv[2]));
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  server.on('connection', (socket, request) => {
    socket.on('error', () => {});
    onConnection(socket, request);
  });
  await once(server, 'listening');
  process.send(server.address().port);
}
