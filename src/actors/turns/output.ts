import { describeError, HawserError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import type { Conversation } from '../../core/message.ts';
import { OptionsError, parseOptions } from '../../core/options.ts';
import type { OutboundPayload } from '../../core/outbound.ts';
import type { Effects } from '../../core/effects.ts';
import type { NewRow } from '../../core/queue.ts';
import type { Batch } from '../../messages/intent.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { prepare } from '../sender/admission.ts';
import type { Outbox } from '../sender/outbox.ts';
import { createPreview } from '../sender/preview.ts';
import { createTyping } from '../sender/typing.ts';
import { placeOf, type Peer, type Place } from './address.ts';
import { Background } from './background.ts';
import { senderOf, toBatch, type Content } from './batch.ts';
import type { Commit } from './commit.ts';
import { mayHaveButtons } from './control/buttons.ts';
import type { Final } from './control/questions.ts';
import type { RunningTurn } from './control/running-turn.ts';
import type { TurnHost } from './host.ts';
import { replyOptions, sendOptions, type ReplyOptions, type SendOptions } from './options.ts';
import type { TextSource } from './types.ts';
import { untilAborted } from './until-aborted.ts';

/** The event that a handler's messages answer. */
export interface Origin {
  /** The event's key. It begins the id of each send, so a rerun's sends are dropped as duplicates. */
  key: string;
  /** The platform's id of the message to quote, if the event is one. */
  messageId?: string;
  conversation: Conversation;
  /** It tells of a failure, or stems from one, so what its turn does gives no `failure` or `undelivered`. */
  isQuiet?: true | undefined;
  /** A caller is waiting for its turn's state and replies. */
  isAwaited?: true | undefined;
}

/** A message that commits with the turn. */
export interface Reply {
  readonly id: string;
  readonly peer: Peer;
  readonly batch: Batch;
  /** Known once the commit is being built. Absent if a hook has cancelled it. */
  row?: NewRow | undefined;
}

/** `reply`, `send`, `stream` and `typing`, for one run of a handler. */
export class Output {
  /** What it has said in its own conversation, if a caller is waiting for that. */
  readonly said: OutboundPayload[] | undefined;
  /** The turn's own conversation. */
  readonly place: Place;
  readonly #outbox: Outbox | undefined;
  readonly #logger: Logger;
  readonly #delivery: Delivery;
  readonly #messageId: string | undefined;
  readonly #isQuiet: true | undefined;
  readonly #key: string;
  /** Absent for `onControl`, which only replies. */
  readonly #turn: RunningTurn | undefined;
  #finals: { name: string; text: string; batch: Batch }[] = [];
  readonly #replies: Reply[] = [];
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
    { key, messageId, conversation, isQuiet, isAwaited }: Origin,
    commit: Commit,
    turn?: RunningTurn,
  ) {
    this.said = isAwaited && [];
    this.#outbox = host.outbox;
    this.#logger = host.logger;
    this.#delivery = delivery;
    this.#messageId = messageId;
    this.place = placeOf(host, conversation);
    this.#isQuiet = isQuiet;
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
    this.queue(this.place.peer, this.#batch('reply', content, options));
  }

  /** Adds a message to those that commit with the turn, in order. */
  queue(peer: Peer, batch: Batch): Reply {
    batch.isQuiet ??= this.#isQuiet;
    const reply = { id: `${this.#key}.reply.${this.#replies.length}`, peer, batch };
    this.#replies.push(reply);
    return reply;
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
    return this.track(stored, { deliveryIntentId: id });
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
    return this.track(this.#stream(source, batch, `stream.${this.#streams++}`), '');
  }

  /** The indicator is optional, so this never fails and is never waited for. */
  typing(): void {
    if (!this.#outbox || this.#hasReturned) return;
    (this.#typing ??= createTyping(this.#outbox, this.#key, this.place, this.signal()))();
  }

  /** Fires with the turn's own signal, and also when the turn has ended. */
  signal(): AbortSignal {
    this.#ending ??= new AbortController();
    return AbortSignal.any([this.#delivery.signal, this.#ending.signal]);
  }

  /**
   * Has the commit wait for `work`. After the handler has failed, nobody would catch a rejection, so
   * it resolves to `fallback` instead.
   */
  track<T>(work: Promise<T>, fallback: T | Promise<T>): Promise<T> {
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
    const own = this.place.peer;
    const finals = this.#finals.map(({ name, text, batch }): Reply => {
      return { id: this.#turn!.finalIdOf(name, text), peer: own, batch };
    });
    const outbound: NewRow[] = [];
    let rows: Effects['rows'];
    for (const reply of [...finals, ...this.#replies]) {
      const { id, peer, batch } = reply;
      const row = (reply.row = (await prepare(senderOf(peer), batch, id)).row);
      if (!row) continue;
      if (peer.ref.id === own.ref.id) outbound.push(row);
      else (rows ??= []).push({ address: { ...peer.account, direction: 'out' }, row });
    }
    return { outbound, rows };
  }

  async #stream(source: TextSource, batch: Batch, name: string): Promise<string> {
    const id = `${this.#key}.${name}`;
    const outbox = this.#outbox!;
    const signal = this.signal();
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
    this.said?.push({ text });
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

  #batch(verb: string, content: Content, options: ReplyOptions | undefined): Batch {
    const schema = verb === 'send' ? sendOptions : replyOptions;
    const given = options === undefined ? {} : parseOptions(`turn.${verb}`, schema, options);
    const batch = toBatch(`turn.${verb}`, this.place, content, given);
    if (given.quote) batch.replyToId = this.#messageId;
    batch.isQuiet = this.#isQuiet;
    if (verb !== 'stream') this.said?.push(...batch.payloads);
    return batch;
  }
}
