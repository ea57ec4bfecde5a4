import type { HttpApi } from '../../adapter-kit/http.ts';
import { sendMethods, withCapabilities } from '../../adapter-kit/outbound.ts';
import { PlatformRefusal } from '../../adapter-kit/refusals.ts';
import { messageOf } from '../../core/errors.ts';
import type { ChannelMessageAdapter, ReconcileContext } from '../../core/outbound.ts';
import type { Reconciliation } from '../../core/outbound.ts';
import { BUTTON_LIMITS, findButtonProblem } from './blocks.ts';
import { createChanges } from './changes.ts';
import { channelOf } from './channels.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import type { OwnDeletions } from './deletions.ts';
import { createPoster, threadFor, toResult } from './post.ts';
import { findPost } from './read-back.ts';
import { markdown } from './render.ts';
import type { Responses } from './responses.ts';
import { TEXT_LIMIT } from './text.ts';
import { createTyping } from './typing.ts';

const CHECK_BY_HAND = 'Look in the channel, then retry or discard it.';

export function createOutbound(
  endpoint: SlackContext,
  api: HttpApi,
  client: SlackClient,
  responses: Responses,
  deletions: OwnDeletions,
): ChannelMessageAdapter {
  const { config } = endpoint;
  // A workspace allows about 50 edits a minute.
  const editMs = config.paceMs * 1.2;
  const { react, removeButtons, ...changes } = createChanges(
    endpoint,
    client,
    responses,
    deletions,
  );

  /** Never `not_sent`: history can lag, be cut short, or have lost a message that someone deleted. */
  async function reconcile(context: ReconcileContext): Promise<Reconciliation> {
    try {
      const to = await channelOf(endpoint, context.to);
      const found = await findPost(client, { ...context, to }, threadFor(context));
      if (found) {
        const ids = found.files?.length ? found.files.map(({ id }) => id) : [found.ts];
        return { status: 'sent', ...toResult(context, ids, api.now()) };
      }
    } catch (error) {
      if (!(error instanceof PlatformRefusal) || error.retryable) throw error;
      const problem = `Slack did not confirm the send. ${CHECK_BY_HAND} It could not be read back: ${messageOf(error)}`;
      return { status: 'unresolved', error: problem };
    }
    return {
      status: 'unresolved',
      retryable: context.elapsedMs < config.settleMs,
      error: `Slack did not confirm the send, and its history does not show it. ${CHECK_BY_HAND}`,
    };
  }

  const features = { honours: ['replyTo', 'thread'], acknowledges: true } as const;
  return withCapabilities(features, {
    id: 'slack',
    limits: {
      text: TEXT_LIMIT,
      maxAttachments: 10,
      pace: { perDestinationMs: config.paceMs },
      editPace: { overallMs: editMs },
    },
    send: sendMethods(createPoster(endpoint, api, client, responses)),
    ...changes,
    actions: { react, typing: createTyping(endpoint, client) },
    buttons: {
      limits: BUTTON_LIMITS,
      hasLinks: true,
      findProblem: findButtonProblem,
      remove: removeButtons,
    },
    markdown,
    live: { throttleMs: editMs },
    durableFinal: { reconcileUnknownSend: reconcile },
  });
}
