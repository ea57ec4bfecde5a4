import type { Function as FunctionNode, Node } from '@babel/types';
import type { Binding, Scopes } from './scopes.ts';
import {
  calleeOf,
  isCall,
  isFunction,
  isMember,
  nameOf,
  receiverOf,
  returnsOf,
  unwrap,
} from './syntax.ts';

/** What to assume while following names. */
export interface Assumptions {
  /** The arguments that each function was called with. */
  readonly calls?: ReadonlyMap<Node, readonly (Node | undefined)[]>;
  /** What `context` stands for. Without it, nothing is known of the context. */
  readonly contexts?: readonly Node[];
}

type Entry = readonly [key: string | undefined, value: Node | undefined];

const MAX_DEPTH = 40;
const MAX_ORIGINS = 64;
/** The ways through a program can multiply, so one question and all of them together have a limit. */
const MAX_VISITS = 4000;
const MAX_VISITS_IN_ALL = 1_000_000;
const ITERATES = /^(some|every|filter|find(Last)?(Index)?|map|flatMap|forEach)$/;

/** Follows an expression back to the places where its value is written. */
export class Resolver {
  readonly scopes: Scopes;
  readonly #reassigned = new Set<Node>();
  readonly #open = new Set<Node>();
  #visits = 0;
  #lastVisit = 0;

  constructor(scopes: Scopes) {
    this.scopes = scopes;
    for (const node of scopes.nodes) {
      const target =
        node.type === 'AssignmentExpression'
          ? node.left
          : node.type === 'UpdateExpression'
            ? node.argument
            : undefined;
      if (target?.type !== 'Identifier') continue;
      for (const variable of scopes.lookUp(target, 'value')) this.#reassigned.add(variable);
    }
  }

  /** The expressions that `node` may stand for, each followed as far as it goes. */
  origins(node: Node | null | undefined, assumed: Assumptions = {}): Node[] {
    if (!node) return [];
    return this.once(node, () => {
      const steps = this.step(node, assumed);
      if (steps.length === 0) return [unwrap(node)];
      return [...new Set(steps.flatMap((next) => this.origins(next, assumed)))].slice(
        0,
        MAX_ORIGINS,
      );
    });
  }

  /** The expressions that `node` may stand for, one step back. */
  step(wrapped: Node, assumed: Assumptions = {}): Node[] {
    const node = unwrap(wrapped);
    if (node.type === 'Identifier') {
      const [declaration] = this.scopes.lookUp(node, 'value');
      const binding = declaration && this.scopes.bindingOf(declaration);
      if (!binding) return declaration ? [declaration] : [];
      return this.#reassigned.has(declaration) ? [] : this.#bound(binding, assumed);
    }
    if (isMember(node)) {
      const name = nameOf(node) ?? this.keyOf(node.property, assumed);
      if (name === 'context' && assumed.contexts) return [...assumed.contexts];
      return name === undefined
        ? this.items(node.object, assumed)
        : this.property(node.object, name, assumed);
    }
    if (node.type === 'ConditionalExpression') return [node.consequent, node.alternate];
    if (node.type === 'LogicalExpression')
      return node.operator === '&&' ? [node.right] : [node.left, node.right];
    if (!isCall(node)) return [];
    const callee = calleeOf(node);
    if (callee === 'freeze' || callee === 'structuredClone') return node.arguments.slice(0, 1);
    if (callee === 'require') return [this.scopes.importedBy(node) ?? []].flat();
    if (callee === 'find' || callee === 'at') return this.items(receiverOf(node), assumed);
    return this.functions(node.callee, assumed).flatMap(returnsOf);
  }

  functions(node: Node | undefined, assumed: Assumptions = {}): FunctionNode[] {
    return this.origins(node, assumed).filter(isFunction);
  }

  /** What is written for a property of an object, or for an index of a list. */
  property(object: Node | undefined, name: string, assumed: Assumptions = {}): Node[] {
    return this.origins(object, assumed).flatMap((origin) => {
      if (origin.type === 'ArrayExpression') return origin.elements[Number(name)] ?? [];
      return this.entries(origin, assumed).get(name) ?? this.scopes.exported(origin, name, 'value');
    });
  }

