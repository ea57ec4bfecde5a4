import type { Function as FunctionNode, Node } from '@babel/types';
import type { Module } from './modules.ts';
import { isFunction, isMember, nameOf, specifierOf, walk } from './syntax.ts';

/** TypeScript lets a type and a value share a name. */
type Space = 'type' | 'value';

/** Where a variable gets its value: `const { a: { b = 1 } } = x` has the path `a`, `b`. */
export interface Binding {
  /** The declarator, or the function whose parameter this is. */
  readonly owner: Node;
  /** The whole pattern or parameter, which carries any type annotation. */
  readonly pattern: Node;
  readonly path: readonly string[];
  readonly defaults: readonly Node[];
}

/** Finds the declaration that a name refers to, across modules. */
export class Scopes {
  /** The nodes of every module, the machine's own first. */
  readonly nodes: Node[] = [];
  readonly #parents = new Map<Node, Node>();
  readonly #modules = new Map<Node, Module>();
  readonly #declared = new Map<Node, Map<string, Node[]>>();

  constructor(modules: readonly Module[]) {
    for (const module of modules) {
      this.#modules.set(module.program, module);
      for (const [node, parent] of walk(module.program)) {
        this.nodes.push(node);
        this.#parents.set(node, parent);
      }
    }
    for (const node of this.nodes) this.#declare(node);
  }

  parentOf(node: Node | undefined): Node | undefined {
    return node && this.#parents.get(node);
  }

  /** The nodes around this one, the nearest first. */
  ancestorsOf(node: Node): Node[] {
    const ancestors: Node[] = [];
    for (let at = this.parentOf(node); at; at = this.parentOf(at)) ancestors.push(at);
    return ancestors;
  }

  /** The name of a function, or of the variable or property that holds it. */
  titleOf(fn: FunctionNode): string | undefined {
    const parent = this.parentOf(fn);
    if ('id' in fn && fn.id) return fn.id.name;
    return nameOf(fn) ?? nameOf(parent?.type === 'VariableDeclarator' ? parent.id : parent);
  }

  /** The module that an import, a re-export or a `require` names. */
  importedBy(node: Node): Node | undefined {
    const specifier = specifierOf(node);
    if (specifier === undefined) return undefined;
    const module = this.#modules.get(this.ancestorsOf(node).at(-1) ?? node);
    return module?.imports.get(specifier)?.program;
  }

