import type { Node, TSMappedType } from '@babel/types';
import { builtInType } from './built-in-types.ts';
import { constantsOf } from './constants.ts';
import type { Resolver } from './resolver.ts';
import { nameOf } from './syntax.ts';
import {
  fieldsOf,
  fits,
  indexed,
  intersect,
  literal,
  literalsOf,
  object,
  optional,
  optionsOf,
  union,
  UNKNOWN,
  without,
} from './type-algebra.ts';
import type { DeclaredType } from './types.ts';

/** The types that stand for the type parameters in scope. */
export type Generics = ReadonlyMap<string, DeclaredType>;

/** The types of values, which `typeof`, `ReturnType` and `z.infer` need. */
export interface ValueTypes {
  of(node: Node): DeclaredType;
  returnedBy(node: Node): DeclaredType;
  parsedBy(schema: Node): DeclaredType;
}

const KEYWORDS: Readonly<Record<string, DeclaredType>> = {
  TSStringKeyword: { kind: 'string' },
  TSNumberKeyword: { kind: 'number' },
  TSBooleanKeyword: { kind: 'boolean' },
  TSBigIntKeyword: literal(1n),
  TSNullKeyword: literal(null),
  TSUndefinedKeyword: literal(undefined),
  TSVoidKeyword: literal(undefined),
  TSObjectKeyword: object([]),
  TSFunctionType: { kind: 'function' },
  TSTypePredicate: { kind: 'boolean' },
};

/** Generic types can expand without end. After this many declarations the rest are unknown. */
const MAX_EXPANSIONS = 20_000;

/** Reads type annotations by their syntax, without a type checker. */
export class WrittenTypes {
  readonly #resolver: Resolver;
  readonly #values: ValueTypes;
  readonly #known = new Map<Node, DeclaredType>();
  readonly #open = new Set<Node>();
  #expansions = 0;

  constructor(resolver: Resolver, values: ValueTypes) {
    this.#resolver = resolver;
    this.#values = values;
  }

  read(node: Node | null | undefined, generics: Generics = new Map()): DeclaredType {
    const read = (inner: Node | null | undefined): DeclaredType => this.read(inner, generics);
    switch (node?.type) {
      case 'TSTypeAnnotation':
      case 'TSParenthesizedType':
      case 'TSTypeAliasDeclaration':
        return read(node.typeAnnotation);
      case 'TSOptionalType':
        return optional(read(node.typeAnnotation));
      case 'TSNamedTupleMember':
        return read(node.elementType);
      case 'TSLiteralType':
        return node.literal.type === 'TemplateLiteral'
          ? template(
              node.literal.quasis.map(({ value }) => value.cooked ?? ''),
              node.literal.expressions.map(read),
            )
          : this.#constant(node.literal);
      case 'TSEnumMember':
        return this.#constant(node);
      case 'TSEnumDeclaration':
        return union(node.members.map(read));
      case 'TSUnionType':
        return union(node.types.filter(({ type }) => type !== 'TSNeverKeyword').map(read));
      case 'TSIntersectionType':
        return node.types.map(read).reduce(intersect);
      case 'TSArrayType':
        return { kind: 'array', item: read(node.elementType) };
      case 'TSTupleType':
        return {
          kind: 'tuple',
          items: node.elementTypes.filter(({ type }) => type !== 'TSRestType').map(read),
        };
      case 'TSTypeLiteral':
        return this.#members(node.members, generics);
      case 'TSInterfaceDeclaration':
        return [...(node.extends ?? []).map(read), this.#members(node.body.body, generics)].reduce(
          intersect,
        );
      case 'ClassDeclaration':
        return nameOf(node.superClass)?.endsWith('Error')
          ? { kind: 'error' }
          : this.#members(node.body.body, generics);
      case 'TSTypeOperator': {
        const operand = read(node.typeAnnotation);
        if (node.operator !== 'keyof') return operand;
        return operand.kind === 'object'
          ? union(fieldsOf(operand).map(([name]) => literal(name)))
          : { kind: 'string' };
      }
      case 'TSIndexedAccessType':
        return indexed(read(node.objectType), read(node.indexType));
      case 'TSMappedType':
        return this.#mapped(node, generics);
      case 'TSConditionalType':
        return read(
          fits(read(node.checkType), read(node.extendsType)) ? node.trueType : node.falseType,
        );
      case 'TSTypeQuery':
        return this.#values.of(node.exprName);
      case 'TSTypeReference':
        return this.#reference(node.typeName, node.typeParameters?.params ?? [], generics);
      case 'TSExpressionWithTypeArguments':
        return this.#reference(node.expression, node.typeParameters?.params ?? [], generics);
      case 'TSImportType': {
        const { scopes } = this.#resolver;
        const declarations = scopes.exported(
          scopes.importedBy(node) ?? node,
          nameOf(node.qualifier) ?? '',
          'type',
        );
        const given = node.typeParameters?.params.map(read) ?? [];
        return declarations[0]
          ? this.#expand(declarations[0], given)
          : builtInType(nameOf(node.qualifier) ?? '', given);
      }
      default:
        return KEYWORDS[node?.type ?? ''] ?? UNKNOWN;
    }
  }

