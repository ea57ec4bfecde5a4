/** Inline Markdown as a flat list, which is easier to render than the tree. */
import type { MarkdownInline } from '../../core/markdown.ts';
import { isLinkable } from './addresses.ts';

export type Style = 'strong' | 'emphasis' | 'strike';

/** Text that has the same styles throughout. An `address` is a link that shows its own address. */
export type Run = { readonly text: string; readonly styles: readonly Style[] } & (
  | { readonly type: 'text' | 'code' | 'address' }
  /** The runs of `label` have only the styles that begin inside the link. */
  | { readonly type: 'link'; readonly url: string; readonly label: readonly Run[] }
);

/** Whether the platform can show this label as a link to this address. */
export type CanLink = (url: string, label: string) => boolean;

/** Platforms refuse a message of nothing but spaces and invisible characters. */
export function isBlank(text: string): boolean {
  return !/[^\s\u200b-\u200f\u2060]/.test(text);
}

export function textOf(nodes: readonly MarkdownInline[]): string {
  return nodes.map((node) => ('text' in node ? node.text : textOf(node.children))).join('');
}

/** `label (url)`, or the label alone if it already shows the address. `address` is `url` as a link, if it can be one. */
export function withAddress(
  label: readonly MarkdownInline[],
  url: string,
  address: readonly MarkdownInline[],
): MarkdownInline[] {
  const text = textOf(label);
  if (url === '' || url === text || url === `mailto:${text}`) return [...label];
  const shown = address.length > 0 ? address : [{ type: 'text', text: url } as const];
  return [...label, { type: 'text', text: ' (' }, ...shown, { type: 'text', text: ')' }];
}

export function hasSameStyles(a: Pick<Run, 'styles'>, b: Pick<Run, 'styles'>): boolean {
  return a.styles.length === b.styles.length && a.styles.every((style) => b.styles.includes(style));
}

export function toRuns(all: readonly MarkdownInline[], canLink: CanLink): Run[] {
  const runs: Run[] = [];

  function add(nodes: readonly MarkdownInline[], styles: readonly Style[]): void {
    for (const node of nodes) {
      if ('text' in node) {
        const last = runs.at(-1);
        if (last?.type === node.type && hasSameStyles(last, { styles })) {
          runs[runs.length - 1] = { type: node.type, text: last.text + node.text, styles };
        } else if (node.text !== '') runs.push({ type: node.type, text: node.text, styles });
      } else if (node.type === 'link') addLink(node.url, node.children, styles);
      else add(node.children, styles.includes(node.type) ? styles : [...styles, node.type]);
    }
  }

  function addLink(url: string, label: readonly MarkdownInline[], styles: readonly Style[]): void {
    const text = textOf(label);
    const isSafe = isLinkable(url);
    if (isSafe && text === url) runs.push({ type: 'address', text, styles });
    else if (isSafe && canLink(url, text)) {
      runs.push({ type: 'link', text, url, label: toRuns(label, canLink), styles });
    } else {
      const address = { type: 'link', url, children: [{ type: 'text', text: url }] } as const;
      add(withAddress(label, url, [address]), styles);
    }
  }

  add(all, []);
  return runs;
}

/** A label without its styles. */
export function withoutStyles(label: readonly Run[]): Run[] {
  const nodes = label.map(
    ({ type, text }) => ({ type: type === 'code' ? type : 'text', text }) as const,
  );
  return toRuns(nodes, () => false);
}

/** The text without styles, and with each link as `label (url)`. */
export function toPlainText(nodes: readonly MarkdownInline[]): string {
  return toRuns(nodes, () => false)
    .map(({ text }) => text)
    .join('');
}

/** Splits runs at their line breaks. Blank lines and the spaces around each line are left out. */
export function toLines(runs: readonly Run[]): Run[][] {
  const lines: Run[][] = [[]];
  for (const run of runs) {
    if (run.type === 'link' || !run.text.includes('\n')) {
      lines.at(-1)!.push(run);
      continue;
    }
    for (const [n, text] of run.text.split('\n').entries()) {
      if (n > 0) lines.push([]);
      if (text !== '') lines.at(-1)!.push({ type: run.type, text, styles: run.styles });
    }
  }
  return lines.map((line) => trimRuns(line)[1]).filter((line) => line.length > 0);
}

/** The white space before the runs, the runs without it, and the white space after them. */
export function trimRuns(runs: readonly Run[]): [string, Run[], string] {
  const shows = ({ type, text }: Run): boolean => type !== 'text' || text.trim() !== '';
  const join = (spaces: readonly Run[]): string => spaces.map(({ text }) => text).join('');
  const [first, last] = [runs.findIndex(shows), runs.findLastIndex(shows)];
  if (first < 0) return [join(runs), [], ''];
  let [before, after] = [join(runs.slice(0, first)), join(runs.slice(last + 1))];
  const kept = runs.slice(first, last + 1).map((run, n) => {
    if (run.type !== 'text') return run;
    let { text } = run;
    if (n === 0) {
      before += text.slice(0, text.length - text.trimStart().length);
      text = text.trimStart();
    }
    if (n === last - first) {
      after = text.slice(text.trimEnd().length) + after;
      text = text.trimEnd();
    }
    return { type: run.type, text, styles: run.styles };
  });
  return [before, kept, after];
}
