import { z } from 'zod';
import { OptionsError, parseOptions, strictOptions } from '../core/options.ts';
import { hrefOf, tokenize } from './plain-text-tokens.ts';

export interface PlainTextOptions {
  /** `markdown` writes `**bold**` and `~~struck~~`. Default `plain`: `*bold*` and `~struck~`. */
  style?: 'plain' | 'markdown' | undefined;
}

const optionsSchema = strictOptions({ style: z.enum(['plain', 'markdown']).default('plain') });

const HEADINGS = ['h1', 'h2', 'h3', 'h4', 'h5', 'h6'];
const LISTS = ['ul', 'ol'];

function markers(bold: string, struck: string): Map<string, string> {
  return new Map([
    ...['b', 'strong', ...HEADINGS].map((name) => [name, bold] as const),
    ...['s', 'strike', 'del'].map((name) => [name, struck] as const),
    ['i', '_'],
    ['em', '_'],
    ['code', '`'],
  ]);
}

const MARKERS = { plain: markers('*', '~'), markdown: markers('**', '~~') };

/**
 * Rewrites HTML formatting as the markers that chat platforms know, in linear time.
 *
 * Markdown code, entities and whatever is not an HTML element stay as they are, so the result is
 * not safe to embed as HTML.
 */
export function sanitizeForPlainText(text: string, options: PlainTextOptions = {}): string {
  if (typeof text !== 'string') {
    throw new OptionsError(`sanitizeForPlainText: text must be a string, not ${typeof text}.`);
  }
  const { style } = parseOptions('sanitizeForPlainText', optionsSchema, options);
  const writer = new PlainTextWriter(MARKERS[style]);
  for (const token of tokenize(text)) {
    if ('text' in token) writer.write(token.text, token.kind === 'code');
    else if (token.kind === 'open') writer.open(token.name, token.attributes);
    else writer.close(token.name);
  }
  return writer.finish();
}

interface OpenElement {
  name: string;
  /** The piece kept for its opening marker, filled in once it proves to be paired and not empty. */
  slot: number;
}

/** Stands for the spaces of an empty element, which are dropped unless they separate two words. */
const GAP = Symbol('gap');

class PlainTextWriter {
  readonly #markers: ReadonlyMap<string, string>;
  readonly #pieces: (string | typeof GAP | { code: string })[] = [];
  readonly #stack: OpenElement[] = [];
  readonly #openCounts = new Map<string, number>();
  /** The pieces that hold each marker, so that bold within bold is marked once. */
  readonly #marked = new Map<string, number[]>();
  #link: { slot: number; address: string; text: string } | undefined;
  /** The last pieces that hold something visible, and a newline. */
  #lastVisible = -1;
  #lastNewline = -1;
  #lastItemEnd = -1;

  constructor(markers: ReadonlyMap<string, string>) {
    this.#markers = markers;
  }

  write(text: string, isCode = false): void {
    const index = this.#pieces.push(isCode ? { code: text } : text) - 1;
    if (/\S/.test(text)) this.#lastVisible = index;
    if (text.includes('\n')) this.#lastNewline = index;
    if (this.#link !== undefined) this.#link.text += text;
  }

  open(name: string, attributes: string): void {
    if (name === 'br' || name === 'p' || name === 'div' || HEADINGS.includes(name))
      this.write('\n');
    // HTML lets the next link or item end the one before.
    if (name === 'a' || (name === 'li' && this.#stack.at(-1)?.name === 'li')) this.close(name);
    const isList = LISTS.includes(name);
    if (isList && this.#openCounts.get('li') && this.#lastVisible > this.#lastNewline)
      this.write('\n');
    if (!this.#markers.has(name) && !isList && name !== 'a' && name !== 'li') return;

    const slot = this.#pieces.push('') - 1;
    this.#stack.push({ name, slot });
    this.#openCounts.set(name, (this.#openCounts.get(name) ?? 0) + 1);
    if (name === 'a') this.#link = { slot, address: hrefOf(attributes) ?? '', text: '' };
  }

  close(name: string): void {
    if (this.#openCounts.get(name)) while (this.#pop(name) !== name);
    if (name === 'p' || name === 'div' || HEADINGS.includes(name)) this.write('\n');
  }

  finish(): string {
    while (this.#stack.length > 0) this.#pop();
    const output: string[] = [];
    let prose: string[] = [];
    let last = '';
    let hasGap = false;
    for (const piece of this.#pieces) {
      if (piece === GAP) hasGap = true;
      else if (piece !== '') {
        const text = typeof piece === 'string' ? piece : piece.code;
        if (hasGap && /^\S\S$/.test(last.slice(-1) + text[0])) prose.push(' ');
        [last, hasGap] = [text, false];
        if (typeof piece === 'string') prose.push(text);
        else {
          output.push(collapseNewlines(prose.join('')), text);
          prose = [];
        }
      }
    }
    return output.join('') + collapseNewlines(prose.join(''));
  }

  /** Ends the innermost element. It is paired if `closing` is its name. */
  #pop(closing?: string): string {
    const { name, slot } = this.#stack.pop()!;
    this.#openCounts.set(name, this.#openCounts.get(name)! - 1);
    const marker = name === closing ? this.#markers.get(name) : undefined;
    const isEmpty = this.#lastVisible < slot;
    if (name === 'a') this.#endLink();
    else if (name === 'li' && !isEmpty) this.#endItem(slot);
    else if (marker !== undefined && !isEmpty) this.#mark(slot, marker);
    else if (marker !== undefined && this.#lastNewline < slot) {
      if (this.#pieces.splice(slot).some((piece) => piece !== '')) this.#pieces.push(GAP);
    }
    return name;
  }

  #mark(slot: number, marker: string): void {
    const marked = this.#marked.get(marker) ?? [];
    while ((marked.at(-1) ?? -1) > slot) this.#pieces[marked.pop()!] = '';
    this.#pieces[slot] = marker;
    marked.push(slot, this.#pieces.push(marker) - 1);
    this.#marked.set(marker, marked);
  }

  #endItem(slot: number): void {
    this.#pieces[slot] = '• ';
    // An item that ends in a list has had its newline.
    if (this.#lastItemEnd > this.#lastVisible) return;
    this.write('\n');
    this.#lastItemEnd = this.#lastNewline;
  }

  #endLink(): void {
    const { slot, address, text } = this.#link!;
    this.#link = undefined;
    if (address === '' || address === text.trim()) return;
    this.write(this.#lastVisible < slot ? address : ` (${address})`);
  }
}

function collapseNewlines(text: string): string {
  return text.replaceAll(/[\r\n]{3,}/g, (run) => /^((?:\r*\n){2})\r*\n/.exec(run)?.[1] ?? run);
}
