/**
 * The calls themselves. Each copies its arguments before its first `await`, since the caller may go
 * on to change them.
 */
import { z } from 'zod';
import type { TimerChange } from '../../../core/effects.ts';
import { HawserError } from '../../../core/errors.ts';
import { conversationOf, escapePart, laneOf } from '../../../core/lanes.ts';
import type { Logger } from '../../../core/logger.ts';
import type { Conversation } from '../../../core/message.ts';
import { nonBlank, parseOptions, positive, strictOptions } from '../../../core/options.ts';
import { isPlainObject } from '../../../core/plain-object.ts';
import type { BacklogLimits, NewRow, Queue } from '../../../core/queue.ts';
import { checkContent, type Content, type SentContent } from '../../../messages/content.ts';
import { prepare } from '../../sender/admission.ts';
import type { SendServices } from '../../sender/outbox.ts';
import { findConversation, findPeer, findPlace } from '../../turns/address.ts';
import type { Address, Peer, Place } from '../../turns/address.ts';
import { checkCanSend, toBatch, warnOfIgnoredKeys } from '../../turns/batch.ts';
import { copyData } from '../../turns/checked-json.ts';
import { dispatchShape } from '../../turns/elsewhere.ts';
import type { AnyJson } from '../../turns/events.ts';
import { forgetShape, toErasure } from '../../turns/forget.ts';
import { checkName, MAX_TIMERS, nameSchema } from '../../turns/limits.ts';
import { sendToShape, type SendToOptions } from '../../turns/options.ts';
import type { DispatchResult } from '../../turns/result.ts';
import { requireOnEvent } from '../../turns/scope.ts';
import { toOwnRow } from '../../turns/stored-event.ts';
import { tooManyError } from '../../turns/timers/count.ts';
import { toTimerChange, type When } from '../../turns/timers/when.ts';
import type { Handlers } from '../../turns/types.ts';
import type { RuntimeReport } from '../events.ts';
import type { Endpoints } from './endpoints.ts';
import { createOrder } from './order.ts';
import type { Admission } from './types.ts';
import { readState, type Waits } from './waits.ts';
import { createWriter, type Writer } from './writer.ts';

export interface CallsHost {
  services: SendServices;
  endpoints: Endpoints;
  waits: Waits;
  backlog: BacklogLimits;
  logger: Logger;
  /** Absent where the bot's handlers are not known, and so are not checked. */
  handlers: Pick<Handlers, 'onEvent'> | undefined;
  publish(report: RuntimeReport): void;
  /** This lane and its threads have been erased. */
  onForgotten(endpoint: string, lane: string): void;
}

/** What a `dispatch` has stored. `result` is present if it has a `waitMs`. */
export interface Dispatched {
  admission: Admission;
  result: Promise<DispatchResult> | undefined;
}

/** One page of conversations, and how to read the next. */
export interface Page {
  conversations: Conversation[];
  next: (() => Promise<Page>) | undefined;
}

const PAGE_SIZE = 1000;

const id = nameSchema.optional();
const sendOptions = strictOptions({ ...sendToShape, id });
const eventSchema = strictOptions({ ...dispatchShape, id });
const waitOptions = strictOptions({ waitMs: positive.optional() });
const forgetOptions = strictOptions({ ...forgetShape, scrub: z.boolean().optional() });
const conversationsOptions = strictOptions({ endpoint: nonBlank.optional() });

/** What is not an object is left for its check to refuse. */
function copy<Value>(value: Value): Value {
  return isPlainObject(value) ? { ...value } : value;
}

function copyWhen(where: string, when: When, logger: Logger): When {
  if (!isPlainObject(when)) return when;
  const at = when.at instanceof Date ? new Date(when.at) : when.at;
  return { ...when, at, data: copyData(where, when.data, logger) } as When;
}

/** An application's id is its own within one conversation. */
function identityIn(conversation: Parameters<typeof laneOf>[0], given: string): string {
  return `${laneOf(conversation)}/${escapePart(given)}`;
}

/** A conversation's threads share its order, since they are forgotten with it. */
function orderKey({ ref }: Peer, conversationId: string): string {
  return `${ref.id} ${conversationId}`;
}

export class Calls {
  readonly #host: CallsHost;
  readonly #writer: Writer;
  readonly #inOrder = createOrder();
  readonly #queues = new Map<string, Queue>();

  constructor(host: CallsHost) {
    this.#host = host;
    this.#writer = createWriter(host.services.clock, host.backlog);
  }

  async send(address: Address, content: Content, options: unknown = {}): Promise<Admission> {
    const where = 'runtime.send';
    const { services } = this.#host;
    const { id: given, ...rest } = parseOptions(where, sendOptions, options);
    const copied = typeof content === 'string' ? content : checkContent(where, content);
    const place = await this.#find(findPlace, where, address);
    const { peer, to, threadId, conversation = { id: to, threadId } } = place;
    const identity = given === undefined ? services.nextKey() : identityIn(conversation, given);
    const rowId = `hawser:send/${identity}`;
    const row = prepareSend(where, this.#host, place, copied, rest, rowId);
    return this.#inOrder(orderKey(peer, to), row, async (made) =>
      made ? this.#admit(where, peer, 'out', made) : { id: rowId, status: 'suppressed' },
    );
  }

