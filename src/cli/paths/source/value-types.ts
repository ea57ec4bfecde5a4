import type { Node } from '@babel/types';
import { builtInType } from './built-in-types.ts';
import { constantsOf } from './constants.ts';
import type { Resolver } from './resolver.ts';
import {
  type Call,
  calleeOf,
  isCall,
  isFunction,
  isMember,
  nameOf,
  receiverOf,
  returnsOf,
  walk,
} from './syntax.ts';
import {
  fieldsOf,
  indexed,
  literal,
  object,
  optionsOf,
  union,
  UNKNOWN,
  without,
} from './type-algebra.ts';
import type { DeclaredType } from './types.ts';
import { type ValueTypes, WrittenTypes } from './written-types.ts';
import { zodType } from './zod.ts';

const RETURNS: readonly (readonly [RegExp, DeclaredType])[] = [
  [
    /^(String|to(ISO|Locale)?String|toFixed|to(Upper|Lower)Case|trim|join|text|stringify|randomUUID)$/,
    { kind: 'string' },
  ],
  [
    /^(Number|parse(Int|Float)|now|getTime|random|floor|ceil|round|abs|min|max)$/,
    { kind: 'number' },
  ],
  [/^(Boolean|includes|startsWith|endsWith|test|has|some|every)$/, { kind: 'boolean' }],
];

/** Works out the type of an expression, from annotations where there are any and else from its shape. */
export class Types implements ValueTypes {
  readonly written: WrittenTypes;
  readonly #resolver: Resolver;
  readonly #known = new Map<Node, DeclaredType>();

  constructor(resolver: Resolver) {
    this.#resolver = resolver;
    this.written = new WrittenTypes(resolver, this);
  }

  /** Literals are widened, unless `exact`, as under `as const`. */
  of(node: Node | null | undefined, exact = false): DeclaredType {
    if (!node) return UNKNOWN;
    if (exact) return this.#shape(node, true);
    if (!this.#known.has(node)) {
      // An expression that refers to itself finds this.
      this.#known.set(node, UNKNOWN);
      this.#known.set(node, this.#shape(node, false));
    }
    return this.#known.get(node)!;
  }

