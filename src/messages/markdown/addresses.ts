/** Which addresses may become links, and where a bare address begins and ends. */

const LINKABLE = /^(?:https?:\/\/(?![/\\])|mailto:)[^\s\p{Cc}<>"`]+$/iu;

/** Other schemes can run code or mention someone, and a relative address leads nowhere in a chat. */
export function isLinkable(url: string): boolean {
  return LINKABLE.test(url) && URL.canParse(url);
}

/** A scheme, `www.`, or a host with a path. */
export const ADDRESS_START =
  /(?<![a-z\d])(?:[a-z][a-z\d]{1,15}:\/\/|www\.|(?<![.-])(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}\/)/i;

/** Chinese and Japanese put no space after an address, so their punctuation ends it too. */
const OUTSIDE = /[\s\p{Cc}<>"`“”«»…—\u3001-\u3011！（），：；？]/u;
const SENTENCE_MARKS = ".,:;!?'’\\";

/**
 * Where the bare address at `start` ends. `openMarks` has those of `*`, `_` and `~` that began a style
 * before it. Only they can be left out of the address, to end that style.
 */
export function endOfAddress(text: string, start: number, max: number, openMarks: string): number {
  let [parentheses, brackets] = [0, 0];
  let end = start;
  for (let at = start; at < max; at++) {
    const char = text[at]!;
    if (OUTSIDE.test(char)) break;
    if (char === '(') parentheses++;
    else if (char === '[') brackets++;
    else if ((char === ')' && --parentheses < 0) || (char === ']' && --brackets < 0)) break;
    const isOpenMark = openMarks.includes(char);
    if (isOpenMark && char !== '_' && text[at + 1] === char) break;
    if (!isOpenMark && !SENTENCE_MARKS.includes(char)) end = at + 1;
  }
  return end;
}
