/** Turns the parser's inline tokens into the tree. */
import type { Token } from 'markdown-it';
import type { MarkdownInline } from '../../core/markdown.ts';
import { isLinkable } from './addresses.ts';
import { isBlank, textOf, withAddress, type Style } from './runs.ts';

const STYLES: Readonly<Record<string, Style>> = { strong: 'strong', em: 'emphasis', s: 'strike' };

function append(nodes: MarkdownInline[], added: readonly MarkdownInline[]): void {
  for (const node of added) {
    const last = nodes.at(-1);
    if (node.type === 'text' && last?.type === 'text') {
      nodes[nodes.length - 1] = { type: 'text', text: last.text + node.text };
    } else if (('text' in node ? node.text : node.children).length > 0) nodes.push(node);
  }
}

function toLink(url: string, label: MarkdownInline[]): MarkdownInline[] {
  const children: MarkdownInline[] = isBlank(textOf(label)) ? [{ type: 'text', text: url }] : label;
  return isLinkable(url) ? [{ type: 'link', url, children }] : withAddress(children, url, []);
}

/** A style inside itself changes nothing and is left out, so the tree is shallow whatever the text. */
export function toInlines(all: readonly Token[]): MarkdownInline[] {
  const styles = new Set<Style>();
  /** The addresses of the images inside the link that is being read. They follow it. */
  let images: string[] | undefined;

  function readLink(url: string, tokens: Iterator<Token>): MarkdownInline[] {
    if (images) return read(tokens);
    const inside: string[] = (images = []);
    const nodes = toLink(url, read(tokens));
    images = undefined;
    for (const image of inside) {
      if (image === '' || image === url) continue;
      nodes.push({ type: 'text', text: ' (' }, ...toLink(image, []), { type: 'text', text: ')' });
    }
    return nodes;
  }

  function readToken(token: Token, rest: Iterator<Token>): MarkdownInline[] {
    const text = token.content;
    switch (token.type) {
      case 'softbreak':
      case 'hardbreak':
        return [{ type: 'text', text: '\n' }];
      case 'code_inline':
        return [{ type: 'code', text }];
      case 'address':
        return images ? [{ type: 'text', text }] : toLink(text, []);
      case 'link_open':
        return readLink(String(token.attrGet('href')), rest);
      case 'image':
        images?.push(String(token.attrGet('src')));
        return readLink(String(token.attrGet('src')), token.children!.values());
      default:
        return [{ type: 'text', text: text === '\r' ? '\n' : text }];
    }
  }

  /** Reads up to the token that closes the present style or link. */
  function read(tokens: Iterator<Token>): MarkdownInline[] {
    const nodes: MarkdownInline[] = [];
    let repeats = 0;
    for (let next = tokens.next(); !next.done; next = tokens.next()) {
      const token = next.value;
      const style = STYLES[token.tag];
      if (token.nesting < 0) {
        if (repeats-- === 0) break;
      } else if (!style) append(nodes, readToken(token, tokens));
      else if (styles.has(style)) repeats++;
      else {
        styles.add(style);
        append(nodes, [{ type: style, children: read(tokens) }]);
        styles.delete(style);
      }
    }
    return nodes;
  }

  return read(all.values());
}
