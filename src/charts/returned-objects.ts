import { parseExpression } from '@babel/parser';

/** The members of a syntax tree's nodes that are read here. */
interface Node {
  type: string;
  name?: string;
  value?: unknown;
  computed?: boolean;
  key?: Node;
  argument?: Node | null;
  object?: Node;
  property?: Node;
  properties?: Node[];
  params?: Node[];
  body?: Node;
  consequent?: Node;
  alternate?: Node;
  expressions?: Node[];
}

/** An object literal's keys, each with its value if that is a string literal. */
type Literal = Map<string, string | undefined>;

/**
 * The objects that an action's function may return, read from its source without calling it.
 * Undefined unless every key of every one is written out. The context, returned or spread, adds no key.
 */
export function returnedObjects(fn: unknown): Literal[] | undefined {
  const { params, body } = parse(fn) ?? {};
  if (params === undefined || body === undefined) return undefined;
  const results = body.type === 'BlockStatement' ? returnsIn(body) : [body];
  const objects = results.flatMap(branchesOf).map((result) => toLiteral(result, params[0]));
  return objects.every((object) => object !== undefined) ? objects : undefined;
}

function parse(fn: unknown): Node | undefined {
  try {
    // Out of its module, a function may have errors that do not matter here, such as `import.meta`.
    return parseExpression(Function.prototype.toString.call(fn), { errorRecovery: true }) as Node;
  } catch {
    // A bound or native function has no source.
    return undefined;
  }
}

/** What a function's own `return` statements give, and not those of the functions inside it. */
function returnsIn(tree: unknown): Node[] {
  if (typeof tree !== 'object' || tree === null) return [];
  const { type, argument, params } = tree as Node;
  if (type === 'ReturnStatement') return argument ? [argument] : [];
  return params === undefined ? Object.values(tree).flatMap(returnsIn) : [];
}

function branchesOf(node: Node): Node[] {
  if (node.type === 'SequenceExpression') return branchesOf(node.expressions!.at(-1)!);
  if (node.type !== 'ConditionalExpression') return [node];
  return [node.consequent!, node.alternate!].flatMap(branchesOf);
}

function toLiteral(node: Node, parameter: Node | undefined): Literal | undefined {
  const literal: Literal = new Map();
  if (isContext(node, parameter)) return literal;
  if (node.type !== 'ObjectExpression') return undefined;
  for (const property of node.properties!) {
    if (property.type === 'SpreadElement' && isContext(property.argument!, parameter)) continue;
    const key = keyOf(property);
    if (key === undefined) return undefined;
    const { type, value } = Object(property.value) as Node;
    literal.set(key, type === 'StringLiteral' ? String(value) : undefined);
  }
  return literal;
}

function keyOf({ key, computed }: Node): string | undefined {
  if (key?.type === 'StringLiteral' || key?.type === 'NumericLiteral') return String(key.value);
  return computed ? undefined : key?.name;
}

/** `parameter` is the function's first: either `args` or a pattern such as `{ context: c }`. */
function isContext(node: Node, parameter: Node | undefined): boolean {
  if (node.type === 'MemberExpression' && parameter?.type === 'Identifier') {
    const key = keyOf({ ...node, key: node.property });
    return node.object!.name === parameter.name && key === 'context';
  }
  const binding = parameter?.properties?.find((property) => keyOf(property) === 'context');
  return node.type === 'Identifier' && node.name === (Object(binding?.value) as Node).name;
}
