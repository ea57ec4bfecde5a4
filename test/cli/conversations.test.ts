import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CHOICES, ENDPOINT, onBothStores, startEventBot } from '../inspector/event-bot.ts';
import { startChat } from '../inspector/harness.ts';
import { startHawser } from '../support/child.ts';

const WAIT = ['--wait-ms', '20000'];

onBothStores('beside a running bot', (shared) => {
  it('show prints the state, timers and questions of each conversation that a name may mean', async () => {
    const { command, tell, at } = await startEventBot(shared);
    await tell(at('42', { kind: 'private' }), 'plan');
    await tell(at('42', { kind: 'group' }), 'count');
    await tell(at('42', { threadId: '7' }), 'count', 'in a thread');

    const { stdout, all } = await command('show', 'private:42');
    expect(stdout, all).toMatch(/^private:42 on chat~default\n\nstate:\n{\n {2}"count": 1\n}\n/);
    expect(stdout).toMatch(/^remind +\S+Z \(in (59m|1h) .*\) +-$/m);
    expect(stdout).toMatch(/^digest +\S+-02-29T08:00.* 0 9 29 2 \* \(Europe\/Berlin\)$/m);
    expect(stdout).toMatch(/^approve +\S+Z \(in .*\) +ann +Yes \(yes\), No \(no\)$/m);
    expect(stdout).toMatch(/^later +no deadline +anybody +Now \(now\)$/m);

    expect(JSON.parse((await command('show', '42', '--json')).stdout)).toMatchObject([
      {
        conversation: 'private:42',
        timers: [{ name: 'remind' }, { cron: '0 9 29 2 *', timeZone: 'Europe/Berlin' }],
        questions: [{ name: 'approve', choices: CHOICES, dueAt: expect.any(Number) }, {}],
      },
      { conversation: 'group:42', state: { count: 1 }, timers: [], questions: [] },
    ]);
    expect((await command('show', '42/7')).stdout).toContain('in a thread');
  });

  it('dispatch gives an event once for each id, and can wait for its turn', async () => {
    const { command, runtime, at } = await startEventBot(shared);
    const event = ['dispatch', 'help', 'count', '--data', '{"order":7}', '--id', 'once'] as const;
    const first = await command(...event);
    expect(first.all).toBe('Queued hawser:app/help/once for help on chat~default.\n');
    await expect.poll(() => runtime.state(at('help'))).toEqual({ count: 1, data: { order: 7 } });
    expect(JSON.parse((await command(...event, '--json')).stdout)).toMatchObject({
      duplicate: true,
    });

    const waited = await command('dispatch', 'help', 'count', ...WAIT);
    expect(waited.all).toBe('state:\n{\n  "count": 2\n}\n\nreplies:\n  Counted\n');
    const failed = await command('dispatch', 'help', 'boom', ...WAIT);
    expect([failed.code, failed.stderr]).toEqual([
      1,
      expect.stringMatching(/dead letter \(permanent\).*No such order\n"hawser dead list"/),
    ]);
  });

  it('forget erases one conversation with its threads, and says what went and what remains', async () => {
    const { command, runtime, tell, at } = await startEventBot(shared);
    const [user, group] = [at('42', { kind: 'private' }), at('42', { kind: 'group' })];
    const thread = { ...user, threadId: '7' };
    await tell(user, 'plan');
    await tell(thread, 'share', 'user/42/name');
    await tell(group, 'share', 'user/421/name');
    await expect(tell(user, 'boom')).rejects.toThrow('No such order');

    const unsure = await command('forget', '42');
    expect([unsure.code, unsure.stdout]).toEqual([1, '']);
    expect(unsure.stderr).toMatch(/ {2}42 --kind private\n {2}42 --kind group\n/);
    expect(await runtime.state(user)).toBeDefined();

    const { stdout, all } = await command('forget', 'private:42', '--shared-prefix', 'user/42/');
    expect(stdout, all).toContain('Erased its state, 2 timers, 2 open questions, 1 dead letter.');
    expect(stdout).toMatch(
      /What remains:\n {2}its id and those of its messages[^]*other shared data[^]*erased bytes/,
    );
    expect(await Promise.all([user, thread, group].map((each) => runtime.state(each)))).toEqual([
      undefined,
      undefined,
      expect.anything(),
    ]);
    expect(await runtime.shared.list({ prefix: 'user/' })).toMatchObject([
      { key: 'user/421/name' },
    ]);

    // The group is now the only 42, and still is not what the user's id means.
    expect((await command('forget', '42')).code).toBe(1);
    expect(await runtime.state(group)).toBeDefined();
  });
});

