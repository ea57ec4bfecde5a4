import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, it, vi } from 'vitest';
import { applicationScenarios } from '../../bench/application-scenarios.mjs';
import { planFrom } from '../../bench/harness/plan.mjs';
import { tempFolder } from '../support/folder.ts';
import { describeWithPostgres } from '../support/postgres.ts';

setFlagsFromString('--expose-gc');
vi.stubGlobal('gc', runInNewContext('gc'));

/** The scenarios that end in -10x run the same modules. A broadcast must outlast its phases. */
const SMALL = {
  timers: ['--size=0.002'],
  due: ['--size=0.005'],
  questions: ['--size=0.002'],
  broadcast: ['--size=0.02'],
  paced: ['--size=0.02', '--set=busy=4'],
  'shared-key': ['--size=0.02'],
  steps: ['--size=0.1'],
};

/** Runs in this process, since a fresh one would need the benchmark's own packages. */
function runsEachScenario(store: string, freshStore: () => object) {
  it.each(Object.entries(SMALL))('passes the checks of %s at a small size', async (name, args) => {
    const [{ contestants, figures }] = planFrom([name, ...args, `--only=${store}`]).contests;
    const [{ setUp, module, settings }] = contestants;
    const given = { ...settings, ...freshStore() };
    const result = {};
    for (const file of [setUp, module].filter(Boolean)) {
      const { default: run } = await import(`../../bench/contestants/${file}.mjs`);
      Object.assign(result, await run(given));
    }

    const missing = figures.filter((figure) => !Number.isFinite(result[figure]));
    expect(missing).toEqual(store === 'sqlite' && name === 'timers' ? ['idleServer'] : []);
  });
}

describe('the benchmark of applications on SQLite', () => {
  runsEachScenario('sqlite', () => ({ path: join(tempFolder(), 'bench.db') }));
});

describeWithPostgres('the benchmark of applications on PostgreSQL', (server) => {
  runsEachScenario('postgres', () => {
    const { url, schema } = server.fresh();
    return { postgresUrl: url, schema };
  });
});

it.each(Object.keys(applicationScenarios))('measures what each target of %s names', (name) => {
  const [{ contestants, figures, targets }] = planFrom([name]).contests;
  const names = contestants.map((contestant) => contestant.name);
  expect(targets.length).toBeGreaterThan(0);
  for (const { figure, of, over = of } of targets) {
    expect(figures).toContain(figure);
    expect(names).toEqual(expect.arrayContaining([of, over]));
  }
});
