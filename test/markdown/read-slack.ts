import assert from 'node:assert/strict';
import type { RichTextBlock, RichTextElement } from '@slack/types';
import { Reading, type Reader } from './reading.ts';

export const readSlack: Reader = ({ formatting }) => {
  const reading = new Reading();

  function read(elements: readonly RichTextElement[]): void {
    assert(elements.length > 0);
    let linkStart = reading.text.length;
    for (const [n, element] of elements.entries()) {
      assert(element.type === 'text' || element.type === 'link');
      const text = element.text ?? (element.type === 'link' ? element.url : '');
      const { bold, italic, strike, code } = element.style ?? {};
      assert.notEqual(text, '');
      reading.add(
        text,
        [bold && 'strong', italic && 'emphasis', strike && 'strike'].filter(
          (style) => !!style,
        ) as [],
      );
      if (code) reading.code.push(text);
      // A label with several styles is several elements.
      const next = elements[n + 1];
      if (element.type === 'link') {
        if (element.text && next?.type === 'link' && next.text && next.url === element.url)
          continue;
        reading.endLink(element.url, linkStart);
      }
      linkStart = reading.text.length;
    }
    reading.add('\n');
  }

  for (const block of formatting.blocks as RichTextBlock[]) {
    assert.equal(block.type, 'rich_text');
    assert(block.elements.length > 0);
    for (const part of block.elements) {
      if (part.type === 'rich_text_list') {
        const { offset = 0, indent = 0 } = part as { offset?: number; indent?: number };
        assert(offset >= 0 && indent <= 8);
        for (const [n, item] of part.elements.entries()) {
          if (part.style === 'ordered') reading.add(`${offset + n + 1}. `);
          read(item.elements);
        }
      } else read(part.elements);
      if (part.type === 'rich_text_preformatted') {
        reading.blocks.push({
          text: part.elements.map(({ text }) => text).join(''),
          language: part.language,
        });
      }
    }
  }
  return reading;
};
