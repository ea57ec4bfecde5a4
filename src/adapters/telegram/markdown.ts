/** Telegram's MarkdownV2, which has little in common with Markdown. */
import { MarkupReader, type Element, type Markup, type Syntax } from './markup.ts';

const TEXT = /[^_*[\]()~`>#+=|{}.!\\\n-]+/y;
const TEXT_IN_CODE = /[^`\\]+/y;
const ESCAPE = /\\([^\0\x7f-\uffff])?/y;
const EVERY_ESCAPE = /\\([^\0\x7f-\uffff])/g;
const STYLE = /__|_|\*|~|\|\|/y;
/** One line break after the language is not part of the code. */
const FENCE = /```(?:([^\t-\r `]+)(?=[\t-\r ]))?(?:\r\n|\n\r|\n|\r)?/y;
const END_OF_LINK = /\](?:\(((?:[^)\\]|\\[^])*)\))?/y;
const EXPANDABLE_MARK = /\|\|(?=\r?\n(?!>)|$)/y;

class MarkdownReader extends MarkupReader {
  #quote: Element | undefined;
  #isAtLineStart = true;

  parse(): Markup | undefined {
    while (this.hasMore) if (!this.#readText() && !this.#readMarkup()) return undefined;
    this.#closeQuote('');
    return this.finish();
  }

  override write(source: string, text = source): void {
    super.write(source, text);
    if (/[^\r]/.test(text)) this.#isAtLineStart = text.endsWith('\n');
  }

  #readText(): boolean {
    let match;
    if ((match = this.take(this.top?.kind === 'code' ? TEXT_IN_CODE : TEXT))) this.write(match[0]);
    // A backslash that escapes nothing is doubled, or it would escape the markup added at a cut.
    else if ((match = this.take(ESCAPE))) this.write(`\\${match[1] ?? '\\'}`, match[1] ?? '\\');
    return match !== null;
  }

  /** False if the source is malformed here. */
  #readMarkup(): boolean {
    const { top } = this;
    let match;
    if (top?.kind === 'code' && this.take(top.closer === '`' ? /`/y : /```/y))
      this.close(top.closer);
    else if ((match = this.take(FENCE)))
      this.open(match[0], 'code', '```', `\`\`\`${match[1] ?? ''}\n`);
    else if (this.take(/`/y)) this.open('`', 'code', '`');
    else if (top && top === this.#quote && this.take(EXPANDABLE_MARK)) this.#closeQuote('||');
    else if ((match = this.take(STYLE))) {
      if (top?.opener === match[0]) this.close(match[0]);
      else this.open(match[0], 'style', match[0]);
    } else if ((match = this.take(/!?\[/y)))
      this.open(match[0], match[0] === '[' ? 'link' : 'emoji', ']');
    else if (top?.closer === ']' && (match = this.take(END_OF_LINK))) {
      top.closer = match[0];
      top.target = match[1]?.replace(EVERY_ESCAPE, '$1');
      this.close(match[0]);
    } else return this.#readLineMarkup();
    return true;
  }

  #readLineMarkup(): boolean {
    if (this.#quote && this.take(/\n>/y)) this.write('\n>', '\n');
    else if (this.take(/\n/y)) {
      this.#closeQuote('');
      this.write('\n');
      return this.#quote === undefined;
    } else if (!this.#isAtLineStart || !this.take(/>/y)) return false;
    else if (this.#quote) this.write('>', '');
    // Only a line break closes a quotation, so one inside a style cannot be closed at a cut.
    else if (this.top) return false;
    else this.#quote = this.open('>', 'style', '');
    return true;
  }

  #closeQuote(mark: string): void {
    if (this.#quote === undefined || this.top !== this.#quote) return;
    this.#quote.closer = mark;
    this.#quote = undefined;
    this.close(mark);
  }
}

function escape(text: string): string {
  return text.replace(/[_*[\]()~`>#+=|{}.!\\-]/g, '\\$&');
}

export const markdownV2: Syntax = {
  parse: (source) => new MarkdownReader(source).parse(),
  escape,
  link: (target) => ({ opener: '[', closer: `](${escape(target)})` }),
  // Two underscores in a row mean underlining, so an empty bold span keeps italics apart from it.
  join: (pieces) =>
    pieces.map((piece, n) => (piece === '_' && pieces[n + 1] === '__' ? '_**' : piece)).join(''),
};
