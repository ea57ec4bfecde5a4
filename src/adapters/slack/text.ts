/** Slack's text, in which `<…>` is a mention or a link and three characters are escaped. */
import type { TextLimit } from '../../core/outbound.ts';

const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };
const UNESCAPES = Object.fromEntries(Object.entries(ESCAPES).map((pair) => pair.toReversed()));

/** An edit takes 4,000 characters. Bytes after escaping are never fewer, however Slack counts. */
export const TEXT_LIMIT: TextLimit = { max: 4000, unit: 'bytes', escapes: ESCAPES };

const MENTION =
  /<(?:[@#][A-Z][A-Z\d]+|!(?:here|channel|everyone|(?:subteam|date)\^[\w^]+))(?:\|[^<>&]*)?>/;
const CODE = /```[^]*?```|`[^`\n]+`/;
const CODE_MENTION_OR_SPECIAL = new RegExp(`${CODE.source}|(${MENTION.source})|[&<>]`, 'g');

/** With `mentions`, the markup of people, groups, channels and broadcasts is let through, except in code. */
export function toSlackText(text: string, mentions = false): string {
  if (!mentions) return text.replace(/[&<>]/g, (found) => ESCAPES[found]!);
  return text.replace(
    CODE_MENTION_OR_SPECIAL,
    (found, mention?: string) => mention ?? toSlackText(found),
  );
}

/** The text as it was typed. Mentions keep their markup, such as `<@U123>`. */
export function fromSlackText(text: string): string {
  return text
    .replace(/<([a-z][\w+.-]*:[^<>|]*)(?:\|([^<>]*))?>/gi, (_link, url: string, label?: string) => {
      if (!label) return url;
      // Slack makes a link of a bare host or address, and keeps what was typed as the label.
      return [url, url.replace(/^\w+:(\/\/)?/, '')].includes(label) ? label : `${label} (${url})`;
    })
    .replace(/&(amp|lt|gt);/g, (entity) => UNESCAPES[entity]);
}
