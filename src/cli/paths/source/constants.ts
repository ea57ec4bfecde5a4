import type { Node } from '@babel/types';
import type { Assumptions, Resolver } from './resolver.ts';
import { calleeOf, isCall, isMember, nameOf } from './syntax.ts';
import type { Primitive } from './types.ts';

export type Constant = Primitive | RegExp;

const MAX_CONSTANTS = 64;

const ARITHMETIC: Readonly<Record<string, (a: number, b: number) => number>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
  '**': (a, b) => a ** b,
  '<<': (a, b) => a << b,
  '|': (a, b) => a | b,
};

/** The values that an expression may have, as far as the source spells them out. No user code is run. */
export function constantsOf(
  resolver: Resolver,
  node: Node | null | undefined,
  assumed: Assumptions = {},
): Constant[] {
  const of = (inner: Node | null | undefined): Constant[] => constantsOf(resolver, inner, assumed);
  const combine = (left: Constant[], right: Constant[], operator: string): Constant[] =>
    left.flatMap((a) => right.flatMap((b) => calculate(a, operator, b))).slice(0, MAX_CONSTANTS);

  function fold(origin: Node): Constant[] {
    switch (origin.type) {
      case 'StringLiteral':
      case 'NumericLiteral':
      case 'BooleanLiteral':
        return [origin.value];
      case 'BigIntLiteral':
        return [BigInt(origin.value)];
      case 'NullLiteral':
        return [null];
      case 'Identifier':
        return origin.name === 'undefined' ? [undefined] : [];
      case 'RegExpLiteral':
        return compile(origin.pattern, origin.flags);
      case 'TemplateLiteral':
        return origin.expressions.reduce<Constant[]>(
          (texts, part, index) =>
            combine(combine(texts, of(part), '+'), [origin.quasis[index + 1]?.value.cooked], '+'),
          [origin.quasis[0]?.value.cooked],
        );
      case 'UnaryExpression':
        return origin.operator === '-'
          ? of(origin.argument).flatMap((value) => calculate(0, '-', value))
          : [];
      case 'BinaryExpression':
        return combine(of(origin.left), of(origin.right), origin.operator);
      case 'TSEnumMember': {
        if (origin.initializer) return of(origin.initializer);
        const declaration = resolver.scopes.parentOf(origin);
        const members = declaration?.type === 'TSEnumDeclaration' ? declaration.members : [];
        const index = members.indexOf(origin);
        const start = members.findLastIndex((member, at) => at < index && member.initializer);
        return start < 0 ? [index] : combine(of(members[start]), [index - start], '+');
      }
      default:
    }
    if (isMember(origin) && nameOf(origin) === 'length') {
      const texts = of(origin.object).filter((value) => typeof value === 'string');
      const count = resolver.items(origin.object, assumed).length;
      // An empty list is there to be filled.
      return count > 0 ? [count] : texts.map((text) => text.length);
    }
    if (isCall(origin) && calleeOf(origin) === 'RegExp') {
      const [flags] = of(origin.arguments[1]);
      return of(origin.arguments[0]).flatMap((source) =>
        typeof source === 'string'
          ? compile(source, typeof flags === 'string' ? flags : '')
          : [source],
      );
    }
    return [];
  }

  const values = resolver
    .origins(node, assumed)
    .flatMap((origin) => resolver.once(origin, () => fold(origin)));
  return [...new Set(values)].slice(0, MAX_CONSTANTS);
}

function calculate(a: Constant, operator: string, b: Constant): Constant[] {
  if (operator === '+' && (typeof a === 'string' || typeof b === 'string'))
    return [`${String(a)}${String(b)}`];
  if (a === 0 && operator === '-' && typeof b === 'bigint') return [-b];
  if (typeof a !== 'number' || typeof b !== 'number') return [];
  const result = ARITHMETIC[operator]?.(a, b);
  return Number.isFinite(result) ? [result] : [];
}

/** Without the flags `g` and `y`, so that a test does not depend on the one before it. */
function compile(source: string, flags: string): RegExp[] {
  try {
    return [new RegExp(source, flags.replaceAll(/[gy]/g, ''))];
  } catch {
    return [];
  }
}
