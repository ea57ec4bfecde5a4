/** Inline rules for the last paragraph of a draft. What it has opened is taken to close at its end. */
import type { MarkdownIt, StateInline } from 'markdown-it';

/** What follows the label of a link whose address or reference is still being written. */
const HALF_TARGET = /(?:\((?:[^()\n]|\([^()\n]*(?:\)|$))*|\[[^[\]\n]*)?$/y;
const HALF_AUTOLINK = /<[a-z][a-z\d]*:[^\s<>]*$/iy;

function matchAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function openCode(state: StateInline, silent: boolean): boolean {
  const { src, pos } = state;
  if (src[pos] !== '`' || state.posMax < src.length) return false;
  const runs = /`+/g;
  runs.lastIndex = pos;
  const opener = runs.exec(src)![0];
  let end = src.length;
  for (let run = runs.exec(src); run; run = runs.exec(src)) {
    if (run[0] === opener) return false;
    if (runs.lastIndex === src.length) end = run.index;
  }
  if (!silent) {
    state.push('code_inline', 'code', 0).content = src
      .slice(pos + opener.length, end)
      .replaceAll('\n', ' ');
  }
  state.pos = src.length;
  return true;
}

/** Shows the label alone. It is tried only where no whole link begins. */
function openLink(state: StateInline, silent: boolean): boolean {
  const { src, pos, posMax } = state;
  if (silent || posMax < src.length) return false;
  if (matchAt(HALF_AUTOLINK, src, pos)) {
    state.pos = posMax;
    return true;
  }
  const bracket = src[pos] === '!' ? pos + 1 : pos;
  if (src[bracket] !== '[') return false;
  const labelEnd = state.md.helpers.parseLinkLabel(state, bracket, false);
  if (labelEnd >= 0 && !matchAt(HALF_TARGET, src, labelEnd + 1)) return false;
  // An index, as in `list[0]`.
  if (/\w/.test(src.charAt(pos - 1)) && (labelEnd < 0 || src[labelEnd + 1] !== '(')) return false;
  state.pos = bracket + 1;
  if (labelEnd < 0) return true;
  state.posMax = labelEnd;
  state.md.inline.tokenize(state);
  state.pos = state.posMax = posMax;
  return true;
}

/** Gives each unmatched opening mark a closing one. */
function closeStyles(state: StateInline): void {
  const { delimiters } = state;
  const open: typeof delimiters = [];
  for (let at = 0; at < delimiters.length; at++) {
    const delimiter = delimiters[at]!;
    // One star inside a word is more often a product, as in `2*3`.
    const isProduct = delimiter.close && delimiter.length === 1;
    if (delimiter.end >= 0) at = delimiter.end;
    else if (delimiter.open && !isProduct) open.push(delimiter);
  }
  for (const opener of open.toReversed()) {
    state.push('text', '', 0);
    opener.end = delimiters.length;
    delimiters.push({
      ...opener,
      token: state.tokens.length - 1,
      end: -1,
      open: false,
      close: true,
    });
  }
}

export function addDraftRules(parser: MarkdownIt): MarkdownIt {
  parser.inline.ruler.before('backticks', 'open_code', openCode);
  parser.inline.ruler.after('autolink', 'open_link', openLink);
  parser.inline.ruler2.after('balance_pairs', 'close_styles', closeStyles);
  return parser;
}
