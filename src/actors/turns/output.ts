import { HawserError, messageOf } from '../../core/errors.ts';
import type { Message } from '../../core/message.ts';
import { OptionsError, parseOptions } from '../../core/options.ts';
import type { OutboundPayload } from '../../core/outbound.ts';
import type { NewRow } from '../../core/store.ts';
import { toIntent, type Batch } from '../../messages/intent.ts';
import { findPayloadSlip, hasContent } from '../../messages/payload-keys.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { prepare } from '../sender/admission.ts';
import type { Outlet } from '../sender/outlet.ts';
import { placeContext } from '../sender/platform.ts';
import { createPreview } from '../sender/preview.ts';
import { replyOptions, sendOptions, type ReplyOptions, type SendOptions } from './options.ts';
import { untilAborted } from './until-aborted.ts';

export type Content = string | OutboundPayload;
export type TextSource = AsyncIterable<string> | Iterable<string>;

/** Everything that one run of a handler says. */
export class Output {
  readonly #outlet: Outlet | undefined;
  readonly #delivery: Delivery;
  readonly #message: Message;
  /** The same on every run for this message, so the first stored content of each id stands. */
  readonly #key: string;
  readonly #showLife: () => void;
  readonly #finals: [id: string, batch: Batch][] = [];
  readonly #replies: [id: string, batch: Batch][] = [];
  /** Unfinished sends and streams. The commit waits for them, and fails with them, if the handler did not. */
  readonly #running = new Set<Promise<unknown>>();
  #lastSend: Promise<unknown> | undefined;
  #sends = 0;
  #streams = 0;
  #ending: AbortController | undefined;
  #isOver = false;

  constructor(
    outlet: Outlet | undefined,
    delivery: Delivery,
    message: Message,
    key: string,
    showLife: () => void,
  ) {
    this.#outlet = outlet;
    this.#delivery = delivery;
    this.#message = message;
    this.#key = key;
    this.#showLife = showLife;
  }

  reply(content: Content, options?: ReplyOptions): void {
    const batch = this.#batch('reply', content, options);
    this.#replies.push([`${this.#key}.reply.${this.#replies.length}`, batch]);
  }

