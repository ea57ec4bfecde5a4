// The servers that contestants need. Each run gets a new one, on loopback.
import { spawn, spawnSync } from 'node:child_process';
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
const { freePort } = await jiti.import('../../test/support/free-port.ts');
const { findBin, startCluster } = await jiti.import('../../test/support/postgres-cluster.ts');

function versionOf(program) {
  const { stdout } = spawnSync(program, ['--version'], { encoding: 'utf8' });
  return stdout?.match(/\d+(\.\d+)+/)?.[0];
}

async function startRedis({ folder, appendfsync }) {
  const port = await freePort();
  const config = { bind: '127.0.0.1', port, dir: folder, appendonly: 'yes', appendfsync };
  // Snapshots and rewrites of the log would only slow the run.
  const quiet = { save: '', 'auto-aof-rewrite-percentage': 0 };
  const flags = Object.entries({ ...config, ...quiet }).flatMap(([key, value]) => [
    `--${key}`,
    String(value),
  ]);
  const server = spawn('redis-server', flags, { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = new Promise((resolve) => server.on('close', resolve));
  let log = '';
  await new Promise((resolve, reject) => {
    void closed.then(() => reject(new Error(`Redis did not start:\n${log}`)));
    server.on('error', reject).stdout.on('data', (chunk) => {
      log += chunk;
      if (log.includes('Ready to accept connections')) resolve();
    });
  });
  return { settings: { redisPort: port }, stop: () => (server.kill('SIGKILL'), closed) };
}

async function startPostgres() {
  const { url, remove } = await startCluster({ fsync: true });
  return { settings: { postgresUrl: url }, env: { HAWSER_BENCH_POSTGRES_URL: url }, stop: remove };
}

/** By the name of the Debian package. A missing one has no version. */
export const servers = {
  'redis-server': { version: versionOf('redis-server'), start: startRedis },
  postgresql: { version: findBin() && versionOf(`${findBin()}/postgres`), start: startPostgres },
};

export function reasonToSkip({ minNode = 0, server }) {
  if (parseInt(process.versions.node) < minNode) return `it needs Node ${minNode} or later`;
  if (server && !servers[server].version)
    return `${server} is missing. Install it with: apt-get install ${server}`;
}
