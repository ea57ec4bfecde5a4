import type { Node } from '@babel/types';
import type { Scopes } from './scopes.ts';
import { calleeOf, isFunction, nameOf, walk } from './syntax.ts';

const NAMES_A_FAULT =
  /invalid|illegal|wrong|bad|blank|missing|exceed|forbid|banned|blocked|reserved|taken|weak|insufficient|too[A-Z_]|(?<!no[nt]?)(empty|error)/i;

/**
 * Guesses whether a condition holds for valid values. It does not in `if (condition) return false`
 * or in a guard named `isTooLong`. A wrong guess only changes the order of the values tried.
 */
export function holdsWhenValid(scopes: Scopes, condition: Node): boolean {
  let holds = true;
  let child = condition;
  for (const node of scopes.ancestorsOf(condition)) {
    if (node.type === 'UnaryExpression' && node.operator === '!') holds = !holds;
    else if (node.type === 'IfStatement' || node.type === 'ConditionalExpression') {
      if (node.test === child) return holds !== refuses(node.consequent, node.alternate);
    } else if (node.type === 'VariableDeclarator')
      return holds !== NAMES_A_FAULT.test(nameOf(node.id) ?? '');
    else if (isFunction(node)) {
      const title = scopes.titleOf(node);
      if (title !== undefined) return holds !== NAMES_A_FAULT.test(title);
    }
    child = node;
  }
  return holds;
}

/** Whether a branch throws, returns false or a message, or records an error. */
function refuses(branch: Node, otherwise: Node | null | undefined): boolean {
  const isMessage = (node: Node | null | undefined): boolean =>
    node?.type === 'TemplateLiteral' || (node?.type === 'StringLiteral' && node.value !== '');
  const isRefusal = (node: Node | null | undefined): boolean =>
    (node?.type === 'BooleanLiteral' && !node.value) || (isMessage(node) && !isMessage(otherwise));
  if (isRefusal(branch)) return true;
  return [branch, ...[...walk(branch)].map(([node]) => node)].some(
    (node) =>
      node.type === 'ThrowStatement' ||
      (node.type === 'ReturnStatement' && isRefusal(node.argument)) ||
      calleeOf(node) === 'reject' ||
      (node.type === 'Identifier' && /error|problem|issue|^errs?$/i.test(node.name)),
  );
}
