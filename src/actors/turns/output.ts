import { describeError, HawserError } from '../../core/errors.ts';
import { toStoredJson } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import type { Conversation } from '../../core/message.ts';
import { OptionsError, parseOptions } from '../../core/options.ts';
import type { OutboundPayload } from '../../core/outbound.ts';
import type { Effects } from '../../core/effects.ts';
import type { NewRow } from '../../core/queue.ts';
import { toIntent, type Batch } from '../../messages/intent.ts';
import { findPayloadProblem, hasContent } from '../../messages/payload-keys.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { prepare } from '../sender/admission.ts';
import type { Outbox } from '../sender/outbox.ts';
import { createPreview } from '../sender/preview.ts';
import { expiryIn } from '../sender/stamp.ts';
import { createTyping } from '../sender/typing.ts';
import { Background } from './background.ts';
import type { Commit } from './commit.ts';
import { mayHaveButtons } from './control/buttons.ts';
import type { Final } from './control/questions.ts';
import type { RunningTurn } from './control/running-turn.ts';
import type { TurnHost } from './host.ts';
import { replyOptions, sendOptions, type ReplyOptions, type SendOptions } from './options.ts';
import type { Content, TextSource } from './types.ts';
import { untilAborted } from './until-aborted.ts';

/** The event that a handler's messages answer. */
export interface Origin {
  /** The event's key. It begins the id of each send, so a rerun's sends are dropped as duplicates. */
  key: string;
  /** The platform's id of the message to quote, if the event is one. */
  messageId?: string;
  conversation: Conversation;
}

/** `reply`, `send`, `stream` and `typing`, for one run of a handler. */
export class Output {
  readonly #outbox: Outbox | undefined;
  readonly #logger: Logger;
  readonly #delivery: Delivery;
  readonly #messageId: string | undefined;
  /** Copied, since the handler can change the message that it is given. */
  readonly #conversation: Conversation;
  readonly #key: string;
  /** Absent for `onControl`, which only replies. */
  readonly #turn: RunningTurn | undefined;
  #finals: { name: string; text: string; batch: Batch }[] = [];
  readonly #replies: [id: string, batch: Batch][] = [];
  #background: Background | undefined;
  #lastSend: Promise<unknown> | undefined;
  #typing: (() => void) | undefined;
  #sends = 0;
  #streams = 0;
  #ending: AbortController | undefined;
  #hasReturned = false;
  #isAbandoned = false;

