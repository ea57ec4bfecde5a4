/** The outbound half of a platform account, and the message adapter that writes to it. */
import type { Reconciliation, SendContext, SendResult } from '../../src/core/outbound.ts';
import {
  createMessageReceiptFromOutboundResults,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
  type ChannelMessageAdapter,
} from '../../src/index.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import { placeOf, type Oracle, type Post, type Request } from './oracle.ts';
import { LIMITS } from './schedule.ts';
import { CHANNEL, type World } from './world.ts';

/** A word is padded to this length, and one word fills one message. */
export const WORD_LENGTH = 12;
/** The platform keeps a key for as long as declared, counted for a request that leaves in time. */
const KEY_KEPT_MS = LIMITS.keyWindowMs + LIMITS.sendTimeoutMs + LIMITS.settleMs;

const never = () => new Promise<never>(() => {});
const receiptOf = ({ id }: Post) =>
  createMessageReceiptFromOutboundResults({ results: [{ messageId: id }], sentAt: 0 });

export class Platform {
  /** Requests that have left and not yet landed. */
  readonly inFlight = new Set<Request>();
  readonly #waits: { to: string; until: number; process: FakeProcess; upsets: number }[] = [];
  readonly #name: string;
  readonly #world: World;
  readonly #oracle: Oracle;
  readonly #onPost: (post: Post, to: string) => void;

  constructor(
    name: string,
    world: World,
    oracle: Oracle,
    onPost: (post: Post, to: string) => void,
  ) {
    this.#name = name;
    this.#world = world;
    this.#oracle = oracle;
    this.#onPost = onPost;
  }

  adapter(process: FakeProcess): ChannelMessageAdapter {
    const { platform, isPaced } = this.#world.schedule;
    return {
      id: CHANNEL,
      send: { text: (context) => (process.isAlive ? this.#send(context, process) : never()) },
      limits: {
        text: { max: WORD_LENGTH + 1, unit: 'utf16' },
        pace: isPaced ? { perDestinationMs: 300, overallMs: 100 } : undefined,
      },
      durableFinal: {
        keys: { idempotencyWindowMs: LIMITS.keyWindowMs },
        reconciler: {
          settleMs: LIMITS.settleMs,
          reconcileUnknownSend: ({ idempotencyKey }: { idempotencyKey: string }) =>
            process.isAlive ? this.#lookUp(idempotencyKey) : never(),
        },
        neither: {},
      }[platform],
    };
  }

  #land(request: Request, to: string) {
    const world = this.#world;
    const { posts } = this.#oracle;
    const { word, key } = request;
    this.inFlight.delete(request);
    const known = posts.findLast((post) => post.key === key && world.now - post.at < KEY_KEPT_MS);
    if (known && world.schedule.platform === 'keys') return known;
    const post = {
      id: `p${posts.length}`,
      place: placeOf(this.#name, to),
      word,
      key,
      at: world.now,
    };
    posts.push(post);
    world.log(`${post.place} shows ${word}`);
    this.#onPost(post, to);
    return post;
  }

  /** A request lands after `ms`, or else just inside the settling time of its caller's going away. */
  async #travel(request: Request, ms: number, signal: AbortSignal, process: FakeProcess) {
    const world = this.#world;
    const dueAt = world.now + ms;
    this.inFlight.add(request);
    do await world.sleep(Math.min(dueAt - world.now, LIMITS.settleMs - 1));
    while (world.now < dueAt && !signal.aborted && process.isAlive);
  }

  async #send(context: SendContext, process: FakeProcess): Promise<SendResult> {
    const world = this.#world;
    const { to, text, idempotencyKey: key } = context;
    const signal = context.signal!;
    const word = text.replace(/[\s_]/g, '');
    const request: Request = { word, key, at: world.now, answer: 'unknown' };
    const fate = world.draw('calls') ?? { type: 'ok' };
    world.log(`${this.#name} sends ${word}: ${fate.type}`);
    this.#oracle.requested(this.#name, to, request);
    this.#checkWaits(to, word, process);

    const land = () => this.#land(request, to);
    const fail = (answer: Request['answer'], error: Error) => {
      request.answer = answer;
      return error;
    };
    switch (fate.type) {
      case 'lostAnswer':
        land();
        throw new Error('reset');
      case 'landsLate':
        void this.#travel(request, fate.ms, signal, process).then(land);
        throw new Error('reset');
      case 'lostRequest':
        throw new Error('reset');
      case 'hang':
        if (fate.lands) land();
        return never();
      case 'crash':
        void this.#travel(request, fate.ms, signal, process).then(land);
        world.crash(fate.downMs);
        return never();
      case 'notDispatched':
        throw fail('failed', new PlatformMessageNotDispatchedError('no route'));
      case 'busy':
        throw fail('failed', new PlatformMessageRejectedError('busy', { retryable: true }));
      case 'refused':
        throw fail('refused', new PlatformMessageRejectedError('no', { retryable: false }));
      case 'rateLimit': {
        const { ms: retryAfterMs, scope } = fate;
        this.#waits.push({ to, until: world.now + retryAfterMs, process, upsets: world.upsets });
        const options = { retryable: true, retryAfterMs, scope };
        throw fail('limited', new PlatformMessageRejectedError('slow down', options));
      }
      case 'slow':
        await this.#travel(request, fate.ms, signal, process);
    }
    const post = land();
    if (!process.isAlive) return never();
    if (!signal.aborted) request.answer = 'accepted';
    return { receipt: receiptOf(post) };
  }

  /** A wait can be forgotten only if something kept it from being stored. */
  #checkWaits(to: string, word: string, process: FakeProcess) {
    const world = this.#world;
    const wait = this.#waits.find((each) => each.to === to && each.until > world.now);
    const isBinding = wait && wait.upsets === world.upsets && wait.process === process;
    world.expect(!isBinding, 'Send', () => `${word} was sent during a rate limit`);
  }

  async #lookUp(key: string): Promise<Reconciliation> {
    const world = this.#world;
    const fate = world.draw('lookups') ?? 'ok';
    const post = this.#oracle.posts.find((each) => each.key === key);
    world.log(`${this.#name} looks a send up: ${fate}, ${post ? 'present' : 'absent'}`);
    if (fate === 'throw') throw new Error('reset');
    if (fate === 'hang') return never();
    if (fate !== 'ok') return { status: 'unresolved', retryable: fate === 'later' };
    if (post) {
      world.reached.add('found by a lookup');
      return { status: 'sent', receipt: receiptOf(post) };
    }
    for (const request of this.#oracle.requests) {
      if (request.key === key && !this.inFlight.has(request)) request.isDisproved = true;
    }
    return { status: 'not_sent' };
  }
}