  async dispatch(address: Address, event: unknown, options: unknown = {}): Promise<Dispatched> {
    const where = 'runtime.dispatch';
    const { services, logger, waits } = this.#host;
    const since = services.clock.monotonic();
    this.#requireOnEvent(where);
    const { name, data, id: given } = parseOptions(where, eventSchema, event);
    const { waitMs } = parseOptions(where, waitOptions, options);
    const named = { key: services.nextKey(), name, data: copyData(where, data, logger) };
    const { peer, conversation } = await this.#find(findConversation, where, address);
    const row = toOwnRow(
      { kind: 'app', ...named, conversation, isAwaited: waitMs !== undefined || undefined },
      given && identityIn(conversation, given),
    );
    const admission = await this.#inOrder(orderKey(peer, conversation.id), row, () =>
      this.#admit(where, peer, 'in', row),
    );
    const duplicate = admission.status === 'duplicate';
    const stored = { endpoint: peer.ref.id, id: row.id };
    this.#host.publish({ type: 'ingress.admitted', ...stored, duplicate });
    if (waitMs === undefined) return { admission, result: undefined };
    const request = { ...stored, inbox: this.#queue(peer), lane: row.lane, since, waitMs };
    return { admission, result: waits.add(request, duplicate) };
  }

  async schedule(address: Address, name: string, when: When): Promise<void> {
    const where = 'runtime.schedule';
    const { services, logger } = this.#host;
    this.#requireOnEvent(where);
    const calledAt = services.clock.now();
    const copied = copyWhen(where, when, logger);
    const { peer, conversation } = await this.#find(findConversation, where, address);
    const host = { now: () => calledAt, nextKey: services.nextKey, logger };
    const change = toTimerChange(where, host, { conversation }, name, copied);
    if (!(await this.#changeTimer(peer, conversation, change))) throw tooManyError(where, 'timer');
  }

  async unschedule(address: Address, name: string): Promise<void> {
    const where = 'runtime.unschedule';
    checkName(where, name);
    const { peer, conversation } = await this.#find(findConversation, where, address);
    await this.#changeTimer(peer, conversation, { kind: 'timer', name });
  }

  async forget(address: Address, options: unknown = {}): Promise<void> {
    const where = 'runtime.forget';
    const { scrub, ...rest } = parseOptions(where, forgetOptions, options);
    const { peer, conversation } = await this.#find(findConversation, where, address);
    await this.#inOrder(orderKey(peer, conversation.id), toErasure(conversation, rest), (erasure) =>
      this.#writer.call((now) => this.#queue(peer).forget({ now, erasure })),
    );
    this.#host.onForgotten(peer.ref.id, laneOf(conversation));
    if (scrub) await this.#host.services.store.scrub();
  }

  async state(address: Address): Promise<AnyJson> {
    const { peer, conversation } = await this.#find(findConversation, 'runtime.state', address);
    return readState(this.#queue(peer), laneOf(conversation));
  }

  async conversations(options: unknown = {}): Promise<Page> {
    const where = 'runtime.conversations';
    const { endpoints } = this.#host;
    const { endpoint } = parseOptions(where, conversationsOptions, options);
    await endpoints.whenKnown();
    const ids = endpoint === undefined ? endpoints.ids() : [endpoint];
    return this.#readPage(
      ids.map((each) => findPeer(where, endpoints, each)),
      0,
    );
  }

  async #readPage(peers: Peer[], index: number, after?: string): Promise<Page> {
    const peer = peers[index];
    if (!peer) return { conversations: [], next: undefined };
    const { lanes, next } = await this.#queue(peer).lanesWithState({ after, limit: PAGE_SIZE });
    return {
      conversations: lanes.map((lane) => ({ endpoint: peer.ref, ...conversationOf(lane) })),
      next: () => this.#readPage(peers, next === undefined ? index + 1 : index, next),
    };
  }

  /** Every call takes the same steps here, so they all resume in the order in which they were made. */
  async #find<Found>(
    find: (where: string, endpoints: Endpoints, address: Address) => Found,
    where: string,
    address: Address,
  ): Promise<Found> {
    const copied = copy(address);
    await this.#host.endpoints.whenKnown();
    return find(where, this.#host.endpoints, copied);
  }

  #requireOnEvent(where: string): void {
    if (this.#host.handlers) requireOnEvent(where, this.#host.handlers);
  }

  #queue({ ref, account }: Peer, direction: 'in' | 'out' = 'in'): Queue {
    const key = `${direction} ${ref.id}`;
    if (!this.#queues.has(key))
      this.#queues.set(key, this.#host.services.store.queue({ ...account, direction }));
    return this.#queues.get(key)!;
  }

  async #admit(
    where: string,
    peer: Peer,
    direction: 'in' | 'out',
    row: NewRow,
  ): Promise<Admission> {
    const result = await this.#writer.append(this.#queue(peer, direction), row);
    if (result !== 'full')
      return { id: row.id, status: result === 'accepted' ? 'stored' : 'duplicate' };
    throw new HawserError(
      'backlog_full',
      `${where}: the backlog of ${peer.ref.id} is full, so nothing was stored.`,
      'Let the bot catch up, or raise backlog.maxEvents and backlog.maxBytes.',
    );
  }

  #changeTimer(peer: Peer, conversation: Conversation, change: TimerChange): Promise<boolean> {
    const request = { lane: laneOf(conversation), change, max: MAX_TIMERS };
    return this.#inOrder(orderKey(peer, conversation.id), change, ({ timer }) =>
      this.#writer.call(
        (now) => this.#queue(peer).schedule({ now, ...request }),
        timer?.payload.length,
      ),
    );
  }
}

/** The row that the hooks leave, if any. */
async function prepareSend(
  where: string,
  { endpoints, logger }: CallsHost,
  place: Place,
  content: string | SentContent,
  options: SendToOptions,
  rowId: string,
): Promise<NewRow | undefined> {
  const peer = await endpoints.withSender(place.peer);
  const sender = checkCanSend(where, peer);
  const batch = toBatch(where, { ...place, peer }, content, options);
  warnOfIgnoredKeys(logger, peer, batch);
  return (await prepare(sender, batch, rowId)).row;
}
