/**
 * Posting. The answer to a slash command is an ordinary post wherever Slack allows one, since only
 * that tells the message's `ts` and can be read back. Elsewhere it goes to a `response_url`.
 */
import { orWithoutAttachments } from '../../adapter-kit/attachments.ts';
import type { HttpApi } from '../../adapter-kit/http.ts';
import { accepted } from '../../adapter-kit/outbound.ts';
import { isRefusal } from '../../adapter-kit/refusals.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { PartPayload, SendContext, SendResult } from '../../core/outbound.ts';
import { toBlocks } from './blocks.ts';
import { isEmpty, readPost, toFields, toPostFields, withFallbacks, type Post } from './body.ts';
import { channelOf, rememberChannel } from './channels.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import { toPostId, tsOf, userOfCommand } from './ids.ts';
import { blockIdOf, metadataOf } from './read-back.ts';
import type { Origin, Responses } from './responses.ts';
import { stageFile } from './upload.ts';

export const NOT_A_MEMBER = ['not_in_channel', 'channel_not_found', 'no_permission'];

type Place = Pick<SendContext, 'threadId' | 'replyToId'>;

/** Slack has no quotes. The nearest thing is a reply in the message's thread. */
export function threadFor({ threadId, replyToId }: Place): string | undefined {
  return threadId ?? (replyToId && tsOf(replyToId));
}

export function toResult(place: Place, ids: string[], sentAt: number): ReturnType<typeof accepted> {
  return accepted(ids, { threadId: threadFor(place), replyToId: place.replyToId, sentAt });
}

/** The only user who is to see a post, if it is ephemeral. */
function viewerOf(
  { ephemeral, uploads }: Post,
  { interactionId = '' }: SendContext,
): string | undefined {
  if (!ephemeral) return undefined;
  const user = ephemeral === true ? userOfCommand(interactionId) : ephemeral;
  if (user && uploads.length === 0) return user;
  throw new PlatformMessageRejectedError(
    user
      ? 'Slack cannot show an upload to one user of a channel. Send it to that user instead.'
      : "channelData.ephemeral can be true only in the reply to a slash command. Give the user's id.",
  );
}

export function createPoster(
  endpoint: SlackContext,
  api: HttpApi,
  client: SlackClient,
  responses: Responses,
): (context: SendContext, payload: PartPayload) => Promise<SendResult> {
  const { logger } = endpoint;

  async function share(context: SendContext, post: Post): Promise<string[]> {
    const { to, idempotencyKey, signal } = context;
    const [first, ...rest] = toBlocks(post);
    const blocks = first && [{ block_id: blockIdOf(idempotencyKey), ...first }, ...rest];
    const channel = await channelOf(endpoint, to);
    // Only `channels` takes a user's id.
    const place = /^[UW][A-Z\d]+$/.test(channel) ? { channels: channel } : { channel_id: channel };
    const files = await Promise.all(
      post.uploads.map((file) => stageFile(api, client, file, signal)),
    );
    const message = { ...place, thread_ts: threadFor(context), blocks, files };
    await client.call('files.completeUploadExternal', message, signal);
    // Slack makes the message later, so the files' ids are all that the receipt can give.
    return files.map(({ id }) => id);
  }

  async function postToAll(context: SendContext, post: Post): Promise<string[]> {
    const { to, idempotencyKey, signal } = context;
    const message = {
      ...toPostFields(post),
      channel: to,
      thread_ts: threadFor(context),
      // A quoted answer stays in the channel too, in order with the parts that follow it.
      reply_broadcast: post.isQuoted || undefined,
      metadata: metadataOf(idempotencyKey),
    };
    type Posted = { ts?: string; channel?: string };
    const { ts, channel } = await client.call<Posted>('chat.postMessage', message, signal);
    if (!ts) throw new Error('The answer names no message. Check baseUrl.');
    await rememberChannel(endpoint, to, channel);
    return [ts];
  }

  async function say(context: SendContext, post: Post, user?: string): Promise<string[]> {
    const { to, threadId: thread_ts, interactionId, signal } = context;
    const postId = toPostId(context.idempotencyKey);
    const fields = (): object => ({ ...toFields({ ...post, postId, isQuoted: false }), thread_ts });
    try {
      if (!user) return await postToAll(context, post);
      await client.call('chat.postEphemeral', { ...fields(), channel: to, user }, signal);
    } catch (error) {
      const isHere = (origin: Origin): boolean =>
        origin.channel === to && (!user || origin.user === user);
      const respond =
        isRefusal(error, { reason: NOT_A_MEMBER }) && responses.find(isHere, interactionId);
      if (!respond) throw error;
      // A response cannot be edited, so only the final text is sent.
      if (context.isDraft) return [];
      const how = { response_type: user ? 'ephemeral' : 'in_channel', replace_original: false };
      if (!(await respond({ ...fields(), ...how }, signal))) throw error;
    }
    return [postId];
  }

  return async (context, payload) => {
    const isQuoted = threadFor(context) !== context.threadId;
    const post = { ...(await readPost(context, payload)), isQuoted };
    const user = viewerOf(post, context);
    const sayIt = (): Promise<string[]> =>
      withFallbacks(post, (shown) => say(context, shown, user), logger);
    if (post.uploads.length === 0) {
      const ids = isEmpty(post) ? [] : await sayIt();
      return ids.length > 0 ? toResult(context, ids, api.now()) : { outcome: 'not_sent' };
    }

    // Too many blocks are no reason to do without the files, so that is thrown here.
    toBlocks(post);
    const ids = await withFallbacks(post, (shown) => share(context, shown), logger).catch(
      (error: unknown) => {
        // The files were not the cause, and go with the plain text.
        if (error instanceof PlatformMessageRejectedError && error.markup) throw error;
        const sayAlone = isEmpty(post) ? undefined : sayIt;
        return orWithoutAttachments(Promise.reject(error), sayAlone, logger);
      },
    );
    return toResult(context, ids, api.now());
  };
}
