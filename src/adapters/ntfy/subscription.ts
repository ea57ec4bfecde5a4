import type { AdapterContext } from '../../core/adapter.ts';
import type { InboundMessage } from '../../core/message.ts';
import type { Link } from '../../core/transport.ts';
import { parseItem, type NtfyClient, type NtfyItem } from './client.ts';
import type { NtfyConfig } from './config.ts';
import { markerOf } from './marker.ts';
import { covers, passTo, type Position } from './position.ts';

/** The deadline of one read of history. What was stored before it passes is not read again. */
const REPLAY_TIMEOUT_MS = 300_000;
/** How many replayed items may await their commit. */
const REPLAY_WINDOW = 500;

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
 * Asked for both in one request, ntfy interleaves them. So the stream is live only, and its items
 * wait while history is read apart. ntfy also delivers an item before it caches it, so one that was
 * published as we connected can be in neither. History is therefore read again ahead of each topic's
 * first live item, and a last time at the first keepalive.
 */
export async function subscribe(
  context: AdapterContext<NtfyConfig>,
  client: NtfyClient,
  link: Link,
): Promise<Subscription> {
  const { id, config, ingress } = context;
  const marker = markerOf(id);
  const opened = parseItem(String((await link.next()).data));
  const starts = await loadPositions();
  const positions = new Map(starts);
  const awaitingFirstItem = new Set(config.topics);
  let awaitingFirstKeepalive = true;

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

  async function store(item: NtfyItem, topic = item.topic): Promise<void> {
    // A connection that has ended must not move a cursor that its successor has read.
    link.signal.throwIfAborted();
    const previous = positions.get(topic);
    if (!previous) return;
    const position = passTo(previous, item);
    positions.set(topic, position);
    const move = { cursorKey: topic, cursor: JSON.stringify(position) };
    const isEcho = item.tags?.some((tag) => tag.startsWith(marker));
    if (item.event === 'message' && !isEcho) await ingress.admit(toMessage(item), move);
    else if (position !== previous) await ingress.advance(move);
  }

  /** Visits what the cache holds of `topics`, from where this connection started. */
  function readHistory(
    topics: readonly string[],
    visit: (item: NtfyItem) => Promise<void> | void,
  ): Promise<void> {
    const earliest = Math.min(...topics.map((topic) => starts.get(topic)?.since ?? 0));
    const query = { since: earliest > 0 ? String(earliest) : 'all' };
    return context.within(REPLAY_TIMEOUT_MS, async (deadline) => {
      const signal = AbortSignal.any([deadline, link.signal]);
      const pending: Promise<unknown>[] = [];
      for await (const item of client.poll(topics, query, signal)) {
        if (!covers(starts.get(item.topic) ?? { since: Infinity }, item)) continue;
        pending.push(Promise.resolve(visit(item)).catch((error) => link.drop(error)));
        if (pending.length >= REPLAY_WINDOW) await Promise.all(pending.splice(0));
      }
      await Promise.all(pending);
    });
  }

  async function catchUp(): Promise<void> {
    // Requests are rationed, so one finds the topics that have news. Each is then read alone,
    // because merging topics can reorder the items of one second.
    const withNews = new Set(config.topics.length === 1 ? config.topics : []);
    if (withNews.size === 0)
      await readHistory(config.topics, (item) => void withNews.add(item.topic));
    for (const topic of config.topics) {
      if (withNews.has(topic)) await readHistory([topic], store);
      await store(opened, topic);
    }
    // Closing the gap need only go back to the moment of connecting.
    for (const [topic, start] of starts) starts.set(topic, passTo(start, opened));
  }

  async function closeGap(item: NtfyItem): Promise<void> {
    if (!awaitingFirstKeepalive) return;
    if (item.event === 'keepalive') {
      awaitingFirstKeepalive = false;
      await readHistory(config.topics, store);
    } else if (awaitingFirstItem.delete(item.topic)) await readHistory([item.topic], store);
  }

  // Items enter the inbox in order, but none waits for the commit of the one before.
  let turn = catchUp();
  turn.catch((error) => link.drop(error));

  return async (item) => {
    turn = turn.then(() => closeGap(item));
    const topics = item.event === 'keepalive' ? config.topics : [item.topic];
    await turn.then(() => Promise.all(topics.map((topic) => store(item, topic))));
  };
}
