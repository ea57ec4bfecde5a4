import { waitAskedBy } from '../../adapter-kit/http-failure.ts';
import { messageOf } from '../../core/errors.ts';
import type { Link } from '../../core/transport.ts';
import { parseItem, type NtfyClient, type NtfyItem } from './client.ts';
import type { NtfyContext } from './config.ts';
import type { Inbound } from './inbound.ts';
import { covers, positionAfter, type Position } from './position.ts';
import { createRateLimitRetry } from './rate-limit.ts';

/** The deadline of one read of history. What was stored before it passes is not read again. */
const REPLAY_TIMEOUT_MS = 300_000;
/** How many replayed items, and how many characters of them, may await their commit. */
const REPLAY_WINDOW = 500;
const REPLAY_WINDOW_LENGTH = 8 * 1024 * 1024;
/** After a 429, order goes unchecked for this long, which leaves the requests to replies. */
const ORDER_CHECK_PAUSE_MS = 600_000;

/** Takes the next live item, and resolves once it is stored. */
export type Subscription = (item: NtfyItem) => Promise<void>;

/** ntfy subscribes a stream before it greets it, so live items can come first. */
async function readGreeting(link: Link): Promise<{ opened: NtfyItem; early: NtfyItem[] }> {
  const early: NtfyItem[] = [];
  for (;;) {
    const item = parseItem(String((await link.next()).data));
    if (item.event === 'open') return { opened: item, early };
    early.push(item);
  }
}

/**
 * Joins history to the live items of one connection.
 *
 * The cache has a topic's true order, and the stream does not: ntfy interleaves a replay with live
 * items, and a busy server swaps neighbours. So the stream is live only, and each of its messages
 * waits while the cache is read up to it. ntfy also delivers an item before it caches it, so one
 * that was published as we connected can be in neither. A last read at a keepalive finds it.
 */
