/**
 * Discord publishes no grammar. Its clients are built on simple-markdown: at each place the first
 * rule that matches takes its text, and reads the inside of it in the same way. So does this.
 */
import assert from 'node:assert/strict';
import { Reading, type Reader, type Style } from './reading.ts';

const LIVE = /^(?:<(?:[@#/]|t:|a?:\w+:)|@everyone|@here|\|\|[^]+?\|\||__[^]+?__|_[^_]+_\b|:tea:)/;
const STYLES: [Style, RegExp][] = [
  ['emphasis', /^\*(?=\S)((?:\*\*|\\[^]|\s+(?:\\[^]|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)/],
  ['strong', /^\*\*((?:\\[^]|[^\\])+?)\*\*(?!\*)/],
  ['strike', /^~~([^]+?)~~(?!_)/],
];

/** An address gives up a closing bracket that it did not open. */
function bareAddress(source: string): string | undefined {
  const found = /^https?:\/\/[^\s<]+[^<.,:;"'\]\s]/.exec(source)?.[0];
  if (!found) return undefined;
  const closers = /\)*$/.exec(found)![0].length;
  return closers > found.split('(').length - 1 ? found.slice(0, -1) : found;
}

export const readDiscord: Reader = ({ text }) => {
  assert.equal(text, text.trim());
  const reading = new Reading();

  /** Returns how much of `source` it took, which is nothing if no block begins here. */
  function readBlock(source: string, styles: Style[], within: string[]): number {
    assert.doesNotMatch(source, /^ *(?:-# |>>> )/);
    const quote = within.includes('quote') ? null : /^ *> [^\n]*(?:\n *> [^\n]*)*/.exec(source);
    if (quote) read(quote[0].replace(/^ *> /gm, ''), styles, [...within, 'quote']);
    const heading = within.includes('list') ? null : /^ *#{1,3} +([^\n]+?)#*(?=\n|$)/.exec(source);
    if (heading) read(heading[1]!, styles, within);
    const list = /^( *)([*-]|\d+\.) [^]+?(?=\n(?! )(?!\1(?:[*-]|\d+\.) )|$)/.exec(source);
    if (list) {
      const [all, indent, marker] = list as unknown as [string, string, string];
      const start = new RegExp(`^ {${indent.length},${indent.length + 1}}(?:[*-]|\\d+\\.) +`, 'm');
      const outdent = new RegExp(`^ {1,${indent.length + marker.length + 1}}`, 'gm');
      for (const [n, item] of all.split(start).slice(1).entries()) {
        if (marker.length > 1) reading.add(`${Math.max(1, parseInt(marker)) + n}. `);
        read(item.replace(outdent, ''), styles, [...within, 'list']);
      }
    }
    return (quote ?? heading ?? list)?.[0].length ?? 0;
  }

  function readInline(source: string, styles: Style[], within: string[]): number {
    const start = reading.text.length;
    let found: RegExpExecArray | null;
    if ((found = /^```(?:([\w+.#-]+?)\n)?\n*([^\n][^]*?)\n*```/.exec(source))) {
      reading.add(found[2]!);
      reading.blocks.push({ text: found[2]!, language: found[1] });
    } else if ((found = /^(`+)([^]*?[^`])\1(?!`)/.exec(source))) {
      const code = found[2]!.replace(/^ (?= *`)|(` *) $/g, '$1');
      reading.add(code, styles);
      reading.code.push(code);
    } else if (!within.includes('link') && (found = /^\\([^0-9A-Za-z\s])/.exec(source))) {
      reading.add(found[1]!, styles);
    } else if ((found = /^\[([^\]]*)\]\(((?:\([^)]*\)|[^\s\\()])*)\)/.exec(source))) {
      assert.doesNotMatch(found[1]!, /\p{Extended_Pictographic}|:\/\//u);
      read(found[1]!, styles, [...within, 'link']);
      reading.endLink(found[2]!, start);
    }
    if (found) return found[0].length;

    const url = (found = /^<([^: >]+:\/[^ >]+)>/.exec(source))?.[1] ?? bareAddress(source);
    if (url) {
      reading.add(url, styles);
      reading.endLink(url, start);
      return found?.[0].length ?? url.length;
    }
    assert.doesNotMatch(source, LIVE);
    const [longest] = STYLES.map(([style, pattern]) => ({ style, match: pattern.exec(source) }))
      .filter(({ match }) => match)
      .sort((a, b) => b.match![0].length - a.match![0].length);
    if (longest) read(longest.match![1]!, [...styles, longest.style], within);
    else reading.add(source[0]!, styles);
    return longest?.match![0].length ?? 1;
  }

  function read(source: string, styles: Style[], within: string[]): void {
    for (let at = 0; at < source.length;) {
      const rest = source.slice(at);
      const isLineStart = at === 0 || source[at - 1] === '\n';
      at += (isLineStart && readBlock(rest, styles, within)) || readInline(rest, styles, within);
    }
  }

  read(text, [], []);
  return reading;
};
