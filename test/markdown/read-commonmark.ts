import assert from 'node:assert/strict';
import { Marked, type MarkedToken, type Token } from 'marked';
import { Reading, type Reader, type Style } from './reading.ts';

const STYLES = { strong: 'strong', em: 'emphasis', del: 'strike' } as const;
/** ntfy's apps look for no bare address while they read the marks. */
const marked = new Marked({ tokenizer: { url: () => undefined } });

export const readCommonMark: Reader = ({ text }) => {
  assert.equal(text, text.trim());
  const reading = new Reading();

  function read(tokens: readonly Token[], styles: readonly Style[]): void {
    for (const token of tokens as MarkedToken[]) {
      const start = reading.text.length;
      switch (token.type) {
        case 'text':
          if (token.tokens) read(token.tokens, styles);
          else {
            assert.doesNotMatch(token.raw, /&#?\w+;/);
            reading.add(token.raw, styles);
          }
          break;
        case 'escape':
          reading.add(token.text, styles);
          break;
        case 'codespan':
          reading.add(token.text, styles);
          reading.code.push(token.text);
          break;
        case 'code':
          reading.add(token.text);
          reading.blocks.push({ text: token.text, language: token.lang || undefined });
          break;
        case 'strong':
        case 'em':
        case 'del':
          read(token.tokens, [...styles, STYLES[token.type]]);
          break;
        case 'link':
          if (token.raw.startsWith('<')) reading.add(token.text, styles);
          else read(token.tokens, styles);
          reading.endLink(token.href, start);
          break;
        case 'list':
          for (const [n, item] of token.items.entries()) {
            if (token.ordered) reading.add(`${Number(token.start) + n}. `);
            read(item.tokens, styles);
          }
          break;
        case 'paragraph':
        case 'heading':
        case 'blockquote':
          read(token.tokens, styles);
          break;
        default:
          assert.match(token.type, /^(space|br|hr)$/);
          reading.add('\n');
      }
    }
  }

  read(marked.lexer(text), []);
  return reading;
};
