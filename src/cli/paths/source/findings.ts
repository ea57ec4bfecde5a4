import type { BinaryExpression, Node } from '@babel/types';
import type { Order, Test } from './checks.ts';
import { type Constant, constantsOf } from './constants.ts';
import type { Assumptions, Resolver } from './resolver.ts';
import {
  type Call,
  calleeOf,
  isCall,
  isMember,
  type Member,
  nameOf,
  receiverOf,
  unwrap,
} from './syntax.ts';
import type { Primitive } from './types.ts';

/** A test that the code makes of an expression. */
export interface Finding {
  readonly subject: Node | undefined;
  readonly test: Test;
  /** The code asks the opposite, as `!==` does. */
  readonly negated?: boolean;
  /** The answer that a valid value gives, where the comparison itself shows it. */
  readonly expected?: boolean;
  /** The limit matters to the code, but is not compared with. */
  readonly loose?: boolean;
}

const MIRRORED: Readonly<Record<Order, Order>> = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** Recognises the tests that one node makes, under one set of assumptions. */
export class Findings {
  readonly #resolver: Resolver;
  readonly #assumed: Assumptions;

  constructor(resolver: Resolver, assumed: Assumptions) {
    this.#resolver = resolver;
    this.#assumed = assumed;
  }

  in(node: Node): Finding[] {
    return this.#find(node).filter(({ subject }) => this.#isOpen(subject));
  }

  #find(node: Node): Finding[] {
    if (node.type === 'BinaryExpression') return this.#binary(node);
    if (node.type === 'SwitchStatement') {
      return oneOf(
        node.discriminant,
        node.cases.flatMap(({ test }) => this.#constants(test)),
      );
    }
    if (isCall(node)) return this.#call(node);
    return isMember(node) ? this.#lookup(node) : [];
  }

