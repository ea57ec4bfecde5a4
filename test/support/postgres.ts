import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { afterAll, beforeAll, describe, it, onTestFinished } from 'vitest';
import { findBin, sql, startCluster } from './postgres-cluster.ts';

export { sql };

const given = process.env.HAWSER_TEST_POSTGRES_URL;

export interface Server {
  url: string;
  /** Only with `ownCluster`. */
  start(): Promise<void>;
  stop(): Promise<void>;
  /** The options of a store in a fresh schema. */
  fresh(): { url: string; schema: string };
}

/**
 * A suite on the server in HAWSER_TEST_POSTGRES_URL, or else on a cluster of its own, which one that
 * stops the server always has. Without either it is skipped, or in CI fails.
 */
export function describeWithPostgres(
  title: string,
  suite: (server: Server) => void,
  { ownCluster = false } = {},
) {
  const url = ownCluster ? undefined : given;
  if (!url && !findBin()) {
    const reason = `"${title}" needs PostgreSQL. Install it with: apt-get install postgresql`;
    return it(title, ({ skip }) => {
      if (process.env.CI) throw new Error(reason);
      process.stderr.write(`Skipped: ${reason}\n`);
      skip(reason);
    });
  }
  describe(title, () => {
    let cluster: Awaited<ReturnType<typeof startCluster>> | undefined;
    const schemas: string[] = [];
    const server: Server = {
      url: url!,
      start: () => cluster!.start(),
      stop: () => cluster!.stop(),
      fresh() {
        schemas.push(`test_${randomBytes(6).toString('hex')}`);
        return { url: server.url, schema: schemas.at(-1)! };
      },
    };
    beforeAll(async () => {
      // An automatic ANALYZE resets plans and keeps dead rows, and both change a count of pages.
      if (!url) server.url = (cluster = await startCluster({ autovacuum: false })).url;
    });
    afterAll(async () => {
      if (cluster) return cluster.remove();
      for (const schema of schemas) await sql(url!, `DROP SCHEMA IF EXISTS ${schema} CASCADE`);
    });
    suite(server);
  });
}

/** Stands between a host and the database, to lose what passes. */
export async function startRelay(url: string) {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  let mode: 'open' | 'silent' | 'refusing' = 'open';
  let trap: { text: string; what: 'request' | 'answer'; after: typeof mode } | undefined;
  const relay = {
    url: '',
    /** How many requests or answers it has lost on purpose. */
    lost: 0,
    dropsNotifications: false,
    /** `silent` swallows every byte, as a cut cable does. */
    set(next: typeof mode) {
      mode = next;
      if (next !== 'silent') for (const socket of sockets) socket.destroy();
    },
    /** Breaks the connection at the next request that holds `text`, before it or before its answer. */
    lose(what: 'request' | 'answer', text: string, after: typeof mode = 'open') {
      trap = { text, what, after };
    },
  };

  const server = createServer({ noDelay: true }, (near) => {
    if (mode === 'refusing') return void near.destroy();
    const far = connect({
      port: Number(target.port || 5432),
      host: target.hostname,
      noDelay: true,
    });
    let sprung: typeof trap;
    function snap() {
      relay.lost += 1;
      if (sprung!.after !== 'open') relay.set(sprung!.after);
      near.destroy();
    }
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => (sockets.delete(socket), other.destroy()));
    }
    near.on('data', (data) => {
      if (trap && data.includes(trap.text)) [sprung, trap] = [trap, undefined];
      if (sprung?.what === 'request') snap();
      else if (mode === 'open') far.write(data);
    });
    far.on('data', (data) => {
      // The server says that it is ready again only after the commit.
      if (sprung) return data.includes('Z\0\0\0\x05') && snap();
      if (mode === 'open' && !(relay.dropsNotifications && data[0] === 0x41)) near.write(data);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    relay.set('refusing');
    server.close();
  });
  const address = new URL(url);
  address.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  relay.url = address.href;
  return relay;
}
