import type { AnyStateMachine } from 'xstate';
import { isMachine } from '../charts/graph.ts';
import { OptionsError, suggest } from '../core/options.ts';
import { loadModule } from './load-module.ts';

/** Loads the export that was asked for, or else the module's only machine, or else its default one. */
export async function loadMachine(
  specifier: string,
  wanted: string | undefined,
): Promise<{ name: string; machine: AnyStateMachine }> {
  const module = await loadModule(specifier);
  // A CommonJS module's exports may be found only on its default export.
  const exported = { ...(!isMachine(module.default) && Object(module.default)), ...module };
  const machines = new Map(
    Object.entries(exported).flatMap(([name, value]) => (isMachine(value) ? [[name, value]] : [])),
  );
  const names = [...machines.keys()];
  if (machines.size === 0) {
    throw new OptionsError(
      `${specifier} exports no XState 5 machine. Export what createMachine returns.`,
    );
  }
  const name = wanted ?? (new Set(machines.values()).size === 1 ? names[0]! : 'default');
  const machine = machines.get(name);
  if (machine) return { name, machine };
  throw new OptionsError(
    wanted === undefined
      ? `${specifier} exports several machines. Add --export with one of: ${names.join(', ')}.`
      : `${specifier} exports no machine named "${wanted}". ${suggest(wanted, names)}`,
  );
}
