/** A message's text, links and buttons as Slack's blocks. */
import type { AnyBlock, KnownBlock } from '@slack/types';
import type { LinkedFile } from '../../adapter-kit/attachments.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { Button, ButtonRows } from '../../core/outbound.ts';
import { chunkText } from '../../messages/chunk.ts';
import { TEXT_LIMIT, toSlackText } from './text.ts';

const SECTION_LIMIT = { ...TEXT_LIMIT, max: 3000 };
const MAX_BLOCKS = 50;
const MAX_VALUE = 2000;
const MAX_URL = 3000;

/** Each row is a block, and the other blocks are kept for the text and up to 10 links. */
export const BUTTON_LIMITS = { perRow: 25, rows: 35, label: 75 };

/**
 * Begins the id of each button on a quoted reply. Such a reply lies in the thread of the message
 * that it quotes, but belongs to the channel's conversation, and so must a press on it.
 */
export const QUOTED_BUTTON = 'quoted_button';
/** Begins the id of each button that opens an address. */
export const LINK_BUTTON = 'hawser_link';

/** What one message shows. */
export interface Body {
  text: string;
  /** Shown in place of `text`, which is then only for notifications. */
  blocks?: readonly AnyBlock[] | undefined;
  /** The blocks are rendered Markdown, and `text` says the same. */
  isRendered?: boolean | undefined;
  /** The text is not mrkdwn. */
  isLiteral?: boolean | undefined;
  mentions?: boolean | undefined;
  links: readonly LinkedFile[];
  buttons?: ButtonRows | undefined;
  isQuoted?: boolean | undefined;
  /** The id in the message's receipt, if Slack will not tell its `ts`. A press gives it back. */
  postId?: string | undefined;
}

/** Unless it is verbatim, a section makes a mention of a bare `@here`. */
function section(text: string): KnownBlock {
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}

function fromText({ text, mentions, isLiteral }: Body): KnownBlock[] {
  return chunkText(text, SECTION_LIMIT)
    .filter((chunk) => chunk.trim() !== '')
    .map((chunk) =>
      isLiteral
        ? { type: 'section', text: { type: 'plain_text', text: toSlackText(chunk), emoji: false } }
        : section(toSlackText(chunk, mentions)),
    );
}

function fromLink({ url, name, isImage }: LinkedFile): KnownBlock {
  return isImage
    ? { type: 'image', image_url: url, alt_text: name }
    : section(`<${toSlackText(url.replaceAll('|', '%7C'))}|${toSlackText(name)}>`);
}

export function findButtonProblem(rows: ButtonRows): string | undefined {
  const buttons = rows.flat();
  const isTooLong = ({ label, value = '' }: Button): boolean =>
    label.length > BUTTON_LIMITS.label || value.length > MAX_VALUE;
  if (rows.some((row) => row.length > BUTTON_LIMITS.perRow) || buttons.some(isTooLong))
    return 'Slack takes 25 buttons in a row, with labels of up to 75 characters and values of up to 2,000. Use fewer or shorter ones.';
  if (buttons.some(({ url = '' }) => url.length > MAX_URL))
    return "Slack takes a button's url of up to 3,000 characters. Use a shorter one.";
  return undefined;
}

function fromButtons({ buttons = [], isQuoted, postId }: Body): KnownBlock[] {
  const problem = findButtonProblem(buttons);
  if (problem) throw new PlatformMessageRejectedError(problem);
  const pressable = isQuoted ? QUOTED_BUTTON : 'button';
  return buttons
    .filter((row) => row.length > 0)
    .map((row, n) => ({
      type: 'actions',
      block_id: postId && `${postId}:${n}`,
      elements: row.map(({ label, value, url }, index) => ({
        type: 'button',
        action_id: `${url === undefined ? pressable : LINK_BUTTON}_${n}_${index}`,
        text: { type: 'plain_text', text: label },
        value,
        url,
      })),
    }));
}

export function needsBlocks({ blocks = [], links, buttons = [] }: Body): boolean {
  return blocks.length > 0 || links.length > 0 || buttons.flat().length > 0;
}

/** A message with blocks shows only them, so they begin with its text. */
export function toBlocks(body: Body): AnyBlock[] {
  const blocks = [
    ...(body.blocks?.length ? body.blocks : fromText(body)),
    ...body.links.map(fromLink),
    ...fromButtons(body),
  ];
  if (blocks.length <= MAX_BLOCKS) return blocks;
  throw new PlatformMessageRejectedError(
    `Slack takes ${MAX_BLOCKS} blocks in a message, and each row of buttons is one. Use fewer rows.`,
    { retryable: false, markup: body.isRendered },
  );
}
