/**
 * Markdown as a tree, and the port by which an adapter renders it. Quotes and lists nest at most 16
 * deep, so a renderer may recurse.
 */

/** A run of text within a block. */
export type MarkdownInline =
  /** A line break is `\n`. */
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'code'; readonly text: string }
  | {
      readonly type: 'strong' | 'emphasis' | 'strike';
      readonly children: readonly MarkdownInline[];
    }
  /** A bare address has itself as its text. Links do not nest. */
  | { readonly type: 'link'; readonly url: string; readonly children: readonly MarkdownInline[] };

export interface MarkdownListItem {
  readonly children: readonly MarkdownBlock[];
  /** Set for a task. */
  readonly isChecked?: boolean | undefined;
}

/** The cells of one row. All rows of a table have the same number. */
export type MarkdownRow = readonly (readonly MarkdownInline[])[];

/** One block of parsed Markdown. */
export type MarkdownBlock =
  | { readonly type: 'paragraph'; readonly children: readonly MarkdownInline[] }
  /** `level` is 1 to 6. */
  | {
      readonly type: 'heading';
      readonly level: number;
      readonly children: readonly MarkdownInline[];
    }
  | { readonly type: 'codeBlock'; readonly text: string; readonly language?: string | undefined }
  | { readonly type: 'quote'; readonly children: readonly MarkdownBlock[] }
  /** `start` is the number of the first item. A list without one has bullets. */
  | {
      readonly type: 'list';
      readonly start?: number | undefined;
      readonly items: readonly MarkdownListItem[];
    }
  /** `align` has an entry for each column. The later parts of a split table have no `header`. */
  | {
      readonly type: 'table';
      readonly align: readonly ('left' | 'center' | 'right')[];
      readonly header?: MarkdownRow | undefined;
      readonly rows: readonly MarkdownRow[];
    }
  | { readonly type: 'rule' };

/** One message's worth of Markdown, in a platform's own form. */
export interface Rendered {
  text: string;
  /** JSON that the adapter needs besides the text, such as Telegram's entities. It may be empty. */
  formatting: Record<string, unknown>;
}

/** Turns Markdown into a platform's own form. Text in the tree is literal, so it must be escaped. */
export interface MarkdownRenderer {
  /** Called many times for a long text, to find where to split it, so it must have no effects. */
  render(blocks: readonly MarkdownBlock[]): Rendered;
  /** Whether one message takes it, with `max` units of text. Default: its text is within `limits.text`. */
  fits?(rendered: Rendered, max: number): boolean;
}
