/** Turns the parser's block tokens into the tree. Blocks that would show nothing are left out. */
import type { Token } from 'markdown-it';
import type { MarkdownBlock, MarkdownInline, MarkdownListItem } from '../../core/markdown.ts';
import { isBlank, textOf } from './runs.ts';
import { toInlines } from './to-inlines.ts';

const TASK = /^\[([ xX])\](?:[ \t\n]+|$)/;
const LANGUAGE = /^\s*([\w+#.-]{1,32})(?![\w+#.-])/;

function alignmentOf(cell: Token): 'left' | 'center' | 'right' {
  const style = cell.attrGet('style');
  if (style === 'text-align:right') return 'right';
  return style === 'text-align:center' ? 'center' : 'left';
}

export function toBlocks(
  tokens: readonly Token[],
  readInline: (token: Token) => Token[],
): MarkdownBlock[] {
  let at = 0;

  /** Calls `read` for each token up to the one that closes the present block. */
  function readChildren<T>(read: (token: Token) => T | undefined): T[] {
    const children: T[] = [];
    for (let token = tokens[at++]; token && token.nesting >= 0; token = tokens[at++]) {
      const child = read(token);
      if (child !== undefined) children.push(child);
    }
    return children;
  }

  function readText(): MarkdownInline[] {
    return readChildren((token) => toInlines(readInline(token)))[0] ?? [];
  }

  function readItem(): MarkdownListItem {
    const text = tokens[at]?.type === 'paragraph_open' ? tokens[at + 1] : undefined;
    const task = text && TASK.exec(text.content);
    if (!task) return { children: readChildren(readBlock) };
    text.content = text.content.slice(task[0].length);
    return { isChecked: task[1] !== ' ', children: readChildren(readBlock) };
  }

  function readTable(): MarkdownBlock | undefined {
    const align: ReturnType<typeof alignmentOf>[] = [];
    const readCell = (cell: Token): MarkdownInline[] => {
      if (cell.type === 'th_open') align.push(alignmentOf(cell));
      return readText();
    };
    const all = readChildren(() => readChildren(() => readChildren(readCell))).flat();
    if (all.every((row) => isBlank(textOf(row.flat())))) return undefined;
    return { type: 'table', align, header: all[0], rows: all.slice(1) };
  }

  function readBlock(token: Token): MarkdownBlock | undefined {
    switch (token.type) {
      case 'paragraph_open':
      case 'heading_open': {
        const children = readText();
        if (isBlank(textOf(children))) return undefined;
        return token.type === 'paragraph_open'
          ? { type: 'paragraph', children }
          : { type: 'heading', level: Number(token.tag.slice(1)), children };
      }
      case 'fence':
      case 'code_block': {
        if (isBlank(token.content)) return undefined;
        const text = token.content.replace(/\n$/, '');
        const language = LANGUAGE.exec(token.info)?.[1];
        return { type: 'codeBlock', text, ...(language && { language }) };
      }
      case 'blockquote_open': {
        const children = readChildren(readBlock);
        return children.length > 0 ? { type: 'quote', children } : undefined;
      }
      case 'bullet_list_open':
        return { type: 'list', items: readChildren(readItem) };
      case 'ordered_list_open':
        return {
          type: 'list',
          start: Number(token.attrGet('start') ?? 1),
          items: readChildren(readItem),
        };
      case 'table_open':
        return readTable();
      case 'hr':
        return { type: 'rule' };
      default:
        return undefined;
    }
  }

  return readChildren(readBlock);
}
