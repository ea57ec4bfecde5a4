import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { z } from 'zod';
import { HawserError, messageOf } from '../core/errors.ts';

export const portSchema = z.int().min(0).max(65_535);

export interface Listening {
  origin: string;
  close: () => Promise<void>;
}

/** An HTTP server whose closing waits for no client. `cleanUp` runs after it closes, or fails to start. */
export async function listen(
  what: string,
  { host, port }: { host: string; port: number },
  listener: RequestListener,
  cleanUp: () => Promise<void>,
): Promise<Listening> {
  const server = createServer(listener);
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    await cleanUp();
    const problem = `${what} cannot be served: ${messageOf(error)}.`;
    throw new HawserError('cannot_listen', problem, 'Choose another port or address.');
  }
  // A failure to accept, as when file descriptors run out, must not end the bot.
  server.on('error', () => {});
  const name = host.includes(':') ? `[${host}]` : host;
  return {
    origin: `http://${name}:${(server.address() as AddressInfo).port}`,
    async close() {
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
      await cleanUp();
    },
  };
}