describe('on a SQLite file', () => {
  it('forget --scrub leaves the content in none of its files', async () => {
    const { hawser, tell, at, folder } = await startEventBot();
    const secret = 'a secret of this conversation';
    const hasSecret = () =>
      readdirSync(folder).some((name) => readFileSync(join(folder, name)).includes(secret));
    await tell(at('help'), 'count', secret);
    expect(hasSecret()).toBe(true);
    const { stdout, all } = await hawser('forget', 'bot.db', 'help', '--scrub', '--json');
    expect(JSON.parse(stdout || '{}'), all).toMatchObject({
      erased: { state: true },
      scrubbed: true,
    });
    expect(hasSecret()).toBe(false);
    expect(await tell(at('help'), 'count')).toMatchObject({ state: { count: 1 } });
  });

  it('forget needs the endpoint where there are several, and reaches one that was removed', async () => {
    const { hawser, runtime, tell, at, folder } = await startEventBot();
    await tell(at('help'), 'count');
    const adapters = { local: { endpoints: [{ name: 'a' }, { name: 'b' }] } };
    const config = JSON.stringify({ store: 'bot.db', handler: 'bot.mjs', adapters });
    writeFileSync(join(folder, 'other.json'), config);
    expect((await hawser('forget', 'other.json', 'help')).stderr).toContain(
      `Choose with --endpoint: local~a, local~b, ${ENDPOINT}.`,
    );
    expect((await hawser('forget', 'other.json', 'help', '-e', ENDPOINT)).code).toBe(0);
    expect(await runtime.state(at('help'))).toBeUndefined();
  });

  it("keeps users' control characters from the terminal, and whole in JSON", async () => {
    const { command, tell, at } = await startEventBot();
    const text = 'a\u001b[2J\r\nforged\u202e%s';
    await tell(at(text), 'plan', text);
    const json = await command('show', text, '--json');
    expect(JSON.parse(json.stdout)).toMatchObject([
      { state: { data: text }, timers: [{ name: text }, {}] },
    ]);
    for (const { all } of [
      json,
      await command('show', text),
      await command('status'),
      await command('why', text),
      await command('dispatch', text, 'count', '--data', JSON.stringify(text), ...WAIT),
      await command('forget', text),
    ]) {
      expect(all).toContain('a\\u001b[2J');
      expect(all.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(all).not.toMatch(/^forged/m);
    }
  });

  it('show and forget create no store', async () => {
    const { hawser, file, folder } = await startChat();
    const shown = await hawser('show', file, 'help');
    expect(shown.all).toBe('No state, timer or open question is stored for help.\n');
    const forgotten = await hawser('forget', file, 'help', '--scrub');
    expect([forgotten.code, forgotten.all]).toEqual([0, expect.stringContaining('Nothing was')]);
    expect(readdirSync(folder).sort()).toEqual(['bot.mjs', 'hawser.json']);
  });

  it('dispatch says why its wait ran out, and waits again by the id that it printed', async () => {
    const { command, runtime, file } = await startEventBot();
    await runtime.stop();
    const args = ['dispatch', file, 'help', 'count', '--data', '-', '--wait-ms', '1'];
    const child = startHawser(args);
    child.process.stdin.end('{"id":12345678901234567890}');
    const { code, stderr } = await child.exited;
    expect([code, stderr]).toEqual([1, expect.stringMatching(/within 1 ms\. No bot is running/)]);
    await runtime.start();
    const id = /--id (\S+)/.exec(stderr)![1]!;
    const again = await command('dispatch', 'help', 'count', '--id', id, '--json', ...WAIT);
    expect(JSON.parse(again.stdout)).toEqual({
      state: { count: 1, data: { id: '12345678901234567890' } },
      replies: [{ text: 'Counted' }],
    });
  });

  it.each([
    [['dispatch', 'help', 'count', '--data', '{order:7}'], '--data is not JSON'],
    [['dispatch', 'help', ' '], 'hawser: name:'],
    [['dispatch', 'help', 'count', '-e', 'chat~defualt'], 'Did you mean "chat~default"?'],
    [['forget', ''], 'name is blank'],
    [['forget', 'help', '--shared-prefix', ''], 'would erase all shared data'],
  ])('explains %j, and stores nothing', async ([name, ...args], message) => {
    const { hawser, file, folder } = await startChat();
    const { code, stderr } = await hawser(name!, file, ...args);
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
    expect(readdirSync(folder)).not.toContain('bot.db');
  });
});
