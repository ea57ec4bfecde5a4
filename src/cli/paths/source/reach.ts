import type { Node } from '@babel/types';
import type { Scopes } from './scopes.ts';
import { isMember, nameOf, walk } from './syntax.ts';

/**
 * The nodes of the statements that `roots` stand in, and of every top-level declaration that those
 * use in turn. The rest of an imported file has nothing to do with the machine.
 */
export function nodesUsedBy(scopes: Scopes, roots: readonly Node[]): Node[] {
  const statements = new Set<Node>();
  function include(node: Node): void {
    if (node.type !== 'Program') statements.add(scopes.ancestorsOf(node).at(-2) ?? node);
    else for (const statement of node.body) statements.add(statement);
  }
  roots.forEach(include);

  const nodes: Node[] = [];
  for (const statement of statements) {
    if (statement.type === 'ImportDeclaration') continue;
    for (const [node, parent] of walk(statement)) {
      nodes.push(node);
      const required = node.type === 'CallExpression' && scopes.importedBy(node);
      if (required) include(required);
      const isKey =
        ('key' in parent && parent.key === node) || (isMember(parent) && parent.property === node);
      if (node.type !== 'Identifier' || (isKey && nameOf(parent) !== undefined)) continue;
      // A type counts, because it may be made from a schema that has rules.
      for (const declaration of [...scopes.lookUp(node, 'value'), ...scopes.lookUp(node, 'type')]) {
        const member = declaration.type === 'Program' && isMember(parent) && nameOf(parent);
        (member ? scopes.exported(declaration, member, 'value') : [declaration]).forEach(include);
      }
    }
  }
  return nodes;
}
