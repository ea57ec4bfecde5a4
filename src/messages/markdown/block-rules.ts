/** Changes to markdown-it's block rules, so that it loses no text and takes linear time. */
import type { MarkdownIt, StateBlock } from 'markdown-it';

type Rule = (state: StateBlock, start: number, end: number, silent: boolean) => boolean;

/** A quote is one level, and a list two. Deeper markers stay text, where the parser would drop it all. */
const MAX_LEVEL = 16;
/** The parser reads ahead over a quote's lines that lack their `>`, and may do so again for each. */
const MAX_LAZY_LINES = 32;
/** Neither a footnote nor a line such as `[Ann]: hello`, which would vanish as a definition. */
const DEFINITION = /^\[(?!\^)[^\]]*\]:\s*(?:$|[<#]|\S*[/:])/;

function lineAt(state: StateBlock, line: number): string {
  return state.src.slice(state.bMarks[line]! + state.tShift[line]!, state.eMarks[line]);
}

function isQuoted(state: StateBlock, line: number): boolean {
  const indent = state.sCount[line]! - state.blkIndent;
  return indent >= 0 && indent < 4 && lineAt(state, line).startsWith('>');
}

function withinDepth(rule: Rule): Rule {
  return (state, start, end, silent) =>
    (silent || state.level < MAX_LEVEL) && rule(state, start, end, silent);
}

function withFewLazyLines(quote: Rule): Rule {
  return (state, start, end, silent) => {
    if (silent || !isQuoted(state, start)) return quote(state, start, end, silent);
    let line = start;
    for (let lazy = 0; line < end && !state.isEmpty(line); line++) {
      if (!isQuoted(state, line) && ++lazy > MAX_LAZY_LINES) break;
    }
    return quote(state, start, line, silent);
  };
}

function withAddress(definition: Rule): Rule {
  return (state, start, end, silent) =>
    DEFINITION.test(lineAt(state, start)) && definition(state, start, end, silent);
}

/** `pattern` matches each `|` between cells, and whatever hides one. */
function splitRow(row: string, pattern: RegExp): string[] {
  const cuts = [...row.matchAll(pattern)].filter(([found]) => found === '|');
  const cells = [-1, ...cuts.map(({ index }) => index)].map((cut, n) =>
    row.slice(cut + 1, cuts[n]?.index).replaceAll('\\|', '|'),
  );
  return cells.slice(cells[0] === '' ? 1 : 0, cells.at(-1) === '' ? -1 : undefined);
}

/** GitHub drops the cells that a row has too many. Here a `|` in code is kept, and the last cell takes the rest. */
function withAllCells(table: Rule): Rule {
  return (state, start, end, silent) => {
    const first = state.tokens.length;
    if (!table(state, start, end, silent)) return false;
    const tokens = state.tokens.slice(first);
    const columns = tokens.filter(({ type }) => type === 'th_open').length;
    for (const [at, { type, map }] of tokens.entries()) {
      if (type !== 'tr_open') continue;
      const row = lineAt(state, map![0]).trim();
      if (splitRow(row, /\\\||\|/g).length <= columns) continue;
      const cells = splitRow(row, /\\\||`[^`]*`|\|/g);
      cells.push(cells.splice(columns - 1).join('|'));
      for (let n = 0; n < columns; n++) tokens[at + 2 + 3 * n]!.content = cells[n]?.trim() ?? '';
    }
    return true;
  };
}

/** `spare` is a second parser, which is used up to get at the original rules. */
export function changeBlockRules({ block: { ruler } }: MarkdownIt, spare: MarkdownIt): void {
  function change(name: string, wrap: (rule: Rule) => Rule, interrupts: string[]): void {
    spare.block.ruler.enableOnly(name);
    ruler.at(name, wrap(spare.block.ruler.getRules('')[0]!), { alt: interrupts });
  }
  const text = ['paragraph', 'reference'];
  change('table', withAllCells, text);
  change('blockquote', (rule) => withinDepth(withFewLazyLines(rule)), [
    ...text,
    'blockquote',
    'list',
  ]);
  change('list', withinDepth, [...text, 'blockquote']);
  change('reference', withAddress, []);
}
