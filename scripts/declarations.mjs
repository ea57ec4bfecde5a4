// Reads the emitted .d.ts files: what a module exports, and what each declaration refers to.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';

const modules = new Map();

/** A name in one of our files, or in a package. */
function link(from, specifier, name) {
  return specifier.startsWith('.')
    ? { file: resolve(dirname(from), specifier).replace(/\.[jt]s$/, '.d.ts'), name }
    : { package: specifier, name };
}

function load(file) {
  if (modules.has(file)) return modules.get(file);
  const source = readFileSync(file, 'utf8');
  const { program, comments, errors } = parseSync(file, source);
  if (errors.length > 0) throw new Error(`${file}: ${errors[0].message}`);

  const docs = comments.filter(({ type, value }) => type === 'Block' && value.startsWith('*'));
  const docBefore = (node) =>
    docs.find(({ end }) => end <= node.start && /^\n? *$/.test(source.slice(end, node.start)));
  const module = { scope: new Map(), exports: new Map(), docBefore };
  modules.set(file, module);

  for (const statement of program.body) {
    const from = statement.source?.value;
    if (statement.type === 'ExportAllDeclaration') {
      for (const [name, target] of load(link(file, from).file).exports) {
        module.exports.set(name, target);
      }
    }
    for (const { local, imported, exported } of statement.specifiers ?? []) {
      if (!exported) module.scope.set(local.name, link(file, from, imported?.name ?? local.name));
      else module.exports.set(exported.name, from ? link(file, from, local.name) : { local, file });
    }

    const node = statement.declaration ?? statement;
    const id = node.id ?? node.declarations?.[0].id;
    if (!id) continue;
    const doc = docBefore(statement);
    const text = source.slice(node.start, node.end).replace(/^declare /, '');
    // Overloads are several statements under one name.
    const parts = module.scope.get(id.name)?.parts ?? [];
    parts.push({ node, text, doc: doc && source.slice(doc.start, doc.end) });
    module.scope.set(id.name, { file, name: id.name, parts });
    if (statement.declaration) module.exports.set(id.name, { local: id, file });
  }
  return module;
}

/** Follows imports and re-exports to a declaration, or to another package. */
function follow(target) {
  if (!target || target.package || target.parts) return target;
  const { scope, exports } = load(target.file);
  return follow(target.local ? scope.get(target.local.name) : exports.get(target.name));
}

/** A module's exports, as pairs of a name and its declaration. */
export function exportsOf(file) {
  return [...load(file).exports].map(([name, target]) => [name, follow(target)]);
}

function visit(node, visitor) {
  new Visitor(visitor).visit({ type: 'Program', body: [node] });
}

const leftmost = (name) => (name.left ? leftmost(name.left) : name.name);

/** The declarations of ours that one declaration names. */
export function referencesOf({ file, parts }) {
  const found = [];
  const named = (name) => name && found.push(load(file).scope.get(leftmost(name)));
  for (const { node } of parts) {
    visit(node, {
      TSTypeReference: ({ typeName }) => named(typeName),
      TSTypeQuery: ({ exprName }) => named(exprName),
      TSInterfaceHeritage: ({ expression }) => named(expression),
      ClassDeclaration: ({ superClass }) => named(superClass),
      TSPropertySignature: ({ computed, key }) => computed && named(key),
      TSImportType: ({ source, qualifier }) =>
        qualifier && found.push(link(file, source.value, leftmost(qualifier))),
    });
  }
  return found.map(follow).filter((declaration) => declaration?.parts);
}

/** A declaration's optional members, nested ones included. */
export function optionalMembersOf({ file, parts }) {
  const found = [];
  function note(member) {
    if (!member.optional) return;
    const types = member.typeAnnotation?.typeAnnotation;
    found.push({
      name: member.key.name,
      isDocumented: load(file).docBefore(member) !== undefined,
      takesUndefined: (types?.types ?? [types]).some((type) =>
        ['TSUndefinedKeyword', 'TSUnknownKeyword'].includes(type?.type),
      ),
    });
  }
  for (const { node } of parts) visit(node, { TSPropertySignature: note, TSMethodSignature: note });
  return found;
}
