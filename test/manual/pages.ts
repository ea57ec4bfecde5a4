import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import Slugger from 'github-slugger';
import { marked, type MarkedToken } from 'marked';

const PACKED = /^(README|docs\/[^#]+)\.md(#|$)/;

export interface Snippet {
  /** Its page and the line of its opening fence, as `docs/agents.md:12`. */
  place: string;
  language: string;
  /** The file name that follows the language on the fence, by which others can import it. */
  name: string | undefined;
  code: string;
}

/** The manual's pages, relative to `root`. */
export function listPages(root: string) {
  const docs = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' });
  return [...readdirSync(root), ...docs.map((file) => `docs/${file}`)].filter((file) =>
    file.endsWith('.md'),
  );
}

function tokensOf(text: string) {
  const tokens: MarkedToken[] = [];
  void marked.walkTokens(marked.lexer(text), (token) => void tokens.push(token as MarkedToken));
  return tokens;
}

export function readSnippets(root: string, page: string): Snippet[] {
  const text = readFileSync(join(root, page), 'utf8');
  // Fences open and close by turns, at any indentation.
  const fences = text.split('\n').flatMap((line, at) => (/^[\s>]*```/.test(line) ? [at + 1] : []));
  return tokensOf(text)
    .filter((token) => token.type === 'code')
    .map(({ lang = '', text: code }, index) => {
      const [language = '', name] = lang.split(' ');
      return { place: `${page}:${fences[index * 2]}`, language, name, code };
    });
}

function anchorsOf(file: string) {
  const slugger = new Slugger();
  return tokensOf(readFileSync(file, 'utf8'))
    .filter((token) => token.type === 'heading')
    .map(({ text }) => slugger.slug(text));
}

/** The page's relative links and images that lead to no file, or to no heading in it. */
export function brokenLinks(root: string, page: string) {
  const file = join(root, page);
  return tokensOf(readFileSync(file, 'utf8'))
    .filter((token) => token.type === 'link' || token.type === 'image')
    .filter(({ href }) => {
      if (URL.canParse(href)) return false;
      const [path, anchor] = href.split('#');
      const target = path ? resolve(dirname(file), path) : file;
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    })
    .map(({ href }) => `${page}: ${href}`);
}

/** The page's links that are dead in an installed package, which has only the README and `docs/`. */
export function unpackedLinks(root: string, page: string) {
  return tokensOf(readFileSync(join(root, page), 'utf8'))
    .filter((token) => token.type === 'link')
    .filter(({ href }) => !URL.canParse(href) && !href.startsWith('#'))
    .filter(({ href }) => !PACKED.test(posix.join(dirname(page), href)))
    .map(({ href }) => `${page}: ${href}`);
}
