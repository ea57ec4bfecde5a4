// The demo at a pace for watching: the same faults, over and over, under the live page.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { startChatServer } from './server.mjs';

const CALM_MS = 6000;
const OUTAGE_MS = 4000;
const ROOMS = 20;

const folder = mkdtempSync(join(tmpdir(), 'hawser-demo-'));
const server = await startChatServer();
// Each new bot takes the last one's port and token, so the open page finds it.
const page = { port: 0, token: randomUUID() };
let bot;

process.on('exit', () => {
  bot.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => process.exit(0));

async function startBot() {
  const args = [server.url, join(folder, 'bot.db')];
  bot = fork(new URL('inspected-bot.mjs', import.meta.url), args, { silent: true });
  let output = '';
  bot.stderr.on('data', (chunk) => (output = (output + chunk).slice(-2000)));
  bot.on('close', function (_, signal) {
    if (this.killed || signal === 'SIGINT') return;
    console.error(`The bot exited by itself.\n${output}`);
    process.exit(1);
  });
  bot.send(page);
  const [url] = await once(bot, 'message');
  page.port = Number(new URL(url).port);
  return url;
}

async function outage() {
  server.setDown(true);
  await pause(OUTAGE_MS);
  server.setDown(false);
}

async function crash() {
  bot.kill('SIGKILL');
  await once(bot, 'exit');
  await startBot();
}

function askForecast() {
  server.say('weather', 'Will it rain tomorrow?');
  server.say('weather', 'Hello? Anyone?');
}

const faults = [
  ['ask something that the handler fails on', askForecast],
  ['cut the link, and keep the server down', outage],
  ['freeze the link', () => server.freeze()],
  ['SIGKILL the bot', crash],
];

console.log(`Open ${await startBot()}\nCtrl-C ends the demo.\n`);
setInterval(() => {
  const busyness = 3 + 2 * Math.sin(Date.now() / 3000);
  for (let left = Math.round(Math.random() * busyness); left > 0; left--) {
    const number = server.messages.length + 1;
    server.say(`room-${number % ROOMS}`, `message ${number}`);
  }
}, 100);

for (let round = 0; ; round++) {
  const [note, strike] = faults[round % faults.length];
  console.log(`sent ${server.messages.length}, answered ${server.replies.length}: ${String(note)}`);
  await strike();
  await pause(CALM_MS);
}