  #binary({ left, right, operator }: BinaryExpression): Finding[] {
    // What `indexOf` returns says nothing of any field.
    if ([left, right].some((side) => /^(indexOf|findIndex|search)$/.test(calleeOf(side) ?? '')))
      return [];
    switch (operator) {
      case 'in':
        return oneOf(left, this.#keys(right));
      case '%':
        return this.#numbers(right).map((divisor) => ({
          subject: left,
          test: { kind: 'remainder', divisor, remainder: 0 },
          loose: true,
        }));
      case '===':
      case '==':
      case '!==':
      case '!=':
        return [...this.#equals(left, right), ...this.#equals(right, left)].map((finding) => ({
          ...finding,
          negated: operator.startsWith('!'),
        }));
      case '<':
      case '<=':
      case '>':
      case '>=':
        return [
          ...this.#bounds(left, operator, right),
          ...this.#bounds(right, MIRRORED[operator], left),
        ];
      default:
        return [];
    }
  }

  #equals(side: Node, other: Node): Finding[] {
    const subject = unwrap(side);
    if (subject.type === 'UnaryExpression' && subject.operator === 'typeof') {
      return this.#constants(other).map((type) => ({
        subject: subject.argument,
        test: { kind: 'typeof', type: String(type) },
        expected: type !== 'undefined',
      }));
    }
    if (subject.type === 'BinaryExpression' && subject.operator === '%') {
      return this.#numbers(subject.right).flatMap((divisor) =>
        this.#numbers(other).map((remainder): Finding => ({
          subject: subject.left,
          test: { kind: 'remainder', divisor, remainder },
          expected: true,
        })),
      );
    }
    return oneOf(subject, this.#constants(other));
  }

  #bounds(subject: Node, operator: Order, other: Node): Finding[] {
    // Whichever way it is compared, a valid value is below `MAX_SIZE` and above `params.min`.
    const words = (nameOf(unwrap(other)) ?? '').toLowerCase();
    const side = /max|limit/.test(words) ? '<' : /min(?!ute)/.test(words) ? '>' : undefined;
    const expected = side && operator.startsWith(side);
    return this.#constants(other).flatMap((limit): Finding[] => {
      if (typeof limit === 'number')
        return [{ subject, test: { kind: 'bound', operator, limit }, expected }];
      return oneOf(subject, typeof limit === 'bigint' ? [limit, limit + 1n, limit - 1n] : [limit]);
    });
  }

  #call(call: Call): Finding[] {
    const receiver = receiverOf(call);
    const [first, second] = call.arguments;
    const method = calleeOf(call);
    switch (method) {
      case 'test':
      case 'exec':
        return this.#matches(first, receiver);
      case 'match':
      case 'search':
        return this.#matches(receiver, first);
      case 'includes':
      case 'indexOf':
        return this.#includes(receiver, first);
      case 'startsWith':
      case 'endsWith':
        return this.#constants(first).map((text) => ({
          subject: receiver,
          test: { kind: method, text: String(text) },
        }));
      case 'has':
      case 'get':
      case 'hasOwnProperty': {
        const keys = this.#keys(receiver);
        return oneOf(first, keys.length > 0 ? keys : this.#items(receiver));
      }
      case 'hasOwn':
        return oneOf(second, this.#keys(first));
      case 'isInteger':
      case 'isSafeInteger':
        return [{ subject: first, test: { kind: 'typeof', type: 'integer' }, expected: true }];
      case 'isFinite':
      case 'isNaN':
        return [{ subject: first, test: { kind: 'typeof', type: 'number' }, expected: true }];
      case 'min':
      case 'max':
        return call.arguments.flatMap((bound) =>
          this.#numbers(bound).flatMap((limit) =>
            call.arguments
              .filter((subject) => subject !== bound)
              .map((subject) => near(subject, method === 'min' ? '<=' : '>=', limit)),
          ),
        );
      default:
        return [];
    }
  }

  #matches(subject: Node | undefined, regex: Node | undefined): Finding[] {
    return this.#constants(regex).flatMap((pattern) =>
      pattern instanceof RegExp ? [{ subject, test: { kind: 'pattern', pattern } }] : [],
    );
  }

  /** Either side may be the one that is spelled out: `ROLES.includes(role)`, `email.includes('@')`. */
  #includes(whole: Node | undefined, part: Node | undefined): Finding[] {
    const letters = this.#constants(whole).flatMap((text) =>
      typeof text === 'string' ? text.split('') : [],
    );
    const options = [...this.#items(whole), ...letters];
    if (options.length > 0 && this.#isOpen(part)) return oneOf(part, options);
    return this.#constants(part).flatMap((text) =>
      typeof text === 'string'
        ? [{ subject: whole, test: { kind: 'includes', text } }]
        : oneOf(whole, [text]),
    );
  }

  /** `TABLE[key]` or `LIST[index]` */
  #lookup({ object, property }: Member): Finding[] {
    const isList = this.#resolver
      .origins(object, this.#assumed)
      .some(({ type }) => type === 'ArrayExpression');
    const length = isList ? this.#resolver.items(object, this.#assumed).length : 0;
    if (length > 0) return [near(property, '>=', 0), near(property, '<', length)];
    return oneOf(property, this.#keys(object)).map((finding) => ({ ...finding, expected: true }));
  }

  /** An expression that is itself spelled out is nothing to find values for. */
  #isOpen(subject: Node | undefined): boolean {
    const fixed = { calls: this.#assumed.calls };
    return this.#resolver
      .origins(subject, fixed)
      .some((origin) => constantsOf(this.#resolver, origin, fixed).length === 0);
  }

  #constants(node: Node | null | undefined): Constant[] {
    const constants = constantsOf(this.#resolver, node, this.#assumed);
    // A context that starts with 0, '' or null is waiting for its real value.
    return this.#assumed.contexts ? constants.filter(Boolean) : constants;
  }

  #numbers(node: Node | undefined): number[] {
    return this.#constants(node).filter((value) => typeof value === 'number');
  }

  #items(list: Node | undefined): Constant[] {
    return this.#resolver.items(list, this.#assumed).flatMap((item) => this.#constants(item));
  }

  #keys(table: Node | undefined): Primitive[] {
    const keys = [...this.#resolver.entries(table, this.#assumed).keys()];
    return keys.map((key) => (String(Number(key)) === key ? Number(key) : key));
  }
}

function oneOf(subject: Node | undefined, options: readonly Constant[]): Finding[] {
  const values = options.filter((value): value is Primitive => !(value instanceof RegExp));
  return values.length > 0 ? [{ subject, test: { kind: 'oneOf', values } }] : [];
}

function near(subject: Node, operator: Order, limit: number): Finding {
  return { subject, test: { kind: 'bound', operator, limit }, expected: true, loose: true };
}
