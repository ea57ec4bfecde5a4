import { describeError, HawserError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { parseOptions } from '../../core/options.ts';
import type { Effects } from '../../core/effects.ts';
import type { NewRow } from '../../core/queue.ts';
import type { Content, SentContent } from '../../messages/content.ts';
import { uploadsIn } from '../../messages/files.ts';
import type { Batch } from '../../messages/intent.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { prepare } from '../sender/admission.ts';
import type { Outbox } from '../sender/outbox.ts';
import { canMake } from '../sender/platform.ts';
import { createTyping, type Typing } from '../sender/typing.ts';
import { placeOf, type Peer, type Place } from './address.ts';
import { Background } from './background.ts';
import { senderOf, toBatch } from './batch.ts';
import type { Commit } from './commit.ts';
import { mayHaveButtons } from './control/buttons.ts';
import type { Final } from './control/questions.ts';
import type { RunningTurn } from './control/running-turn.ts';
import type { TurnHost } from './host.ts';
import { replyOptions, sendOptions, streamOptions } from './options.ts';
import type { ReplyOptions, SendOptions, StreamOptions } from './options.ts';
import type { Origin } from './origin.ts';
import { checkSource, readStream, type TextSource } from './stream.ts';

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
  readonly said: SentContent[] | undefined;
  /** The turn's own conversation. */
  readonly place: Place;
  readonly #outbox: Outbox | undefined;
  readonly #logger: Logger;
  readonly #delivery: Delivery;
  readonly #messageId: string | undefined;
  readonly #interactionId: string | undefined;
  readonly #commit: Commit;
  readonly #isQuiet: true | undefined;
  readonly #key: string;
  /** Absent for `onControl`, which only replies. */
  readonly #turn: RunningTurn | undefined;
  #finals: { name: string; text: string; batch: Batch }[] = [];
  readonly #replies: Reply[] = [];
  #background: Background | undefined;
  #lastSend: Promise<unknown> | undefined;
  #typing: Typing | undefined;
  #hasPosted = false;
  #sends = 0;
  #streams = 0;
  #ending: AbortController | undefined;
  #hasReturned = false;
  #isAbandoned = false;

  constructor(
    host: TurnHost,
    delivery: Delivery,
    { key, messageId, conversation, isQuiet, isAwaited, isInteraction }: Origin,
    commit: Commit,
    turn?: RunningTurn,
  ) {
    this.said = isAwaited && [];
    this.#outbox = host.outbox;
    this.#logger = host.logger;
    this.#delivery = delivery;
    this.#messageId = messageId;
    this.#interactionId = isInteraction ? messageId : undefined;
    this.#commit = commit;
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
    const { files } = batch.payloads[0] ?? {};
    if (files) this.#commit.countFiles(uploadsIn(files));
    if (this.#isOwn(peer, batch) && !batch.action) batch.interactionId = this.#interactionId;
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
      const [payload] = batch.payloads as [SentContent];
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
    if (withFinals) this.#typing?.hide();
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
    this.#hasPosted ||= finals.length > 0;
    // Removed last, so that if a hook throws they are still sent at the commit.
    this.#finals = this.#finals.filter((final) => !ended.includes(final));
    return finals;
  }

  stream(source: TextSource, options?: StreamOptions): Promise<string> {
    if (!this.accepts('stream')) return Promise.resolve('');
    const { format, ...given } = parseOptions('turn.stream', streamOptions, options ?? {});
    const batch = this.#batch('stream', '', given);
    checkSource(source);
    return this.track(this.#stream(source, batch, format), '');
  }

  /** The indicator is optional, so this never fails and is never waited for. */
  typing(): void {
    if (!this.#outbox?.platform.adapter.actions?.typing || this.#hasReturned) return;
    (this.#typing ??= createTyping(this.#outbox, this.#key, this.place, this.signal())).show();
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
      if (batch.interactionId !== undefined) this.#hasPosted = true;
      if (peer.ref.id === own.ref.id) outbound.push(row);
      else (rows ??= []).push({ address: { ...peer.account, direction: 'out' }, row });
    }
    if (this.#interactionId !== undefined && !this.#hasPosted)
      outbound.push(...(await this.#dismiss()));
    return { outbound, rows };
  }

  /** Tells the platform that its interaction gets no answer. */
  async #dismiss(): Promise<NewRow[]> {
    const { peer, ...place } = this.place;
    const action = { kind: 'dismiss', messageId: this.#interactionId } as const;
    if (!peer.sender || !canMake(peer.sender.platform.adapter, action)) return [];
    const batch = { ...place, payloads: [], action, isQuiet: true };
    return [(await prepare(peer.sender, batch, `${this.#key}.dismiss`)).row!];
  }

  #isOwn(peer: Peer, { to, threadId }: Batch): boolean {
    const own = this.place;
    return peer.ref.id === own.peer.ref.id && to === own.to && threadId === own.threadId;
  }

  async #stream(
    source: TextSource,
    batch: Batch,
    format: StreamOptions['format'],
  ): Promise<string> {
    const name = `stream.${this.#streams++}`;
    const { text, draftId } = await readStream(source, {
      id: `${this.#key}.${name}`,
      outbox: this.#outbox!,
      place: batch,
      format,
      signal: this.signal(),
      // If an earlier run sent this text as a question, that message must not be edited, so there is no draft.
      hasDraft: !this.#turn!.hasFinal(name),
      onPiece: () => this.#turn!.keepAlive(),
      store: async (row) => {
        await Promise.allSettled([this.#lastSend]);
        this.#noteStored(await this.#delivery.hold({ outbound: [row] }));
      },
    });
    const content = format === 'markdown' ? { markdown: text } : { text };
    this.#finals.push({ name, text, batch: { ...batch, payloads: [content], draftId } });
    this.said?.push(content);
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
    this.#hasPosted = true;
    this.#typing?.hide();
    this.#turn!.keepAlive();
  }

  #batch(verb: string, content: Content, options: ReplyOptions | undefined): Batch {
    const schema = verb === 'send' ? sendOptions : replyOptions;
    const given = options === undefined ? {} : parseOptions(`turn.${verb}`, schema, options);
    const batch = toBatch(`turn.${verb}`, this.place, content, given);
    if (given.quote) batch.replyToId = this.#messageId;
    batch.isQuiet = this.#isQuiet;
    batch.interactionId = this.#interactionId;
    if (verb !== 'stream') this.said?.push(...batch.payloads);
    return batch;
  }
}
