import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { planFrom } from '../../bench/harness/plan.mjs';
import { summarize } from '../../bench/harness/statistics.mjs';
import { plotsOf } from '../../bench/page/plots.mjs';
import { merge, NO_RESULTS } from '../../bench/page/results.mjs';
import { fillPage } from '../../bench/page/sections.mjs';
import { scenarios } from '../../bench/scenarios.mjs';

const machine = { node: '24.0.0', system: 'Linux', cores: 2, cpu: 'X', syncMs: 1, versions: {} };
const region = (name) => `<!-- bench:${name} -->as before<!-- /bench -->`;

function runOf(name, ours, theirs, figure = 'rate') {
  const contestants = [
    { name: 'hawser', label: 'Ours', figures: { [figure]: summarize([ours]) } },
    { name: 'peer', label: 'Theirs', isPeer: true, figures: { [figure]: summarize([theirs]) } },
  ];
  const scenario = { name, title: name, figures: [figure], contestants, targets: [] };
  return { machine, isStandard: true, scenarios: [scenario] };
}

const merged = (...runs) => runs.reduce((kept, run) => merge(kept, run), NO_RESULTS);

describe('the performance page', () => {
  it('shows the latest run of each scenario, and leaves the rest alone', () => {
    const results = merged(
      runOf('postgres', 111, 1),
      runOf('throughput', 222, 1),
      runOf('postgres', 333, 1),
    );
    const page = fillPage(
      ['throughput', 'postgres', 'trip'].map(region).join('\nProse\n'),
      results,
    );
    expect(page).toMatch(/222.*Prose.*333.*Prose\n<!-- bench:trip -->as before/s);
    expect(page).not.toContain('111');
    expect(fillPage(page, results)).toBe(page);
    expect(plotsOf(results)[0].svg).toMatch(/>222<.*>333</s);
  });

  it('keeps the parts of a script that ran separately', () => {
    const hosts = (...args) => ({ machine, scripts: [{ name: 'hosts', args, targets: [] }] });
    const kept = (...runs) => merged(...runs).scripts.map(({ args }) => args.join(' '));
    expect(kept(hosts('scale'), hosts('sizes'), hosts('scale', '8'))).toEqual(['sizes', 'scale 8']);
    expect(kept(hosts('scale'), hosts('sizes'), hosts())).toEqual(['']);
  });

  it.each([
    ['rate', 100, 150, '1.5× the events a second'],
    ['rate', 150, 100, 'No peer was ahead'],
    ['memoryEach', 12, 3, '0.25× the KB each'],
    ['memoryEach', 3, 12, 'No peer was ahead'],
  ])('says who wins on %s at %d against %d', (figure, ours, theirs, words) => {
    const results = merged(runOf('heap', ours, theirs, figure));
    expect(fillPage(region('peer-wins') + region('heap'), results)).toContain(words);
  });

  it.each([['--size=0.5'], ['--rounds=2'], ['--only=hawser'], ['--set=lanes=1'], ['--profile=p']])(
    'takes a run with %s only for a preview',
    (option) => {
      const run = { ...runOf('trip', 1, 1), isStandard: planFrom([option]).isStandard };
      expect(() => merged(run)).toThrow('Run it plain');
      expect(merge(NO_RESULTS, run, { isPreview: true }).scenarios).toHaveLength(1);
    },
  );

  it('refuses a run that failed its check, and a file of something else', () => {
    const run = { ...runOf('trip', 1, 1), isStandard: planFrom([]).isStandard };
    Object.assign(run.scenarios[0].contestants[1], { failed: 'it lost one' });
    expect(() => merged(run)).toThrow('"peer" failed, as it lost one');
    expect(() => merged({ name: 'hawser' })).toThrow('no results');
  });

  it('has a place for every scenario', () => {
    const page = readFileSync('docs/performance.md', 'utf8');
    const results = merged(...Object.keys(scenarios).map((name) => runOf(name, 987, 1)));
    expect(fillPage(page, results).match(/\| Ours +\| 987/g)).toHaveLength(
      results.scenarios.length,
    );
  });
});
