// The five outages. Each plays itself out on a trial, and gives figures; times are in milliseconds.
import { setTimeout as sleep } from 'node:timers/promises';
import { answers } from './feed.mjs';

/** Longer than the 5 s after which Hawser and both WebSocket peers trust a connection. */
const SETTLE_MS = 5500;
const BURST_MS = 100;
const HANDSHAKE_MS = 2000;
const AFTER_STOP_MS = 10_000;

/** Where an outage ends within a backoff decides the time to recover, so no two end together. */
const staggered = (client) => 2000 * (client + 1);

/** The most of these sorted times that fall within one burst. */
function peakOf(times) {
  let first = 0;
  return times.reduce((peak, at, index) => {
    while (at - times[first] >= BURST_MS) first += 1;
    return Math.max(peak, index - first + 1);
  }, 0);
}

/** Lets the clients settle, makes the feed `fail`, and sees how they come back. */
async function recovery(trial, { fail, answer, lengthMs = () => 0, patienceMs }) {
  const { feed, heardAt } = trial;
  await trial.expect('every client heard the feed', () => heardAt.every(({ length }) => length));
  await sleep(SETTLE_MS);

  const failedAt = Date.now();
  const endOf = (client) => failedAt + lengthMs(client);
  const linksBefore = heardAt.map(({ length }) => length);
  const dialsBefore = feed.dials.length;
  feed.answerFor = (client) => (Date.now() < endOf(client) ? answer : answers.serve);
  fail(feed);

  const backAt = (client) => heardAt[client][linksBefore[client]];
  await trial.within(patienceMs, () => heardAt.every((_, client) => backAt(client)));
  const recoveryMs = heardAt.map((_, client) => (backAt(client) ?? Infinity) - endOf(client));
  const dials = feed.dials.slice(dialsBefore).map(({ at }) => at);
  const { latest } = feed;
  trial.tell('tally');
  await trial.expect('it gave its tally', () => trial.tallies ?? trial.exit);
  if (!trial.tallies) return { hasCrashed: true };

  const mean = (count) =>
    trial.tallies.reduce((sum, ...each) => sum + count(...each), 0) / heardAt.length;
  const neverHeard = ({ last }, client) => (recoveryMs[client] === Infinity ? latest - last : 0);
  return {
    recoveryMs,
    dials: dials.length / heardAt.length,
    peakDials: peakOf(dials),
    lost: mean((tally, client) => tally.lost + neverHeard(tally, client)),
    repeated: mean(({ repeated }) => repeated),
  };
}

async function stopInHandshake(trial) {
  const { feed } = trial;
  trial.tell('stop');
  await trial.within(AFTER_STOP_MS, () => trial.exit);
  await trial.expect('it was stopped', () => trial.stoppedAt);
  // An exit may be heard of before the close of the socket.
  await sleep(BURST_MS);
  const since = (at = Infinity) => at - trial.stoppedAt;
  return {
    closeMs: since(feed.dials[0].closedAt),
    exitMs: since(trial.exit?.at),
    hasCrashed: Boolean(trial.exit?.code),
    dials: feed.dials.length - 1,
    lateLinks: trial.heardAt[0].length,
  };
}

const few = { clients: 10, tickMs: 100 };
const cut = (feed) => feed.cut();
const recoveryFrom = (failure) => (trial) => recovery(trial, failure);

export const outages = {
  frozen: {
    ...few,
    title: 'A frozen peer',
    play: recoveryFrom({ fail: (feed) => feed.freeze(), patienceMs: 100_000 }),
  },
  drop: {
    ...few,
    title: 'Accept, then drop',
    play: recoveryFrom({
      fail: cut,
      answer: answers.drop,
      lengthMs: staggered,
      patienceMs: 40_000,
    }),
  },
  gateway: {
    ...few,
    title: 'A 502 on reconnect',
    play: recoveryFrom({
      fail: cut,
      answer: answers.badGateway,
      lengthMs: staggered,
      patienceMs: 40_000,
    }),
  },
  stop: {
    ...few,
    clients: 1,
    title: 'A stop during the handshake',
    firstAnswer: (dial) => setTimeout(answers.serve, HANDSHAKE_MS, dial),
    play: stopInHandshake,
  },
  herd: {
    clients: 1000,
    tickMs: 1000,
    title: '1,000 clients returning at once',
    play: recoveryFrom({
      fail: cut,
      answer: answers.reset,
      lengthMs: () => 2000,
      patienceMs: 30_000,
    }),
  },
};
