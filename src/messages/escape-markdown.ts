/**
 * Makes text that someone else wrote safe to put in `markdown`, where it shows exactly as it is.
 * Do not put it between backticks, where nothing is unescaped.
 */
export function escapeMarkdown(text: string): string {
  // Line breaks and outer spaces would end a bold span or begin a block, so they are entities too.
  return text.replace(/[!-/:-@[-`{-~]|[\t\n\r]|^\s|\s$/g, (found) =>
    /\s/.test(found) ? `&#${found.charCodeAt(0)};` : `\\${found}`,
  );
}