  constructor(
    host: TurnHost,
    delivery: Delivery,
    { key, messageId, conversation }: Origin,
    commit: Commit,
    turn?: RunningTurn,
  ) {
    const { parent } = conversation;
    this.#outbox = host.outbox;
    this.#logger = host.logger;
    this.#delivery = delivery;
    this.#messageId = messageId;
    this.#conversation = parent ? { ...conversation, parent: { ...parent } } : { ...conversation };
    this.#key = key;
    this.#turn = turn;
    commit.add(() => this.#close());
  }

  /** A late call comes from a timer or a callback, where a throw would end the process. */
  logLate(verb: string): void {
    const call = `${this.#turn ? 'turn' : 'control'}.${verb}`;
    this.#logger.error(
      `${call} was called after the handler returned, and did nothing; await that work before returning`,
      { id: this.#messageId },
    );
  }

  /** False, with a logged error, once the handler has ended. */
  accepts(verb: string): boolean {
    if (this.#hasReturned) this.logLate(verb);
    return !this.#hasReturned;
  }

  reply(content: Content, options?: ReplyOptions): void {
    if (!this.accepts('reply')) return;
    const batch = this.#batch('reply', content, options);
    this.#replies.push([`${this.#key}.reply.${this.#replies.length}`, batch]);
  }

  send(content: Content, options?: SendOptions): Promise<{ deliveryIntentId: string }> {
    if (!this.accepts('send')) return Promise.resolve({ deliveryIntentId: `${this.#key}.late` });
    const batch = this.#batch('send', content, options);
    const name = options?.key === undefined ? `send.${this.#sends++}` : `key.${options.key}`;
    const id = `${this.#key}.${name}`;
    const store = async (): Promise<{ deliveryIntentId: string }> => {
      const [payload] = batch.payloads as [OutboundPayload];
      // Taken before the hooks, which may add something that differs on every run.
      const outgoing = {
        name,
        content: JSON.stringify(payload),
        hasButtons: mayHaveButtons(payload),
      };
      const { row } = await prepare(this.#outbox!, batch, id);
      if (!row) {
        this.#turn!.cancelled(outgoing);
        return { deliveryIntentId: id };
      }
      const storedId = await this.#turn!.send({ ...outgoing, row });
      this.#noteStored(storedId !== undefined);
      return { deliveryIntentId: storedId! };
    };
    // One after another, since hooks may take their time.
    const stored = this.#lastSend ? this.#lastSend.then(store, store) : store();
    this.#lastSend = stored;
    return this.#track(stored, { deliveryIntentId: id });
  }

  /**
   * Resolves when the sends made so far, and in this tick, are stored. Rejects with a failure that
   * the handler has not seen. `withFinals` also returns the streams' final texts, to be sent now
   * instead of at the commit.
   */
  async whenSent(withFinals: boolean): Promise<Final[]> {
    await Promise.resolve();
    await Promise.allSettled([this.#lastSend]);
    await this.#background?.throwUnseen();
    if (!withFinals) return [];
    const ended = [...this.#finals];
    const finals: Final[] = [];
    for (const { name, text, batch } of ended) {
      const { row } = await prepare(this.#outbox!, batch, `${this.#key}.${name}`);
      if (row) finals.push({ name, row });
      else this.#turn!.cancelled({ name, content: text, hasButtons: false });
    }
    // Removed last, so that if a hook throws they are still sent at the commit.
    this.#finals = this.#finals.filter((final) => !ended.includes(final));
    return finals;
  }

  stream(source: TextSource, options?: ReplyOptions): Promise<string> {
    if (!this.accepts('stream')) return Promise.resolve('');
    const batch = this.#batch('stream', '', options);
    if (
      typeof source === 'string' ||
      !(Symbol.asyncIterator in Object(source) || Symbol.iterator in Object(source))
    ) {
      throw new OptionsError(
        'turn.stream takes an async iterable of strings. For one string, use turn.reply.',
      );
    }
    return this.#track(this.#stream(source, batch, `stream.${this.#streams++}`), '');
  }

  /** The indicator is optional, so this never fails and is never waited for. */
  typing(): void {
    if (!this.#outbox || this.#hasReturned) return;
    const conversation = this.#conversation;
    const place = { to: conversation.id, threadId: conversation.threadId, conversation };
    (this.#typing ??= createTyping(this.#outbox, this.#key, place, this.#signal()))();
  }

  /** Ends whatever the handler left running. */
  abandon(): void {
    this.#hasReturned = this.#isAbandoned = true;
    this.#ending?.abort(
      new HawserError('turn_over', 'The turn has ended.', 'Await this work before returning.'),
    );
  }

  /** The rows that commit with the turn: the final texts of its streams, then its replies. */
  async #close(): Promise<Effects> {
    this.#hasReturned = true;
    if (this.#background) await this.#background.finish();
    const outbound: NewRow[] = [];
    const finals = this.#finals.map(
      ({ name, text, batch }) => [this.#turn!.finalIdOf(name, text), batch] as const,
    );
    for (const [id, batch] of [...finals, ...this.#replies]) {
      const { row } = await prepare(this.#outbox!, batch, id);
      if (row) outbound.push(row);
    }
    return { outbound };
  }

  async #stream(source: TextSource, batch: Batch, name: string): Promise<string> {
    const id = `${this.#key}.${name}`;
    const outbox = this.#outbox!;
    const signal = this.#signal();
    const store = async (row: NewRow): Promise<void> => {
      await Promise.allSettled([this.#lastSend]);
      this.#noteStored(await this.#delivery.hold({ outbound: [row] }));
    };
    const preview = createPreview({ outbox, place: batch, draftId: `${id}.draft`, store });
    // If an earlier run sent this text as a question, that message must not be edited, so there is no draft.
    const hasDraft = !this.#turn!.hasFinal(name);
    let text = '';

    const read = async (): Promise<void> => {
      for await (const piece of source) {
        if (signal.aborted) return;
        if (typeof piece !== 'string')
          throw new OptionsError('turn.stream takes strings. Map each piece to its text.');
        text += piece;
        if (hasDraft) preview.update(text);
        this.#turn!.keepAlive();
      }
    };
    try {
      await untilAborted(signal, read);
    } catch (cause) {
      preview.end('cancelled');
      signal.throwIfAborted();
      const error = new HawserError(
        'stream_incomplete',
        `The streamed reply broke off (${describeError(cause)}).`,
        'Its text was not sent as final.',
        { cause },
      );
      outbox.environment.report({
        type: 'sender.incomplete',
        id,
        to: batch.to,
        error: outbox.environment.toFault(error),
      });
      throw error;
    }
    const draftId = await untilAborted(signal, () => preview.seal()).catch((error: unknown) => {
      preview.end('cancelled');
      throw error;
    });
    preview.end('finalized');
    const final = { ...batch, payloads: [{ text }], draftId: hasDraft ? draftId : undefined };
    this.#finals.push({ name, text, batch: final });
    this.#turn!.streamed(name, text);
    return text;
  }

  #noteStored(wasStored: boolean): void {
    if (!wasStored) {
      throw new HawserError(
        'turn_over',
        'This turn has ended or lost its claim, so the message was refused.',
        'Return when turn.signal fires.',
      );
    }
    this.#turn!.keepAlive();
  }

  #signal(): AbortSignal {
    this.#ending ??= new AbortController();
    return AbortSignal.any([this.#delivery.signal, this.#ending.signal]);
  }

  /** After the handler has failed, nobody would catch a rejection, so `work` resolves to `fallback` instead. */
  #track<T>(work: Promise<T>, fallback: T): Promise<T> {
    this.#background ??= new Background((error) =>
      this.#logger.error('Work that the handler did not await failed after the turn', {
        id: this.#messageId,
        error: describeError(error),
      }),
    );
    return this.#background.add(
      work.catch((error: unknown) => (this.#isAbandoned ? fallback : Promise.reject(error))),
    );
  }

  #batch(verb: string, content: Content, options: ReplyOptions | undefined): Batch {
    if (!this.#outbox) {
      throw new HawserError(
        'inbound_only',
        `The endpoint ${this.#conversation.endpoint.id} only receives.`,
        'Do not reply to its messages.',
      );
    }
    const payload = typeof content === 'string' ? { text: content } : copyPayload(verb, content);
    const schema = verb === 'send' ? sendOptions : replyOptions;
    const given = options === undefined ? {} : parseOptions(`turn.${verb}`, schema, options);
    const { quote, silent, expiresInMs = Infinity } = given;
    const conversation = this.#conversation;
    const batch = {
      to: conversation.id,
      conversation,
      threadId: conversation.threadId,
      payloads: [payload],
      replyToId: quote ? this.#messageId : undefined,
      silent,
      ...expiryIn(this.#outbox, expiresInMs),
    };
    // What the platform cannot take is refused here, where the handler can still do otherwise.
    if (typeof content !== 'string') toIntent(batch, this.#outbox.platform.adapter, '');
    return batch;
  }
}

/** The payload as it stands at the call. The handler may go on to change its own, or use it again. */
function copyPayload(verb: string, payload: OutboundPayload): OutboundPayload {
  if (!(payload instanceof Object && hasContent(payload))) {
    throw new OptionsError(
      `turn.${verb} takes a string, or an object with text, mediaUrls or channelData.`,
    );
  }
  const problem = findPayloadProblem(payload);
  if (problem) throw new OptionsError(`turn.${verb}: ${problem}`);
  return JSON.parse(toStoredJson('The message', { ...payload })) as OutboundPayload;
}
