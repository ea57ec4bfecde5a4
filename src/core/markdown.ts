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

export type MarkdownBlock = {
  readonly type: 'paragraph';
  readonly children: readonly MarkdownInline[];
};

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
