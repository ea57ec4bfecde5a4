import { z } from 'zod';
import { createIntake, type Intake } from '../../adapter-kit/inbound.ts';
import { messageOf } from '../../core/errors.ts';
import type { OneBotContext } from './config.ts';
import { readEvent } from './events.ts';
import type { Packet } from './session.ts';

const REMEMBER_MS = 120_000;
const MAX_REMEMBERED = 10_000;

/** The link's own traffic, our own messages, and typing notices. */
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

/** Stores events in the inbox. It drops a message that is repeated under a new `time`. */
export class Inbound {
  readonly #context: OneBotContext;
  readonly #intake: Intake;
  /** When each message was first seen, oldest first. */
  readonly #seen = new Map<string, number>();

  constructor(context: OneBotContext) {
    this.#context = context;
    this.#intake = createIntake(context, {
      redelivers: false,
      // The schema can say which field is wrong.
      onUnreadable(error) {
        const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
        context.logger.warn('An event that is not OneBot 11 was skipped', { problem });
      },
    });
  }

  /** Whether this kind of event starts a turn. Any other kind is logged once, unless it is routine. */
  wants(event: Packet): boolean {
    const type = event.post_type;
    const isOptional = type === 'notice' || type === 'request';
    if (isOptional ? this.#context.config.events.includes(type) : type === 'message') return true;
    if (isRoutine(event)) return false;
    const remedy = isOptional
      ? `Add ${type} to "events" to hear them.`
      : 'Upgrade Hawser if they matter.';
    this.#intake.skip(`Skipping events of the type ${JSON.stringify(kindOf(event))}. ${remedy}`);
    return false;
  }

  /** Never rejects: the server cannot replay, so dropping the link would only lose more. */
  async receive(event: Packet): Promise<void> {
    const message = this.#intake.read(() => readEvent(event));
    if (!message) return;
    const key = `${message.conversation.kind}:${message.conversation.id}/${message.id}`;
    if (event.post_type === 'message' && this.#isRepeat(key)) return;
    // A message that was not stored must not make its repeat look like a duplicate.
    if (!(await this.#intake.store(message))) this.#seen.delete(key);
  }

  clear(): void {
    this.#seen.clear();
  }

  #isRepeat(key: string): boolean {
    const seen = this.#seen;
    const now = this.#context.now();
    // The wall clock may have been stepped back.
    if (Math.abs(now - (seen.get(key) ?? -Infinity)) < REMEMBER_MS) return true;
    seen.delete(key);
    seen.set(key, now);
    if (seen.size > MAX_REMEMBERED) seen.delete(seen.keys().next().value!);
    return false;
  }
}
