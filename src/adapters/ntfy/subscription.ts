import type { AdapterContext } from '../../core/adapter.ts';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Link } from '../../core/transport.ts';
import { parseItem, type NtfyClient, type NtfyItem } from './client.ts';
import type { NtfySettings } from './config.ts';
import { markerOf } from './marker.ts';
import { covers, passTo, type Position } from './position.ts';

/** The deadline of one read of history. What was stored before it passes is not read again. */
const REPLAY_TIMEOUT_MS = 300_000;
/** How many replayed items may await their commit. */
const REPLAY_WINDOW = 500;
/** After a 429, order goes unchecked for this long, which leaves the requests to replies. */
const RATIONING_MS = 600_000;

/** Takes the next live item, and resolves once it is stored. */
export type Subscription = (item: NtfyItem) => Promise<void>;

function toMessage(item: NtfyItem): InboundMessage {
  const { id, topic, message: text = '', attachment, time } = item;
  const segments = attachment && [
    { type: 'text', data: { text } },
    { type: 'file', data: attachment },
  ];
  return { id, conversation: { id: topic }, text, segments, timestamp: time * 1000, raw: item };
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
  context: AdapterContext<NtfySettings>,
  client: NtfyClient,
  link: Link,
): Promise<Subscription> {
  const { id, config, ingress } = context;
  const marker = markerOf(id);
  const opened = parseItem(String((await link.next()).data));
  const starts = await loadPositions();
  const positions = new Map(starts);
  /** The ids in each topic's latest read that had any, oldest first. */
  const lastReads = new Map<string, Set<string>>();
  let mayHaveGap = true;
  let rationedUntil = 0;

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
    for await (const item of client.poll(fresh, { since: String(opened.time) }, link.signal)) {
      before.get(item.topic)?.push(item.id);
    }
    for (const topic of fresh) loaded.set(topic, { since: opened.time, before: before.get(topic) });
    await Promise.all(
      fresh.map((topic) =>
        ingress.advance({ cursorKey: topic, cursor: JSON.stringify(loaded.get(topic)) }),
      ),
    );
    return loaded;
  }

  function startsTurn({ event, tags = [] }: NtfyItem): boolean {
    return event === 'message' && !tags.some((tag) => tag.startsWith(marker));
  }

  async function store(item: NtfyItem, topic = item.topic): Promise<void> {
    // A connection that has ended must not move a cursor that its successor has read.
    link.signal.throwIfAborted();
    const previous = positions.get(topic);
    if (!previous) return;
    const position = passTo(previous, item);
    positions.set(topic, position);
    const move = { cursorKey: topic, cursor: JSON.stringify(position) };
    if (startsTurn(item)) await ingress.admit(toMessage(item), move);
    else if (position !== previous) await ingress.advance(move);
  }

  /** Visits what the cache holds of `topics`, from where this connection started or after an id. */
  function readHistory(
    topics: readonly string[],
    visit: (item: NtfyItem) => Promise<void> | void,
    afterId?: string,
  ): Promise<void> {
    const earliest = Math.min(...topics.map((topic) => starts.get(topic)?.since ?? 0));
    const query = { since: afterId ?? (earliest > 0 ? String(earliest) : 'all') };
    const read = context.within(REPLAY_TIMEOUT_MS, async (deadline) => {
      const signal = AbortSignal.any([deadline, link.signal]);
      const pending: Promise<unknown>[] = [];
      for await (const item of client.poll(topics, query, signal)) {
        if (!covers(starts.get(item.topic) ?? { since: Infinity }, item)) continue;
        pending.push(Promise.resolve(visit(item)).catch((error) => link.drop(error)));
        if (pending.length >= REPLAY_WINDOW) await Promise.all(pending.splice(0));
      }
      await Promise.all(pending);
    });
    // A read that ended with its connection is no failure of the server's.
    return read.catch((error) => {
      link.signal.throwIfAborted();
      throw error;
    });
  }

  async function readTopic(topic: string): Promise<void> {
    const ids = new Set<string>();
    const visit = (item: NtfyItem): Promise<void> => {
      ids.add(item.id);
      return store(item);
    };
    await readHistory([topic], visit, [...(lastReads.get(topic) ?? [])].at(-1));
    if (ids.size > 0) lastReads.set(topic, ids);
  }

  /**
   * Requests are rationed, so one finds the topics that have news. Each must then be read alone,
   * because merging topics shuffles the items of one second.
   */
  async function topicsWithNews(): Promise<Set<string>> {
    if (config.topics.length === 1) return new Set(config.topics);
    const topics = new Set<string>();
    await readHistory(config.topics, (item) => void topics.add(item.topic));
    return topics;
  }

  async function catchUp(): Promise<void> {
    const withNews = await topicsWithNews();
    for (const topic of config.topics) {
      if (withNews.has(topic)) await readTopic(topic);
      await store(opened, topic);
    }
    // Closing the gap need only go back to the moment of connecting.
    for (const [topic, start] of starts) starts.set(topic, passTo(start, opened));
  }

  function bearRateLimit(error: unknown): void {
    if (!(error instanceof PlatformMessageRejectedError && error.retryAfterMs !== undefined))
      throw error;
    rationedUntil = context.now() + RATIONING_MS;
    context.logger.warn(
      'ntfy is limiting requests, so messages are taken in the order of delivery.',
    );
  }

  function wasRead(item: NtfyItem): boolean {
    return lastReads.get(item.topic)?.has(item.id) ?? false;
  }

  async function readUpTo(item: NtfyItem): Promise<void> {
    const mayAsk = config.checkOrder && context.now() >= rationedUntil;
    if (mayAsk && startsTurn(item) && !wasRead(item))
      await readTopic(item.topic).catch(bearRateLimit);
  }

  async function closeGap(): Promise<void> {
    if (!mayHaveGap) return;
    for (const topic of await topicsWithNews()) await readHistory([topic], store);
    mayHaveGap = false;
  }

  // A topic's items enter the inbox in order, but none waits for the commit of the one before.
  const caughtUp = catchUp();
  caughtUp.catch((error) => link.drop(error));
  const queues = new Map(config.topics.map((topic) => [topic, caughtUp]));

  return async (item) => {
    if (item.event === 'keepalive') {
      const ready = Promise.all(queues.values()).then(() => closeGap().catch(bearRateLimit));
      for (const topic of config.topics) queues.set(topic, ready);
      await ready.then(() => Promise.all(config.topics.map((topic) => store(item, topic))));
      return;
    }
    const ready = queues.get(item.topic)?.then(() => readUpTo(item));
    if (!ready) return;
    queues.set(item.topic, ready);
    await ready.then(() => (wasRead(item) ? undefined : store(item)));
  };
}
