import { postgresStore } from 'hawser/postgres';
import { expect, it, onTestFinished } from 'vitest';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startNtfy, startNtfyProxy } from '../support/ntfy.ts';
import { describeWithPostgres, startRelay } from '../support/postgres.ts';
import { describeWith } from '../support/programs.ts';

const TOPICS = ['t0', 't1', 't2'];
const PATIENT = { timeout: 90_000, interval: 100 };

const HANDLER = `export default function (message, turn) {
  const count = (turn.state?.count ?? 0) + 1;
  if (message.text === 'freeze in the handler' && turn.attempt === 1) {
    console.log('freezing');
    process.kill(process.pid, 'SIGSTOP');
  }
  turn.state = { count };
  turn.reply(\`#\${count}: \${message.text}\`);
}`;

async function survive(database) {
  const options = database.fresh();
  const ntfy = await startNtfy({ settings: { NTFY_KEEPALIVE_INTERVAL: '5s' } });
  const cwd = tempFolder({
    'bot.mjs': HANDLER,
    'hawser.yaml': `
      store: { url: "\${DATABASE}", schema: ${options.schema}, leaseMs: 3000, timeoutMs: 3000 }
      handler: ./bot.mjs
      adapters:
        ntfy: { url: "\${NTFY}", topics: [${TOPICS.join()}], settleMs: 1000 }`,
  });
  const onlooker = postgresStore(options);
  onTestFinished(() => onlooker.close());

  let freezeAtPost: string | undefined;
  let frozenAtPost;
  const hosts = await Promise.all(
    [0, 1, 2].map(async () => {
      const relay = await startRelay(options.url);
      const NTFY = await startNtfyProxy(ntfy.url, (body) => {
        if (!freezeAtPost || !body.includes(freezeAtPost)) return;
        freezeAtPost = undefined;
        (frozenAtPost = host).child.process.kill('SIGSTOP');
      });
      const env = { DATABASE: relay.url, NTFY };
      const run = () => startHawser(['run', 'hawser.yaml'], { cwd, env });
      const host = { relay, child: run(), restart: () => (host.child = run()).printed('"Running') };
      await host.child.printed('"Running');
      return host;
    }),
  );

  const said = new Map(TOPICS.map((topic) => [topic, [] as string[]]));
  async function say(topic: string, text = `${topic} says ${said.get(topic).length}`) {
    said.get(topic).push(text);
    await ntfy.publish(topic, text);
  }
  async function chatter(count = 5) {
    for (let n = 0; n < count; n++) await Promise.all(TOPICS.map((topic) => say(topic)));
  }
  const replies = async (topic: string) =>
    (await ntfy.history(topic)).map(({ message }) => message).filter((text) => text[0] === '#');
  const allReplies = () => Promise.all(TOPICS.map(replies));
  const expected = () => [...said.values()].map((texts) => texts.map((t, n) => `#${n + 1}: ${t}`));
  const answered = () => expect.poll(allReplies, PATIENT).toEqual(expected());

  async function statusOfHosts() {
    const holders = await onlooker.holders().catch(() => []);
    return hosts.map((host) => {
      const found = holders.find(
        (one) => one.running && one.notice?.pid === host.child.process.pid,
      );
      return {
        host,
        holds: found?.holds,
        ...JSON.parse(found?.notice.status ?? '{}').endpoints?.[0],
      };
    });
  }
  /** Waits until all three are well, and gives the one with the connection. */
  async function holder() {
    let all;
    const states = async () =>
      (all = await statusOfHosts())
        .map(
          ({ state, storeError, holds }) => storeError?.code ?? `${state}${holds ? ', held' : ''}`,
        )
        .sort((a, b) => a.localeCompare(b));
    await expect.poll(states, PATIENT).toEqual(['open, held', 'standby', 'standby']);
    return all.find(({ holds }) => holds).host;
  }

  for (const strikesHolder of [true, false, true]) {
    const current = await holder();
    const victim = hosts.find((host) => (host === current) === strikesHolder);
    await chatter();
    const talking = chatter();
    expect((await victim.child.kill('SIGKILL')).signal).toBe('SIGKILL');
    await Promise.all([talking, victim.restart()]);
    await answered();
  }

  // Each frozen host wakes only when the others have done its work, so after its lease.
  await holder();
  await say('t0', 'freeze in the handler');
  const sleeper = await Promise.any(
    hosts.map((one) => one.child.printed('freezing').then(() => one)),
  );
  await chatter();
  await answered();
  sleeper.child.process.kill('SIGCONT');

  await holder();
  await say('t1', (freezeAtPost = 'freeze after the request'));
  // More talk only now. A send frozen between its last look at the lease and the wire is posted late.
  await expect.poll(() => frozenAtPost, PATIENT).toBeDefined();
  await chatter();
  await answered();
  frozenAtPost.child.process.kill('SIGCONT');

  const castaway = await holder();
  await chatter();
  castaway.relay.set('silent');
  await chatter();
  await answered();
  await castaway.child.printed('The store is failing');
  castaway.relay.set('open');

  await holder();
  await chatter();
  await database.stop();
  await chatter();
  await Promise.all(hosts.map(({ child }) => child.printed('The store is failing')));
  await database.start();
  await answered();

  await holder();
  for (const host of hosts) {
    const talking = chatter();
    const { code, all } = await host.child.kill('SIGTERM');
    expect([code, all.includes('right-password')]).toEqual([0, false]);
    await Promise.all([talking, host.restart()]);
  }
  await answered();

  await Promise.all(hosts.map(({ child }) => child.kill('SIGTERM')));
  expect(await allReplies()).toEqual(expected());
  const empty = { backlog: 0, failed: 0 };
  expect(await onlooker.accounts()).toMatchObject([{ inbox: empty, outbox: empty }]);
}

describeWith('ntfy', 'three counting bots on a real ntfy server', () => {
  describeWithPostgres(
    'and one database',
    (database) =>
      it(
        'answer once and in order through kills, freezes, a cut, a database crash and a rolling restart',
        () => survive(database),
        420_000,
      ),
    { ownCluster: true },
  );
});
