import type { Node } from '@babel/types';
import { builtInType } from './built-in-types.ts';
import type { Order, Test } from './checks.ts';
import { constantsOf } from './constants.ts';
import type { Resolver } from './resolver.ts';
import { type Call, calleeOf, isCall, isMember, nameOf, receiverOf } from './syntax.ts';
import {
  fieldsOf,
  literal,
  literalsOf,
  mapFields,
  object,
  optional,
  union,
  UNKNOWN,
} from './type-algebra.ts';
import type { DeclaredType } from './types.ts';

/** The type of the values that a zod schema accepts. */
export function zodType(resolver: Resolver, schema: Node | undefined): DeclaredType {
  const [call] = resolver.origins(schema);
  if (!isCall(call)) return UNKNOWN;
  const of = (node: Node | undefined): DeclaredType => zodType(resolver, node);
  const shape = (node: Node | undefined): [string, DeclaredType][] =>
    [...resolver.entries(node)].map(([name, field]) => [name, of(field)]);
  const literals = (nodes: readonly (Node | undefined)[]): DeclaredType =>
    union(
      nodes
        .flatMap((node) => constantsOf(resolver, node))
        .map((value) => (value instanceof RegExp ? UNKNOWN : literal(value))),
    );

  function read(method: string | undefined, [first, second]: readonly Node[]): DeclaredType {
    const base = of(receiverOf(call));
    // A wrapper is written as `z.optional(schema)` or as `schema.optional()`.
    const inner = (): DeclaredType => (first ? of(first) : base);
    switch (method) {
      case 'string':
      case 'email':
      case 'url':
      case 'uuid':
        return { kind: 'string' };
      case 'number':
      case 'int':
        return { kind: 'number' };
      case 'boolean':
      case 'date':
        return base.kind === 'string' ? base : { kind: method };
      case 'literal':
        return literals([first]);
      case 'enum':
      case 'nativeEnum':
        return literals(resolver.items(first));
      case 'object':
      case 'strictObject':
      case 'looseObject':
      case 'extend':
        return object([...fieldsOf(base), ...shape(first)]);
      case 'merge':
      case 'and':
        return object([...fieldsOf(base), ...fieldsOf(of(first))]);
      case 'pick':
      case 'omit':
        return builtInType(method === 'pick' ? 'Pick' : 'Omit', [
          base,
          union(shape(first).map(([name]) => literal(name))),
        ]);
      case 'partial':
        return mapFields(base, optional);
      case 'array':
      case 'set':
        return { kind: method, item: inner() };
      case 'record':
      case 'map':
        return { kind: method, item: of(second ?? first) };
      case 'tuple':
        return { kind: 'tuple', items: resolver.items(first).map(of) };
      case 'union':
        return union(resolver.items(first).map(of));
      case 'discriminatedUnion':
        return union(resolver.items(second).map(of));
      case 'or':
        return union([base, of(first)]);
      case 'optional':
        return optional(inner());
      case 'nullable':
        return union([inner(), literal(null)]);
      case 'nullish':
        return optional(union([inner(), literal(null)]));
      default:
        return base;
    }
  }

  return resolver.once(call, () => [read(calleeOf(call), call.arguments)])[0] ?? UNKNOWN;
}

const FORMATS: Readonly<Record<string, RegExp>> = {
  email: /^[a-z]+@[a-z]+\.[a-z]{2,}$/,
  url: /^https:\/\/[a-z]+\.[a-z]{2,}$/,
  uuid: /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-a[\da-f]{3}-[\da-f]{12}$/,
  datetime: /^2024-01-15T12:00:00\.000Z$/,
};

const ORDERS: Readonly<Record<string, Order | '==='>> = {
  min: '>=',
  gte: '>=',
  nonnegative: '>=',
  gt: '>',
  positive: '>',
  nonempty: '>',
  max: '<=',
  lte: '<=',
  lt: '<',
  negative: '<',
  length: '===',
};

/** The tests that a schema such as `z.string().min(8)` makes. Any other expression makes none. */
export function zodTests(resolver: Resolver, schema: Node): Test[] {
  const calls: Call[] = [];
  let [link] = resolver.origins(schema);
  for (; isCall(link) && !calls.includes(link); [link] = resolver.origins(receiverOf(link)))
    calls.push(link);
  if (nameOf(isMember(link) ? link.object : link) !== 'z') return [];
  const kind = calls.some((call) => /^(number|int)$/.test(calleeOf(call) ?? ''))
    ? 'bound'
    : 'length';
  return calls.reverse().flatMap((call): Test[] => {
    const method = calleeOf(call) ?? '';
    const [given] = constantsOf(resolver, call.arguments[0]);
    const pattern =
      given instanceof RegExp ? given : Object.hasOwn(FORMATS, method) && FORMATS[method];
    if (pattern) return [{ kind: 'pattern', pattern }];
    if (Object.hasOwn(ORDERS, method))
      return [{ kind, operator: ORDERS[method]!, limit: typeof given === 'number' ? given : 0 }];
    if (method === 'int') return [{ kind: 'typeof', type: 'integer' }];
    if (method === 'startsWith' || method === 'endsWith' || method === 'includes')
      return [{ kind: method, text: String(given) }];
    const values = /^(enum|literal)$/.test(method) ? literalsOf(zodType(resolver, call)) : [];
    return values.length > 0 ? [{ kind: 'oneOf', values }] : [];
  });
}
