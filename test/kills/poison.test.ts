/** What `onEvent` hears of a message or a timer that keeps killing the process. */
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres } from '../support/postgres.ts';
import { startScriptedBot, type BotScript } from '../support/scripted-bot.ts';

// On PostgreSQL, each kill costs a lease.
vi.setConfig({ testTimeout: 180_000 });

const ATTEMPTS = 3;
const DAY_MS = 86_400_000;
const DIED = `The process died or hung while handling it, on attempt ${ATTEMPTS}.`;
const DEAD_LETTER = { attempts: ATTEMPTS, reason: 'retry-limit-exceeded', message: DIED };

const DIE = `process.kill(process.pid, 'SIGKILL')`;
const note = (value: string) => `print('ran ' + JSON.stringify(${value}))`;

const ON_MESSAGE = `onMessage({ text }) {
  ${note('text')};
  if (text === 'poison') ${DIE};
}`;

/** Starts a bot until it lives through its work. Gives each run of a handler, and the dead letters. */
async function runToEnd({ store, options, main = '' }: BotScript) {
  const script = {
    store,
    options: `retryPolicy: { maxAttempts: ${ATTEMPTS} }, ${options}`,
    main: `${main}
      await drained();
      print('letters ' + JSON.stringify(await queue.listFailed()));
      await runtime.stop();
      process.exit();`,
  };
  let output = '';
  for (let kills = 0; kills <= 2 * ATTEMPTS; kills++) {
    const { code, signal, stdout, all } = await startScriptedBot(script).exited;
    output += stdout;
    if (signal === 'SIGKILL') continue;
    expect(code, all).toBe(0);
    const read = (line: RegExp) => [...output.matchAll(line)].map(([, json]) => JSON.parse(json));
    return { runs: read(/^ran (.*)/gm), letters: read(/^letters (.*)/gm)[0] };
  }
  throw new Error(`The process keeps dying:\n${output}`);
}

const repeated = (run: unknown) => Array(ATTEMPTS).fill(run);

function suite(newStore: () => BotScript['store']) {
  // One commit stores all three, and a later start's are dropped as redeliveries.
  const main = `await Promise.all(['poison', 'second', 'third'].map((id) => say(id, id, 'room')));`;

  it('gives one failure ahead of later messages, and the same dead letter as without onEvent', async () => {
    const onEvent = `onEvent: ({ kind, failed, error }) => ${note('{ kind, text: failed.text, error }')}`;
    const [told, untold] = await Promise.all([
      runToEnd({ store: newStore(), options: `${ON_MESSAGE}, ${onEvent}`, main }),
      runToEnd({ store: newStore(), options: ON_MESSAGE, main }),
    ]);
    const failure = { kind: 'failure', text: 'poison', error: { code: 'crashed', message: DIED } };
    expect(told.runs).toEqual([...repeated('poison'), failure, 'second', 'third']);
    expect(untold.runs).toEqual([...repeated('poison'), 'second', 'third']);
    for (const { letters } of [told, untold])
      expect(letters).toMatchObject([{ id: 'room/poison', ...DEAD_LETTER }]);
  });

  it('gives no further failure for one whose own turn kills the process', async () => {
    const options = `${ON_MESSAGE}, onEvent: ({ kind }) => (${note('kind')}, ${DIE})`;
    const { runs, letters } = await runToEnd({ store: newStore(), options, main });
    expect(runs).toEqual([...repeated('poison'), ...repeated('failure'), 'second', 'third']);
    expect(letters).toMatchObject([DEAD_LETTER, DEAD_LETTER]);
  });

  it('goes on with a cron whose occurrence does so', async () => {
    const store = newStore();
    const now = Date.now();
    const midnight = (day: number) => now - (now % DAY_MS) + day * DAY_MS;
    const atNoonOf = (day: number) => `
      clock: {
        now: () => Date.now() + ${midnight(day) + DAY_MS / 2 - now},
        monotonic: () => performance.now(),
        setTimeout,
        clearTimeout,
      },
      onMessage: (_, turn) => turn.schedule('daily', { cron: '0 0 * * *' }),
      onEvent({ kind, dueAt, failed }) {
        ${note('{ kind, dueAt: dueAt ?? failed.dueAt }')};
        if (dueAt === ${midnight(2)}) ${DIE};
      }`;
    const untilSetFor = (day: number) => `
      const timers = () => queue.rows.timers({ kind: 'timer', limit: 1 });
      while ((await timers())[0]?.dueAt !== ${midnight(day)}) await sleep(20);`;

    await runToEnd({ store, options: atNoonOf(1), main: `await say('set'); ${untilSetFor(2)}` });
    const deadly = await runToEnd({ store, options: atNoonOf(2), main: untilSetFor(3) });
    expect(deadly.runs).toEqual([
      ...repeated({ kind: 'timer', dueAt: midnight(2) }),
      { kind: 'failure', dueAt: midnight(2) },
    ]);
    const next = await runToEnd({ store, options: atNoonOf(3), main: untilSetFor(4) });
    expect(next.runs).toEqual([{ kind: 'timer', dueAt: midnight(3) }]);
    expect(next.letters).toMatchObject([DEAD_LETTER]);
  });
}

const TITLE = 'a turn that keeps killing the process';

describe(`${TITLE}, on SQLite`, () => suite(() => join(tempFolder(), 'bot.db')));

describeWithPostgres(`${TITLE}, on PostgreSQL`, (server) =>
  suite(() => ({ ...server.fresh(), leaseMs: 2000 })),
);
