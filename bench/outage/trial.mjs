// One contestant in a fresh process, against a feed of its own.
import { fork } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { startFeed } from './feed.mjs';

const POLL_MS = 20;
/** The most that is kept of what a contestant logs, to explain its crash. */
const LOG_CHARACTERS = 2000;

let lastStart = Promise.resolve();

/** Runs `outage.play(trial)`, and gives its figures. */
export async function runTrial(outage, entry) {
  // Thirty processes that load at once would starve the clients that are already running.
  const trial = await (lastStart = lastStart.then(() => startTrial(outage, entry)));
  try {
    return await outage.play(trial);
  } finally {
    trial.end();
  }
}

async function startTrial({ clients: count, tickMs, firstAnswer }, { name, isTuned }) {
  const feed = await startFeed(tickMs, firstAnswer);
  const settings = JSON.stringify({ name, isTuned, count, port: feed.port });
  const child = fork(new URL('child.mjs', import.meta.url), [settings], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let log = '';
  child.stderr.on('data', (text) => (log = `${log}${text}`.slice(-LOG_CHARACTERS)));

  const trial = {
    feed,
    /** For each client, when it heard the first message of each of its links. */
    heardAt: Array.from({ length: count }, () => []),
    tallies: undefined,
    stoppedAt: undefined,
    exit: undefined,
    tell: (order) => child.send(order, () => {}),
    end() {
      child.kill('SIGKILL');
      feed.close();
    },
    /** Whether `fact` came true in time. */
    async within(limitMs, fact) {
      const deadline = Date.now() + limitMs;
      while (!fact() && !trial.exit && Date.now() < deadline) await sleep(POLL_MS);
      return Boolean(fact());
    },
    /** For what must happen if the trial is to mean anything. */
    async expect(what, fact) {
      if (await trial.within(60_000, fact)) return;
      throw new Error(`${name} ${trial.exit ? 'ended' : 'took a minute'} before ${what}.\n${log}`);
    },
  };
  child.on('message', ({ heard, ...news }) => {
    if (heard) trial.heardAt[heard.client].push(heard.at);
    else Object.assign(trial, news);
  });
  child.on('exit', (code) => (trial.exit = { code, at: Date.now() }));

  await trial.expect('it dialled', () => feed.dials.length > 0);
  return trial;
}
