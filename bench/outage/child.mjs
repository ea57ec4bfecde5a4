// The process that holds one contestant's clients, and tells the referee what they heard.
import { contestants } from './contestants.mjs';

/** The first connections are no part of the contest, so they are made gently. */
const OPENING_AT_ONCE = 50;

const { name, isTuned, port, count } = JSON.parse(process.argv[2]);
const open = await contestants[name].load();
const tallies = [];
const stops = [];

function openNext() {
  if (tallies.length === count) return;
  const tally = { last: undefined, lost: 0, repeated: 0 };
  const client = tallies.push(tally) - 1;
  let heardOn;

  function onText(text) {
    const { seq, link } = JSON.parse(text);
    if (seq <= tally.last) tally.repeated += 1;
    else {
      tally.lost += seq - (tally.last ?? seq - 1) - 1;
      tally.last = seq;
    }
    if (link === heardOn) return;
    process.send({ heard: { client, at: Date.now() } });
    if (heardOn === undefined) openNext();
    heardOn = link;
  }
  const address = `127.0.0.1:${port}/${client}`;
  stops.push(open({ address, isTuned, onText, lastSeen: () => tally.last }));
}

for (let opening = 0; opening < OPENING_AT_ONCE; opening++) openNext();

process.on('disconnect', () => process.exit(1));
process.on('message', (order) => {
  if (order === 'tally') return void process.send({ tallies });
  process.send({ stoppedAt: Date.now() });
  for (const stop of stops) stop();
  // From here on, only what the clients left behind keeps the process alive.
  process.channel.unref();
});
