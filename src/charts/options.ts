import { check, flag, object, optional, rule } from '../core/rules.ts';

/** How much of a machine an export holds. A state is named by its keys from the root, as in `on.deck`. */
export interface ChartOptions {
  /**
   * How many levels of states to keep: 1 keeps the root's children. A state on the last level is
   * folded. It names its children, and takes over the transitions that enter or leave them. Default: all.
   */
  depth?: number | undefined;
  /** States to fold, whatever their level. Default: none. */
  fold?: readonly string[] | undefined;
}

/** How much of a machine a diagram shows. */
export interface DiagramOptions extends ChartOptions {
  /** States to leave out, with their arrows. The parent of each names it. Default: none. */
  hide?: readonly string[] | undefined;
  /**
   * Shows descriptions in place of actions and actors, and a guard only where it chooses among
   * alternatives. Default: false.
   */
  brief?: boolean | undefined;
}

const paths = rule<string[]>(
  "a list of states, such as ['on.deck']",
  (value) => Array.isArray(value) && value.every((path) => typeof path === 'string'),
);
const levels = rule<number>(
  'a whole number above zero',
  (value) => Number.isInteger(value) && Number(value) > 0,
);
const chartRules = { depth: optional(levels), fold: optional(paths) };
const diagramRules = { ...chartRules, hide: optional(paths), brief: optional(flag) };

/** What follows the machine in a call: the options, or the index and list that `machines.map(toSvg)` adds. */
export type Rest<Options> = [options?: Options] | [index: number, all: readonly unknown[]];

function optionsIn(rest: Rest<unknown>): unknown {
  return rest.length === 2 || rest[0] === undefined ? {} : rest[0];
}

/** `where` names the function that was given the options. */
export function checkChartOptions(where: string, rest: Rest<unknown>): ChartOptions {
  return check(where, object(chartRules), optionsIn(rest));
}

export function checkDiagramOptions(where: string, rest: Rest<unknown>): DiagramOptions {
  return check(where, object(diagramRules), optionsIn(rest));
}
