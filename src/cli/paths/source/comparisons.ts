import type { BinaryExpression, Node } from '@babel/types';
import type { Check, Order, Test } from './checks.ts';
import { type Constant, constantsOf } from './constants.ts';
import { holdsWhenValid } from './polarity.ts';
import type { Assumptions, Resolver } from './resolver.ts';
import { Subjects } from './subjects.ts';
import {
  type Call,
  calleeOf,
  isCall,
  isFunction,
  isMember,
  nameOf,
  receiverOf,
  returnsOf,
  unwrap,
} from './syntax.ts';
import type { Primitive } from './types.ts';
import { zodTests } from './zod.ts';

/** Checks whose subject has no name are kept under this one. */
const NAMELESS = '';

const MIRRORED: Readonly<Record<string, Order>> = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** A test of an expression. `negated` is for `!==`, and `loose` for a limit that is not compared with directly. */
interface Finding {
  readonly subject: Node | undefined;
  readonly test: Test;
  readonly negated?: boolean;
  readonly loose?: boolean;
}

export interface Comparisons {
  readonly checks: ReadonlyMap<string, readonly Check[]>;
  /** The names that each name's value is stored under: `email: event.value` stores `value` as `email`. */
  readonly copies: ReadonlyMap<string, ReadonlySet<string>>;
}

