// Runs one scenario: each contestant once a round, in an order that rotates.
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { runFresh } from './processes.mjs';
import { formatFigure } from './report.mjs';
import { reasonToSkip, servers } from './servers.mjs';
import { summarize } from './statistics.mjs';
import { judge } from './targets.mjs';

/** Each kind of full store is made once, however many scenarios and rounds copy it. */
async function filledStore(recipe, session) {
  const key = JSON.stringify(recipe);
  if (!session.stores.has(key)) {
    const { base, events, isBlocked } = recipe;
    const filled = base && (await filledStore(base, session));
    const into = join(session.folder, `filled-${session.stores.size}.db`);
    const what = isBlocked ? 'events behind blocked lanes' : 'remembered ids';
    session.tell(`filling a store with ${events.toLocaleString('en')} ${what}`);
    const settings = { into, events, isBlocked, filled };
    session.stores.set(key, await runFresh('fill', settings, { signal: session.signal }));
  }
  return session.stores.get(key);
}

async function runOnce({ module, setUp, settings, server, store }, session) {
  const filled = store && (await filledStore(store, session));
  const folder = await mkdtemp(join(session.folder, 'run-'));
  let running;
  try {
    running = server && (await servers[server].start({ ...settings, folder }));
    const given = { ...settings, ...running?.settings, filled, path: join(folder, 'bench.db') };
    const options = { ...session, onProgress: session.tell };
    const earlier = setUp && (await runFresh(setUp, given, options));
    return { ...earlier, ...(await runFresh(module, given, options)) };
  } finally {
    await running?.stop();
    await rm(folder, { recursive: true });
  }
}

/** The best settings differ between machines, so a peer tries each on a fifth of the work. */
async function tune(entry, place, session) {
  const events = Math.ceil(entry.settings.events / 5);
  const trials = [];
  for (const tuning of entry.tunings) {
    const settings = { ...entry.settings, ...tuning, events };
    const { rate } = await runOnce({ ...entry, settings }, session);
    trials.push({ tuning, rate });
    session.tell(`${place}, trying ${JSON.stringify(tuning)}: ${formatFigure('rate', rate)}`);
  }
  const [{ tuning }] = trials.toSorted((a, b) => b.rate - a.rate);
  Object.assign(entry, { trials, settings: { ...entry.settings, ...tuning } });
}

function conclude({ name, label, isPeer, settings, trials, skipped, failed, runs }, figureNames) {
  const entry = { name, label: label(settings), isPeer, settings, trials, skipped, failed };
  if (skipped || failed) return entry;
  const figures = [...figureNames, 'reordered']
    .filter((figure) => figure in runs[0])
    .map((figure) => [figure, summarize(runs.map((run) => run[figure]))]);
  return { ...entry, figures: Object.fromEntries(figures), series: runs[0].series };
}

export async function runContest({ name, title, figures, contestants, targets, rounds }, session) {
  const entries = contestants.map((each) => ({ ...each, skipped: reasonToSkip(each), runs: [] }));
  const able = entries.filter(({ skipped }) => !skipped);

  for (let round = 0; round < rounds; round++) {
    for (const turn of able.keys()) {
      const entry = able[(round + turn) % able.length];
      if (entry.failed) continue;
      const place = `${name}, round ${round + 1} of ${rounds}, ${entry.name}`;
      try {
        if (round === 0 && entry.tunings) await tune(entry, `${name}, ${entry.name}`, session);
        const profile = session.profile && join(session.profile, `${name}-${entry.name}`);
        const run = await runOnce(entry, { ...session, profile });
        entry.runs.push(run);
        session.tell(`${place}: ${formatFigure(figures[0], run[figures[0]])}`);
      } catch (error) {
        session.signal.throwIfAborted();
        entry.failed = error.message;
        session.tell(`${place} FAILED: ${error.message}`);
      }
    }
  }

  const results = entries.map((entry) => conclude(entry, figures));
  const verdicts = targets.map((target) => judge(target, results));
  return { name, title, rounds, figures, contestants: results, targets: verdicts };
}
