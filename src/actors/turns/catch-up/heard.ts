/**
 * The conversations that an endpoint has heard. They are spread over a fixed number of cursors, each
 * with a limit, so that neither the list nor any one write grows.
 */
import { createHash } from 'node:crypto';
import { laneOf } from '../../../core/lanes.ts';
import { sourcesOf, type Place } from './lanes.ts';

const BUCKETS = 16;
const BUCKET_SIZE = 32;
export const MAX_HEARD = BUCKETS * BUCKET_SIZE;
/** An entry is written again this often while its conversation is active. That also repairs a write that another host overwrote. */
const REFRESH_MS = 600_000;

export interface Heard {
  conversation: Place;
  /** The times of the first and of a recent message. History is never read from before the first. */
  firstAt: number;
  lastAt: number;
}

/** The JSON that catching up keeps among an endpoint's cursors, for one login. */
export interface Notes {
  read<Value>(name: string): Promise<Value | undefined>;
  write(name: string, value: unknown): Promise<void>;
}

export interface HeardList {
  /** Resolves once the conversation is stored. A thread also stands for the conversation that it is in. */
  add(conversation: Place, at: number): Promise<void>;
  /** The most recently heard come first. */
  list(): Promise<Heard[]>;
}

const latestFirst = (a: Heard, b: Heard): number => b.lastAt - a.lastAt;

export function createHeardList(notes: Notes, now: () => number, onFull: () => void): HeardList {
  const buckets = Array.from({ length: BUCKETS }, (_, index) => ({
    name: `heard/${index}`,
    /** The end of its last change. Each reads what the one before wrote. */
    changed: Promise.resolve(),
    /** By lane, the entries that this process has written or is writing. */
    written: new Map<string, { at: number; stored: Promise<void> }>(),
  }));
  type Bucket = (typeof buckets)[number];

  async function write({ name, written }: Bucket, conversation: Place, at: number): Promise<void> {
    const lane = laneOf(conversation);
    const stored = (await notes.read<Heard[]>(name)) ?? [];
    const known = stored.find((each) => laneOf(each.conversation) === lane);
    const others = stored.filter((each) => each !== known).sort(latestFirst);
    for (const dropped of others.splice(BUCKET_SIZE - 1)) {
      written.delete(laneOf(dropped.conversation));
      onFull();
    }
    const lastAt = Math.max(at, known?.lastAt ?? at);
    await notes.write(name, [{ conversation, firstAt: known?.firstAt ?? at, lastAt }, ...others]);
  }

  function addOne(conversation: Place, at: number): Promise<void> {
    const lane = laneOf(conversation);
    const bucket = buckets[createHash('sha256').update(lane).digest()[0]! % BUCKETS]!;
    const last = bucket.written.get(lane);
    if (last && Math.abs(now() - last.at) < REFRESH_MS) return last.stored;
    // Entries that other hosts dropped would otherwise stay here for ever.
    if (bucket.written.size > MAX_HEARD) bucket.written.clear();
    const stored = bucket.changed.then(() => write(bucket, conversation, at));
    bucket.written.set(lane, { at: now(), stored });
    bucket.changed = stored.catch(() => void bucket.written.delete(lane));
    return stored;
  }

  return {
    async add(conversation, at) {
      await Promise.all(sourcesOf(conversation).map((source) => addOne(source, at)));
    },
    async list() {
      const lists = buckets.map(({ name, changed }) =>
        changed.then(() => notes.read<Heard[]>(name)),
      );
      return (await Promise.all(lists)).flatMap((each) => each ?? []).sort(latestFirst);
    },
  };
}
