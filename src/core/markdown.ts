/** Markdown as a tree, and the port by which an adapter renders it. */

export type MarkdownInline =
  /** A line break is `\n`. */
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'code'; readonly text: string }
  | {
      readonly type: 'strong' | 'emphasis' | 'strike';
      readonly children: readonly MarkdownInline[];
    }
  | { readonly type: 'link'; readonly url: string; readonly children: readonly MarkdownInline[] };

export interface MarkdownListItem {
  readonly children: readonly MarkdownBlock[];
  /** Set for a task. */
  readonly isChecked?: boolean | undefined;
  /** The item began in an earlier message, which showed its bullet or number. */
  readonly isContinued?: boolean | undefined;
}

/** The cells of one row. All rows of a table have the same number. */
export type MarkdownRow = readonly (readonly MarkdownInline[])[];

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
  /** The first row is the header. `align` has an entry for each column. */
  | {
      readonly type: 'table';
      readonly align: readonly ('left' | 'center' | 'right')[];
      readonly rows: readonly MarkdownRow[];
    }
  | { readonly type: 'rule' };

/** One message's worth of Markdown, in a platform's own form. */
export interface Rendered {
  text: string;
  /** JSON that the adapter needs besides the text, such as Telegram's entities. It may be empty. */
  formatting: Record<string, unknown>;
}

export interface MarkdownRenderer {
  render(blocks: readonly MarkdownBlock[]): Rendered;
  /** Whether one message takes it, with `max` units of text. Default: its text is within `limits.text`. */
  fits?(rendered: Rendered, max: number): boolean;
}
