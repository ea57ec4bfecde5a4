/** Markdown as text with entities, so that nothing needs escaping. */
import type { MessageEntity } from '@grammyjs/types';
import type { MarkdownRenderer } from '../../core/markdown.ts';
import {
  indentsOf,
  toSections,
  withBoldHeading,
  type Section,
} from '../../messages/markdown/layout.ts';
import { isBlank, toLines, toRuns, type Run, type Style } from '../../messages/markdown/runs.ts';
import { findMentions } from './mentions.ts';
import { MAX_ENTITIES } from './split.ts';

/** Telegram refuses a message whose entities, link targets included, take about 9,500 bytes. */
const MAX_TARGET_BYTES = 7000;
const STYLES = { strong: 'bold', emphasis: 'italic', strike: 'strikethrough' } as const;
const WORD_JOINER = '\u2060';

/** Telegram refuses a link to anything but a web address with a dot in its host. */
function canLink(url: string): boolean {
  return /^https?:\/\/(?:[^/?#@]*@)?[\p{L}\p{N}_-]+(?:\.[\p{L}\p{N}_-]+)+(?::\d+)?(?:[/?#]|$)/iu.test(
    url,
  );
}

/** Code can neither hold another entity nor lie in one, except a quote. So styles stop at it. */
class Writer {
  #text = '';
  readonly #entities: MessageEntity[] = [];
  /** The text outside links and code, which gets its entities once its mentions are known. */
  readonly #prose: { start: number; end: number; styles: readonly Style[] }[] = [];
  /** The text, with spaces in place of links and code. */
  #proseText = '';
  #quote: MessageEntity | undefined;

  section(section: Section): void {
    this.#write(section.gap);
    const offset = this.#text.length;
    if (section.type === 'code') {
      const { text, language } = section;
      this.#entities.push({ type: 'pre', ...this.#cover(text), ...(language && { language }) });
    } else {
      const quote = '> '.repeat(Math.max(0, section.quotes - 1));
      const [first, rest] = indentsOf(section);
      this.#write(quote + first);
      for (const [n, line] of toLines(toRuns(withBoldHeading(section), canLink)).entries()) {
        if (n > 0) this.#write(`\n${quote}${rest}`);
        for (const run of line) this.#run(run);
      }
    }
    if (section.quotes === 0) return;
    if (!section.continuesQuote || !this.#quote) {
      this.#entities.push((this.#quote = { type: 'blockquote', offset, length: 0 }));
    }
    this.#quote.length = this.#text.length - this.#quote.offset;
  }

  /** Telegram trims the end of a message. It keeps the indent of code at the start. */
  finish(): { text: string; entities: MessageEntity[] } {
    this.#styleProse();
    const text = this.#text.trimEnd();
    const rank = ({ type }: MessageEntity): number => ['text_link', 'blockquote'].indexOf(type);
    const entities = this.#entities
      .map((entity) => ({
        ...entity,
        length: Math.min(entity.length, text.length - entity.offset),
      }))
      .filter(({ offset, length }) => !isBlank(text.slice(offset, offset + length)))
      .sort((a, b) => a.offset - b.offset || b.length - a.length || rank(b) - rank(a));
    return { text, entities };
  }

  #run(run: Run): void {
    if (run.type === 'code') this.#entities.push({ type: 'code', ...this.#cover(run.text) });
    else if (run.type === 'link') {
      const offset = this.#text.length;
      for (const { text, styles } of run.label) {
        // A label cannot hold code, so an invisible character breaks its mentions.
        const range = this.#cover(text.replace(/@(?=\S|$)/g, `@${WORD_JOINER}`));
        this.#style([...new Set([...run.styles, ...styles])], range);
      }
      this.#entities.push({
        type: 'text_link',
        offset,
        length: this.#text.length - offset,
        url: run.url,
      });
    } else this.#write(run.text, run.styles);
  }

  #write(text: string, styles: readonly Style[] = []): void {
    const start = this.#text.length;
    const last = this.#prose.at(-1);
    if (last?.end === start && last.styles.join() === styles.join()) last.end += text.length;
    else this.#prose.push({ start, end: start + text.length, styles });
    this.#text += text;
    this.#proseText += text;
  }

  #cover(text: string): { offset: number; length: number } {
    const offset = this.#text.length;
    this.#text += text;
    this.#proseText += ' '.repeat(text.length);
    return { offset, length: text.length };
  }

  #style(styles: readonly Style[], range: { offset: number; length: number }): void {
    for (const style of styles) this.#entities.push({ type: STYLES[style], ...range });
  }

  /** Each mention becomes code, in which Telegram finds none. */
  #styleProse(): void {
    const isMention = new Uint8Array(this.#text.length);
    // Code that touches an address can change where Telegram takes it to end, so both readings count.
    for (const text of new Set([this.#text, this.#proseText])) {
      for (const { start, end } of findMentions(text)) {
        if (this.#proseText[start] === '@') isMention.fill(1, start, end);
      }
    }
    for (const { start, end, styles } of this.#prose) {
      for (let offset = start; offset < end;) {
        const change = isMention.subarray(offset, end).indexOf(isMention[offset] ? 0 : 1);
        const range = { offset, length: change < 0 ? end - offset : change };
        if (isMention[offset]) this.#entities.push({ type: 'code', ...range });
        else this.#style(styles, range);
        offset += range.length;
      }
    }
  }
}

export const markdown: MarkdownRenderer = {
  render(blocks) {
    const writer = new Writer();
    for (const section of toSections(blocks)) writer.section(section);
    const { text, entities } = writer.finish();
    return { text, formatting: { entities } };
  },

  fits({ text, formatting }, max) {
    const entities = formatting.entities as MessageEntity[];
    if (text.length > max || entities.length > MAX_ENTITIES) return false;
    const targets = entities.map((entity) => {
      if (entity.type === 'pre') return entity.language ?? '';
      return entity.type === 'text_link' ? entity.url : '';
    });
    return Buffer.byteLength(targets.join('')) <= MAX_TARGET_BYTES;
  },
};
