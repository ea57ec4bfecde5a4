/** Changes to markdown-it's inline rules, for bare addresses and for scripts without spaces. */
import type { MarkdownIt, StateInline } from 'markdown-it';
import { ADDRESS_START, endOfAddress } from './addresses.ts';

const ADDRESS_HERE = new RegExp(ADDRESS_START, 'iy');
const END_OF_TEXT = new RegExp(`[\\n!&*<[\\\\\\]_\`~]|${ADDRESS_START.source}`, 'gi');
const SPACELESS = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\uff00-\uff65]/u;
/** How far back to look for a style that is still open. */
const RECENT_MARKS = 32;

function openMarks({ delimiters }: StateInline): string {
  let open = '';
  for (const delimiter of delimiters.slice(-RECENT_MARKS)) {
    const mark = String.fromCharCode(delimiter.marker);
    if (delimiter.close && open.includes(mark)) open = open.replace(mark, '');
    else if (delimiter.open) open += mark;
  }
  return open;
}

/** Takes a bare address whole, so that nothing in it is read as markup. */
function address(state: StateInline, silent: boolean): boolean {
  ADDRESS_HERE.lastIndex = state.pos;
  if (!ADDRESS_HERE.test(state.src)) return false;
  const end = endOfAddress(state.src, state.pos, state.posMax, openMarks(state));
  if (!silent) state.push('address', '', 0).content = state.src.slice(state.pos, end);
  state.pos = end;
  return true;
}

/** Like the parser's own rule, but it also stops where an address begins. */
function text(state: StateInline, silent: boolean): boolean {
  END_OF_TEXT.lastIndex = state.pos;
  const end = Math.min(END_OF_TEXT.exec(state.src)?.index ?? Infinity, state.posMax);
  if (end === state.pos) return false;
  if (!silent) state.pending += state.src.slice(state.pos, end);
  state.pos = end;
  return true;
}

export function changeInlineRules({ inline }: MarkdownIt): void {
  inline.ruler.at('text', text);
  inline.ruler.after('text', 'address', address);
  // CommonMark wants a space beside `**` that touches punctuation, as in `**注意：**请`.
  inline.State = class extends inline.State {
    override scanDelims(
      start: number,
      canSplitWord: boolean,
    ): ReturnType<StateInline['scanDelims']> {
      const found = super.scanDelims(start, canSplitWord);
      const [before, after] = [this.src[start - 1] ?? ' ', this.src[start + found.length] ?? ' '];
      if (!canSplitWord || found.length < 2 || !SPACELESS.test(before + after)) return found;
      return { ...found, can_open: /\S/.test(after), can_close: /\S/.test(before) };
    }
  };
}
