import type {
  CallExpression,
  Function as FunctionNode,
  MemberExpression,
  NewExpression,
  Node,
  OptionalCallExpression,
  OptionalMemberExpression,
} from '@babel/types';

export type Call = CallExpression | OptionalCallExpression | NewExpression;
export type Member = MemberExpression | OptionalMemberExpression;

export function isCall(node: Node | undefined): node is Call {
  return /^(OptionalCall|Call|New)Expression$/.test(node?.type ?? '');
}

export function isMember(node: Node | undefined): node is Member {
  return node?.type === 'MemberExpression' || node?.type === 'OptionalMemberExpression';
}

export function isFunction(node: Node | undefined): node is FunctionNode {
  return /^(Arrow)?Function(Expression|Declaration)$|^(Object|Class)Method$/.test(node?.type ?? '');
}

/** Yields every node beneath `root` with its parent, in source order. */
export function* walk(
  root: Node,
  enters: (node: Node) => boolean = () => true,
): Generator<[node: Node, parent: Node]> {
  const stack: [Node, Node][] = [];
  function pushChildren(parent: Node): void {
    for (const value of Object.values(parent).reverse()) {
      for (const child of Array.isArray(value) ? value.toReversed() : [value]) {
        if (typeof child?.type === 'string') stack.push([child, parent]);
      }
    }
  }
  pushChildren(root);
  for (let next = stack.pop(); next; next = stack.pop()) {
    yield next;
    if (enters(next[0])) pushChildren(next[0]);
  }
}

/** The expression inside casts, `!` and `await`. */
export function unwrap(node: Node): Node {
  switch (node.type) {
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSTypeAssertion':
    case 'TSNonNullExpression':
    case 'TSInstantiationExpression':
      return unwrap(node.expression);
    case 'AwaitExpression':
      return unwrap(node.argument);
    default:
      return node;
  }
}

/** The name that a node is written with: `b` for each of `b`, `'b'`, `a.b`, `a['b']` and `b: 1`. */
export function nameOf(node: Node | null | undefined): string | undefined {
  if (!node) return undefined;
  if (node.type === 'Identifier') return node.name;
  if (node.type === 'StringLiteral' || node.type === 'NumericLiteral') return String(node.value);
  if (node.type === 'TSQualifiedName') return node.right.name;
  const key = isMember(node) ? node.property : 'key' in node ? node.key : undefined;
  const isComputed = 'computed' in node && node.computed;
  return isComputed && !key?.type.endsWith('Literal') ? undefined : nameOf(key);
}

/** The name of the function or method that a node calls. */
export function calleeOf(node: Node | undefined): string | undefined {
  return isCall(node) ? nameOf(unwrap(node.callee)) : undefined;
}

/** What a method is called on: `a` in `a.b()`. */
export function receiverOf(node: Node | undefined): Node | undefined {
  const callee = isCall(node) ? unwrap(node.callee) : undefined;
  return isMember(callee) ? callee.object : undefined;
}

/** The expressions that a function returns. */
export function returnsOf(fn: FunctionNode): Node[] {
  if (fn.body.type !== 'BlockStatement') return [fn.body];
  return [...walk(fn.body, (node) => !isFunction(node))].flatMap(([node]) =>
    node.type === 'ReturnStatement' && node.argument ? [node.argument] : [],
  );
}

/** The module that a node imports, re-exports or requires. */
export function specifierOf(node: Node): string | undefined {
  if (node.type === 'TSImportType') return nameOf(node.argument);
  if ('source' in node) return nameOf(node.source);
  const [first] = isCall(node) && calleeOf(node) === 'require' ? node.arguments : [];
  return first?.type === 'StringLiteral' ? first.value : undefined;
}
