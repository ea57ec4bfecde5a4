import type { BinaryExpression, Function as FunctionNode, Node } from '@babel/types';
import { constantsOf } from './constants.ts';
import type { Assumptions, Resolver } from './resolver.ts';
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

/** The field or variable that an expression takes its value from. */
export interface Subject {
  readonly name: string;
  /** The expression is its length. */
  readonly length?: boolean;
  /** The expression is about an item of the list that has this name. */
  readonly item?: boolean;
  /** It is text, and the expression is the number in it. */
  readonly parsed?: boolean;
  /** The expression is its value times `scale`, plus `offset`. */
  readonly scale?: number;
  readonly offset?: number;
  /** It is text, and the expression is about its parts between these. */
  readonly separator?: string;
  /** It is only one of the things that the expression is made from. */
  readonly partial?: boolean;
}

type Arguments = readonly (Node | undefined)[];

const KEEPS_TEXT =
  /^(trim(Start|End)?|to(Locale)?(Lower|Upper)Case|toString|normalize|replace(All)?|valueOf|getTime)$/;
const KEEPS_ARGUMENT =
  /^(String|Boolean|BigInt|Date|abs|floor|ceil|round|trunc|keys|values|entries|from|Set)$/;
const PARSES = /^(Number|parseInt|parseFloat)$/;
const MAX_CALLS = 40;
const MAX_CALL_DEPTH = 3;

/** Names what an expression is about, through variables, conversions and calls. */
export class Subjects {
  readonly #resolver: Resolver;
  readonly #calls = new Map<Node, { at: Node; given: Arguments }[]>();
  readonly #marks = new Map<Node, Node>();

  constructor(resolver: Resolver, nodes: readonly Node[]) {
    this.#resolver = resolver;

    const add = (fn: Node, at: Node, given: Arguments): void => {
      this.#calls.set(fn, [...(this.#calls.get(fn) ?? []), { at, given }].slice(0, MAX_CALLS));
    };
    const implementations = nodes.flatMap((node) =>
      node.type === 'ObjectProperty' && /^(guards|actions)$/.test(nameOf(node) ?? '')
        ? [...resolver.entries(node.value)]
        : [],
    );
    for (const node of nodes) {
      if (isCall(node)) {
        for (const fn of resolver.functions(node.callee)) add(fn, node, node.arguments);
        // In `list.every(isValid)`, the function is given the items.
        const list = /^(some|every|filter|find)$/.test(calleeOf(node) ?? '') && receiverOf(node);
        if (!list || isFunction(node.arguments[0])) continue;
        for (const fn of resolver.functions(node.arguments[0])) add(fn, node, [itemOf(list)]);
      } else if (node.type === 'ObjectProperty' && nameOf(node) === 'params') {
        // XState calls the guard that `{ type, params }` names with the params as its second argument.
        const type = resolver.keyOf(resolver.property(resolver.scopes.parentOf(node), 'type')[0]);
        const dynamic = resolver.functions(node.value).flatMap(returnsOf);
        for (const [name, implementation] of implementations) {
          if (name !== type) continue;
          for (const fn of resolver.functions(implementation))
            add(fn, node, [undefined, dynamic[0] ?? node.value]);
        }
      }
    }
  }

  /** One set of assumptions for each way in which the functions around a node are called. */
  callsAround(node: Node, depth = 0): Map<Node, Arguments>[] {
    const fn = this.#resolver.scopes.ancestorsOf(node).find((outer) => this.#calls.has(outer));
    if (!fn || depth >= MAX_CALL_DEPTH) return [new Map()];
    const ways: Map<Node, Arguments>[] = [];
    for (const { at, given } of this.#calls.get(fn)!) {
      if (ways.length >= MAX_CALLS) break;
      // A function that another one made also sees the arguments of its maker.
      const [maker] = isCall(at)
        ? this.#resolver.step(at.callee).concat(at.callee).map(unwrap).filter(isCall)
        : [];
      const made = this.#resolver
        .functions(maker?.callee)
        .map((outer) => [outer, maker!.arguments] as const);
      for (const outer of this.callsAround(at, depth + 1))
        ways.push(new Map<Node, Arguments>([...outer, ...made, [fn, given]]));
    }
    return ways;
  }

  of(wrapped: Node | null | undefined, assumed: Assumptions = {}): Subject[] {
    if (!wrapped) return [];
    const node = unwrap(wrapped);
    const subjects = this.#resolver.once(this.#markOf(node), () => this.#find(node, assumed));
    return [...new Map(subjects.map((subject) => [JSON.stringify(subject), subject])).values()];
  }

  /** Stands for a node among those being visited, where the node itself is for the resolver to visit. */
  #markOf(node: Node): Node {
    if (!this.#marks.has(node)) this.#marks.set(node, { type: 'Noop' });
    return this.#marks.get(node)!;
  }

