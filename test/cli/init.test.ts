import { appendFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { bundledPlatforms } from '../../src/cli/config/bundled.ts';
import { root, startChild, startHawser } from '../support/child.ts';
import { DISCORD_TOKEN, startDiscord } from '../support/discord-server.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { startNtfy } from '../support/ntfy.ts';
import { startOneBot } from '../support/onebot-server.ts';
import { describeWith } from '../support/programs.ts';
import { post, SECRET, signers } from '../support/signers.ts';
import { SLACK_APP_TOKEN, SLACK_TOKEN, startSlack } from '../support/slack-server.ts';
import { startSseServer } from '../support/sse-server.ts';
import { startTelegram } from '../support/telegram-server.ts';

const PLATFORMS = Object.keys(bundledPlatforms);

const DAY_MS = 24 * 3_600_000;

const init = (cwd: string, ...args: string[]) => startHawser(['init', ...args], { cwd }).exited;

/** Runs what `init` wrote. Only a platform whose address is fixed has one added, that of its fake. */
async function startWritten(
  args: string[],
  env: Record<string, string | undefined>,
  { baseUrl = '', files = {} } = {},
) {
  const cwd = tempFolder(files);
  const { code, all } = await init(cwd, ...args);
  expect(code, all).toBe(0);
  const config = join(cwd, 'hawser.yaml');
  const variables = readFileSync(config, 'utf8').match(/(?<=\$\{)\w+/g)!;
  const explained = all.match(/(?<=^ {2})[A-Z_]+(?= +\S)/gm)!;
  expect(explained.toSorted()).toEqual(variables.toSorted());
  if (baseUrl) appendFileSync(config, `    baseUrl: ${baseUrl}\n`);
  const bot = startHawser(['run', 'hawser.yaml'], { cwd, env });
  await bot.printed('"Running');
  return Object.assign(bot, { written: parse(readFileSync(config, 'utf8')).adapters });
}

describe('what hawser init writes', () => {
  it('answers on Discord, and catches up on a day', async () => {
    const discord = await startDiscord();
    const { written } = await startWritten(['discord'], { DISCORD_TOKEN }, discord.config);
    expect(written.discord.catchUpMs).toBe(DAY_MS);
    discord.say('hi');
    await expect.poll(() => discord.texts()).toEqual(['#1: hi']);
  });

  it('answers on OneBot', async () => {
    const onebot = await startOneBot();
    const { url, access_token } = onebot.config;
    await startWritten(['NapCat'], { ONEBOT_URL: url, ONEBOT_TOKEN: access_token });
    onebot.say('hi');
    await expect.poll(onebot.texts).toEqual(['#1: hi']);
  });

  it('answers on Slack, and catches up on a day', async () => {
    const slack = await startSlack();
    const env = { SLACK_BOT_TOKEN: SLACK_TOKEN, SLACK_APP_TOKEN };
    const { written } = await startWritten(['slack'], env, slack.config);
    expect(written.slack.catchUpMs).toBe(DAY_MS);
    slack.say('hi');
    await expect.poll(() => slack.texts()).toEqual(['#1: hi']);
  });

  it('answers people on Telegram, and no bot', async () => {
    const telegram = await startTelegram();
    const env = { TELEGRAM_TOKEN: telegram.config.token };
    await startWritten(['telegram', '--typescript'], env, telegram.config);
    telegram.post('ping', { from: { id: 99, is_bot: true, first_name: 'Rival' } });
    telegram.post('hi');
    await expect.poll(telegram.texts).toEqual(['#1: hi']);
  });

  it('prints a signed webhook', async () => {
    const port = String(await freePort());
    const bot = await startWritten(['webhook'], { WEBHOOK_PORT: port, WEBHOOK_SECRET: SECRET });
    await post(`http://127.0.0.1:${port}`, '{}', await signers.standard('{}'));
    await bot.printed("{ count: 1, text: '{}' }");
  });

  it.each([
    ['module', []],
    ['module', ['--typescript']],
    ['commonjs', []],
    ['commonjs', ['--typescript']],
  ])('prints a feed in a package of type %s, given %j', async (type, flags) => {
    const { url } = await startSseServer((feed) => feed.open().write('data: a\n\ndata: b\n\n'));
    const files = { 'package.json': JSON.stringify({ type }) };
    const bot = await startWritten(['feed', ...flags], { FEED_URL: url }, { files });
    await bot.printed("{ count: 2, text: 'b' }");
  });

  it('type-checks for every bundled platform, in both languages', async () => {
    const cwd = tempFolder();
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(root, join(cwd, 'node_modules/hawser'), 'junction');
    const handlers = PLATFORMS.flatMap((name) => [`${name}-js/bot.mjs`, `${name}-ts/bot.mts`]);
    for (const handler of handlers) {
      const [folder, platform, language] = /^(\w+)-(\w+)/.exec(handler)!;
      mkdirSync(join(cwd, folder));
      await init(join(cwd, folder), platform!, ...(language === 'ts' ? ['--typescript'] : []));
    }
    const flags = '--noEmit --strict --allowJs --checkJs --module nodenext'.split(' ');
    const tsc = startChild(`${root}node_modules/.bin/tsc`, [...flags, ...handlers], { cwd });
    const { code, all } = await tsc.exited;
    expect(code, all).toBe(0);
  }, 120_000);
});

describeWith('ntfy', 'what hawser init writes for ntfy', () => {
  it('answers on a server that wants a token', async () => {
    const ntfy = await startNtfy({ auth: true });
    await startWritten(['ntfy'], { NTFY_URL: ntfy.url, NTFY_TOKEN: ntfy.token });
    await ntfy.publish('help', 'hi');
    await expect.poll(() => ntfy.history('help')).toMatchObject([{}, { message: '#1: hi' }]);
  });
});

describe('hawser init', () => {
  it.each([
    ['hawser.yaml', []],
    ['bot.mjs', []],
    ['bot.mts', ['--typescript']],
  ])('writes nothing when %s exists', async (name, flags) => {
    const cwd = tempFolder({ [name]: 'mine' });
    const { code, stderr } = await init(cwd, 'ntfy', ...flags);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`already has ${name}`)]);
    expect(readdirSync(cwd)).toEqual([name]);
    expect(readFileSync(join(cwd, name), 'utf8')).toBe('mine');
  });

  it('writes nothing when a target is a link that leads nowhere', async () => {
    const cwd = tempFolder();
    symlinkSync('gone.mjs', join(cwd, 'bot.mjs'));
    expect((await init(cwd, 'ntfy')).code).toBe(1);
    expect(readdirSync(cwd)).toEqual(['bot.mjs']);
  });

  it.each([
    [[], /Name a platform.*discord, feed, ntfy/],
    [['telegarm'], /Did you mean "telegram"/],
    [['constructor'], /no platform "constructor".*Use one of/],
  ])('explains %j, and writes nothing', async (args, message) => {
    const cwd = tempFolder();
    const { code, stderr } = await init(cwd, ...args);
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(readdirSync(cwd)).toEqual([]);
  });

  it('suggests npx only where that finds Hawser without a registry', async () => {
    const installed = await init(tempFolder({ 'node_modules/.bin/hawser': '' }), 'ntfy');
    expect(installed.stdout).toContain('\n  npx hawser run hawser.yaml\n');
    const elsewhere = await init(tempFolder(), 'ntfy');
    expect(elsewhere.stdout).toContain(`\n  node "${root}dist/cli/main.js" run hawser.yaml\n`);
  });
});
