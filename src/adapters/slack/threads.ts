/** A reaction names its message, but not the thread that the message is in. */
import { Recent } from '../../adapter-kit/recent.ts';
import { messageOf } from '../../core/errors.ts';
import { createWarnOnce } from '../../core/warn-once.ts';
import type { SlackClient } from './client.ts';
import type { SlackContext } from './config.ts';
import type { SlackMessage } from './payloads.ts';
import { findMessage } from './read-back.ts';
import type { ReactionEvent } from './to-event.ts';
import { threadOf, type Listener } from './to-message.ts';

/** Half of the time that Slack allows for an acknowledgement. */
export const LOOKUP_MS = 1500;

type Thread = string | undefined;

export interface Threads {
  /** Saves a lookup for a message that has been seen. */
  note(channel: string, message: SlackMessage, self: Listener): void;
  /** Never rejects: if Slack does not tell, there is no thread. Calls for one message resolve in order. */
  find(reaction: ReactionEvent, self: Listener): Promise<Thread>;
}

export function createThreads(context: SlackContext, client: SlackClient): Threads {
  const warnOnce = createWarnOnce(context.logger);
  const ofMessage = new Recent<Promise<Thread>>();
  /** A repeat must get the first delivery's answer, or it would be stored in a second conversation. */
  const ofReaction = new Recent<Promise<Thread>>();

  async function lookUp(channel: string, ts: string, self: Listener): Promise<Thread> {
    try {
      const found = await context.within(LOOKUP_MS, (signal) =>
        findMessage(client, channel, ts, signal),
      );
      return found && threadOf(channel, found, self);
    } catch (error) {
      ofMessage.delete(`${channel}/${ts}`);
      warnOnce("A reaction's thread could not be looked up, so it went to its channel.", {
        error: messageOf(error),
      });
      return undefined;
    }
  }

  return {
    note(channel, message, self) {
      const key = `${channel}/${message.ts}`;
      if (!ofMessage.get(key))
        ofMessage.set(key, Promise.resolve(threadOf(channel, message, self)));
    },
    find({ item: { channel, ts }, event_ts }, self) {
      const key = `${channel}/${ts}`;
      let thread = ofReaction.get(`${key}/${event_ts}`) ?? ofMessage.get(key);
      if (!thread) ofMessage.set(key, (thread = lookUp(channel, ts, self)));
      ofReaction.set(`${key}/${event_ts}`, thread);
      return thread;
    },
  };
}
