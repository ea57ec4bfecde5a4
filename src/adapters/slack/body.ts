/** Reads what a payload is to show, and does with less where Slack refuses its blocks. */
import type { AnyBlock } from '@slack/types';
import { z } from 'zod';
import { orWithoutAttachments, readExtras } from '../../adapter-kit/attachments.ts';
import { readChannelData } from '../../adapter-kit/channel-data.ts';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { messageOf, PlatformMessageRejectedError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import type { PartPayload, SendContext } from '../../core/outbound.ts';
import { needsBlocks, toBlocks, type Body } from './blocks.ts';
import { toSlackText } from './text.ts';

const BAD_BLOCKS = { reason: ['invalid_blocks', 'invalid_blocks_format', 'msg_blocks_too_long'] };

const ownChannelData = z.object({
  blocks: z.array(z.looseObject({ type: z.string() })).optional(),
  ephemeral: z.union([z.boolean(), z.string().regex(/^[UW][A-Z\d]+$/)]).optional(),
});
const OWN_KEYS = Object.keys(ownChannelData.shape);

export interface Post extends Body {
  uploads: File[];
  /** The only user who is to see it. `true` is the user of the slash command that it answers. */
  ephemeral?: string | boolean | undefined;
}

export async function readPost(
  { text, plain, mediaTypes }: Pick<SendContext, 'text' | 'plain' | 'mediaTypes'>,
  payload: PartPayload,
): Promise<Post> {
  const { formatting, channelData } = payload;
  const own = ownChannelData.safeParse(readChannelData(channelData, ...OWN_KEYS));
  if (!own.success) {
    throw new PlatformMessageRejectedError(
      `channelData.${String(own.error.issues[0]!.path[0])} has the wrong shape. "blocks" is a list of Slack's blocks, and "ephemeral" is true or a user's id.`,
    );
  }
  const rendered = plain ? undefined : (formatting?.blocks as AnyBlock[] | undefined);
  const { blocks = [], ephemeral } = own.data;
  // Rendered Markdown is more than a notification, so the application's blocks follow it.
  const shown = [...(rendered ?? []), ...blocks];
  const extras = await readExtras(payload, mediaTypes, ...OWN_KEYS);
  return {
    ...extras,
    text,
    blocks: shown,
    isRendered: rendered !== undefined,
    isLiteral: formatting !== undefined,
    mentions: extras.mentions && !formatting,
    ephemeral,
  };
}

export function isEmpty(body: Body): boolean {
  return !needsBlocks(body) && body.text.trim() === '';
}

export function toFields(body: Body): { text: string; blocks?: AnyBlock[] } {
  const text = toSlackText(body.text, body.mentions);
  return needsBlocks(body) || body.isLiteral ? { text, blocks: toBlocks(body) } : { text };
}

/** Only `chat.postMessage` takes `mrkdwn`, and so can keep a text literal without blocks. */
export function toPostFields(body: Body): ReturnType<typeof toFields> & { mrkdwn?: false } {
  if (!body.isLiteral || needsBlocks(body)) return toFields(body);
  return { text: toSlackText(body.text), mrkdwn: false };
}

function withPicturesAsLinks<Shown extends Body>(body: Shown): Shown {
  return { ...body, links: body.links.map((link) => ({ ...link, isImage: false })) };
}

/**
 * Calls `show`, and again with links for pictures if the blocks are refused: Slack fetches a picture
 * first, and refuses the whole message if it cannot. If rendered Markdown is still refused, the
 * error asks the runtime for plain text.
 */
export async function withFallbacks<Shown extends Body, Result>(
  body: Shown,
  show: (body: Shown) => Promise<Result>,
  logger: Logger,
): Promise<Result> {
  try {
    return await show(body).catch((error: unknown) => {
      if (!isRefusal(error, BAD_BLOCKS) || !body.links.some(({ isImage }) => isImage)) throw error;
      const showLinks = (): Promise<Result> => show(withPicturesAsLinks(body));
      return orWithoutAttachments(Promise.reject(error), showLinks, logger);
    });
  } catch (error) {
    if (!body.isRendered || !isRefusal(error, BAD_BLOCKS)) throw error;
    throw new PlatformMessageRejectedError(messageOf(error), { retryable: false, markup: true });
  }
}