  send(content: Content, options?: SendOptions): Promise<{ deliveryIntentId: string }> {
    const batch = this.#batch('send', content, options);
    const id = `${this.#key}.${options?.key === undefined ? `send.${this.#sends++}` : `key.${options.key}`}`;
    const store = async (): Promise<{ deliveryIntentId: string }> => {
      const { row } = await prepare(this.#outlet!, batch, id);
      if (row) await this.#store(row);
      return { deliveryIntentId: id };
    };
    // One after another, since hooks may take their time.
    const stored = this.#lastSend ? this.#lastSend.then(store, store) : store();
    this.#lastSend = stored;
    return this.#track(stored);
  }

  stream(source: TextSource, options?: ReplyOptions): Promise<string> {
    const batch = this.#batch('stream', '', options);
    if (
      typeof source === 'string' ||
      !(Symbol.asyncIterator in Object(source) || Symbol.iterator in Object(source))
    ) {
      throw new OptionsError(
        'turn.stream takes an async iterable of strings. For one string, use turn.reply.',
      );
    }
    return this.#track(this.#stream(source, batch, `${this.#key}.stream.${this.#streams++}`));
  }

  /** A courtesy, so it never fails and is never waited for. */
  typing(): void {
    const outlet = this.#outlet;
    const { conversation } = this.#message;
    if (!outlet || this.#isOver || !outlet.isOnline() || outlet.throttledMs() > 0) return;
    const place = placeContext(outlet.platform, {
      to: conversation.id,
      threadId: conversation.threadId,
      conversation,
    });
    void outlet.observe(this.#key, 'typing', () =>
      outlet.platform.adapter.actions?.typing?.({ ...place, signal: this.#signal() }),
    );
  }

  /** The rows that commit with the turn: the final texts of its streams, then its replies. */
  async close(): Promise<NewRow[]> {
    this.#isOver = true;
    if (this.#running.size > 0) await Promise.all(this.#running);
    const rows: NewRow[] = [];
    for (const [id, batch] of [...this.#finals, ...this.#replies]) {
      const { row } = await prepare(this.#outlet!, batch, id);
      if (row) rows.push(row);
    }
    return rows;
  }

  /** Ends the streams that a failed handler left running. */
  abandon(): void {
    this.#isOver = true;
    this.#ending?.abort(
      new HawserError('turn_over', 'The handler failed.', 'The turn will be retried.'),
    );
  }

  async #stream(source: TextSource, batch: Batch, id: string): Promise<string> {
    const outlet = this.#outlet!;
    const signal = this.#signal();
    const store = (row: NewRow): Promise<unknown> =>
      Promise.allSettled([this.#lastSend]).then(() => this.#store(row));
    const preview = createPreview({ outlet, place: batch, draftId: `${id}.draft`, store });
    let text = '';

    const read = async (): Promise<void> => {
      for await (const piece of source) {
        if (signal.aborted) return;
        if (typeof piece !== 'string')
          throw new OptionsError('turn.stream takes strings. Map each piece to its text.');
        text += piece;
        preview.update(text);
        this.#showLife();
      }
    };
    try {
      await untilAborted(signal, read);
    } catch (cause) {
      preview.end('cancelled');
      signal.throwIfAborted();
      const error = new HawserError(
        'stream_incomplete',
        `The streamed reply broke off (${messageOf(cause)}).`,
        'Its text was not sent as final.',
        { cause },
      );
      outlet.environment.report({
        type: 'sender.incomplete',
        id,
        to: batch.to,
        error: outlet.environment.toFault(error),
      });
      throw error;
    }
    const draftId = await untilAborted(signal, () => preview.seal()).catch((error: unknown) => {
      preview.end('cancelled');
      throw error;
    });
    preview.end('finalized');
    this.#finals.push([id, { ...batch, payloads: [{ text }], draftId }]);
    return text;
  }

  async #store(row: NewRow): Promise<void> {
    if (!(await this.#delivery.hold({ outbound: [row] }))) {
      throw new HawserError(
        'turn_over',
        'This turn has ended or lost its claim, so the message was refused.',
        'Return when turn.signal fires.',
      );
    }
    this.#showLife();
  }

  #signal(): AbortSignal {
    this.#ending ??= new AbortController();
    return AbortSignal.any([this.#delivery.signal, this.#ending.signal]);
  }

  #track<T>(promise: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#running.delete(promise);
    this.#running.add(promise);
    promise.then(forget, forget);
    return promise;
  }

  #batch(verb: string, content: Content, options: ReplyOptions | undefined): Batch {
    const { id, endpoint, conversation } = this.#message;
    if (this.#isOver) {
      throw new HawserError(
        'turn_over',
        `turn.${verb} was called after the handler returned.`,
        'Await that work before returning.',
      );
    }
    if (!this.#outlet) {
      throw new HawserError(
        'inbound_only',
        `The endpoint ${endpoint.id} only receives.`,
        'Do not reply to its messages.',
      );
    }
    const payload = typeof content === 'string' ? { text: content } : content;
    if (!(payload instanceof Object && hasContent(payload))) {
      throw new OptionsError(
        `turn.${verb} takes a string, or an object with text, mediaUrls or channelData.`,
      );
    }
    const slip = findPayloadSlip(payload);
    if (slip) throw new OptionsError(`turn.${verb}: ${slip}`);
    const schema = verb === 'send' ? sendOptions : replyOptions;
    const given = options === undefined ? {} : parseOptions(`turn.${verb}`, schema, options);
    const { quote, silent, expiresInMs = Infinity } = given;
    const batch = {
      to: conversation.id,
      conversation,
      threadId: conversation.threadId,
      payloads: [{ ...payload }],
      replyToId: quote ? id : undefined,
      silent,
      expiresAt: expiresInMs === Infinity ? undefined : this.#outlet.clock.now() + expiresInMs,
    };
    // What the platform cannot take is refused here, where the handler can still do otherwise.
    if (typeof content !== 'string') toIntent(batch, this.#outlet.platform.adapter, '');
    return batch;
  }
}
