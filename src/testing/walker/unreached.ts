import { activeStates, type ChartGraph, type ChartTransition } from '../../charts/graph.ts';
import { accepts } from './causes.ts';
import { describeFailure, type Node, type Space } from './space.ts';
import { nameOf } from './step.ts';

/** A transition that no walk took, and why. */
export interface Unreached {
  /** The transition's id, such as `door.shut: OPEN #2`. */
  readonly transition: string;
  readonly reason: string;
}

/** The declared transitions that are not among `taken`, each with the likeliest reason. */
export function findUnreached(space: Space, taken: ReadonlySet<string>): Unreached[] {
  return space.chart.transitions
    .filter(({ id }) => !taken.has(id))
    .map((transition) => ({
      transition: transition.id,
      reason: explainUnreached(space.chart, transition, evidenceIn(space, transition)),
    }));
}

/** What a search saw at a transition's source. */
interface Evidence {
  /** The error that its trigger led to there, if any. */
  readonly thrown: string | undefined;
  readonly isReached: boolean;
  /** Whether its event arrived while the machine rested there. */
  readonly arrives: boolean;
}

function evidenceIn(space: Space, { source, event, trigger }: ChartTransition): Evidence {
  const isHere = (node: Node | undefined): boolean =>
    node !== undefined && activeStates(node.state.snapshot).includes(source);
  const failure = space.failures.find(
    (each) => isHere(each.source) && accepts(trigger, nameOf(each.cause)),
  );
  return {
    thrown: failure && describeFailure(failure),
    isReached: space.edges.some(({ step }) => step.entered.includes(source)),
    arrives: space.edges.some(
      (edge) => isHere(edge.source) && accepts(event, edge.step.event.type),
    ),
  };
}

export function explainUnreached(
  chart: ChartGraph,
  transition: ChartTransition,
  { thrown, isReached, arrives }: Evidence,
): string {
  const { source, kind, event, trigger, guard } = transition;
  if (thrown?.includes('is not implemented'))
    return `trying it threw (${thrown}); test the machine that \`provide\` returns`;
  if (thrown !== undefined)
    return `trying it threw (${thrown})${kind === 'after' ? '' : '; give it a sample payload'}`;
  if (!isReached) return `its state, ${source}, was never reached`;

  const siblings = chart.transitions.filter((t) => t.source === source && t.event === event);
  const earlier = siblings.slice(0, siblings.indexOf(transition));
  const shadow = earlier.find((sibling) => sibling.guard === undefined);
  if (shadow) return `"${shadow.id}" comes first and has no guard`;

  if (kind !== 'always' && kind !== 'final' && !arrives) {
    return `"${trigger}" never happens while the machine rests in ${source}`;
  }
  const advice = 'add a sample payload or input';
  if (guard) return `its guard, ${guard}, never passed when its turn came; ${advice}`;
  if (earlier.length > 0) return `an earlier guard always passed; ${advice} that fails it`;
  if (kind === 'final') return `${source} never reached its final state`;
  return 'another transition always took precedence';
}
