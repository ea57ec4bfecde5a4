/** What the people in a test runtime's chats see, and which buttons they can press. */
import { unescape } from 'node:querystring';
import { nameOfDataUrl } from '../adapter-kit/attachments.ts';
import { HawserError } from '../core/errors.ts';
import type { Conversation } from '../core/message.ts';
import type { Button, ButtonRows } from '../core/outbound.ts';
import { withoutUndefined } from '../core/plain-object.ts';
import type { TestFile, TestMessage } from './test-runtime-types.ts';

export const BOT = 'bot';

/** A message that has been in a chat. */
export interface Shown {
  readonly conversation: Conversation;
  readonly message: TestMessage;
  isDeleted?: true;
}

/** A button that has been on a message. `isGone` if the bot has since edited or deleted that. */
interface Offered {
  readonly on: Shown;
  readonly button: Button;
  isGone?: true;
}

/** The kind is left out, since a bare id does not give it. */
function isSamePlace(a: Conversation, b: Conversation): boolean {
  return a.endpoint.id === b.endpoint.id && a.id === b.id && a.threadId === b.threadId;
}

export function toFile(url: string, givenType: string | undefined): TestFile {
  const [head, type, isBase64] = /^data:([^,;]*)[^,]*?(;base64)?,/i.exec(url) ?? [];
  if (!head) return withoutUndefined({ url, type: givenType });
  const body = url.slice(head.length);
  const bytes = isBase64 ? Buffer.from(body, 'base64') : Buffer.from(unescape(body));
  return { name: nameOfDataUrl(url), type: type || 'text/plain', bytes };
}

function isButton(given: unknown): given is Button {
  const { label, value, url }: Record<string, unknown> = Object(given);
  return typeof label === 'string' && typeof (value ?? url) === 'string';
}

/** `channelData` may hold buttons of any shape. */
function toRows(given: unknown): ButtonRows | undefined {
  const rows = [given].flat().map((row) => [row].flat().filter(isButton));
  return rows.flat().length > 0 ? rows.filter((row) => row.length > 0) : undefined;
}

export class Screen {
  /** Oldest first, as are the buttons. */
  readonly #shown: Shown[] = [];
  readonly #offered: Offered[] = [];
  readonly #adviceOnButtons: string;

  /** The advice is for a test that presses a button when none is showing. */
  constructor(adviceOnButtons: string) {
    this.#adviceOnButtons = adviceOnButtons;
  }

  add(conversation: Conversation, message: TestMessage): Shown {
    const shown = { conversation, message };
    this.#shown.push(shown);
    return shown;
  }

  /** The latest message in a conversation that has not been deleted and passes `test`. */
  find(conversation: Conversation, test: (message: TestMessage) => boolean): Shown | undefined {
    return this.#shown.findLast(
      (each) =>
        !each.isDeleted && isSamePlace(each.conversation, conversation) && test(each.message),
    );
  }

  /** The message with this id in a conversation or its threads, or else the one that this press was on. */
  findById({ endpoint, id: to }: Conversation, id: string): Shown | undefined {
    const withId = (wanted: string | undefined): Shown | undefined =>
      this.#shown.findLast(
        ({ message, conversation }) =>
          message.id === wanted &&
          conversation.id === to &&
          conversation.endpoint.id === endpoint.id,
      );
    return withId(id) ?? withId(id.split(':')[0]);
  }

  /** Copies, so that a later change does not alter what a test has read. */
  view(conversation: Conversation): TestMessage[] {
    return this.#shown
      .filter((each) => !each.isDeleted && isSamePlace(each.conversation, conversation))
      .map(({ message }) => withoutUndefined(message));
  }

  setButtons(on: Shown, given: unknown): void {
    for (const offered of this.#offered) if (offered.on === on) offered.isGone = true;
    on.message.buttons = toRows(given);
    for (const button of on.message.buttons?.flat() ?? []) this.#offered.push({ on, button });
  }

  delete(shown: Shown): void {
    this.setButtons(shown, []);
    shown.isDeleted = true;
  }

  react({ message }: Shown, from: string, emoji: string, added: boolean): void {
    const others = (message.reactions ?? []).filter(
      (each) => each.from !== from || each.emoji !== emoji,
    );
    const reactions = added ? [...others, { emoji, from }] : others;
    message.reactions = reactions.length > 0 ? reactions : undefined;
  }

  /** The latest button with this label. One that is gone counts only on the reply that is named. */
  findButton(
    label: string,
    { replyId, place }: { replyId: string | undefined; place: Conversation | undefined },
  ): { on: Shown; value: string } {
    const near = this.#offered.filter(
      ({ on }) =>
        on.message.id === (replyId ?? on.message.id) &&
        (!place || isSamePlace(on.conversation, place)),
    );
    const hasLabel = ({ button }: Offered): boolean => button.label === label;
    const found = near.findLast((each) => hasLabel(each) && (replyId || !each.isGone));
    if (found?.button.value !== undefined) return { on: found.on, value: found.button.value };

    const name = JSON.stringify(label);
    if (found) {
      const problem = `press: ${name} opens ${found.button.url}, which the bot does not hear of.`;
      throw new HawserError('unknown_button', problem, 'Look for it in chat() instead.');
    }
    const showing = near.filter(({ on, isGone }) => !isGone && on.message.buttons);
    const labels = [...new Set(showing.map(({ button }) => JSON.stringify(button.label)))];
    const remedies = labels.length > 0 ? [`Use one of ${labels.slice(-10).join(', ')}.`] : [];
    const goneFrom = near.findLast(hasLabel)?.on.message.id;
    if (goneFrom) remedies.push(`To press it although it is gone, give { reply: "${goneFrom}" }.`);
    throw new HawserError(
      'unknown_button',
      `press: ${replyId ?? 'the bot'} is showing no button ${name}.`,
      remedies.join(' ') || this.#adviceOnButtons,
    );
  }
}
