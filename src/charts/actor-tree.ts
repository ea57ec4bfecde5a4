import type { AnyStateMachine } from 'xstate';
import type { Arrow, Box } from './figure.ts';
import { isMachine, toGraph } from './graph.ts';
import { drawFigure } from './svg.ts';

/** Draws which machines run which. Those that no other runs are at the top. */
export function drawActorTree(machines: readonly AnyStateMachine[]): Promise<string> {
  const boxes: Box[] = [];
  const arrows: Arrow[] = [];

  /** An actor that is provided only at run time is matched by name to one of the machines. */
  function childrenOf(parent: AnyStateMachine): [string, AnyStateMachine][] {
    return Object.entries<unknown>(parent.implementations.actors).flatMap(([name, logic]) => {
      const child = isMachine(logic)
        ? logic
        : machines.find(({ id }) => id === name && id !== parent.id);
      return child === undefined ? [] : [[name, child]];
    });
  }

  function add(machine: AnyStateMachine): Box {
    const { states } = toGraph(machine);
    const box: Box = { kind: 'state', title: machine.id, notes: [], children: [] };
    boxes.push(box);
    const invoked = new Set(states.flatMap(({ invokes }) => invokes.map(({ src }) => src)));
    for (const [name, child] of childrenOf(machine)) {
      const text = invoked.has(name) ? 'invokes' : 'spawns';
      arrows.push({ from: box, to: add(child), label: [[{ role: 'keyword', text }]] });
    }
    return box;
  }

  const below = (machine: AnyStateMachine): string[] =>
    childrenOf(machine).flatMap(([, child]) => [child.id, ...below(child)]);
  const nested = new Set(machines.flatMap(below));
  for (const machine of machines) if (!nested.has(machine.id)) add(machine);
  return drawFigure({
    root: { kind: 'state', title: 'actors', notes: [], children: boxes },
    arrows,
  });
}
