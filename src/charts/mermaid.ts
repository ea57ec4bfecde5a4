import type { AnyStateMachine } from 'xstate';
import { connections, stateCaptions, textOf } from './captions.ts';
import { printable } from './figure.ts';
import type { ShownState } from './fold.ts';
import { indexGraph } from './indexed-graph.ts';
import { checkDiagramOptions, type DiagramOptions, type Rest } from './options.ts';

/**
 * A machine as a Mermaid state diagram. Mermaid joins only siblings, so an arrow that crosses a
 * border is drawn between the states around its ends, and its label names the real ones.
 */
export function toMermaid(machine: AnyStateMachine, ...options: Rest<DiagramOptions>): string {
  const { brief = false, ...extent } = checkDiagramOptions('toMermaid', options);
  const graph = indexGraph('toMermaid', machine, extent);
  // Names appear only as escaped labels, so none can be read as syntax.
  const ids = new Map(graph.states.map((state, index) => [state, `s${index}`]));
  const notes = new Map(
    graph.states.map((state) => [state, stateCaptions(graph, state, brief).map(textOf)]),
  );
  const arrows = new Map(graph.states.map((state) => [state, new Map<string, string[]>()]));

  for (const { source, target, captions } of connections(graph, brief)) {
    const [from, to] = [graph.lineage(source), graph.lineage(target)];
    let depth = 0;
    while (depth < from.length && from[depth] === to[depth]) depth++;
    const scope = from[depth - 1]!;
    const isDrawable = scope.type !== 'parallel' && depth < from.length && depth < to.length;
    const ending = (word: string, lineage: ShownState[], isImplied: boolean): string[] => {
      const path = lineage.slice(depth).map(({ key }) => key);
      return isImplied ? [] : [`${word} ${path.length > 0 ? path.join('.') : scope.key}`];
    };
    const ends = [
      ...ending('from', from, isDrawable ? from[depth] === source : scope === source),
      ...ending('to', to, isDrawable && to[depth] === target),
    ];
    const labels = captions.map(
      (line) => textOf(line) + (ends.length > 0 ? ` (${ends.join(' ')})` : ''),
    );
    if (isDrawable) {
      const arrow = `${ids.get(from[depth]!)} --> ${ids.get(to[depth]!)}`;
      const inScope = arrows.get(scope)!;
      inScope.set(arrow, [...(inScope.get(arrow) ?? []), ...labels]);
    } else notes.get(scope)!.push(...labels);
  }

  function write(state: ShownState): string[] {
    const id = ids.get(state)!;
    const title = state.folded.length > 0 ? `${state.key} …` : state.key;
    const name = `state "${escape(title) || ' '}" as ${id}`;
    const note = notes.get(state)!.map(escape).join('<br>');
    if (state.children.length === 0) return [name, ...(note ? [`${id} : ${note}`] : [])];

    const children = state.children.map(graph.state);
    const isParallel = state.type === 'parallel';
    const body = [
      ...children.flatMap((child, index) => [
        ...(isParallel && index > 0 ? ['--'] : []),
        ...write(child),
      ]),
      ...(state.initial === undefined ? [] : [`[*] --> ${ids.get(graph.state(state.initial))}`]),
      ...[...arrows.get(state)!].map(
        ([arrow, labels]) => `${arrow} : ${labels.map(escape).join('<br>')}`,
      ),
      ...children
        .filter(({ type }) => type === 'final')
        .map((child) => `${ids.get(child)} --> [*]`),
    ];
    // A parent has no room for text, and a note would be drawn outside every parent around it.
    const inset = note ? [`state "${note}" as ${id}_note`, ...(isParallel ? ['--'] : [])] : [];
    return [`${name} {`, ...[...inset, ...body].map((line) => `  ${line}`), '}'];
  }

  const insets = graph.states.filter(
    (state) => state.children.length > 0 && notes.get(state)!.length > 0,
  );
  const style = [
    'classDef inset fill:none,stroke:none',
    `class ${insets.map((state) => `${ids.get(state)}_note`).join(',')} inset`,
  ];
  const lines = [...write(graph.root), ...(insets.length > 0 ? style : [])];
  return `stateDiagram-v2\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

/** Mermaid reads Markdown and HTML in labels, and finds the word `direction` anywhere in a line. */
function escape(text: string): string {
  return printable(text).replaceAll(
    /[^\p{L}\p{N} .,/()_-]|(?<![\p{L}\p{N}])[_-]|(?<=direction) |(?<=^\d+)[.)]|(?<=www)\./giu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
