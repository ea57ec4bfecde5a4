/** Whitespace would end a bold span or begin a block, and a table takes `\\|` for an escaped bar. */
const NEEDS_ENTITY = /[\s\\]/;

/**
 * Makes text that someone else wrote safe to put in `markdown`, where none of it is read as markup.
 * A platform may drop its blank lines and indentation. Do not put it in code, where nothing is unescaped.
 */
export function escapeMarkdown(text: string): string {
  return text
    .replace(/\r\n?|\v/g, '\n')
    .replace(/[!-/:-@[-`{-~]|[\t\n]|^\s|\s$/g, (found) =>
      NEEDS_ENTITY.test(found) ? `&#${found.charCodeAt(0)};` : `\\${found}`,
    );
}
