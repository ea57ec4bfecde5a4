/** The outbound half of a platform account, and the message adapter that writes to it. */
import type {
  MessageContext,
  Reconciliation,
  SendContext,
  SendResult,
} from '../../src/core/outbound.ts';
import {
  createMessageReceiptFromOutboundResults,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
  type ChannelMessageAdapter,
} from '../../src/index.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import { LIMITS } from './schedule.ts';
import { wordOf, type Post, type Request, type SendOracle } from './send-oracle.ts';
import { CHANNEL, type World } from './world.ts';

/** A word is padded to this length, and one word fills one message. */
export const WORD_LENGTH = 12;
/** The platform keeps a key for as long as declared, counted for a request that leaves in time. */
const KEY_KEPT_MS = LIMITS.keyWindowMs + LIMITS.sendTimeoutMs + LIMITS.settleMs;

const never = () => new Promise<never>(() => {});
const receiptOf = ({ id }: Post) =>
  createMessageReceiptFromOutboundResults({ results: [{ messageId: id }], sentAt: 0 });

export type PlatformWatcher = Pick<
  SendOracle,
  'requests' | 'posts' | 'failedChanges' | 'requested' | 'changing'
>;

export class Platform {
  /** Requests that have left and not yet landed. */
  readonly inFlight = new Set<Request>();
  readonly #waits: { to: string; until: number; process: FakeProcess; excuses: number }[] = [];
  readonly #name: string;
  readonly #world: World;
  readonly #oracle: PlatformWatcher;
  readonly #onPost: (post: Post, to: string) => void;

  constructor(
    name: string,
    world: World,
    oracle: PlatformWatcher,
    onPost: (post: Post, to: string) => void,
  ) {
    this.#name = name;
    this.#world = world;
    this.#oracle = oracle;
    this.#onPost = onPost;
  }

  adapter(process: FakeProcess): ChannelMessageAdapter {
    const { platform, isPaced, canEdit } = this.#world.schedule;
    const send = (context: SendContext) =>
      process.isAlive ? this.#send(context, process) : never();
    return {
      id: CHANNEL,
      send: { text: send, payload: send },
      ...(canEdit && {
        edit: (context) => this.#change(context, wordOf(context.text), process),
        delete: (context) => this.#change(context, undefined, process),
        live: { capabilities: { draftPreview: true }, throttleMs: 300 },
      }),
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
      shows: word,
      word,
      key,
      at: world.now,
    };
    posts.push(post);
    world.log(`${this.#name}/${to} shows ${word}`);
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
    const word = wordOf(text);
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
        throw world.thrown();
      case 'landsLate':
        void this.#travel(request, fate.ms, signal, process).then(land);
        throw world.thrown();
      case 'lostRequest':
        throw world.thrown();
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
      case 'rateLimit':
        throw fail('limited', this.#limit(to, fate, process));
      case 'slow':
        await this.#travel(request, fate.ms, signal, process);
    }
    const post = land();
    if (!process.isAlive) return never();
    if (!signal.aborted) request.answer = 'accepted';
    return { receipt: receiptOf(post) };
  }

  /** An edit, or with no `word` a deletion. One whose caller has gone away does not land. */
  async #change(
    { to, messageId, signal }: MessageContext,
    word: string | undefined,
    process: FakeProcess,
  ) {
    const world = this.#world;
    if (!process.isAlive) return never();
    const post = this.#oracle.posts.find(({ id }) => id === messageId)!;
    const fate = world.draw('changes') ?? { type: 'ok' };
    world.log(`${this.#name} changes ${post.word} to ${word ?? 'nothing'}: ${fate.type}`);
    this.#checkWaits(to, word ?? 'a deletion', process);
    if (fate.type === 'rateLimit') throw this.#limit(to, fate, process);
    if (fate.type === 'slow') await world.sleep(fate.ms);
    const isAbandoned = !process.isAlive || signal?.aborted;
    if (isAbandoned || fate.type === 'refused' || fate.type === 'lostAnswer')
      this.#oracle.failedChanges += 1;
    if (isAbandoned) return never();
    if (fate.type === 'refused' || (word && !post.shows)) {
      throw new PlatformMessageRejectedError('no', { retryable: false });
    }
    this.#oracle.changing(post, word);
    post.shows = word;
    if (fate.type === 'lostAnswer') throw world.thrown();
    return undefined;
  }

  /** Whatever could keep a wait from being stored, or from being known to the next caller. */
  get #excuses() {
    return this.#world.upsets + this.#world.pauses;
  }

  #limit(
    to: string,
    { ms, scope }: { ms: number; scope: 'destination' | 'account' },
    process: FakeProcess,
  ) {
    this.#waits.push({ to, until: this.#world.now + ms, process, excuses: this.#excuses });
    return new PlatformMessageRejectedError('slow down', {
      retryable: true,
      retryAfterMs: ms,
      scope,
    });
  }

  #checkWaits(to: string, word: string, process: FakeProcess) {
    const world = this.#world;
    const wait = this.#waits.find((each) => each.to === to && each.until > world.now);
    const isBinding = wait && wait.excuses === this.#excuses && wait.process === process;
    world.expect(!isBinding, 'Pace', () => `${word} was sent during a rate limit`);
  }

  async #lookUp(key: string): Promise<Reconciliation> {
    const world = this.#world;
    const fate = world.draw('lookups') ?? 'ok';
    const post = this.#oracle.posts.find((each) => each.key === key);
    world.log(`${this.#name} looks a send up: ${fate}, ${post ? 'present' : 'absent'}`);
    if (fate === 'throw') throw world.thrown();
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
