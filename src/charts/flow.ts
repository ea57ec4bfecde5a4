import type { Arrow, Box, Figure } from './figure.ts';

/**
 * The arrows that should run up the page: those that close a cycle, going from the initial state,
 * and those that lead to a box around their source. Left to itself, the layout engine takes every
 * arrow out by the bottom of a nested state and all the way round it.
 */
export function upwardArrows({ root, arrows }: Figure): Set<Arrow> {
  const lineages = new Map<Box, Box[]>([[root, [root]]]);
  for (const [box, lineage] of lineages) {
    for (const child of box.children) lineages.set(child, [...lineage, child]);
  }

  // Each arrow counts as one between the two siblings that hold its ends.
  const upward = new Set<Arrow>();
  const outgoing = new Map([...lineages.keys()].map((box) => [box, [] as [Arrow, Box][]]));
  for (const arrow of arrows) {
    const [from, to] = [lineages.get(arrow.from)!, lineages.get(arrow.to)!];
    const fork = from.findIndex((box, depth) => box !== to[depth]);
    if (fork === to.length) upward.add(arrow);
    else if (fork !== -1) outgoing.get(from[fork]!)!.push([arrow, to[fork]!]);
  }

  // Start dots come first among their siblings, so each search begins at an initial state.
  const seen = new Set<Box>();
  for (const first of lineages.keys()) {
    if (seen.has(first)) continue;
    seen.add(first);
    const path = [first];
    const onPath = new Set(path);
    while (path.length > 0) {
      const [arrow, next] = outgoing.get(path.at(-1)!)!.shift() ?? [];
      if (arrow === undefined || next === undefined) onPath.delete(path.pop()!);
      else if (onPath.has(next)) upward.add(arrow);
      else if (!seen.has(next)) {
        for (const set of [seen, onPath]) set.add(next);
        path.push(next);
      }
    }
  }
  return upward;
}

export function descendants(box: Box): Box[] {
  return box.children.flatMap((child) => [child, ...descendants(child)]);
}

/** Stacks small regions beside a large one, where a single row would be mostly empty. */
export function columnsOf(regions: readonly Box[], arrows: readonly Arrow[]): Box[][] {
  const weightOf = (region: Box): number => 2 + descendants(region).length;
  const tallest = Math.max(...regions.map(weightOf));
  const columns: Box[][] = [];
  let room = 0;
  for (const region of regions) {
    const inside = new Set([region, ...descendants(region)]);
    const isSelfContained = arrows.every(({ from, to }) => inside.has(from) === inside.has(to));
    if (isSelfContained && weightOf(region) <= room) columns.at(-1)!.push(region);
    else {
      columns.push([region]);
      room = isSelfContained ? tallest : 0;
    }
    room -= weightOf(region);
  }
  return columns;
}
