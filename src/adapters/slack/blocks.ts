import type { KnownBlock } from '@slack/types';
import type { Extras, LinkedFile } from '../../adapter-kit/attachments.ts';
import type { Button } from '../../core/outbound.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { chunkText } from '../../messages/chunk.ts';
import { TEXT_LIMIT, toSlackText } from './text.ts';

const SECTION_LIMIT = { ...TEXT_LIMIT, max: 3000 };
const MAX_BLOCKS = 50;

/** Each row is a block, and the other blocks are kept for the text and up to 10 links. */
export const BUTTON_LIMITS = { perRow: 25, rows: 35, label: 75 };

/**
 * Begins the id of each button on a quoted reply. Such a reply lies in the thread of the message
 * that it quotes, but belongs to the channel's conversation, and so must a press on it.
 */
export const QUOTED_BUTTON = 'quoted_button';

/** Unless it is verbatim, a section makes a mention of a bare `@here`. */
function section(text: string): KnownBlock {
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}

function fromLink({ url, name, isImage }: LinkedFile): KnownBlock {
  return isImage
    ? { type: 'image', image_url: url, alt_text: name }
    : section(`<${toSlackText(url.replaceAll('|', '%7C'))}|${toSlackText(name)}>`);
}

function fromRow(row: readonly Button[], rowId: string): KnownBlock {
  const isTooLong = ({ label, value = '' }: Button): boolean =>
    label.length > BUTTON_LIMITS.label || value.length > 2000;
  if (row.length > BUTTON_LIMITS.perRow || row.some(isTooLong)) {
    throw new PlatformMessageRejectedError(
      'Slack takes 25 buttons in a row, with labels of up to 75 characters and values of up to 2,000. Use fewer or shorter ones.',
    );
  }
  return {
    type: 'actions',
    elements: row.map(({ label, value }, index) => ({
      type: 'button',
      action_id: `${rowId}_${index}`,
      text: { type: 'plain_text', text: label },
      value,
    })),
  };
}

/** A message with blocks shows only them, so they begin with its text. */
export function toBlocks(text: string, extras: Extras, isQuoted: boolean): KnownBlock[] {
  const { buttons = [], mentions, links } = extras;
  const button = isQuoted ? QUOTED_BUTTON : 'button';
  const blocks = [
    ...chunkText(text, SECTION_LIMIT)
      .filter((chunk) => chunk.trim() !== '')
      .map((chunk) => section(toSlackText(chunk, mentions))),
    ...links.map(fromLink),
    ...buttons.filter((row) => row.length > 0).map((row, n) => fromRow(row, `${button}_${n}`)),
  ];
  if (blocks.length <= MAX_BLOCKS) return blocks;
  throw new PlatformMessageRejectedError(
    `Slack takes ${MAX_BLOCKS} blocks in a message, and each row of buttons is one. Use fewer rows.`,
  );
}
