import { expect, it } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';
import { startSlack } from '../support/slack-server.ts';

/** Starts the counting bot, each time on the same store. */
function deploy(adapters: unknown) {
  const config = { store: 'bot.db', handler: './bot.mjs', adapters };
  const cwd = tempFolder({ 'bot.mjs': COUNTING_HANDLER, 'hawser.json': JSON.stringify(config) });
  return async () => {
    const bot = startHawser(['run', 'hawser.json'], { cwd });
    await bot.printed('"Running');
    return bot;
  };
}

const counted = (texts: string[]) => texts.map((text, index) => `#${index + 1}: ${text}`);

it('answers every Discord message once and in order through SIGKILLs, on one session', async () => {
  const server = await startDiscord();
  const start = deploy({ discord: server.config });
  const said: string[] = [];
  const say = (count: number) => {
    for (let n = 0; n < count; n++) said.push(server.say(`message ${said.length}`).content);
  };

  for (let round = 0; round < 4; round++) {
    const bot = await start();
    await expect.poll(() => server.texts().length).toBeGreaterThanOrEqual(said.length);
    // In every other round, a reply has been posted and the bot dies without hearing so.
    if (round % 2 === 0) server.fail(/^POST .*messages$/, 'hang');
    const posted = server.texts().length;
    say(5);
    await expect.poll(() => server.texts().length).toBeGreaterThan(posted);
    say(5);
    const { signal, all } = await bot.kill('SIGKILL');
    expect([signal, all.includes(server.config.token)]).toEqual(['SIGKILL', false]);
    say(3);
  }
  const bot = await start();
  await expect.poll(() => server.texts().length).toBeGreaterThanOrEqual(said.length);
  expect((await bot.kill('SIGTERM')).code).toBe(0);
  expect(server.texts()).toEqual(counted(said));
  expect(server.sent(2)).toHaveLength(1);
});

it('loses no message that Slack delivers through SIGKILLs, and repeats no reply', async () => {
  const server = await startSlack();
  const start = deploy({ slack: { ...server.config, settleMs: 0 } });
  const said: string[] = [];
  const say = (count: number) => {
    for (let n = 0; n < count; n++) said.push(server.say(`message ${said.length}`).text);
  };
  const isAnswered = () => expect.poll(() => server.texts().at(-1)).toBe(counted(said).at(-1));
  let output = '';

  for (let round = 0; round < 3; round++) {
    const bot = await start();
    say(1);
    await isAnswered();
    // A reply is posted, and the bot never hears so. The rest wait behind it.
    server.fail(/chat\.postMessage/, 'hang');
    say(1);
    await isAnswered();
    await expect.poll(() => server.unacknowledged.size).toBe(0);
    // It dies at the instant of an acknowledgement, which must therefore follow the commit.
    server.onAcknowledged = () => void bot.kill('SIGKILL');
    say(20);
    output += (await bot.exited).all;
    server.onAcknowledged = () => {};
    await expect.poll(() => server.openLinks().length).toBe(0);
    server.say('Slack does not keep this one');
  }

  // A request that Slack never acted on cannot be told from one that its history does not show.
  const bot = await start();
  say(1);
  await isAnswered();
  server.fail(/chat\.postMessage/, 'stall');
  say(1);
  const parked = counted(said).at(-1)!;
  await expect.poll(() => server.callsTo(/chat\.postMessage/).length).toBe(said.length);
  await bot.kill('SIGKILL');
  const last = await start();
  say(1);
  await isAnswered();
  await last.printed('Look in the channel');
  output += (await last.kill('SIGTERM')).all;
  expect(server.texts()).toEqual(counted(said).filter((text) => text !== parked));
  expect(output).not.toMatch(/made-up|-secret/);
});