  /** The properties of an object, an enum or a `Map`, with spreads filled in. */
  entries(object: Node | undefined, assumed: Assumptions = {}): Map<string, Node> {
    const entriesOf = (origin: Node): Entry[] => {
      if (origin.type === 'TSEnumDeclaration')
        return origin.members.map((member) => [nameOf(member.id), member]);
      if (isCall(origin) && calleeOf(origin) === 'Map') {
        return this.once(origin, () => this.items(origin.arguments[0], assumed)).map((pair) => [
          this.keyOf(this.property(pair, '0', assumed)[0], assumed),
          this.property(pair, '1', assumed)[0],
        ]);
      }
      if (origin.type !== 'ObjectExpression') return [];
      return origin.properties.flatMap((property): Entry[] =>
        property.type === 'SpreadElement'
          ? this.once(property, () => [...this.entries(property.argument, assumed)])
          : [
              [
                nameOf(property) ??
                  this.once(property, () => [this.keyOf(property.key, assumed)])[0],
                property.type === 'ObjectProperty' ? property.value : property,
              ] as const,
            ],
      );
    };
    const entries = new Map<string, Node>();
    for (const [key, value] of this.origins(object, assumed).flatMap(entriesOf)) {
      if (key !== undefined && value) entries.set(key, value);
    }
    return entries;
  }

  /** The items of a list or a `Set`, or the values of an object. */
  items(list: Node | undefined, assumed: Assumptions = {}): Node[] {
    return this.origins(list, assumed).flatMap((origin): Node[] => {
      const within = (inner: Node | undefined): Node[] =>
        this.once(origin, () => this.items(inner, assumed));
      if (origin.type === 'ArrayExpression') {
        return origin.elements.flatMap((element) =>
          element?.type === 'SpreadElement' ? within(element.argument) : (element ?? []),
        );
      }
      const callee = calleeOf(origin) ?? '';
      if (!isCall(origin) || callee === 'Map') return [...this.entries(origin, assumed).values()];
      if (/^(Set|from|values)$/.test(callee)) return within(origin.arguments[0]);
      if (/^(filter|slice|sort|toSorted)$/.test(callee)) return within(receiverOf(origin));
      if (callee !== 'keys') return [];
      const keys = this.once(origin, () => [...this.entries(origin.arguments[0], assumed).keys()]);
      return keys.map((value) => ({ type: 'StringLiteral', value }));
    });
  }

  /** The list whose items a variable takes in turn, in `for…of` or in a callback such as that of `some`. */
  listOf({ owner, pattern }: Binding): Node | undefined {
    const parent = this.scopes.parentOf(owner);
    if (isFunction(owner)) {
      const callee = calleeOf(parent) ?? '';
      const index = callee === 'reduce' ? 1 : ITERATES.test(callee) ? 0 : -1;
      return owner.params[index] === pattern ? receiverOf(parent) : undefined;
    }
    const loop = this.scopes.parentOf(parent);
    return loop?.type === 'ForOfStatement' ? loop.right : undefined;
  }

  /** The one string or number that a computed key stands for. */
  keyOf(node: Node | undefined, assumed: Assumptions = {}): string | undefined {
    const [origin, other] = this.origins(node, { ...assumed, contexts: undefined });
    const written = origin?.type === 'TSEnumMember' ? origin.initializer : origin;
    return !other && written?.type.endsWith('Literal') ? nameOf(written) : undefined;
  }

  /** Runs `visit`, unless `node` is being visited already: code may refer to itself. */
  once<T>(node: Node, visit: () => T[]): T[] {
    if (this.#open.size === 0) {
      // Past the overall limit, what is written in place is still read.
      this.#lastVisit = this.#visits + (this.#visits < MAX_VISITS_IN_ALL ? MAX_VISITS : MAX_DEPTH);
    }
    if (this.#open.has(node) || this.#open.size >= MAX_DEPTH || this.#visits >= this.#lastVisit)
      return [];
    this.#visits += 1;
    this.#open.add(node);
    try {
      return visit();
    } finally {
      this.#open.delete(node);
    }
  }

  #bound(binding: Binding, assumed: Assumptions): Node[] {
    const { owner, pattern, path, defaults } = binding;
    const list = this.listOf(binding);
    let rest = path;
    let given: Node[];
    if (assumed.contexts && (path[0] ?? nameOf(pattern)) === 'context') {
      given = [...assumed.contexts];
      rest = path.slice(1);
    } else if (list) given = this.items(list, assumed);
    else if (isFunction(owner)) {
      const index = owner.params.findIndex((param) => param === pattern);
      given = [assumed.calls?.get(owner)?.[index] ?? []].flat();
    } else given = owner.type === 'VariableDeclarator' && owner.init ? [owner.init] : [];
    for (const name of rest) given = given.flatMap((node) => this.property(node, name, assumed));
    // A default is only one of the values, unless the call is known to leave the argument out.
    return given.length > 0
      ? given
      : assumed.calls?.has(owner) || assumed.contexts
        ? [...defaults]
        : [];
  }
}
