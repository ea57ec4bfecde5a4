import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort } from './free-port.ts';

const DEBIAN = '/usr/lib/postgresql';

/** The folder of PostgreSQL's programs. Debian keeps them off the PATH. */
export function findBin() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).toReversed() : [];
  const initdb = [
    ...(process.env.PATH ?? '').split(delimiter),
    ...versions.map((version) => join(DEBIAN, version, 'bin')),
  ]
    .map((folder) => join(folder, 'initdb'))
    .find((file) => existsSync(file));
  return initdb && dirname(realpathSync(initdb));
}

export async function sql(url: string, text: string) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** A throwaway cluster on loopback. PostgreSQL refuses to run as root. */
export async function startCluster({ fsync = false, autovacuum = true } = {}) {
  const bin = findBin();
  if (!bin) throw new Error('PostgreSQL is missing. Install it with: apt-get install postgresql');
  const folder = mkdtempSync(join(tmpdir(), 'hawser-pg-'));
  const id = (flag: string) => Number(execFileSync('id', [flag, 'postgres']));
  const user = process.getuid?.() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  writeFileSync(join(folder, 'password'), 'right-password');
  const options = { ...user, cwd: folder };
  const init = '-D data -U bot --pwfile password -A password -E UTF8 --no-locale --no-sync';
  await promisify(execFile)(join(bin, 'initdb'), init.split(' '), options);
  const port = await freePort();
  const url = `postgres://bot:right-password@127.0.0.1:${port}/postgres`;
  let server: ReturnType<typeof spawn> | undefined;

  async function start() {
    const args = [
      '-D',
      'data',
      '-h',
      '127.0.0.1',
      '-p',
      `${port}`,
      '-k',
      '',
      '-c',
      `fsync=${fsync}`,
      '-c',
      `autovacuum=${autovacuum}`,
    ];
    server = spawn(join(bin, 'postgres'), args, {
      ...options,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let log = '';
    await new Promise<void>((resolve, reject) => {
      server!.once('exit', () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
      server!.stderr!.on('data', (chunk) => {
        log = log.slice(-4000) + chunk;
        if (log.includes('ready to accept connections')) resolve();
      });
    });
  }

  /** An immediate shutdown: no checkpoint, and no goodbye to the clients. */
  async function stop() {
    if (server?.kill('SIGQUIT')) await once(server, 'exit');
    server = undefined;
  }

  await start();
  return { url, start, stop, remove: () => stop().then(() => rmSync(folder, { recursive: true })) };
}
