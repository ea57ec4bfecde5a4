import { activeStates } from '../../charts/graph.ts';
import { isIgnored, pathThrough, type Edge, type Space } from '../../testing/walker/space.ts';

/**
 * The fewest shortest paths that show every distinct move: the transitions taken, with the states
 * left and entered. Reaching every state would not do, as a changed target can leave all reachable.
 */
export function planPaths({ edges }: Space): Edge[][] {
  const firsts = new Map<string, Edge>();
  for (const edge of edges) {
    if (edge.source && (isIgnored(edge.step) || edge.step.transitions.length === 0)) continue;
    const move = moveOf(edge);
    if (!firsts.has(move)) firsts.set(move, edge);
  }
  // Longest first, so that a move which another path makes on its way needs no path of its own.
  const shown = new Set<string>();
  const paths: Edge[][] = [];
  for (const [move, edge] of [...firsts].reverse()) {
    if (shown.has(move)) continue;
    const path = pathThrough(edge);
    for (const each of path) shown.add(moveOf(each));
    paths.push(path);
  }
  return paths.reverse();
}

function moveOf({ source, step }: Edge): string {
  const before = source ? activeStates(step.from.snapshot) : [];
  const after = activeStates(step.to.snapshot);
  const left = before.filter((id) => !after.includes(id)).sort();
  const entered = after.filter((id) => !before.includes(id)).sort();
  return JSON.stringify([step.transitions, left, entered]);
}
