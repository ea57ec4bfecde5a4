import type { AnyStateMachine } from 'xstate';
import { readComparisons } from './comparisons.ts';
import { Declarations } from './declarations.ts';
import { literalsIn } from './literals.ts';
import { readModules } from './modules.ts';
import { nodesUsedBy } from './reach.ts';
import { Resolver } from './resolver.ts';
import { Scopes } from './scopes.ts';
import type { Primitive, SourceFacts } from './types.ts';
import { createValues } from './values.ts';

/**
 * Reads what a machine's source says about its input, payloads and outputs, without running it.
 * `file` is the absolute path of the module that exports the machine. The same source always gives
 * the same facts, and a file that cannot be parsed gives none.
 */
export async function readSource(file: string, machine: AnyStateMachine): Promise<SourceFacts> {
  const modules = readModules(file);
  const scopes = new Scopes(modules);
  const resolver = new Resolver(scopes);
  const declarations = new Declarations(resolver, machine);
  const programs = modules.map(({ program }) => program);
  // Where the machine's own code was not found, any of the code may be it.
  const roots = declarations.call ? [programs[0]!, declarations.call] : programs;
  const nodes = nodesUsedBy(scopes, roots);
  const comparisons = readComparisons(resolver, nodes, declarations.contexts());
  const { valuesFor, lengthsFor } = createValues(comparisons);
  let values: Primitive[] | undefined;
  return {
    ...declarations.read(),
    valuesFor,
    lengthsFor,
    literals: literalsIn(nodes, machine),
    get values() {
      return (values ??= [...new Set([...comparisons.checks.keys()].flatMap(valuesFor))]);
    },
  };
}
