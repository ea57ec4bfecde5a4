import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { AnyStateMachine } from 'xstate';
import { isMachine } from '../../../src/charts/graph.ts';
import { walk, type WalkReport } from '../../../src/testing/index.ts';
import type { ChartWalk } from './define.ts';
import type { Scenario } from './scenario.ts';

export interface Chart {
  name: string;
  machine: AnyStateMachine;
  walk: ChartWalk | undefined;
  scenarios: Scenario[];
}

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** Every machine exported from `machines`, with the files in `walks` that are named after it. */
export async function loadCharts(
  only: string[] = [],
  machines = here('../../../src/machines'),
  walks = here('..'),
): Promise<Chart[]> {
  const charts: Chart[] = [];
  const files = readdirSync(machines, { recursive: true, encoding: 'utf8' });
  for (const file of files.filter((each) => each.endsWith('.ts')).sort()) {
    const name = basename(file, '.ts');
    const load = async (kind: string) => {
      const path = join(walks, `${name}.${kind}.ts`);
      return existsSync(path) ? (await import(path)).default : undefined;
    };
    const exported = Object.values(await import(join(machines, file))).filter(isMachine);
    for (const machine of new Set(exported)) {
      const found: ChartWalk | undefined = await load('walk');
      const scenarios: Scenario[][] = (await load('scenarios')) ?? [];
      // `provide` keeps the config, so a chart with other leaves is still the same chart.
      const isWalked = found?.chart.config === machine.config;
      charts.push({
        name,
        machine,
        walk: isWalked ? found : undefined,
        scenarios: scenarios.flat(),
      });
    }
  }
  const names = charts.map(({ name }) => name);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown) throw new Error(`There is no chart "${unknown}". Use one of: ${names.join(', ')}.`);
  return charts.filter(({ name }) => only.length === 0 || only.includes(name));
}

export async function walkChart({ name, machine, walk: found }: Chart): Promise<WalkReport> {
  if (!found) {
    throw new Error(
      `"${machine.id}" has no walk. Write test/walks/${name}.walk.ts; admission.walk.ts is a small one to copy.`,
    );
  }
  return walk(machine, { ...found.samples, runActions: true, allowUnreached: true });
}
