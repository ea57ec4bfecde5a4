import { createHealth } from 'hawser/health';
import { serveInspector, type Overview } from 'hawser/inspector';
import { expect, it, onTestFinished } from 'vitest';
import { ENDPOINT, HOUR, onBothStores, startEventBot } from './event-bot.ts';
import { readStream } from './harness.ts';

onBothStores('timers and questions', (shared) => {
  async function start(options?: Parameters<typeof startEventBot>[1]) {
    const bot = await startEventBot(shared, options);
    const [inspector, health] = [await serveInspector(bot.runtime), createHealth(bot.runtime)];
    onTestFinished(() => inspector.close().then(() => health.close()));
    async function metric(name: string) {
      const line = new RegExp(`^hawser_${name}{endpoint="${ENDPOINT}"} (.*)$`, 'm');
      return Number(line.exec(await health.registry.metrics())?.[1]);
    }
    return { ...bot, metric, page: await readStream(`${inspector.url}stream`) };
  }

  it('are counted alike by status, why, the metrics and the page, with the next ones due', async () => {
    const { tell, at, command, metric, page, posts } = await start();
    for (const room of ['a', 'b', 'c']) await tell(at(room), 'plan');
    await expect.poll(() => posts).toHaveLength(6);

    const { stdout } = await command('status');
    expect(stdout).toMatch(/PARKED +TIMERS +QUESTIONS .*\n.* 0 +0 +6 +6 /);
    expect(stdout).toMatch(/^NEXT DUE.*\n\S+Z \(in .*\) +timer +remind +a +chat~default$/m);
    const { endpoints }: Overview = JSON.parse((await command('status', '--json')).stdout);
    const { next } = endpoints[0]!;
    expect(next.map(({ conversation, name }) => `${conversation} ${name}`)).toEqual([
      'a remind',
      'b remind',
      'c remind',
      'a approve',
      'b approve',
    ]);
    expect((await command('why')).stdout).toMatch(
      /^No conversation is held up\. 6 timers set and 6 questions open\. The next is due in/,
    );
    const names = [
      'timers',
      'open_questions',
      'timer_overdue_seconds',
      'next_timer_timestamp_seconds',
    ];
    expect(await Promise.all(names.map(metric))).toEqual([6, 6, 0, next[0]!.dueAt! / 1000]);
    await expect
      .poll(() => page.latest.trouble)
      .toMatchObject({ timers: 6, questions: 6, next, queues: [{ timers: 6 }], blocked: [] });
  });

  it('are explained for one conversation, up to ten of each kind', async () => {
    const { tell, at, operator, runtime, posts } = await start();
    await tell(at('42', { kind: 'private' }), 'plan');
    await expect.poll(() => posts).toHaveLength(2);
    await expect
      .poll(async () => (await operator.why('42')).map(({ problem }) => problem))
      .toEqual([
        expect.stringMatching(/^Question "approve" waits for an answer, and times out in/),
        'Question "later" waits for an answer, and has no deadline.',
        expect.stringMatching(/^Timer "remind" is due in/),
        expect.stringMatching(/^Timer "digest" .* It repeats at "0 9 29 2 \*", Europe\/Berlin\.$/),
      ]);

    for (let n = 0; n < 12; n++) await runtime.schedule(at('many'), `t${n}`, { inMs: HOUR + n });
    const [first, ...timers] = await operator.why('many');
    expect([first!.code, timers.length]).toEqual(['nothing_waiting', 10]);
    expect(timers.at(-1)!.problem).toContain('There are more timers');
  });

  it('do not read as idle when they are overdue', async () => {
    const { say, at, runtime, operator, command, metric, page } = await start({ concurrency: 1 });
    say('busy', 'hang');
    await expect.poll(() => operator.why('busy')).toMatchObject([{ code: 'in_progress' }]);
    for (const room of ['a', 'b'])
      await runtime.schedule(at(room), 'remind', { at: Date.now() - 2 * HOUR });
    const late = /Timer "remind" is overdue by 2h 0m, and waits for a free turn\./;

    expect((await command('status')).stdout).toMatch(late);
    const { stdout } = await command('why');
    expect(stdout).toMatch(late);
    expect(stdout).toContain('Others are overdue too');
    expect(stdout).not.toContain('No conversation is held up');
    expect(await operator.why('b')).toMatchObject([{ code: 'overdue', conversation: 'b' }]);
    expect(await metric('timer_overdue_seconds')).toBeGreaterThanOrEqual(7200);
    await expect.poll(() => page.latest.trouble?.blocked[0]?.problem).toMatch(late);

    await runtime.reload({ adapters: [] });
    await expect
      .poll(async () => (await operator.why('b')).at(-1)!.problem)
      .toMatch(/waits for a bot that has the endpoint/);
  });

  it('are named while their turns fail, and when they wait behind another', async () => {
    const { at, runtime, operator } = await start({
      retryPolicy: { baseMs: HOUR, maxMs: HOUR },
      onEvent: () => Promise.reject(new Error('No luck')),
    });
    for (const name of ['first', 'second'])
      await runtime.schedule(at('a'), name, { at: Date.now() - HOUR });
    await expect
      .poll(async () => (await operator.why('a')).map(({ problem }) => problem))
      .toEqual([
        expect.stringMatching(/^Timer "first" \(hawser:timer\/\w+\) has failed 1 time: No luck/),
        expect.stringMatching(/^Timer "second" is overdue by 1h 0m, and waits for what is ahead/),
      ]);
  });
});
