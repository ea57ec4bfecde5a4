// Reads a folder that `npm run api` wrote, and answers what its names and types stand for.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseSync } from 'oxc-parser';

/** A piece of syntax, and the page whose names it uses. */
export type Node = { type: string; page: Page } & Record<string, ReturnType<typeof JSON.parse>>;

export interface Page {
  specifier: string;
  listing: Listing;
  source: string;
  /** Overloads are several declarations under one name. */
  declarations: Map<string, Node[]>;
  /** Each exported name, with the place where it is declared. */
  exports: Map<string, { from: string; name: string }>;
}

export type Listing = Map<string, Page>;

export interface Member {
  optional: boolean;
  /** The type of a property, or each signature of a method. */
  types: Node[];
}

export function readPages(folder: string) {
  return readdirSync(folder).map((file) => readFileSync(join(folder, file), 'utf8'));
}

/** Gives each node of a syntax tree its page. */
function onPage(tree: object, page: Page) {
  for (const child of Object.values(tree)) {
    if (child && typeof child === 'object') onPage(child, page);
  }
  if ('type' in tree) Object.defineProperty(tree, 'page', { value: page });
  return tree as Node;
}

export function parseListing(pages: string[]) {
  const listing: Listing = new Map();
  for (const text of pages) {
    const specifier = /^# `(.+)`/.exec(text)![1]!;
    const source = [...text.matchAll(/^```ts\n(.*?)^```$/gms)].map(([, code]) => code).join('\n');
    const page: Page = { specifier, listing, source, declarations: new Map(), exports: new Map() };
    const { program, errors } = parseSync('page.d.ts', source, { preserveParens: false });
    if (errors.length > 0) throw new Error(`${specifier}: ${errors[0]!.message}`);
    for (const statement of onPage(program, page).body) {
      for (const { local, exported } of statement.specifiers ?? []) {
        page.exports.set(exported.name, { from: statement.source.value, name: local.name });
      }
      const node = statement.declaration ?? statement;
      const { name } = node.id ?? node.declarations?.[0].id ?? {};
      if (!name) continue;
      page.declarations.set(name, [...(page.declarations.get(name) ?? []), node]);
      if (statement.declaration) page.exports.set(name, { from: specifier, name });
    }
    listing.set(specifier, page);
  }
  return listing;
}

export const textOf = ({ page, start, end }: Node) =>
  page.source.slice(start, end).replaceAll(/\/\*.*?\*\/|\s+/gs, ' ');

/** The name in a reference to a type, or in an `extends`. */
export const nameOf = (node: Node): string | undefined =>
  (node.typeName ?? node.expression ?? node).name;

/** What a name stands for, unless it is a type parameter or another package's. */
export function declarationOf(node: Node): Node | undefined {
  const { page } = node;
  const name = nameOf(node);
  if (!name) return undefined;
  // Only `hawser/endpoint` itself means its own `WebSocketOptions`.
  const others = [...page.listing.values()].filter(
    ({ specifier }) => specifier !== 'hawser/endpoint',
  );
  return [page, page.listing.get('hawser')!, ...others]
    .map(({ declarations }) => declarations.get(name)?.[0])
    .find((found) => found && /^(TSInterface|TSTypeAlias|Class)Declaration$/.test(found.type));
}

/** The parts of an intersection, through aliases. */
function partsOf(node: Node): Node[] {
  if (node.type === 'TSIntersectionType') return node.types.flatMap(partsOf);
  const aliased = declarationOf(node)?.typeAnnotation;
  return aliased?.type === 'TSIntersectionType' ? partsOf(aliased) : [node];
}

/** `A & (B | C)` as `A & B` and `A & C`. */
function distributed(node: Node): Node[] {
  const parts = partsOf(node);
  const at = parts.findIndex(({ type }) => type === 'TSUnionType');
  if (at < 0) return [node];
  return alternativesOf(parts[at]!).flatMap((part) =>
    distributed({ ...node, page: node.page, types: parts.with(at, part) }),
  );
}

/** The alternatives of a union, through aliases. Any other type is its own only alternative. */
export function alternativesOf(node: Node): Node[] {
  if (node.type === 'TSUnionType') return node.types.flatMap(alternativesOf);
  if (node.type === 'TSIntersectionType') return distributed(node);
  if (node.type === 'TSIndexedAccessType') {
    const member = membersOf(node.objectType)?.get(node.indexType.literal?.value);
    return member?.types.flatMap(alternativesOf) ?? [node];
  }
  const alias = node.typeArguments ? undefined : declarationOf(node);
  return alias?.typeAnnotation?.type === 'TSUnionType'
    ? alternativesOf(alias.typeAnnotation)
    : [node];
}

function memberName({ type, key, static: isStatic }: Node) {
  if (!key) return type === 'TSIndexSignature' ? '[key]' : '()';
  return (isStatic ? 'static ' : '') + (key.value ?? textOf(key));
}

function ownMembers(nodes: Node[]) {
  const members = new Map<string, Member>();
  for (const node of nodes) {
    const name = memberName(node);
    const type = node.params ? node : (node.typeAnnotation?.typeAnnotation ?? node.value);
    const types = [...(members.get(name)?.types ?? []), ...(type ? [type] : [])];
    members.set(name, { optional: Boolean(node.optional), types });
  }
  return members;
}

/** What cannot be opened, such as another package's type, is compared whole, as one more member. */
function merged(parts: Node[], own: Node[] = []) {
  const members = new Map([
    ...parts.flatMap((part) => [...(membersOf(part) ?? [])]),
    ...ownMembers(own),
  ]);
  const closed = parts.filter((part) => !membersOf(part));
  return closed.length > 0 ? members.set('(base)', { optional: false, types: closed }) : members;
}

function membersOfUtility(node: Node) {
  const [base, keys] = node.typeArguments?.params ?? [];
  const members = base && [...(membersOf(base) ?? [])];
  if (!members?.length) return undefined;
  const isNamed = ([name]: [string, Member]) =>
    alternativesOf(keys).some(({ literal }) => literal?.value === name);
  const withOptional = (optional: boolean) =>
    members.map(([name, member]) => [name, { ...member, optional }]);
  const result = {
    Pick: () => members.filter(isNamed),
    Omit: () => members.filter((member) => !isNamed(member)),
    Partial: () => withOptional(true),
    Required: () => withOptional(false),
    Readonly: () => members,
  }[nameOf(node)!]?.();
  return result && new Map<string, Member>(result);
}

/** All the members of an object type, however it was put together. */
export function membersOf(node: Node): Map<string, Member> | undefined {
  switch (node.type) {
    case 'TSTypeLiteral':
      return ownMembers(node.members);
    case 'TSInterfaceDeclaration':
      return merged(node.extends, node.body.body);
    case 'ClassDeclaration':
      return merged(node.superClass ? [node.superClass] : [], node.body.body);
    case 'TSIntersectionType':
      return merged(node.types);
    case 'TSTypeAliasDeclaration':
      return membersOf(node.typeAnnotation);
  }
  const declaration = declarationOf(node);
  return declaration ? membersOf(declaration) : membersOfUtility(node);
}