  /** Pairs the type parameters of a declaration with the types given for them, or else their defaults. */
  genericsOf(declaration: Node, given: readonly DeclaredType[]): Generics {
    const generics = new Map<string, DeclaredType>();
    const declared = 'typeParameters' in declaration ? declaration.typeParameters : undefined;
    if (declared?.type !== 'TSTypeParameterDeclaration') return generics;
    for (const [index, parameter] of declared.params.entries()) {
      generics.set(
        parameter.name,
        given[index] ?? this.read(parameter.default ?? parameter.constraint, generics),
      );
    }
    return generics;
  }

  #constant(node: Node): DeclaredType {
    const [value] = constantsOf(this.#resolver, node);
    return value === undefined || value instanceof RegExp ? UNKNOWN : literal(value);
  }

  #reference(typeName: Node, parameters: readonly Node[], generics: Generics): DeclaredType {
    const name = nameOf(typeName) ?? '';
    const generic = typeName.type === 'Identifier' && generics.get(name);
    if (generic) return generic;
    const declarations = this.#resolver.scopes.lookUp(typeName, 'type');
    const [first] = parameters;
    if (declarations.length === 0 && first?.type === 'TSTypeQuery') {
      if (name === 'ReturnType') return this.#values.returnedBy(first.exprName);
      if (/^(infer|input|output|TypeOf)$/.test(name)) return this.#values.parsedBy(first.exprName);
    }
    const given = parameters.map((parameter) => this.read(parameter, generics));
    if (declarations.length === 0) return builtInType(name, given);
    return declarations.map((declaration) => this.#expand(declaration, given)).reduce(intersect);
  }

  #expand(declaration: Node, given: readonly DeclaredType[]): DeclaredType {
    const known = given.length === 0 && this.#known.get(declaration);
    if (known) return known;
    if (this.#open.has(declaration) || ++this.#expansions > MAX_EXPANSIONS) return UNKNOWN;
    this.#open.add(declaration);
    const type = this.read(declaration, this.genericsOf(declaration, given));
    this.#open.delete(declaration);
    if (given.length === 0) this.#known.set(declaration, type);
    return type;
  }

  #members(members: readonly Node[], generics: Generics): DeclaredType {
    const fields = members.flatMap((member): [string, DeclaredType][] => {
      if (!('key' in member) || ('kind' in member && member.kind === 'constructor')) return [];
      const name = nameOf(member) ?? this.#resolver.keyOf(member.key);
      if (name === undefined) return [];
      const isField = member.type === 'TSPropertySignature' || member.type === 'ClassProperty';
      const type: DeclaredType = isField
        ? this.read(member.typeAnnotation, generics)
        : { kind: 'function' };
      return [[name, 'optional' in member && member.optional ? optional(type) : type]];
    });
    const index = members.find((member) => member.type === 'TSIndexSignature');
    return index && fields.length === 0
      ? { kind: 'record', item: this.read(index.typeAnnotation, generics) }
      : object(fields);
  }

  #mapped(node: TSMappedType, generics: Generics): DeclaredType {
    const keys = this.read(node.typeParameter.constraint, generics);
    const fieldFor = (key: DeclaredType): DeclaredType =>
      this.read(node.typeAnnotation, new Map(generics).set(node.typeParameter.name, key));
    if (literalsOf(keys).length === 0) return { kind: 'record', item: fieldFor(keys) };
    return object(
      literalsOf(keys).map((key) => {
        const field = fieldFor(literal(key));
        return [
          String(key),
          node.optional === '-'
            ? without(field, undefined)
            : node.optional
              ? optional(field)
              : field,
        ];
      }),
    );
  }
}

/** The strings of a template type. An open part, such as `${number}`, gets one example. */
function template(texts: readonly string[], parts: readonly DeclaredType[]): DeclaredType {
  return parts.reduce(
    (starts, part, index) =>
      union(
        literalsOf(starts).flatMap((start) =>
          optionsOf(part).map((option) => {
            const middle =
              option.kind === 'literal'
                ? String(option.value)
                : option.kind === 'number'
                  ? '1'
                  : 'a';
            return literal(`${start}${middle}${texts[index + 1]}`);
          }),
        ),
      ),
    literal(texts[0]),
  );
}