  /**
   * The declarations of a name such as `a` or `a.b`. A variable is declared by its identifier, and
   * `import * as a` by the imported program. Only interfaces have more than one.
   */
  lookUp(name: Node, space: Space): Node[] {
    if (name.type === 'TSQualifiedName') {
      const [outer] = this.lookUp(name.left, 'type');
      return outer ? this.exported(outer, name.right.name, space) : [];
    }
    const key = `${space} ${nameOf(name)}`;
    for (let scope = this.parentOf(name); scope; scope = this.parentOf(scope)) {
      const found = this.#declared.get(scope)?.get(key);
      if (found) return found.flatMap((node) => this.#follow(node, space, new Set()));
    }
    return [];
  }

  /** What a program, a namespace or an enum offers under a name. */
  exported(from: Node, name: string, space: Space, seen = new Set<Node>()): Node[] {
    if (from.type === 'TSEnumDeclaration')
      return from.members.filter(({ id }) => nameOf(id) === name);
    if (from.type === 'TSModuleDeclaration' && from.body) {
      return this.#declared.get(from.body)?.get(`${space} ${name}`) ?? [];
    }
    if (from.type !== 'Program') return [];
    const declared = this.#declared.get(from);
    const found = declared?.get(`export ${name}`) ?? declared?.get(`${space} ${name}`);
    const own = found?.flatMap((node) => this.#follow(node, space, seen)) ?? [];
    if (own.length > 0) return own;
    return from.body.flatMap((statement) => {
      if (statement.type !== 'ExportAllDeclaration' || seen.has(statement)) return [];
      const target = this.importedBy(statement);
      return target ? this.exported(target, name, space, seen.add(statement)) : [];
    });
  }

  bindingOf(identifier: Node): Binding | undefined {
    const path: string[] = [];
    const defaults: Node[] = [];
    let pattern = identifier;
    for (const owner of this.ancestorsOf(identifier)) {
      if (owner.type === 'AssignmentPattern') {
        if (path.length === 0) defaults.push(owner.right);
      } else if (owner.type === 'ObjectProperty') path.unshift(nameOf(owner) ?? '');
      else if (owner.type === 'ArrayPattern') {
        path.unshift(String(owner.elements.findIndex((element) => element === pattern)));
      } else if (owner.type !== 'ObjectPattern' && owner.type !== 'RestElement') {
        const isBound =
          (owner.type === 'VariableDeclarator' && owner.id === pattern) ||
          (isFunction(owner) && owner.params.some((param) => param === pattern));
        return isBound ? { owner, pattern, path, defaults } : undefined;
      }
      pattern = owner;
    }
    return undefined;
  }

  /** Follows imports and exports to the declaration. */
  #follow(node: Node, space: Space, seen: Set<Node>): Node[] {
    if (!node.type.endsWith('Specifier') && node.type !== 'ExportDefaultDeclaration') return [node];
    if (seen.has(node)) return [];
    seen.add(node);
    const statement = this.parentOf(node)!;
    const local = (name: Node): Node[] =>
      (
        this.#declared.get(this.ancestorsOf(node).at(-1)!)?.get(`${space} ${nameOf(name)}`) ?? []
      ).flatMap((found) => this.#follow(found, space, seen));
    if (node.type === 'ExportDefaultDeclaration') {
      return node.declaration.type === 'Identifier' ? local(node.declaration) : [node.declaration];
    }
    if (node.type === 'ExportSpecifier' && !specifierOf(statement)) return local(node.local);
    const target = this.importedBy(statement);
    if (!target) return [];
    if (node.type.endsWith('NamespaceSpecifier')) return [target];
    const name =
      node.type === 'ImportSpecifier'
        ? nameOf(node.imported)
        : node.type === 'ExportSpecifier'
          ? node.local.name
          : 'default';
    return this.exported(target, name ?? '', space, seen);
  }

  #declare(node: Node): void {
    const add = (name: Node | string | null | undefined, ...spaces: string[]): void => {
      const scope = this.ancestorsOf(node).find(
        (outer) =>
          isFunction(outer) ||
          /^(Program|TSModuleBlock|(Block|For.*|Switch)Statement)$/.test(outer.type),
      )!;
      const names = this.#declared.get(scope) ?? new Map<string, Node[]>();
      this.#declared.set(scope, names);
      for (const space of spaces) {
        const key = `${space} ${typeof name === 'string' ? name : nameOf(name)}`;
        names.set(key, [...(names.get(key) ?? []), node]);
      }
    };
    switch (node.type) {
      case 'Identifier':
        if (this.#isBinding(node)) add(node, 'value');
        return;
      case 'FunctionDeclaration':
      case 'TSDeclareFunction':
        return add(node.id, 'value');
      case 'TSTypeAliasDeclaration':
      case 'TSInterfaceDeclaration':
        return add(node.id, 'type');
      case 'TSEnumDeclaration':
      case 'TSModuleDeclaration':
      case 'ClassDeclaration':
        return add(node.id, 'type', 'value');
      case 'ImportSpecifier':
      case 'ImportDefaultSpecifier':
      case 'ImportNamespaceSpecifier':
        return add(node.local, 'type', 'value');
      case 'ExportSpecifier':
      case 'ExportNamespaceSpecifier':
        return add(node.exported, 'export');
      case 'ExportDefaultDeclaration':
        return add('default', 'export');
      default:
    }
  }

  #isBinding(identifier: Node): boolean {
    const parent = this.parentOf(identifier);
    if (isMember(parent)) return false;
    if (parent?.type === 'ObjectProperty' && parent.value !== identifier) return false;
    if (parent?.type === 'AssignmentPattern' && parent.left !== identifier) return false;
    return this.bindingOf(identifier) !== undefined;
  }
}
