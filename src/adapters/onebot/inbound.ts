import { z } from 'zod';
import type { AdapterContext } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import { readEvent } from './events.ts';
import type { Packet } from './session.ts';

const REMEMBER_MS = 120_000;
const MAX_REMEMBERED = 10_000;

export interface Inbound {
  /** Never rejects: the server cannot replay, so dropping the link would only lose more. */
  receive(event: Packet): Promise<void>;
  forget(): void;
}

/** The way from an event to the inbox. It drops a message that is repeated under a new `time`. */
export function createInbound(context: AdapterContext): Inbound {
  /** When each message was first seen, oldest first. */
  const seen = new Map<string, number>();

  function isRepeat(key: string): boolean {
    const now = context.now();
    if (now - (seen.get(key) ?? -Infinity) < REMEMBER_MS) return true;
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
