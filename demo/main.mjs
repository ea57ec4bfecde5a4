// Mistreats a bot while people talk to it, then counts what the server saw.
// Usage: node main.mjs [another bot to try | --inspect]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startChatServer } from './server.mjs';
import { tally } from './tally.mjs';

// That demo never ends by itself, so nothing below runs.
if (process.argv.includes('--inspect')) await import('./inspect.mjs');

const MESSAGES = 2000;
const ROOMS = 20;
const DEADLINE_MS = Number(process.env.DEMO_DEADLINE_MS ?? 28_000);
const botFile = process.argv[2] ?? new URL('bot.mjs', import.meta.url);

const folder = mkdtempSync(join(tmpdir(), 'hawser-demo-'));
const server = await startChatServer();
const ending = new AbortController();
const { signal } = ending;
const deadline = setTimeout(
  () => ending.abort('Out of time. On a busy machine, raise DEMO_DEADLINE_MS.'),
  DEADLINE_MS,
);
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => ending.abort('Interrupted.'));

let bot;
let botOutput = '';

function startBot() {
  bot = fork(botFile, [server.url, join(folder, 'bot.db')], { silent: true });
  bot.stdout.resume();
  bot.stderr.on('data', (chunk) => (botOutput += chunk));
  bot.on('close', function () {
    if (!this.killed) ending.abort('The bot exited by itself.');
  });
}

async function killBot() {
  if (bot.kill('SIGKILL')) await once(bot, 'exit');
}

const crash = ['SIGKILL the bot', () => killBot().then(startBot)];
const faults = [
  crash,
  ['cut the link', () => server.cut()],
  crash,
  ['freeze the link', () => server.freeze()],
  crash,
];

function talk(count) {
  for (let left = count; left > 0; left--) {
    const number = server.messages.length + 1;
    server.say(`room-${number % ROOMS}`, `message ${number}`);
  }
}

async function untilAnswered(count) {
  while (server.replies.length < count) await once(server.events, 'reply', { signal });
}

function show(note) {
  const [sent, answered] = [server.messages.length, server.replies.length];
  const bar = '#'.repeat(Math.min(20, Math.floor((20 * answered) / MESSAGES))).padEnd(20, '.');
  const pad = (count) => String(count).padStart(4);
  console.log(`[${bar}] sent ${pad(sent)}, answered ${pad(answered)}  ${note}`);
}

console.log(`${MESSAGES} messages in ${ROOMS} conversations, to a bot that counts each one.\n`);
try {
  startBot();
  await once(server.events, 'subscribed', { signal });
  const half = MESSAGES / faults.length / 2;
  for (const [note, strike] of faults) {
    // Each fault strikes with replies in flight, and more messages arrive while the bot is away.
    talk(half);
    await untilAnswered(server.messages.length - Math.ceil(half / 2));
    show(note);
    await strike();
    talk(half);
    await once(server.events, 'subscribed', { signal });
  }
  await untilAnswered(MESSAGES);
  // A surplus of replies can hide a gap, and a lost reply may only be late.
  while (tally(server.messages, server.replies).lost > 0) {
    await untilAnswered(server.replies.length + 1);
  }
  show('done');
} catch (error) {
  if (!signal.aborted) throw error;
  show(signal.reason);
  console.error(botOutput.slice(-2000));
} finally {
  clearTimeout(deadline);
  await killBot();
  server.close();
  rmSync(folder, { recursive: true, force: true });
}

const { lost, duplicated, outOfOrder } = tally(server.messages, server.replies);
// A run that was cut short cannot tell a lost reply from a late one.
const missing = signal.aborted ? 'unanswered' : 'lost';
console.log(`\n${missing} ${lost}, duplicated ${duplicated}, out of order ${outOfOrder}`);
if (signal.aborted || lost + duplicated + outOfOrder > 0) process.exitCode = 1;
