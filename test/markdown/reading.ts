import type { Rendered } from '../../src/core/markdown.ts';

/** What a person gets from one message. */
export class Reading {
  /** The text, with each item's number, and with the hidden address of a link after its label. */
  text = '';
  /** The addresses that can be opened. */
  readonly links: string[] = [];
  readonly code: string[] = [];
  readonly blocks: { text: string; language: string | undefined }[] = [];
  readonly styled = { strong: '', emphasis: '', strike: '' };

  add(text: string, styles: readonly Style[] = []): void {
    this.text += text;
    for (const style of new Set(styles)) this.styled[style] += text;
  }

  /** Call it once the label is added. `start` is the length that `text` had before. */
  endLink(url: string, start: number): void {
    this.links.push(url);
    const label = this.text.slice(start).replace(/[\u200b\u2060]/g, '');
    if (url !== label && url !== `mailto:${label}`) this.text += ` (${url})`;
  }
}

export type Style = keyof Reading['styled'];

/** Reads a message as its platform would, and throws at anything malformed or live, such as a mention. */
export type Reader = (rendered: Rendered) => Reading;