/** Collects what the code compares each name with. `contexts` are what the machine's context starts as. */
export function readComparisons(resolver: Resolver, contexts: readonly Node[]): Comparisons {
  const { scopes } = resolver;
  const subjects = new Subjects(resolver);
  const checks = new Map<string, Check[]>();
  const copies = new Map<string, Set<string>>();

  function add(name: string, check: Check): void {
    if (!checks.has(name)) checks.set(name, []);
    checks.get(name)!.push(check);
  }

  function record(
    at: Node,
    { subject, test, negated = false, loose = false }: Finding,
    assumed: Assumptions,
  ): void {
    if (isEventType(subject)) return;
    const expected = holdsWhenValid(scopes, at) !== negated;
    const group = scopes.ancestorsOf(at).find(isFunction);
    const found = subjects.of(subject, assumed);
    for (const about of found.length > 0 ? found : [{ name: NAMELESS }]) {
      const {
        name,
        length = false,
        offset = 0,
        parsed = false,
        item = false,
        partial = false,
      } = about;
      for (const adapted of adapt(test, length, offset)) {
        add(name, { ...adapted, expected, loose: loose || partial, parsed, item, group });
      }
    }
  }

  for (const node of scopes.nodes) {
    if (node.type === 'ObjectProperty' && scopes.parentOf(node)?.type === 'ObjectExpression') {
      const key = nameOf(node) ?? NAMELESS;
      for (const test of zodTests(resolver, node.value)) {
        add(key, {
          ...test,
          expected: true,
          loose: false,
          parsed: false,
          item: false,
          group: node,
        });
      }
      const values = isFunction(node.value) ? returnsOf(node.value) : [node.value];
      for (const { name, length } of values.flatMap((value) => subjects.of(value))) {
        if (name !== key && !length) copies.set(name, (copies.get(name) ?? new Set()).add(key));
      }
    }
    if (!mayCompare(node)) continue;
    for (const calls of subjects.callsAround(node)) {
      const fixed = findTests(resolver, node, { calls });
      const initial = fixed.length > 0 ? [] : findTests(resolver, node, { calls, contexts });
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

function isEventType(node: Node | undefined): boolean {
  return isMember(node) && nameOf(node) === 'type' && nameOf(node.object) === 'event';
}

/** Turns a test of `name.length + offset` into tests of `name`. */
function adapt(test: Test, isLength: boolean, offset: number): Test[] {
  if (test.kind === 'bound')
    return [{ ...test, kind: isLength ? 'length' : 'bound', limit: test.limit - offset }];
  if (!isLength && offset === 0) return [test];
  if (test.kind !== 'oneOf') return [];
  const numbers = test.values
    .filter((value) => typeof value === 'number')
    .map((value) => value - offset);
  return isLength
    ? numbers.map((limit) => ({ kind: 'length', operator: '===', limit }))
    : [{ kind: 'oneOf', values: numbers }];
}

function findTests(resolver: Resolver, node: Node, assumed: Assumptions): Finding[] {
  const constants = (inner: Node | null | undefined): Constant[] =>
    constantsOf(resolver, inner, assumed);
  const numbers = (inner: Node | undefined): number[] =>
    constants(inner).filter((value) => typeof value === 'number');
  const itemsOf = (list: Node | undefined): Constant[] =>
    resolver.items(list, assumed).flatMap(constants);
  const keysOf = (table: Node | undefined): Primitive[] =>
    [...resolver.entries(table, assumed).keys()].map((key) =>
      String(Number(key)) === key ? Number(key) : key,
    );

  /** An expression that is itself spelled out is nothing to find values for. */
  const isOpen = (subject: Node | undefined): boolean =>
    resolver
      .origins(subject, { calls: assumed.calls })
      .some((origin) => constantsOf(resolver, origin, { calls: assumed.calls }).length === 0);

  function oneOf(subject: Node | undefined, options: readonly Constant[]): Finding[] {
    const values = options.filter((value): value is Primitive => !(value instanceof RegExp));
    return values.length > 0 ? [{ subject, test: { kind: 'oneOf', values } }] : [];
  }

  function matches(subject: Node | undefined, regex: Node | undefined): Finding[] {
    return constants(regex).flatMap((pattern) =>
      pattern instanceof RegExp ? [{ subject, test: { kind: 'pattern', pattern } }] : [],
    );
  }

  function contains(
    whole: Node | undefined,
    part: Node | undefined,
    kind: 'includes' | 'startsWith' | 'endsWith',
  ): Finding[] {
    const letters = constants(whole).flatMap((text) =>
      typeof text === 'string' ? text.split('') : [],
    );
    const options = kind === 'includes' ? [...itemsOf(whole), ...letters] : [];
    if (options.length > 0 && isOpen(part)) return oneOf(part, options);
    return constants(part).flatMap((text) =>
      typeof text === 'string' ? [{ subject: whole, test: { kind, text } }] : oneOf(whole, [text]),
    );
  }

  function equals(side: Node, other: Node): Finding[] {
    const subject = unwrap(side);
    if (subject.type === 'UnaryExpression' && subject.operator === 'typeof') {
      return constants(other).map((type) => ({
        subject: subject.argument,
        test: { kind: 'typeof', type: String(type) },
      }));
    }
    if (subject.type === 'BinaryExpression' && subject.operator === '%') {
      return numbers(subject.right).flatMap((divisor) =>
        numbers(other).map((remainder): Finding => ({
          subject: subject.left,
          test: { kind: 'remainder', divisor, remainder },
        })),
      );
    }
    return oneOf(subject, constants(other));
  }

  function binary({ left, right, operator }: BinaryExpression): Finding[] {
    if (operator === 'in') return oneOf(left, keysOf(right));
    if (operator === '%') {
      return numbers(right).map((divisor) => ({
        subject: left,
        test: { kind: 'remainder', divisor, remainder: 0 },
        loose: true,
      }));
    }
    // What `indexOf` returns says nothing of any field.
    if ([left, right].some((side) => /^(indexOf|findIndex|search)$/.test(calleeOf(side) ?? '')))
      return [];
    if (/^[=!]==?$/.test(operator)) {
      return [...equals(left, right), ...equals(right, left)].map((finding) => ({
        ...finding,
        negated: operator.startsWith('!'),
      }));
    }
    const mirrored = MIRRORED[operator];
    if (!mirrored) return [];
    const bounds = (subject: Node, order: Order, other: Node): Finding[] =>
      constants(other).flatMap((limit): Finding[] => {
        if (typeof limit === 'number')
          return [{ subject, test: { kind: 'bound', operator: order, limit } }];
        return oneOf(
          subject,
          typeof limit === 'bigint' ? [limit, limit + 1n, limit - 1n] : [limit],
        );
      });
    return [...bounds(left, MIRRORED[mirrored]!, right), ...bounds(right, mirrored, left)];
  }

  function called(call: Call): Finding[] {
    const receiver = receiverOf(call);
    const [first, second] = call.arguments;
    const method = calleeOf(call);
    switch (method) {
      case 'test':
      case 'exec':
        return matches(first, receiver);
      case 'match':
      case 'search':
        return matches(receiver, first);
      case 'includes':
      case 'startsWith':
      case 'endsWith':
        return contains(receiver, first, method);
      case 'indexOf':
        return contains(receiver, first, 'includes');
      case 'has':
      case 'get':
      case 'hasOwnProperty':
        return oneOf(first, keysOf(receiver).length > 0 ? keysOf(receiver) : itemsOf(receiver));
      case 'hasOwn':
        return oneOf(second, keysOf(first));
      case 'isInteger':
      case 'isSafeInteger':
        return [{ subject: first, test: { kind: 'typeof', type: 'integer' } }];
      case 'isFinite':
      case 'isNaN':
        return [
          { subject: first, test: { kind: 'typeof', type: 'number' }, negated: method === 'isNaN' },
        ];
      case 'min':
      case 'max':
        return call.arguments.flatMap((subject) =>
          call.arguments
            .filter((other) => other !== subject)
            .flatMap(numbers)
            .map((limit): Finding => ({
              subject,
              test: { kind: 'bound', operator: method === 'min' ? '<=' : '>=', limit },
              loose: true,
            })),
        );
      default:
        return [];
    }
  }

  function find(): Finding[] {
    if (node.type === 'BinaryExpression') return binary(node);
    if (node.type === 'SwitchStatement')
      return oneOf(
        node.discriminant,
        node.cases.flatMap(({ test }) => constants(test)),
      );
    if (isCall(node)) return called(node);
    if (!isMember(node)) return [];
    const isList = resolver
      .origins(node.object, assumed)
      .some(({ type }) => type === 'ArrayExpression');
    const limit = isList ? resolver.items(node.object, assumed).length : 0;
    if (limit === 0) return oneOf(node.property, keysOf(node.object));
    return [
      { subject: node.property, test: { kind: 'bound', operator: '>=', limit: 0 }, loose: true },
      { subject: node.property, test: { kind: 'bound', operator: '<', limit }, loose: true },
    ];
  }

  return find().filter(({ subject }) => isOpen(subject));
}
