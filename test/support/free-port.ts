import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

/** A loopback port that was ours a moment ago, and on which nothing listens now. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
