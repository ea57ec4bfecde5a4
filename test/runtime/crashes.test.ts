import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';
import { startScriptedBot } from '../support/scripted-bot.ts';

const HANGING = `onMessage: ({ id }) => (print('running ' + id), forEver())`;
const sayAll = (ids: string[]) => `await Promise.all(${JSON.stringify(ids)}.map((id) => say(id)));`;
const numbered = (length: number) => Array.from({ length }, (_, n) => `m${n}`);

async function killAt(expected: string, script: Parameters<typeof startScriptedBot>[0]) {
  const bot = startScriptedBot(script);
  await bot.printed(expected);
  await bot.kill();
}

test('after two kills, a turn that never ends does not hold back those that ran beside it', async () => {
  const store = join(tempFolder(), 'bot.db');
  const main = sayAll(['endless', ...numbered(20)]);
  for (const _ of [1, 2]) await killAt('running m19', { store, options: HANGING, main });

  const options = `onMessage: ({ id }) => id === 'endless' && forEver()`;
  await startScriptedBot({ store, options, main: 'await drained(1);' }).printed('dead: []');
});

test('a turn that only waits for an answer is never set aside for a kill', async () => {
  const store = join(tempFolder(), 'bot.db');
  const options = `
    retryPolicy: { maxAttempts: 1 },
    onControl() {},
    async onMessage(message, turn) {
      const answer = turn.nextControl();
      // Commits keep their order, so after these the store knows of the wait.
      for (const cursor of ['1', '2', '3']) await ingress.advance({ cursor });
      print('waiting on attempt ' + turn.attempt);
      await answer;
    }`;
  const script = { store, options, main: `await say('asker'); await drained(); process.exit();` };
  for (const attempt of [1, 2, 3]) await killAt(`waiting on attempt ${attempt}`, script);
});

test('kills from outside set no message aside while others could be their cause', async () => {
  const store = join(tempFolder(), 'bot.db');
  const policy = 'retryPolicy: { maxAttempts: 3 }';
  const script = { store, options: `${HANGING}, ${policy}`, main: sayAll(numbered(8)) };
  for (let kills = 0; kills < 7; kills++) await killAt('running', script);

  const options = `onMessage() {}, ${policy}`;
  const last = startScriptedBot({ store, options, main: 'await drained();' });
  await last.printed('dead: ');
  expect(last.output.stdout).toContain('dead: []');
});

test('a shared crash leaves a message all its attempts for failures of its own', async () => {
  const store = join(tempFolder(), 'bot.db');
  await killAt('running m1', { store, options: HANGING, main: sayAll(numbered(2)) });

  const options = `
    retryPolicy: { maxAttempts: 2, baseMs: 0 },
    onMessage(message, { attempt }) {
      if (attempt < 3) throw new Error('Not yet.');
    }`;
  const last = startScriptedBot({ store, options, main: 'await drained();' });
  await last.printed('dead: ');
  expect(last.output.stdout).toContain('dead: []');
});

test('a message that kills the process is set aside amid steady traffic, and no other is', async () => {
  const store = join(tempFolder(), 'bot.db');
  const options = `
    retryPolicy: { maxAttempts: 2 },
    async onMessage({ id }) {
      await sleep(id === 'poison' ? 100 : 200);
      if (id === 'poison') process.kill(process.pid, 'SIGKILL');
    }`;
  const main = `
    await say('poison');
    while ((await queue.listFailed()).length === 0) await Promise.all([say(crypto.randomUUID()), sleep(20)]);
    await drained();
    process.exit();`;
  let ended;
  for (let starts = 0; ended?.code !== 0; starts++) {
    expect(starts).toBeLessThan(10);
    ended = await startScriptedBot({ store, options, main }).exited;
  }
  expect(ended.stdout).toContain('dead: [poison/poison]');
});
