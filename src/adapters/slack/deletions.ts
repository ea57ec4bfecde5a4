/** Slack does not tell who deleted a message, so the bot remembers what it has deleted itself. */
import { Recent } from '../../adapter-kit/recent.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { SlackContext } from './config.ts';
import { postIdOf, tsOf } from './ids.ts';
import type { SlackMessage } from './payloads.ts';

/** Longer than Slack goes on repeating an event. */
const REMEMBER_MS = 10 * 60_000;

export interface OwnDeletions {
  /** Notes the message before it calls `remove`, since the event can come before the answer. */
  make(messageId: string, remove: () => Promise<void>): Promise<void>;
  has(message: SlackMessage): boolean;
}

export function createOwnDeletions(context: SlackContext): OwnDeletions {
  const deleted = new Recent<true>(REMEMBER_MS, context);
  return {
    async make(messageId, remove) {
      const id = tsOf(messageId) ?? messageId;
      deleted.set(id, true);
      await remove().catch((error: unknown) => {
        if (error instanceof PlatformMessageRejectedError && !error.retryable) deleted.delete(id);
        throw error;
      });
    },
    has({ ts, files = [], blocks = [] }) {
      const postIds = blocks.flatMap(({ block_id = '' }) => postIdOf(block_id) ?? []);
      return [ts, ...files.map(({ id }) => id), ...postIds].some((id) => deleted.get(id));
    },
  };
}
