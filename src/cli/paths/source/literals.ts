import type { Node } from '@babel/types';
import type { AnyStateMachine } from 'xstate';
import { isCall } from './syntax.ts';
import type { Primitive } from './types.ts';

const MAX_LENGTH = 30;

/** The literal arguments and list items among these nodes, without the names of actions, guards and actors. */
export function literalsIn(nodes: readonly Node[], machine: AnyStateMachine): Primitive[] {
  const { actions, guards, actors } = machine.implementations;
  const names = new Set<unknown>(Object.keys({ ...actions, ...guards, ...actors }));
  const values = nodes
    .flatMap((node) =>
      isCall(node) ? node.arguments : node.type === 'ArrayExpression' ? node.elements : [],
    )
    .flatMap((node) =>
      node?.type === 'StringLiteral' || node?.type === 'NumericLiteral' ? [node.value] : [],
    );
  return [...new Set(values)].filter(
    (value) => !names.has(value) && String(value).length <= MAX_LENGTH,
  );
}