export async function subscribe(
  context: NtfyContext,
  client: NtfyClient,
  inbound: Inbound,
  link: Link,
): Promise<Subscription> {
  const { config, ingress, logger } = context;
  const { opened, early } = await readGreeting(link);
  await inbound.prepare();
  const starts = await loadPositions();
  const positions = new Map(starts);
  /** The ids in each topic's latest read that had any, oldest first. */
  const lastReads = new Map<string, Set<string>>();
  /** The topics that still need their last read, once that is known. */
  let gapTopics: Set<string> | undefined;
  let isCaughtUp = false;
  let checksPausedUntil = -Infinity;

  async function loadPositions(): Promise<Map<string, Position>> {
    const loaded = new Map<string, Position>();
    for (const topic of config.topics) {
      const stored = await ingress.cursor(topic);
      if (stored !== undefined) loaded.set(topic, JSON.parse(stored));
      else if (config.since === 'all') loaded.set(topic, { since: 0 });
    }
    const fresh = config.topics.filter((topic) => !loaded.has(topic));
    if (fresh.length === 0) return loaded;

    const before = new Map(fresh.map((topic) => [topic, [] as string[]]));
    try {
      for await (const item of client.poll(fresh, { since: String(opened.time) }, link.signal))
        before.get(item.topic)?.push(item.id);
    } catch (error) {
      // Starting up to a second early is better than giving up the stream.
      if (waitAskedBy(error) === undefined) throw error;
    }
    for (const topic of fresh) loaded.set(topic, { since: opened.time, before: before.get(topic) });
    await Promise.all(
      fresh.map((topic) =>
        ingress.advance({ cursorKey: topic, cursor: JSON.stringify(loaded.get(topic)) }),
      ),
    );
    return loaded;
  }

  async function store(item: NtfyItem, topic = item.topic): Promise<void> {
    // A connection that has ended must not move a cursor that the next one has read.
    link.signal.throwIfAborted();
    const previous = positions.get(topic);
    if (!previous) return;
    const position = positionAfter(previous, item);
    positions.set(topic, position);
    const move = { cursorKey: topic, cursor: JSON.stringify(position) };
    if (inbound.startsTurn(item)) return inbound.store(item, move);
    inbound.skip(item);
    if (position !== previous) await ingress.advance(move);
  }

  /**
   * Visits what the cache holds of `topics`, from where this connection started or after an id.
   * Resolves to false if the server left older items out.
   */
  function readHistory(
    topics: readonly string[],
    visit: (item: NtfyItem) => Promise<void> | void,
    afterId?: string,
  ): Promise<boolean> {
    const earliest = Math.min(...topics.map((topic) => starts.get(topic)?.since ?? 0));
    const query = { since: afterId ?? (earliest > 0 ? String(earliest) : 'all') };
    const read = context.within(REPLAY_TIMEOUT_MS, async (deadline) => {
      const signal = AbortSignal.any([deadline, link.signal]);
      const pending: Promise<unknown>[] = [];
      let pendingLength = 0;
      let isComplete = true;
      for await (const item of client.poll(topics, query, signal, () => (isComplete = false))) {
        if (!covers(starts.get(item.topic) ?? { since: Infinity }, item)) continue;
        await inbound.findOriginal(item);
        pending.push(Promise.resolve(visit(item)).catch((error) => link.drop(error)));
        pendingLength += item.message?.length ?? 0;
        if (pending.length < REPLAY_WINDOW && pendingLength < REPLAY_WINDOW_LENGTH) continue;
        await Promise.all(pending.splice(0));
        pendingLength = 0;
      }
      await Promise.all(pending);
      return isComplete;
    });
    // A read that ended with its connection is no failure of the server's.
    return read.catch((error) => {
      link.signal.throwIfAborted();
      throw error;
    });
  }

  function reportGap(topic: string): void {
    logger.warn(
      'ntfy truncated its replay of a topic, so older messages may have been missed. It keeps only the newest that fit its limit on a replay.',
      { topic },
    );
    ingress.reportGap();
  }

  /** A read that is cut short by a limit goes on from its last item the next time. */
  async function readTopic(topic: string): Promise<void> {
    const ids = new Set<string>();
    const visit = (item: NtfyItem): Promise<void> => {
      lastReads.set(topic, ids.add(item.id));
      return store(item);
    };
    const afterId = [...(lastReads.get(topic) ?? [])].at(-1);
    if (!(await readHistory([topic], visit, afterId))) reportGap(topic);
  }

  /**
   * Requests are limited, so a single one finds the topics with wanted items. Each must then be read
   * alone, because merging topics shuffles the items of one second.
   */
  async function topicsWith(isWanted: (item: NtfyItem) => boolean): Promise<Set<string>> {
    if (config.topics.length === 1) return new Set(config.topics);
    const topics = new Set<string>();
    const note = (item: NtfyItem): void => {
      if (isWanted(item)) topics.add(item.topic);
    };
    return (await readHistory(config.topics, note)) ? topics : new Set(config.topics);
  }

  /** Each topic is ready as soon as its own history is stored, whatever the later ones wait for. */
  function catchUp(): Map<string, Promise<void>> {
    const withRetry = createRateLimitRetry(context, link.signal);
    const found = withRetry(() => topicsWith(() => true));
    let lastRead: Promise<unknown> = found;
    const ready = config.topics.map(async (topic) => {
      if ((await found).has(topic))
        await (lastRead = lastRead.then(() => withRetry(() => readTopic(topic))));
      await store(opened, topic);
      // Closing the gap need only go back to the moment of connecting.
      starts.set(topic, positionAfter(starts.get(topic)!, opened));
    });
    Promise.all(ready).then(
      () => (isCaughtUp = true),
      (error) => link.drop(error),
    );
    return new Map(config.topics.map((topic, index) => [topic, ready[index]!]));
  }

  function pauseOrderChecks(error: unknown): void {
    const waitMs = waitAskedBy(error);
    if (waitMs === undefined) throw error;
    checksPausedUntil = context.monotonic() + Math.max(ORDER_CHECK_PAUSE_MS, waitMs);
    logger.warn('ntfy is limiting requests, so messages are taken in the order of delivery.', {
      error: messageOf(error),
    });
  }

  function wasRead(item: NtfyItem): boolean {
    return lastReads.get(item.topic)?.has(item.id) ?? false;
  }

  async function readUpTo(item: NtfyItem): Promise<void> {
    const mayAsk = config.checkOrder && context.monotonic() >= checksPausedUntil;
    if (mayAsk && inbound.startsTurn(item) && !wasRead(item))
      await readTopic(item.topic).catch(pauseOrderChecks);
    await inbound.findOriginal(item);
  }

  /** After a rate limit, the next keepalive goes on with the topics that are left. */
  async function closeGap(): Promise<void> {
    gapTopics ??= await topicsWith((item) => inbound.startsTurn(item) && !wasRead(item));
    for (const topic of gapTopics) {
      if (!(await readHistory([topic], store))) reportGap(topic);
      gapTopics.delete(topic);
    }
  }

  // A topic's items enter the inbox in order, but none waits for the commit of the one before.
  const queues = catchUp();

  async function take(item: NtfyItem): Promise<void> {
    if (item.event === 'keepalive') {
      // It waits for every topic, and would make those that are ready wait too.
      if (!isCaughtUp) return;
      const ready = Promise.all(queues.values()).then(() => closeGap().catch(pauseOrderChecks));
      for (const topic of config.topics) queues.set(topic, ready);
      await ready;
      // A position must not pass a message that only the last read can find.
      const closed = config.topics.filter((topic) => gapTopics?.has(topic) === false);
      await Promise.all(closed.map((topic) => store(item, topic)));
      return;
    }
    const ready = queues.get(item.topic)?.then(() => readUpTo(item));
    if (!ready) return;
    queues.set(item.topic, ready);
    await ready.then(() => (wasRead(item) ? undefined : store(item)));
  }

  for (const item of early) take(item).catch((error) => link.drop(error));
  return take;
}
