import { describeError, HawserError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { parseOptions } from '../../core/options.ts';
import type { Effects } from '../../core/effects.ts';
import type { NewRow } from '../../core/queue.ts';
import { adapt } from '../../messages/adapt.ts';
import type { Content, SentContent } from '../../messages/content.ts';
import { uploadsIn } from '../../messages/files.ts';
import type { Batch } from '../../messages/intent.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { prepare } from '../sender/admission.ts';
import type { Outbox } from '../sender/outbox.ts';
import { createTyping, type Typing } from '../sender/typing.ts';
import { placeOf, type Peer, type Place } from './address.ts';
import { Background } from './background.ts';
import { senderOf, toBatch, warnOfIgnoredKeys } from './batch.ts';
import type { Commit } from './commit.ts';
import { mayHaveButtons } from './control/buttons.ts';
import type { Final } from './control/questions.ts';
import type { RunningTurn } from './control/running-turn.ts';
import { dismiss } from './dismissal.ts';
import type { TurnHost } from './host.ts';
import { replyOptions, sendOptions, streamOptions } from './options.ts';
import type { ReplyOptions, SendOptions, StreamOptions } from './options.ts';
import type { Origin } from './origin.ts';
import { checkSource, readStream, type TextSource } from './stream.ts';
import { Targets } from './targets.ts';

/** A message that commits with the turn. */
export interface Reply {
  readonly id: string;
  readonly peer: Peer;
  readonly batch: Batch;
  /** Known once the commit is being built. Absent if a hook has cancelled it. */
  row?: NewRow | undefined;
}

/** What a rerun's send is compared by. A file's JSON leaves out its bytes, so their hash is added. */
function toComparable({ payloads: [content], isContent }: Batch): string {
  const hashes = isContent ? uploadsIn(content!.files).map(({ id }) => id) : [];
  return JSON.stringify(content) + hashes.join();
}

/** `reply`, `send`, `stream` and `typing`, for one run of a handler. */
export class Output {
  /** What it has said in its own conversation, if a caller is waiting for that. */
  readonly said: SentContent[] | undefined;
  /** The turn's own conversation. */
  readonly place: Place;
  readonly #host: TurnHost;
  readonly #origin: Origin;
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
  #lazyTargets: Targets | undefined;
  #hasPosted = false;
  #sends = 0;
  #streams = 0;
  #ending: AbortController | undefined;
  #hasReturned = false;
  #isAbandoned = false;

  constructor(
    host: TurnHost,
    delivery: Delivery,
    origin: Origin,
    commit: Commit,
    turn?: RunningTurn,
  ) {
    const { key, messageId, conversation, isQuiet, isAwaited, isInteraction } = origin;
    this.said = isAwaited && [];
    this.#host = host;
    this.#origin = origin;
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
    warnOfIgnoredKeys(this.#logger, peer, batch);
    const {
      action,
      isContent,
      payloads: [content],
    } = batch;
    if (isContent && content?.files) this.#commit.countFiles(uploadsIn(content.files));
    if (isContent && content?.markdown !== undefined)
      this.#commit.count('markdown', adapt(content, senderOf(peer).platform.adapter).bytes!);
    if (action?.name !== undefined) this.#targets.noteChange(action.name);
    if (!action && this.#isOwn(peer, batch)) {
      batch.interactionId = this.#interactionId;
      this.said?.push(content!);
    }
    // An operator is told a row's kind by its id, since its payload may be too large to read.
    const id = `${this.#key}.${action?.kind ?? 'reply'}.${this.#replies.length}`;
    const reply = { id, peer, batch };
    this.#replies.push(reply);
    return reply;
  }

  send(content: Content, options?: SendOptions): Promise<{ deliveryIntentId: string }> {
    if (!this.accepts('send')) return Promise.resolve({ deliveryIntentId: `${this.#key}.late` });
    const batch = this.#batch('send', content, options);
    warnOfIgnoredKeys(this.#logger, this.place.peer, batch);
    this.said?.push(...batch.payloads);
    const name = options?.key === undefined ? `send.${this.#sends++}` : `key.${options.key}`;
    const id = `${this.#key}.${name}`;
    const store = async (): Promise<{ deliveryIntentId: string }> => {
      // Taken before the hooks, which may add something that differs on every run.
      const outgoing = { name, content: toComparable(batch), hasButtons: mayHaveButtons(batch) };
      const { row } = await prepare(this.#outbox!, batch, id);
      if (!row) {
        this.#noteName(batch, undefined);
        this.#turn!.cancelled(outgoing);
        return { deliveryIntentId: id };
      }
      const storedId = await this.#turn!.send({ ...outgoing, row });
      this.#noteStored(storedId !== undefined);
      this.#noteName(batch, storedId);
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
      const { action, name } = batch;
      if (action && name !== undefined) {
        batch.action = await this.#targets.toStored(action, name, this.#commit.forgets);
        if (!batch.action) continue;
      }
      const row = (reply.row = (await prepare(senderOf(peer), batch, id)).row);
      if (!action && this.#isOwn(peer, batch)) this.#noteName(batch, row?.id);
      if (!row) continue;
      if (batch.interactionId !== undefined) this.#hasPosted = true;
      if (peer.ref.id === own.ref.id) outbound.push(row);
      else (rows ??= []).push({ address: { ...peer.account, direction: 'out' }, row });
    }
    if (this.#interactionId !== undefined && !this.#hasPosted)
      outbound.push(...dismiss(this.#host, this.#origin));
    return { outbound, rows };
  }

  /** Made on first use, since most turns name nothing. */
  get #targets(): Targets {
    return (this.#lazyTargets ??= new Targets(this.#host, this.place));
  }

  #noteName({ name }: Batch, id: string | undefined): void {
    if (name !== undefined) this.#targets.noteSend(name, id);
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
    if (verb !== 'reply' && batch.name !== undefined)
      this.#targets.checkIsFree(`turn.${verb}`, batch.name);
    return batch;
  }
}
