import { activeStates, type ChartTransition } from '../../charts/graph.ts';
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
    .map((transition) => ({ transition: transition.id, reason: explain(space, transition) }));
}

function explain(space: Space, transition: ChartTransition): string {
  const { source, kind, event, trigger, guard } = transition;
  const isHere = (node: Node | undefined): boolean =>
    node !== undefined && activeStates(node.state.snapshot).includes(source);
  const failure = space.failures.find(
    (each) => isHere(each.source) && accepts(trigger, nameOf(each.cause)),
  );
  if (failure) return `trying it threw (${describeFailure(failure)}); give it a sample payload`;

  const here = space.nodes.filter(isHere);
  const steps = space.edges.map(({ step }) => step);
  const passedThrough = space.chart.transitions.some(
    (other) => other.source === source && steps.some((s) => s.transitions.includes(other.id)),
  );
  if (here.length === 0 && !passedThrough) return `its state, ${source}, was never reached`;

  const siblings = space.chart.transitions.filter((t) => t.source === source && t.event === event);
  const earlier = siblings.slice(0, siblings.indexOf(transition));
  const shadow = earlier.find((sibling) => sibling.guard === undefined);
  if (shadow) return `"${shadow.id}" comes first and has no guard`;

  if (kind !== 'always' && kind !== 'final') {
    const arrives = here.some(({ edges }) => edges.some((e) => accepts(event, e.step.event.type)));
    if (!arrives) return `"${trigger}" never happens while the machine rests in ${source}`;
  }
  const advice = 'add a sample payload or input';
  if (guard) return `its guard, ${guard}, never passed when its turn came; ${advice}`;
  if (earlier.length > 0) return `an earlier guard always passed; ${advice} that fails it`;
  if (kind === 'final') return `${source} never reached its final state`;
  return 'another transition always took precedence';
}
