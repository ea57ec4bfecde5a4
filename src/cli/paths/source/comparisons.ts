import type { Node, ObjectProperty } from '@babel/types';
import { adapt } from './adapt.ts';
import type { Check, Test } from './checks.ts';
import { constantsOf } from './constants.ts';
import { type Finding, Findings } from './findings.ts';
import { holdsWhenValid } from './polarity.ts';
import type { Assumptions, Resolver } from './resolver.ts';
import { type Subject, Subjects } from './subjects.ts';
import { isCall, isFunction, isMember, nameOf, returnsOf } from './syntax.ts';
import { zodTests } from './zod.ts';

/** Checks whose subject has no name are kept under this one. */
const NAMELESS: Subject = { name: '' };

export interface Comparisons {
  readonly checks: ReadonlyMap<string, readonly Check[]>;
  /** The names that each name's value is stored under: `email: event.value` stores `value` as `email`. */
  readonly copies: ReadonlyMap<string, ReadonlySet<string>>;
}

/** Collects what `nodes` compare each name with. `contexts` are what the machine's context starts as. */
export function readComparisons(
  resolver: Resolver,
  nodes: readonly Node[],
  contexts: readonly Node[],
): Comparisons {
  const { scopes } = resolver;
  const subjects = new Subjects(resolver, nodes);
  const checks = new Map<string, Check[]>();
  const copies = new Map<string, Set<string>>();

  function add(about: Subject, test: Test, use: Pick<Check, 'expected' | 'loose' | 'group'>): void {
    const { name, parsed = false, item = false, partial = false } = about;
    if (!checks.has(name)) checks.set(name, []);
    for (const adapted of adapt(test, about)) {
      checks.get(name)!.push({ ...adapted, ...use, loose: use.loose || partial, parsed, item });
    }
  }

  function record(at: Node, finding: Finding, assumed: Assumptions): void {
    const { subject, test, negated = false, loose = false } = finding;
    const expected = finding.expected ?? holdsWhenValid(scopes, at) !== negated;
    const group = scopes.ancestorsOf(at).find(isFunction);
    const found = subjects.of(subject, assumed);
    for (const about of found.length > 0 ? found : [NAMELESS])
      add(about, test, { expected, loose, group });
  }

  function readProperty(property: ObjectProperty, object: Node): void {
    const key = nameOf(property) ?? constantsOf(resolver, property.key)[0]?.toString();
    const keys = key === undefined ? keysOf(object) : [key];
    if (key !== undefined) {
      for (const test of zodTests(resolver, property.value))
        add({ name: key }, test, { expected: true, loose: false, group: property });
    } else if (keys.length > 0) {
      record(
        property,
        {
          subject: property.key,
          test: { kind: 'oneOf', values: keys },
          expected: true,
          loose: true,
        },
        {},
      );
    }
    const values = isFunction(property.value) ? returnsOf(property.value) : [property.value];
    for (const { name, length } of values.flatMap((value) => subjects.of(value))) {
      if (!length) copies.set(name, new Set([...(copies.get(name) ?? []), ...keys]));
    }
  }

  /** What `field` may be in `{ ...context.form, [field]: value }`: a key of what is spread, or else of the context. */
  function keysOf(object: Node): string[] {
    const isSpread =
      object.type === 'ObjectExpression' &&
      object.properties.some(({ type }) => type === 'SpreadElement');
    return (isSpread ? [object] : contexts).flatMap((node) => [
      ...resolver.entries(node, { contexts }).keys(),
    ]);
  }

  for (const node of nodes) {
    const parent = scopes.parentOf(node);
    if (node.type === 'ObjectProperty' && parent?.type === 'ObjectExpression')
      readProperty(node, parent);
    if (!mayCompare(node)) continue;
    for (const calls of subjects.callsAround(node)) {
      const fixed = new Findings(resolver, { calls }).in(node);
      // A limit that is kept in the context is known only as it starts.
      const initial = fixed.length > 0 ? [] : new Findings(resolver, { calls, contexts }).in(node);
      for (const finding of fixed) record(node, finding, { calls });
      for (const finding of initial) record(node, { ...finding, loose: true }, { calls });
    }
  }
  return { checks, copies };
}

function mayCompare(node: Node): boolean {
  return (
    node.type === 'BinaryExpression' ||
    node.type === 'SwitchStatement' ||
    isCall(node) ||
    (isMember(node) && node.computed)
  );
}
