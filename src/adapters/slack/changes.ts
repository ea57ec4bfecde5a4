/** Edits, deletions and reactions. Each can be repeated. */
import { ignoreRefusal, isRefusal } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { ChannelMessageAdapter, MessageContext, PartContent } from '../../core/outbound.ts';
import { toPressId } from '../../messages/press-id.ts';
import { toBlocks, type Body } from './blocks.ts';
import { isEmpty, readPost, toFields, withFallbacks } from './body.ts';
import { channelOf } from './channels.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import type { OwnDeletions } from './deletions.ts';
import { toEmojiName } from './emoji.ts';
import { isFileId, postIdOf, tsOf, userOfCommand } from './ids.ts';
import { NOT_A_MEMBER } from './post.ts';
import type { Origin, Responses } from './responses.ts';

const GONE = { reason: ['message_not_found', 'file_not_found', 'file_deleted'] };
const OUT_OF_REACH = { reason: [...NOT_A_MEMBER, 'cant_update_message', 'cant_delete_message'] };

type Target = { channel: string; ts: string };
type Shares = Record<string, Record<string, { ts: string }[]> | undefined>;

interface Changes extends Required<Pick<ChannelMessageAdapter, 'edit' | 'delete'>> {
  react(this: void, context: MessageContext & { emoji: string }): Promise<void>;
  removeButtons(this: void, context: MessageContext & { part: PartContent }): Promise<void>;
}

/** Slack has told no `ts` for the message, and never will. */
class NoTimestampError extends PlatformMessageRejectedError {
  constructor(messageId: string) {
    super(
      userOfCommand(messageId)
        ? 'A slash command leaves no message to edit or react to. Reply to it instead.'
        : 'Slack gives no id to an ephemeral message, or to an answer in a channel that the bot is not in. It can be changed only for 30 minutes after a press on it.',
    );
  }
}

export function createChanges(
  endpoint: SlackContext,
  client: SlackClient,
  responses: Responses,
  deletions: OwnDeletions,
): Changes {
  const { logger } = endpoint;

  /** The message that Slack made for an upload, which takes it a few seconds. */
  async function findShare({ messageId, signal }: MessageContext): Promise<Target | undefined> {
    type Info = { file: { shares?: Shares } };
    const { file } = await client.call<Info>('files.info', { file: messageId }, signal);
    const shares = Object.entries({ ...file.shares?.public, ...file.shares?.private }).flatMap(
      ([channel, list]) => list.map(({ ts }) => ({ channel, ts })),
    );
    // Anyone may have shared the file again since.
    return shares.sort((a, b) => Number(a.ts) - Number(b.ts))[0];
  }

  async function locate(context: MessageContext): Promise<Target> {
    const { to, messageId } = context;
    if (isFileId(messageId)) {
      const share = await findShare(context);
      if (share) return share;
      const problem = 'Slack has not yet made a message of the upload.';
      throw new PlatformMessageRejectedError(problem, { retryable: true });
    }
    const ts = tsOf(messageId);
    if (!ts && (postIdOf(messageId) || userOfCommand(messageId)))
      throw new NoTimestampError(messageId);
    return { channel: await channelOf(endpoint, to), ts: ts ?? messageId };
  }

  /** Calls `method`. If that cannot reach the message, a press on it may have left a way. */
  async function change(
    context: MessageContext,
    method: string,
    args: object,
    response: object,
  ): Promise<void> {
    const { to, messageId, signal } = context;
    try {
      await client.call(method, { ...(await locate(context)), ...args }, signal);
    } catch (error) {
      const isOutOfReach = error instanceof NoTimestampError || isRefusal(error, OUT_OF_REACH);
      if (userOfCommand(messageId) || !(isOutOfReach || isRefusal(error, GONE))) throw error;
      const isOnIt = ({ id, channel, isEphemeral = false }: Origin): boolean =>
        channel === to &&
        (isOutOfReach || isEphemeral) &&
        (id === messageId || id.startsWith(toPressId(messageId, '')));
      if (!(await responses.find(isOnIt)?.(response, signal))) throw error;
    }
  }

  function update(context: MessageContext, body: Body, keepsBlocks = false): Promise<void> {
    const show = (shown: Body): Promise<void> => {
      const { text, blocks = keepsBlocks ? toBlocks(shown) : [] } = toFields(shown);
      // Unlike a post, an edit parses its text as if a person had typed it, unless told not to.
      const args = { text, blocks, parse: 'none' };
      return change(context, 'chat.update', args, { text, blocks, replace_original: true });
    };
    return withFallbacks({ ...body, postId: postIdOf(context.messageId) }, show, logger);
  }

  async function remove(context: MessageContext): Promise<void> {
    const { messageId, signal } = context;
    if (userOfCommand(messageId)) return;
    if (!isFileId(messageId)) {
      const deleting = change(context, 'chat.delete', {}, { delete_original: true });
      return deleting.catch(ignoreRefusal(GONE));
    }
    // The caption would outlast the file. Without `files:read` it cannot be found, and does.
    const share = await findShare(context).catch(
      ignoreRefusal({ reason: [...GONE.reason, 'missing_scope'] }),
    );
    if (share) await client.call('chat.delete', share, signal).catch(ignoreRefusal(GONE));
    await client.call('files.delete', { file: messageId }, signal).catch(ignoreRefusal(GONE));
  }

  return {
    async edit(context) {
      const { formatting, buttons, threadId } = context;
      // A message of the channel's conversation lies in a thread only if it is a quoted reply.
      const isQuoted = threadId === undefined;
      await update(context, { ...(await readPost(context, { formatting })), buttons, isQuoted });
    },

    delete: (context) => deletions.make(context.messageId, () => remove(context)),

    async react(context) {
      const name = toEmojiName(context.emoji);
      const { channel, ts: timestamp } = await locate(context);
      await client
        .call('reactions.add', { channel, timestamp, name }, context.signal)
        .catch(ignoreRefusal({ reason: 'already_reacted' }));
    },

    /** An edit replaces all of a message's blocks, so the others are made again from the part. */
    async removeButtons(context) {
      const { part, messageId } = context;
      if (part.kind !== 'payload') return;
      const strip = async (plain: boolean): Promise<void> => {
        const body = { ...(await readPost({ ...part, plain }, part.payload)), buttons: [] };
        // Slack refuses an edit that leaves nothing.
        if (!isEmpty(body)) await update(context, body, true);
      };
      try {
        // The part may itself have gone as plain text.
        await strip(false).catch((error: unknown) =>
          error instanceof PlatformMessageRejectedError && error.markup
            ? strip(true)
            : Promise.reject(error),
        );
      } catch (error) {
        const lacksScope = isFileId(messageId) && isRefusal(error, { reason: 'missing_scope' });
        // The runtime takes no answer from the buttons that stay.
        if (!(error instanceof NoTimestampError || lacksScope || isRefusal(error, GONE)))
          throw error;
      }
    },
  };
}
