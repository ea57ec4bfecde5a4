/** Lays a tree out along one string, so that any stretch of that string can be had as a tree. */
import type { MarkdownBlock, MarkdownInline, MarkdownRow } from '../../core/markdown.ts';
import { isBlank, textOf, toPlainText, withAddress } from './runs.ts';

/** Stands for each character of something that is never cut: a link, a row, or code that fits a message. */
const WHOLE = '\0';

export interface Positions {
  /** The visible text, with a line break after each block. */
  readonly plain: string;
  /** The same, with no place to cut in what is kept whole. */
  readonly text: string;
  /** The offsets at which a block begins, each with the number of blocks around it. */
  readonly blockStarts: ReadonlyMap<number, number>;
  readonly slice: (from: number, to: number) => MarkdownBlock[];
}

interface Placed<T> {
  readonly start: number;
  readonly end: number;
  slice(from: number, to: number): T[];
}

/** Whether this would fit a message alone, with the quotes, lists and styles around it. */
type Fits<T> = (node: T) => boolean;
type Block<Type> = MarkdownBlock & { type: Type };

/** The index of the first that ends after `offset`. */
function indexAt(all: readonly Placed<unknown>[], offset: number): number {
  let [low, high] = [0, all.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (all[middle]!.end > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

function sliceAll<T>(all: readonly Placed<T>[], from: number, to: number): T[] {
  const nodes: T[] = [];
  for (let n = indexAt(all, from); n < all.length && all[n]!.start < to; n++) {
    for (const node of all[n]!.slice(from, to)) nodes.push(node);
  }
  return nodes;
}

function toParagraph(row: MarkdownRow): Block<'paragraph'> {
  const bar = { type: 'text', text: ' | ' } as const;
  return { type: 'paragraph', children: row.flatMap((cell, n) => (n > 0 ? [bar, ...cell] : cell)) };
}

class Placer {
  text = '';
  plain = '';
  readonly blockStarts = new Map<number, number>();

  blocks(
    blocks: readonly MarkdownBlock[],
    fits: Fits<MarkdownBlock>,
    depth: number,
  ): Placed<MarkdownBlock>[] {
    return blocks.map((block, n) => {
      // A heading stays with what follows it.
      if (n > 0 && blocks[n - 1]!.type !== 'heading') this.blockStarts.set(this.text.length, depth);
      const placed = this.#block(block, fits, depth);
      if (block.type !== 'quote' && block.type !== 'list') this.#write('\n');
      return placed;
    });
  }

  #block(block: MarkdownBlock, fits: Fits<MarkdownBlock>, depth: number): Placed<MarkdownBlock> {
    switch (block.type) {
      case 'paragraph':
      case 'heading':
        return this.#around(
          this.#inlines(block.children, (node) => fits({ ...block, children: [node] })),
          (children) => (isBlank(textOf(children)) ? [] : [{ ...block, children }]),
        );
      case 'codeBlock':
        if (fits(block)) return this.#whole(block, block.text);
        return this.#characters(block.text, (text) =>
          isBlank(text) ? [] : [{ ...block, text: text.replace(/\n$/, '') }],
        );
      case 'quote':
        return this.#around(
          this.blocks(block.children, (child) => fits({ ...block, children: [child] }), depth + 1),
          (children) => (children.length > 0 ? [{ ...block, children }] : []),
        );
      case 'list':
        return this.#list(block, fits, depth + 1);
      case 'table':
        return this.#table(block, fits);
      case 'rule':
        return this.#whole(block, '-');
    }
  }

  /** The rest of an item that began in an earlier part stands before the list, with no marker. */
  #list(list: Block<'list'>, fits: Fits<MarkdownBlock>, depth: number): Placed<MarkdownBlock> {
    const startAt = (n: number): number | undefined =>
      list.start === undefined ? undefined : list.start + n;
    const items = list.items.map((item, n) => {
      if (n > 0) this.blockStarts.set(this.text.length, depth);
      const start = this.text.length;
      const fitsItem: Fits<MarkdownBlock> = (child) =>
        fits({ ...list, start: startAt(n), items: [{ ...item, children: [child] }] });
      const children = this.blocks(item.children, fitsItem, depth + 1);
      if (children.length === 0) this.#write('-\n');
      const slice = (from: number, to: number): (typeof item)[] => [
        { ...item, children: sliceAll(children, from, to) },
      ];
      return { start, end: children.at(-1)?.end ?? start + 1, slice };
    });
    return {
      ...this.#extent(items),
      slice(from, to) {
        const first = indexAt(items, from);
        const found = sliceAll(items, from, to);
        const rest = found.length > 0 && items[first]!.start < from ? found.shift() : undefined;
        const start = startAt(rest ? first + 1 : first);
        return [
          ...(rest?.children ?? []),
          ...(found.length > 0 ? [{ ...list, start, items: found }] : []),
        ];
      },
    };
  }

  /** A row that is too long for a message becomes a paragraph. */
  #table(table: Block<'table'>, fits: Fits<MarkdownBlock>): Placed<MarkdownBlock> {
    const { header, align } = table;
    const rows = (header ? [header, ...table.rows] : table.rows).map((row, n) => {
      if (n > 0) this.#write('\n');
      const alone: Block<'table'> =
        header && n === 0 ? { ...table, rows: [] } : { type: 'table', align, rows: [row] };
      const paragraph = toParagraph(row);
      return fits(alone)
        ? this.#whole<MarkdownBlock>(alone, toPlainText(paragraph.children))
        : this.#block(paragraph, fits, 0);
    });
    return this.#around(rows, (found) => {
      const blocks: MarkdownBlock[] = [];
      let joined: MarkdownRow[] | undefined;
      for (const block of found) {
        if (block.type === 'table' && joined) joined.push(...block.rows);
        else if (block.type === 'table')
          blocks.push({ ...block, rows: (joined = [...block.rows]) });
        else {
          blocks.push(block);
          joined = undefined;
        }
      }
      return blocks;
    });
  }

  #inlines(nodes: readonly MarkdownInline[], fits: Fits<MarkdownInline>): Placed<MarkdownInline>[] {
    return nodes.flatMap((node): Placed<MarkdownInline> | Placed<MarkdownInline>[] => {
      if ((node.type === 'code' || node.type === 'link') && fits(node)) {
        return this.#whole(node, toPlainText([node]));
      }
      if ('text' in node) return this.#characters(node.text, (text) => [{ ...node, text }]);
      if (node.type !== 'link') {
        return this.#around(
          this.#inlines(node.children, (child) => fits({ ...node, children: [child] })),
          (children) => [{ ...node, children }],
        );
      }
      const { url, children } = node;
      return this.#inlines(
        withAddress(children, url, [{ ...node, children: [{ type: 'text', text: url }] }]),
        fits,
      );
    });
  }

  #write(plain: string, text = plain): void {
    this.plain += plain;
    this.text += text;
  }

  #whole<T>(node: T, shown: string): Placed<T> {
    const start = this.text.length;
    const plain = shown || ' ';
    this.#write(plain, WHOLE.repeat(plain.length));
    return { start, end: this.text.length, slice: () => [node] };
  }

  #characters<T>(text: string, toNodes: (text: string) => T[]): Placed<T> {
    const start = this.text.length;
    this.#write(text);
    return {
      start,
      end: start + text.length,
      slice: (from, to) => toNodes(text.slice(Math.max(0, from - start), to - start)),
    };
  }

  #around<Child, T>(
    children: readonly Placed<Child>[],
    toNodes: (children: Child[]) => T[],
  ): Placed<T> {
    return {
      ...this.#extent(children),
      slice: (from, to) => toNodes(sliceAll(children, from, to)),
    };
  }

  #extent(children: readonly Placed<unknown>[]): { start: number; end: number } {
    const here = this.text.length;
    return { start: children[0]?.start ?? here, end: children.at(-1)?.end ?? here };
  }
}

export function toPositions(
  blocks: readonly MarkdownBlock[],
  fits: Fits<MarkdownBlock>,
): Positions {
  const placer = new Placer();
  const placed = placer.blocks(blocks, fits, 0);
  const { plain, text, blockStarts } = placer;
  return { plain, text, blockStarts, slice: (from, to) => sliceAll(placed, from, to) };
}
