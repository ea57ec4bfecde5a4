import { z } from 'zod';
import type { AdapterContext } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import { createWarnOnce } from '../../adapter-kit/warn-once.ts';
import type { OneBotSettings } from './config.ts';
import { readEvent } from './events.ts';
import type { Packet } from './session.ts';

const REMEMBER_MS = 120_000;
const MAX_REMEMBERED = 10_000;

export interface Inbound {
  /** Whether this kind of event starts a turn. Any other is named once, unless it is routine. */
  wants(event: Packet): boolean;
  /** Never rejects: the server cannot replay, so dropping the link would only lose more. */
  receive(event: Packet): Promise<void>;
  forget(): void;
}

/** The link's own traffic, our own messages, and the sign that someone is typing. */
function isRoutine({ post_type: type, notice_type: notice, sub_type: sub }: Packet): boolean {
  return (
    type === 'meta_event' ||
    type === 'message_sent' ||
    notice === 'bot_offline' ||
    sub === 'input_status'
  );
}

function kindOf({ post_type, notice_type, request_type, sub_type }: Packet): string {
  return [post_type, notice_type, request_type, notice_type === 'notify' && sub_type]
    .filter((part) => typeof part === 'string')
    .join('.')
    .slice(0, 100);
}

/** The way from an event to the inbox. It drops a message that is repeated under a new `time`. */
export function createInbound(context: AdapterContext<OneBotSettings>): Inbound {
  const wanted = new Set<unknown>(['message', ...context.config.events]);
  const warnOnce = createWarnOnce(context.logger);
  /** When each message was first seen, oldest first. */
  const seen = new Map<string, number>();

  function isRepeat(key: string): boolean {
    const now = context.now();
    // The wall clock may have been stepped back.
    if (Math.abs(now - (seen.get(key) ?? -Infinity)) < REMEMBER_MS) return true;
    seen.delete(key);
    seen.set(key, now);
    if (seen.size > MAX_REMEMBERED) seen.delete(seen.keys().next().value!);
    return false;
  }

  function read(event: Packet): InboundMessage | undefined {
    try {
      return readEvent(event);
    } catch (error) {
      const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      context.logger.warn('An event that is not OneBot 11 was skipped', { problem });
      return undefined;
    }
  }

  return {
    wants(event) {
      if (wanted.has(event.post_type)) return true;
      if (isRoutine(event)) return false;
      const type = event.post_type;
      const remedy =
        type === 'notice' || type === 'request'
          ? `Add ${type} to "events" to hear them.`
          : 'Upgrade Hawser if they matter.';
      warnOnce(`Skipping events of the type ${JSON.stringify(kindOf(event))}. ${remedy}`);
      return false;
    },
    forget: () => seen.clear(),
    async receive(event) {
      const message = read(event);
      if (!message) return;
      const key = `${message.conversation.kind}:${message.conversation.id}/${message.id}`;
      if (event.post_type === 'message' && isRepeat(key)) return;
      // The runtime counts and logs a refusal. What it refused has not been seen.
      await context.ingress.admit(message).catch(() => seen.delete(key));
    },
  };
}
