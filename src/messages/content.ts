/** What an application says, and the checked copy of it that is on its way to an outbox. */
import { z } from 'zod';
import { toStoredJson } from '../core/json.ts';
import {
  describeUnknown,
  nonBlank,
  OptionsError,
  parseOptions,
  strictOptions,
} from '../core/options.ts';
import type { ButtonRows, ChannelMessageAdapter, OutboundPayload } from '../core/outbound.ts';
import { filesSchema, webAddress, type FileRef, type OutboundFile } from './files.ts';
import {
  adviceOnKey,
  CONTENT_KEYS,
  findPayloadProblem,
  hasContent,
  unknownKeysIn,
} from './payload-keys.ts';

interface Extras extends OutboundPayload {
  files?: readonly OutboundFile[] | undefined;
  /** Rows of buttons under the message. */
  buttons?: ButtonRows | undefined;
}

interface TextContent extends Extras {
  markdown?: undefined;
}

interface MarkdownContent extends Extras {
  /** CommonMark with tables and strikethrough, which each platform shows in its own way. */
  markdown: string;
  text?: undefined;
}

/** What to send: a text, or `{ text | markdown, files, buttons }`. */
export type Content = string | TextContent | MarkdownContent;

/** A message of this conversation: anything with its `id`, or the `name` that a reply was given. */
export type Target = string | { readonly id: string };

/** What a message is to show from now on. Without `buttons`, it has none. */
export type EditContent =
  | string
  | { text: string; markdown?: undefined; buttons?: ButtonRows | undefined }
  | { markdown: string; text?: undefined; buttons?: ButtonRows | undefined };

/** Content as it was sent. A file of bytes shows its `name`, `type` and `size`. */
export interface SentContent extends OutboundPayload {
  markdown?: string | undefined;
  files?: readonly FileRef[] | undefined;
  buttons?: ButtonRows | undefined;
  /** @internal The Markdown is still being written. */
  isDraft?: boolean | undefined;
}

const button = strictOptions({
  label: nonBlank,
  value: z.string().min(1).optional(),
  url: webAddress.optional(),
}).refine(({ value, url }) => (value === undefined) !== (url === undefined), {
  message: 'must have either a "value" or a "url"',
});

const ROWS = 'must be a list of rows, such as [[{ label, value }]]';

const chatKeys = z.object({
  markdown: z.string().optional(),
  files: filesSchema.optional(),
  buttons: z.array(z.array(button, ROWS), ROWS).optional(),
});

function findConflict(content: SentContent): string | undefined {
  const { text, markdown, buttons, poll, channelData } = content;
  if (buttons && channelData?.buttons) return 'give "buttons" once, and not in channelData too.';
  if (buttons && poll !== undefined)
    return 'a poll takes no buttons. Send them in a reply of their own.';
  if (markdown === undefined) return undefined;
  if (text !== undefined) return 'give "text" or "markdown", not both.';
  if (poll !== undefined) return 'a poll takes no Markdown. Give its question as "text".';
  return channelData?.parseMode
    ? '"markdown" needs no channelData.parseMode. Leave that out.'
    : undefined;
}

function hasChatKeys({
  markdown,
  files,
  buttons,
}: Exclude<Content, string> | SentContent): boolean {
  return markdown !== undefined || files !== undefined || buttons !== undefined;
}

/** The content as it stands at the call. The handler may go on to change its own, or use it again. */
export function checkContent(where: string, content: Content | SentContent): SentContent {
  if (typeof content === 'string') return { text: content };
  if (!(content instanceof Object && hasContent(content, CONTENT_KEYS))) {
    const problem = content instanceof Object && findPayloadProblem(content, CONTENT_KEYS);
    throw new OptionsError(
      `${where} takes a string, or an object with text, markdown, files or buttons.${problem ? ` It has the ${problem}` : ''}`,
    );
  }
  const problem = findPayloadProblem(content, CONTENT_KEYS) ?? findConflict(content as SentContent);
  if (problem) throw new OptionsError(`${where}: ${problem}`);
  const { markdown, files, buttons, ...rest } = content;
  const checked = hasChatKeys(content)
    ? parseOptions(where, chatKeys, { markdown, files, buttons })
    : {};
  const json = toStoredJson('The message', { ...rest, ...checked, files: undefined });
  const copy = JSON.parse(json) as SentContent;
  return checked.files ? { ...copy, files: checked.files } : copy;
}

/**
 * Like `checkContent`. But unknown keys beside `channelData` are passed on to an adapter, so one that
 * declares neither buttons nor Markdown may have its own use for a key such as `buttons`.
 * Beside well-formed `markdown`, `files` or `buttons`, an unknown key is refused.
 */
export function toPayloads(
  where: string,
  content: Content | SentContent,
  { buttons, markdown }: ChannelMessageAdapter,
): { payloads: [SentContent]; isContent: boolean } {
  let checked: SentContent;
  try {
    checked = checkContent(where, content);
  } catch (error) {
    const payload = Object(content) as OutboundPayload;
    if (buttons || markdown || !payload.channelData || findPayloadProblem(payload)) throw error;
    const copy = JSON.parse(toStoredJson('The message', { ...payload })) as SentContent;
    return { payloads: [copy], isContent: false };
  }
  const [key] = hasChatKeys(checked) ? unknownKeysIn(checked) : [];
  if (key !== undefined)
    throw new OptionsError(`${where}: ${describeUnknown(key, adviceOnKey(key))}`);
  return { payloads: [checked], isContent: true };
}
