import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { postgresStore } from 'hawser/postgres';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startNode } from '../support/child.ts';
import { describeWithPostgres, sql } from '../support/postgres.ts';
import { describeWith } from '../support/programs.ts';

async function acquire(url: string, onWarning?: (text: string) => void) {
  const store = postgresStore({ url });
  onTestFinished(() => store.close());
  await store.acquire(onWarning);
}

const denied = (remedy: RegExp) => ({
  code: 'store_denied',
  message: expect.stringMatching(remedy),
});

describeWithPostgres(
  'an address for libpq',
  (server) => {
    test('that asks for TLS of a server without it is told how to go without', async () => {
      for (const query of ['sslmode=prefer', 'sslmode=require', 'ssl=require', 'requiressl=1']) {
        await expect(acquire(`${server.url}?${query}`)).rejects.toMatchObject(
          denied(/set sslmode=disable/),
        );
      }
      for (const query of ['sslmode=disable', 'ssl=false']) await acquire(`${server.url}?${query}`);
    });

    test('draws a warning for a parameter that is ignored, unless it is harmless', async () => {
      const warnings: string[] = [];
      const harmless = 'dbname=postgres&connect_timeout=5&target_session_attrs=read-write';
      await acquire(`${server.url}?${harmless}&sslcrl=revoked.pem`, (text) => warnings.push(text));
      expect(warnings).toEqual([expect.stringMatching(/^"sslcrl" .* is ignored/)]);
    });

    describeWith(
      'openssl',
      'on a server that insists on TLS, with a self-signed certificate for localhost',
      () => {
        let certificate: string;
        let lockedKey: string;
        const at = (host: string, query: string) =>
          `${server.url.replace('127.0.0.1', host)}?${query}`;

        beforeAll(async () => {
          const [{ data_directory: cwd }] = await sql(server.url, 'SHOW data_directory');
          const openssl = (line: string) =>
            execFileSync('openssl', line.split(' '), { cwd, stdio: 'pipe' });
          openssl(
            'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.crt',
          );
          openssl('pkey -in server.key -aes256 -passout pass:phrase -out locked.key');
          [certificate, lockedKey] = [join(cwd, 'server.crt'), join(cwd, 'locked.key')];
          const { uid, gid } = statSync(cwd);
          for (const file of [certificate, join(cwd, 'server.key')]) {
            chownSync(file, uid, gid);
            chmodSync(file, 0o600);
          }
          writeFileSync(join(cwd, 'pg_hba.conf'), 'hostssl all all 127.0.0.1/32 scram-sha-256\n');
          await sql(server.url, 'ALTER SYSTEM SET ssl = on');
          await server.stop();
          await server.start();
        });

        test('sslmode=require is refused with two remedies, and both work', async () => {
          await expect(acquire(at('localhost', 'sslmode=require'))).rejects.toMatchObject(
            denied(/self.signed.*sslrootcert=<file>.*sslmode=no-verify/),
          );
          await acquire(at('localhost', `sslmode=require&sslrootcert=${certificate}`));
          await acquire(at('localhost', 'sslmode=no-verify'));
        });

        test("the driver's own switch to libpq's meanings is kept", () =>
          acquire(at('localhost', 'sslmode=require&uselibpqcompat=true')));

        test('channel_binding=require works', () =>
          acquire(at('localhost', 'sslmode=no-verify&channel_binding=require')));

        test('sslrootcert=system trusts what Node trusts, and nothing else', async () => {
          const url = at('localhost', 'sslmode=require&sslrootcert=system');
          await expect(acquire(url)).rejects.toMatchObject(denied(/self.signed/));
          const program = `import { postgresStore } from 'hawser/postgres';
          const store = postgresStore({ url: process.argv[1] });
          await store.acquire();
          await store.close();`;
          const env = { NODE_EXTRA_CA_CERTS: certificate };
          const { exited } = startNode(['--input-type=module', '--eval', program, url], { env });
          expect(await exited).toMatchObject({ code: 0, all: '' });
        });

        test('only verify-ca accepts a certificate for another name', async () => {
          const root = `sslrootcert=${certificate}`;
          await expect(
            acquire(at('127.0.0.1', `sslmode=verify-full&${root}`)),
          ).rejects.toMatchObject(denied(/set sslmode=verify-ca/));
          await acquire(at('127.0.0.1', `sslmode=verify-ca&${root}`));
        });

        test('an address with no sslmode is told to add one', async () => {
          await expect(acquire(server.url)).rejects.toMatchObject(
            denied(/Add sslmode=verify-full/),
          );
        });

        test('an encrypted key is not taken for a server that is down', async () => {
          const query = `sslmode=no-verify&sslcert=${certificate}&sslkey=${lockedKey}`;
          await expect(acquire(at('localhost', query))).rejects.toMatchObject(
            denied(/not encrypted/),
          );
        });
      },
    );
  },
  { ownCluster: true },
);

test.each([
  [
    '127.0.0.1/bots?sslrootcert=/absent.pem',
    /"sslrootcert" the file \/absent.pem.*Correct the path/,
  ],
  ['127.0.0.1/bots?sslrootcert=system&sslmode=disable', /Remove one of them/],
  ['127.0.0.1/bots?sslnegotiation=sideways', /sslnegotiation.*Correct its parameters/],
  ['127.0.0.1/b%e9', /Write any "%" in it as %25/],
  ['127.0.0.1?dbname=bots', /Give the database as the path/],
  ['/bots?hostaddr=127.0.0.1', /Give the server as the host/],
  ['/bots?service=bots', /Write the host, the user and the database/],
  ['127.0.0.1:1,127.0.0.1:2/bots?target_session_attrs=read-write', /must name one host/],
  ['localhost,127.0.0.1/bots', /must name one host/],
  ['/bots?host=localhost,127.0.0.1', /must name one host/],
])('an address that ends in @%s is refused at once, with a remedy', (rest, remedy) => {
  const create = () => postgresStore({ url: `postgresql://bot:se,cret@${rest}` });
  expect(create).toThrow(remedy);
  expect(create).not.toThrow('cret');
});
