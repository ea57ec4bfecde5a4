/** Markdown as one `rich_text` block, in which text is only ever text. */
import type {
  RichTextBlock,
  RichTextLink,
  RichTextList,
  RichTextSection,
  RichTextText,
} from '@slack/types';
import type { MarkdownRenderer } from '../../core/markdown.ts';
import { sizeOf } from '../../messages/chunk.ts';
import {
  toSections,
  withBoldHeading,
  type ItemPlace,
  type Section,
} from '../../messages/markdown/layout.ts';
import { plainRenderer } from '../../messages/markdown/plain.ts';
import { toRuns, trimRuns, type Run, type Style } from '../../messages/markdown/runs.ts';
import { TEXT_LIMIT } from './text.ts';

/** Slack states no limit, but answers `msg_blocks_too_long` from about 13,000 characters, structure included. */
const MAX_BLOCKS_LENGTH = 12_000;
const MAX_URL_LENGTH = 3000;
const MAX_INDENT = 8;
const STYLES = { strong: 'bold', emphasis: 'italic', strike: 'strike' } as const;

type Element = RichTextText | RichTextLink;
/** Slack's reference has `offset`, the number of items before this list, though its types lack it. */
type List = RichTextList & { offset?: number };
type Part = Exclude<RichTextBlock['elements'][number], RichTextList> | List;

const plain = (text: string): RichTextText => ({ type: 'text', text });

function styleOf(styles: readonly Style[], isCode: boolean): Pick<Element, 'style'> {
  const names = [...styles.map((style) => STYLES[style]), ...(isCode ? ['code'] : [])];
  return names.length > 0 ? { style: Object.fromEntries(names.map((name) => [name, true])) } : {};
}

function toElements(run: Run): Element[] {
  const { type, text, styles } = run;
  if (type === 'link') {
    return run.label.map((part) => ({
      type: 'link',
      url: run.url,
      text: part.text,
      ...styleOf([...styles, ...part.styles], part.type === 'code'),
    }));
  }
  const style = styleOf(styles, type === 'code');
  return type === 'address' && text.length <= MAX_URL_LENGTH
    ? [{ type: 'link', url: text, ...style }]
    : [{ ...plain(text), ...style }];
}

function append(to: Pick<RichTextSection, 'elements'>, elements: readonly Element[]): void {
  for (const element of elements) {
    const last = to.elements.at(-1);
    if (last?.type === 'text' && element.type === 'text' && !last.style && !element.style) {
      last.text += element.text;
    } else if (element.text !== '') to.elements.push(element);
  }
}

function addItem(
  parts: Part[],
  { depth, number }: ItemPlace,
  item: RichTextSection,
  section: Section,
): void {
  const list: List = {
    type: 'rich_text_list',
    style: number === undefined ? 'bullet' : 'ordered',
    indent: Math.min(depth, MAX_INDENT),
    ...(number !== undefined && number > 1 && { offset: number - 1 }),
    ...(section.quotes > 0 && { border: 1 }),
    elements: [item],
  };
  const last = parts.at(-1);
  const continues =
    last?.type === 'rich_text_list' &&
    section.gap === '\n' &&
    last.style === list.style &&
    last.indent === list.indent &&
    last.border === list.border &&
    (number === undefined || (last.offset ?? 0) + last.elements.length + 1 === number);
  if (continues) last.elements.push(item);
  else parts.push(list);
}

function toParts(sections: readonly Section[]): Part[] {
  const parts: Part[] = [];
  /** The text that was written last, which the next section joins if it is in the same item and quote. */
  let open:
    | { text: Pick<RichTextSection, 'elements'>; item: ItemPlace | undefined; isQuote: boolean }
    | undefined;
  for (const section of sections) {
    const isQuote = section.quotes > 0;
    if (section.type === 'code') {
      const { text, language } = section;
      const border = isQuote && ({ border: 1 } as const);
      parts.push({
        type: 'rich_text_preformatted',
        elements: [plain(text)],
        ...(language && { language }),
        ...border,
      });
      open = undefined;
      continue;
    }
    const { item, opensItem, gap } = section;
    const [, runs] = trimRuns(
      toRuns(withBoldHeading(section), (url) => url.length <= MAX_URL_LENGTH),
    );
    // Quotes do not nest, so the inner ones show their marks. Nor can a list count from 0.
    const isZero = opensItem && item?.number === 0;
    const marks = '> '.repeat(Math.max(0, section.quotes - 1)) + (isZero ? '0. ' : '');
    const elements = [plain(marks), ...runs.flatMap(toElements)];
    if (
      open &&
      open.item === item &&
      (isQuote ? section.continuesQuote && open.isQuote : !open.isQuote)
    ) {
      append(open.text, [plain(gap), ...elements]);
      continue;
    }
    const text: RichTextSection = { type: 'rich_text_section', elements: [] };
    // Slack leaves no room below a list.
    if (!item && !isQuote && gap === '\n\n' && parts.at(-1)?.type === 'rich_text_list')
      append(text, [plain('\n')]);
    append(text, runs.length > 0 ? elements : [plain(marks || ' ')]);
    if (item && opensItem && !isZero) addItem(parts, item, text, section);
    else parts.push(isQuote ? { type: 'rich_text_quote', elements: text.elements } : text);
    open = { text, item, isQuote };
  }
  return parts;
}

export const markdown: MarkdownRenderer = {
  render(blocks) {
    const block: RichTextBlock = { type: 'rich_text', elements: toParts(toSections(blocks)) };
    return { text: plainRenderer.render(blocks).text, formatting: { blocks: [block] } };
  },

  fits: ({ text, formatting }, max) =>
    sizeOf(text, TEXT_LIMIT) <= max &&
    Buffer.byteLength(JSON.stringify(formatting.blocks)) <= MAX_BLOCKS_LENGTH,
};
