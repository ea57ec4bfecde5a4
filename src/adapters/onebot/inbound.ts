import { z } from 'zod';
import { createIntake, type Intake } from '../../adapter-kit/inbound.ts';
import { Recent } from '../../adapter-kit/recent.ts';
import type { Hearing } from '../../core/adapter.ts';
import { messageOf } from '../../core/errors.ts';
import type { InboundEvent } from '../../core/message.ts';
import type { OneBotContext } from './config.ts';
import { readEvent, toRaw } from './events.ts';
import { isChatEvent, nameOf, readNotice } from './notices.ts';
import type { OwnMessages } from './own-messages.ts';
import type { Packet } from './session.ts';

const REMEMBER_MS = 120_000;

/** The link's own traffic, our own messages, and typing notices. */
function isRoutine({ post_type: type, notice_type: notice, sub_type: sub }: Packet): boolean {
  return (
    type === 'meta_event' ||
    type === 'message_sent' ||
    notice === 'bot_offline' ||
    sub === 'input_status'
  );
}

/** Stores events in the inbox. It drops a message that is repeated under a new `time`. */
export class Inbound {
  readonly #context: OneBotContext;
  readonly #own: OwnMessages;
  readonly #intake: Intake;
  /** When each message was first seen. */
  readonly #seen = new Recent<number>();
  /** How often one person's reaction has come and gone within one second. */
  readonly #toggles: Recent<{ added: boolean; count: number }>;

  constructor(context: OneBotContext, own: OwnMessages) {
    this.#context = context;
    this.#own = own;
    this.#toggles = new Recent(REMEMBER_MS, context);
    this.#intake = createIntake(context, {
      redelivers: false,
      // The schema can say which field is wrong.
      onUnreadable(error) {
        const problem = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
        context.logger.warn('An event that is not OneBot 11 was skipped', { problem });
      },
    });
  }

  hears(): Hearing[] {
    const { events } = this.#context.config;
    return [
      'mention',
      'attachment',
      ...(events.includes('notice') ? [] : (['reaction', 'join', 'leave', 'delete'] as const)),
      ...(events.some((name) => name.includes('.')) ? (['platform'] as const) : []),
    ];
  }

  /** Whether this kind of event starts a turn. Any other kind is logged once, unless it is routine. */
  wants(event: Packet): boolean {
    const type = event.post_type;
    const isOwn = type === 'message' && event.user_id === event.self_id;
    // Someone may be writing from the bot's account by hand.
    if (isOwn || type === 'message_sent') this.#own.sent.set(String(event.message_id), true);
    if (this.#formOf(event)) return true;
    if (isRoutine(event)) return false;
    const name = JSON.stringify(nameOf(event));
    const isOptional = type === 'notice' || type === 'request';
    const remedy = isOptional
      ? 'Add it to "events" to hear them.'
      : 'Upgrade Hawser if they matter.';
    this.#intake.skip(`Skipping events of the type ${name}. ${remedy}`);
    return false;
  }

  /** Never rejects: the server cannot replay, so dropping the link would only lose more. */
  async receive(event: Packet): Promise<void> {
    if (this.#formOf(event) === 'event') return this.#receiveNotice(event);
    const message = this.#intake.read(() => readEvent(event, this.#own));
    if (!message) return;
    const key = `${message.conversation.kind}:${message.conversation.id}/${message.id}`;
    if (event.post_type === 'message' && this.#isRepeat(key)) return;
    // A message that was not stored must not make its repeat look like a duplicate.
    if (!(await this.#intake.store(message))) this.#seen.delete(key);
  }

  clear(): void {
    this.#seen.clear();
  }

  /** A bare `notice` or `request` in `events` asks for them as messages, and a longer name as events. */
  #formOf(event: Packet): 'message' | 'event' | undefined {
    const type = event.post_type;
    if (type !== 'notice' && type !== 'request') return type === 'message' ? type : undefined;
    const { events } = this.#context.config;
    const name = `${nameOf(event)}.`;
    if (events.some((each) => each !== type && name.startsWith(`${each}.`))) return 'event';
    if (events.includes(type)) return 'message';
    return isChatEvent(event) ? 'event' : undefined;
  }

  async #receiveNotice(notice: Packet): Promise<void> {
    const events = this.#intake.read(() => readNotice(toRaw(notice))) ?? [];
    const others = events.filter((event) => !this.#isOwn(event, String(notice.self_id)));
    await this.#intake.storeEvents(others.map((event) => this.#withOwnId(event)));
  }

  #isOwn(event: InboundEvent, selfId: string): boolean {
    if (event.kind === 'delete' && this.#own.deleted.get(event.target.id)) return true;
    return (event.kind === 'delete' || event.kind === 'reaction') && event.author?.id === selfId;
  }

  /** A reaction that is added, removed and added again within a second gives the same notice twice. */
  #withOwnId(event: InboundEvent): InboundEvent {
    if (event.kind !== 'reaction') return event;
    const { id, conversation, target, author, emoji, added, timestamp } = event;
    const key = [conversation.id, target.id, author?.id, emoji, timestamp].join();
    const last = this.#toggles.get(key) ?? { added, count: 0 };
    const count = last.count + Number(last.added !== added);
    this.#toggles.set(key, { added, count });
    return { ...event, id: `${id}/${emoji}/${count}` };
  }

  #isRepeat(key: string): boolean {
    const now = this.#context.now();
    // The wall clock may have been stepped back.
    if (Math.abs(now - (this.#seen.get(key) ?? -Infinity)) < REMEMBER_MS) return true;
    this.#seen.set(key, now);
    return false;
  }
}