  /** What a function returns, or resolves with. */
  returnedBy(callee: Node | undefined, given: readonly DeclaredType[] = []): DeclaredType {
    return union(
      this.#resolver.origins(callee).flatMap((fn) => {
        if ('returnType' in fn && fn.returnType) {
          return [this.written.read(fn.returnType, this.written.genericsOf(fn, given))];
        }
        if (!isFunction(fn)) return [];
        const returned = returnsOf(fn).map((node) => this.of(node));
        return returned.length > 0 ? returned : [literal(undefined)];
      }),
    );
  }

  parsedBy(schema: Node): DeclaredType {
    return zodType(this.#resolver, schema);
  }

  /** The types between the angle brackets of a call. */
  argumentsOf(call: Call): DeclaredType[] {
    return call.typeParameters?.params.map((node: Node) => this.written.read(node)) ?? [];
  }

  #shape(node: Node, exact: boolean): DeclaredType {
    const of = (inner: Node | null | undefined): DeclaredType => this.of(inner, exact);
    switch (node.type) {
      case 'TSAsExpression':
      case 'TSTypeAssertion': {
        const cast = node.typeAnnotation;
        const isConst = cast.type === 'TSTypeReference' && nameOf(cast.typeName) === 'const';
        return isConst ? this.of(node.expression, true) : this.written.read(cast);
      }
      case 'TSSatisfiesExpression':
        return node.expression.type === 'TSAsExpression'
          ? of(node.expression)
          : this.#satisfying(node.expression, node.typeAnnotation);
      case 'TSNonNullExpression':
        return without(of(node.expression), undefined, null);
      case 'AwaitExpression':
        return of(node.argument);
      case 'StringLiteral':
      case 'TemplateLiteral':
        return this.#primitive(node, exact, 'string');
      case 'NumericLiteral':
        return this.#primitive(node, exact, 'number');
      case 'BooleanLiteral':
        return this.#primitive(node, exact, 'boolean');
      case 'NullLiteral':
        return literal(null);
      case 'UnaryExpression':
        return this.#primitive(
          node,
          exact,
          node.operator === '!' ? 'boolean' : node.operator === 'typeof' ? 'string' : 'number',
        );
      case 'BinaryExpression':
        if (/^([=!]==?|[<>]=?|in|instanceof)$/.test(node.operator)) return { kind: 'boolean' };
        return {
          kind:
            node.operator === '+' &&
            [node.left, node.right].some((side) => this.of(side).kind === 'string')
              ? 'string'
              : 'number',
        };
      case 'ConditionalExpression':
        return known([of(node.consequent), of(node.alternate)]);
      case 'LogicalExpression':
        return node.operator === '&&'
          ? of(node.right)
          : known([without(of(node.left), undefined, null), of(node.right)]);
      case 'ArrayExpression': {
        const items = node.elements.flatMap((element) => {
          if (element?.type !== 'SpreadElement') return [of(element)];
          const spread = of(element.argument);
          return spread.kind === 'tuple' ? spread.items : [indexed(spread, UNKNOWN)];
        });
        return exact ? { kind: 'tuple', items } : { kind: 'array', item: known(items) };
      }
      case 'ObjectExpression':
        return object(
          node.properties.flatMap((property): [string, DeclaredType][] => {
            if (property.type === 'SpreadElement') return fieldsOf(of(property.argument));
            const name = nameOf(property) ?? this.#resolver.keyOf(property.key);
            return name === undefined
              ? []
              : [[name, of(property.type === 'ObjectProperty' ? property.value : property)]];
          }),
        );
      case 'TSEnumDeclaration':
        return object(
          node.members.map((member) => [nameOf(member.id) ?? '', this.written.read(member)]),
        );
      case 'TSQualifiedName':
        return this.#field(node.left, node.right.name);
      case 'Identifier':
        return node.name === 'undefined' ? literal(undefined) : this.#variable(node);
      default:
        if (isMember(node)) return this.#field(node.object, nameOf(node));
        if (isCall(node)) return this.#result(node);
        return isFunction(node) ? { kind: 'function' } : UNKNOWN;
    }
  }

  /** `{} satisfies T` says no more than T. Any other value keeps its own keys. */
  #satisfying(value: Node, annotation: Node): DeclaredType {
    const type = this.written.read(annotation);
    const own = this.of(value);
    return type.kind === 'unknown' || (type.kind === 'record' && fieldsOf(own).length > 0)
      ? own
      : type;
  }

  #primitive(node: Node, exact: boolean, kind: 'string' | 'number' | 'boolean'): DeclaredType {
    const [value] = exact ? constantsOf(this.#resolver, node) : [];
    return value === undefined || value instanceof RegExp ? { kind } : literal(value);
  }

  #field(owner: Node, name: string | undefined): DeclaredType {
    if (name === 'length') return { kind: 'number' };
    const [module] = this.#resolver.origins(owner);
    if (module?.type === 'Program') return this.of(this.#resolver.property(owner, name ?? '')[0]);
    return indexed(this.of(owner), name === undefined ? UNKNOWN : literal(name));
  }

  #variable(name: Node): DeclaredType {
    const { scopes } = this.#resolver;
    const [declaration] = scopes.lookUp(name, 'value');
    const binding = declaration && scopes.bindingOf(declaration);
    if (!binding) return this.of(declaration);
    const { owner, pattern, path, defaults } = binding;
    const annotated = pattern.type === 'AssignmentPattern' ? pattern.left : pattern;
    const annotation = 'typeAnnotation' in annotated ? annotated.typeAnnotation : undefined;
    const init = owner.type === 'VariableDeclarator' ? owner.init : undefined;
    // `typeof NAME` of a constant string is that string.
    const isQueried =
      scopes.parentOf(name)?.type === 'TSTypeQuery' && init?.type.endsWith('Literal');
    const whole = annotation ? this.written.read(annotation) : this.of(init, isQueried);
    const type = path.reduce((outer, key) => indexed(outer, literal(key)), whole);
    return type.kind === 'unknown' ? this.of(defaults[0]) : type;
  }

  #result(call: Call): DeclaredType {
    const callee = calleeOf(call) ?? '';
    const given = this.argumentsOf(call);
    const [first] = call.arguments;
    if (call.type === 'NewExpression') {
      if (callee === 'Promise' && !given[0]) return this.#resolvedBy(first);
      const [declaration] = this.#resolver.origins(call.callee);
      return declaration?.type === 'ClassDeclaration'
        ? this.written.read(declaration)
        : builtInType(callee, given);
    }
    const returned = this.returnedBy(call.callee, given);
    if (returned.kind !== 'unknown') return returned;
    const receiver = receiverOf(call);
    if (callee === 'freeze') return this.of(first, true);
    if (callee === 'resolve') return first ? this.of(first) : literal(undefined);
    if (callee === 'then') return this.returnedBy(first);
    if (callee === 'map') return { kind: 'array', item: this.returnedBy(first) };
    if (/^(catch|finally|filter|slice|sort|concat)$/.test(callee)) return this.of(receiver);
    if (callee === 'find') return indexed(this.of(receiver), UNKNOWN);
    if (/^parse(Async)?$/.test(callee) && receiver) return this.parsedBy(receiver);
    return RETURNS.find(([names]) => names.test(callee))?.[1] ?? UNKNOWN;
  }

  /** What the function given to `new Promise` passes to `resolve`. */
  #resolvedBy(executor: Node | undefined): DeclaredType {
    if (!isFunction(executor)) return UNKNOWN;
    const resolve = nameOf(executor.params[0]);
    return known(
      [...walk(executor)].flatMap(([node]) =>
        isCall(node) && resolve && calleeOf(node) === resolve
          ? [node.arguments[0] ? this.of(node.arguments[0]) : literal(undefined)]
          : [],
      ),
    );
  }
}

/** The union of those types that were understood. */
function known(types: readonly DeclaredType[]): DeclaredType {
  return union(types.flatMap(optionsOf).filter(({ kind }) => kind !== 'unknown'));
}
