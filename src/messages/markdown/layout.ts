/** Blocks as a flat list, for platforms that cannot nest lists, quotes and code freely. */
import type { MarkdownBlock, MarkdownInline, MarkdownListItem } from '../../core/markdown.ts';
import { alignTable } from './table.ts';

const RULE: readonly MarkdownInline[] = [{ type: 'text', text: '──────────' }];

export interface ItemPlace {
  /** 0 in the outermost list. */
  readonly depth: number;
  /** Absent in a list with bullets. */
  readonly number: number | undefined;
  readonly isTask: boolean;
  /** The width of the markers of the items around this one. */
  readonly indent: number;
}

/** A table has become code, and a rule a line of text. Code and quotes stand outside their list. */
export type Section = {
  /** What separates it from the section before. */
  readonly gap: '' | '\n' | '\n\n';
  /** How many quotes it is in. */
  readonly quotes: number;
  /** Whether the section before is in the same outermost quote. */
  readonly continuesQuote: boolean;
} & (
  | { readonly type: 'code'; readonly text: string; readonly language?: string | undefined }
  | {
      readonly type: 'text';
      readonly children: readonly MarkdownInline[];
      /** The level, if it is a heading. */
      readonly heading?: number | undefined;
      readonly item: ItemPlace | undefined;
      /** Whether the item's marker goes before it. */
      readonly opensItem: boolean;
    }
);

type TextSection = Section & { type: 'text' };

/** An item's blocks. The first is text, which begins with the box of a task. */
export function blocksOfItem({ children, isChecked }: MarkdownListItem): MarkdownBlock[] {
  const [first] = children;
  const hasText = first?.type === 'paragraph' || first?.type === 'heading';
  const text = hasText ? first : ({ type: 'paragraph', children: [] } as const);
  const box =
    isChecked === undefined ? [] : [{ type: 'text', text: isChecked ? '☑ ' : '☐ ' } as const];
  return [{ ...text, children: [...box, ...text.children] }, ...children.slice(hasText ? 1 : 0)];
}

function markerWidth(number: number | undefined): number {
  return number === undefined ? 2 : `${number}. `.length;
}

/** What goes before the first line of a section, and before its other lines. */
export function indentsOf(
  { item, opensItem }: TextSection,
  marker = plainMarker,
): [string, string] {
  if (!item) return ['', ''];
  const rest = ' '.repeat(item.indent + markerWidth(item.number));
  return [opensItem ? ' '.repeat(item.indent) + marker(item) : rest, rest];
}

function plainMarker({ number, depth, isTask }: ItemPlace): string {
  if (number !== undefined) return `${number}. `;
  if (isTask) return '';
  return depth % 2 === 0 ? '• ' : '◦ ';
}

/** The text of a section, in bold if it is a heading. */
export function withBoldHeading({ children, heading }: TextSection): readonly MarkdownInline[] {
  return heading === undefined ? children : [{ type: 'strong', children }];
}

export function toSections(all: readonly MarkdownBlock[]): Section[] {
  const sections: Section[] = [];
  let gap: Section['gap'] = '';
  let continuesQuote = false;

  function add(blocks: readonly MarkdownBlock[], quotes: number, item?: ItemPlace): void {
    for (const [n, block] of blocks.entries()) {
      // Without a blank line, two lists or two quotes in a row would read as one.
      const followsItsKind =
        (block.type === 'list' && blocks[n - 1]?.type === 'list') ||
        (block.type === 'quote' && (sections.at(-1)?.quotes ?? 0) > quotes);
      if (n > 0 && sections.length > 0) gap = item && !followsItsKind ? '\n' : '\n\n';
      if (quotes === 0) continuesQuote = false;
      if (block.type === 'quote') add(block.children, quotes + 1);
      else if (block.type === 'list') addList(block, quotes, item);
      else {
        if (block.type === 'codeBlock' || block.type === 'table') {
          const [text, language] =
            block.type === 'table' ? [alignTable(block)] : [block.text, block.language];
          sections.push({ type: 'code', gap, quotes, continuesQuote, text, language });
        } else {
          const children = block.type === 'rule' ? RULE : block.children;
          const heading = block.type === 'heading' ? block.level : undefined;
          const opensItem = n === 0 && item !== undefined;
          sections.push({
            type: 'text',
            gap,
            quotes,
            continuesQuote,
            children,
            heading,
            item,
            opensItem,
          });
        }
        continuesQuote = quotes > 0;
      }
    }
  }

  function addList(
    list: MarkdownBlock & { type: 'list' },
    quotes: number,
    outer?: ItemPlace,
  ): void {
    for (const [n, item] of list.items.entries()) {
      if (n > 0) gap = '\n';
      add(blocksOfItem(item), quotes, {
        depth: outer ? outer.depth + 1 : 0,
        number: list.start === undefined ? undefined : list.start + n,
        isTask: item.isChecked !== undefined,
        indent: outer ? outer.indent + markerWidth(outer.number) : 0,
      });
    }
  }

  add(all, 0);
  return sections;
}