  #find(node: Node, assumed: Assumptions): Subject[] {
    const resolver = this.#resolver;
    const of = (inner: Node | undefined, change: Partial<Subject> = {}): Subject[] =>
      this.of(inner, assumed).map((subject) => ({ ...subject, ...change }));
    const earlier = (): Subject[] => resolver.step(node, assumed).flatMap((step) => of(step));

    if (node.type === 'Identifier') return [...this.#variable(node, assumed), ...earlier()];
    if (isMember(node)) {
      const name = nameOf(node) ?? resolver.keyOf(node.property, assumed);
      if (name === undefined || /^\d+$/.test(name)) return of(node.object, { item: true });
      if (name === 'length') return of(node.object, { length: true });
      // An event's own type is seldom what a field named `type` holds.
      if (name === 'type' && nameOf(node.object) === 'event') return [{ name, partial: true }];
      // `size` is the length of a Set, and a field of a file.
      const sized = name === 'size' ? of(node.object, { length: true, partial: true }) : [];
      return [{ name }, ...sized, ...earlier()];
    }
    if (node.type === 'UnaryExpression')
      return node.operator === '+' ? of(node.argument, { parsed: true }) : [];
    if (node.type === 'BinaryExpression') return this.#arithmetic(node, assumed);
    if (!isCall(node)) return earlier();
    const callee = calleeOf(node) ?? '';
    if (KEEPS_TEXT.test(callee) || /^(filter|slice)$/.test(callee)) return of(receiverOf(node));
    if (callee === 'charAt' || callee === 'at' || callee === 'pop')
      return of(receiverOf(node), { item: true });
    if (callee === 'split') {
      const [separator] = constantsOf(resolver, node.arguments[0], assumed);
      return of(receiverOf(node), { separator: typeof separator === 'string' ? separator : ' ' });
    }
    if (KEEPS_ARGUMENT.test(callee)) return of(node.arguments[0]);
    if (PARSES.test(callee)) return of(node.arguments[0], { parsed: true });
    if (/^(min|max)$/.test(callee))
      return node.arguments.flatMap((argument) => of(argument, { partial: true }));
    if (callee === 'reduce') {
      return resolver
        .functions(node.arguments[0])
        .flatMap(returnsOf)
        .flatMap((sum) => of(sum, { partial: true }));
    }
    return resolver.functions(node.callee, assumed).flatMap((fn) => {
      const calls = new Map(assumed.calls).set(fn, node.arguments);
      return returnsOf(fn).flatMap((returned) => this.of(returned, { ...assumed, calls }));
    });
  }

  #arithmetic({ left, operator, right }: BinaryExpression, assumed: Assumptions): Subject[] {
    if (!/^[-+*/]$/.test(operator)) return [];
    const [amount] = constantsOf(this.#resolver, right, assumed);
    if (typeof amount !== 'number' || amount <= 0) {
      return [left, right]
        .flatMap((side) => this.of(side, assumed))
        .map((subject) => ({ ...subject, partial: true }));
    }
    const factor = operator === '*' ? amount : operator === '/' ? 1 / amount : 1;
    const added = operator === '+' ? amount : operator === '-' ? -amount : 0;
    return this.of(left, assumed).map((subject) => ({
      ...subject,
      scale: (subject.scale ?? 1) * factor,
      offset: (subject.offset ?? 0) * factor + added,
    }));
  }

  #variable(node: Node, assumed: Assumptions): Subject[] {
    const { scopes } = this.#resolver;
    const name = nameOf(node) ?? '';
    const [declaration] = scopes.lookUp(node, 'value');
    const binding = declaration && scopes.bindingOf(declaration);
    if (!binding) return name === 'undefined' ? [] : [{ name }];
    const key = binding.path.at(-1);
    if (key !== undefined) return [{ name: /^\d*$/.test(key) ? name : key }];
    const list = this.#resolver.listOf(binding);
    if (list) return [{ name }, ...this.of(itemOf(list), assumed)];
    if (!isFunction(binding.owner)) return [{ name }];
    const field =
      binding.owner.params[0] === binding.pattern ? this.#fieldCheckedBy(binding.owner) : [];
    // A helper's `value` is a different thing at each call, so it goes by the name of the argument.
    return assumed.calls?.has(binding.owner) ? field : [{ name }, ...field];
  }

  /** In a table such as `{ email: (value) => … }`, the key names what the function is given. */
  #fieldCheckedBy(fn: FunctionNode): Subject[] {
    const name = nameOf(fn) ?? nameOf(this.#resolver.scopes.parentOf(fn));
    return name === undefined ? [] : [{ name }];
  }
}

/** The expression `list[index]`, for an index that is not known. */
function itemOf(list: Node): Node {
  return {
    type: 'MemberExpression',
    object: list,
    property: { type: 'ThisExpression' },
    computed: true,
  } as Node;
}
