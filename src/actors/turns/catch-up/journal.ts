/** What one login has heard, and until when. From that, a gap becomes rows that read history. */
import type { Entry, Queue } from '../../../core/queue.ts';
import { scopeId } from '../row-id.ts';
import { createHeardList, MAX_HEARD, type HeardList, type Notes } from './heard.ts';
import { findLane, readingLaneOf, toReadingRow, type Place } from './lanes.ts';

/** History is read from this long before a gap, for clocks that differ and events that arrive out of order. */
export const OVERLAP_MS = 60_000;
/** The stored time trails by up to this much, which spares most messages a write. */
const SAVE_EVERY_MS = 30_000;

export interface JournalOptions {
  inbox: Pick<Queue, 'cursor' | 'lanes'>;
  append(entries: Entry[]): Promise<unknown>;
  now: () => number;
  nextKey(): string;
  warnOnce(warning: string): void;
}

export interface Journal extends Pick<HeardList, 'add'> {
  /** Everything that was posted before `at` is stored. It never rejects. */
  noteHeardUntil(at: number): Promise<void>;
  /** An event was refused, so the time stays where it is until the next `openGap`. */
  noteRefusal(): void;
  /** Whether an event was refused since the last `openGap` began, or that failed. */
  isBehind(): boolean;
  /** Stores a row that reads each conversation. Resolves to the time since which events may be missing. */
  openGap(): Promise<{ since: number | undefined; gapAt: number }>;
  lastGapAt(): Promise<number | undefined>;
}

export function createJournal(options: JournalOptions, login: string | undefined): Journal {
  const { inbox, now } = options;
  const keyOf = (name: string): string => scopeId(login, `hawser:${name}`);
  const notes: Notes = {
    read: async (name) =>
      JSON.parse((await inbox.cursor({ key: keyOf(name) })) ?? 'null') ?? undefined,
    async write(name, value) {
      await options.append([{ cursor: { key: keyOf(name), value: JSON.stringify(value) } }]);
    },
  };
  const heard = createHeardList(notes, now, () =>
    options.warnOnce(
      `Catching up covers at most ${MAX_HEARD} conversations and threads. Those that have been silent longest are being left out.`,
    ),
  );
  let heardUntil = -Infinity;
  let savedUntil = -Infinity;
  let isBehind = false;
  let opening = 0;
  let lastOpened: Promise<unknown> = Promise.resolve();

  /** A row reads up to the present, so one that has yet to make its last read covers this gap too. */
  async function isCovered(conversation: Place): Promise<boolean> {
    const lane = await findLane(inbox, readingLaneOf(conversation));
    return lane !== undefined && (lane.state !== 'claimed' || lane.depth > 1);
  }

  async function storeRows(gapAt: number): Promise<number | undefined> {
    const [stored, conversations] = await Promise.all([
      notes.read<number>('heardUntil'),
      heard.list(),
      notes.write('gapAt', gapAt),
    ]);
    const until = Math.min(Math.max(stored ?? -Infinity, heardUntil), gapAt);
    const covered = await Promise.all(conversations.map((each) => isCovered(each.conversation)));
    const rows = conversations
      .filter((_, index) => !covered[index])
      .map(({ conversation, firstAt }) => {
        const since = Math.max(until, firstAt);
        const after = Math.max(until - OVERLAP_MS, firstAt);
        return toReadingRow({ key: options.nextKey(), conversation, login, gapAt, since, after });
      });
    if (rows.length > 0) await options.append(rows.map((row) => ({ row })));
    await notes.write('heardUntil', gapAt);
    heardUntil = savedUntil = gapAt;
    return until === -Infinity ? undefined : until;
  }

  async function openGap(): ReturnType<Journal['openGap']> {
    const gapAt = now();
    try {
      isBehind = false;
      return { since: await storeRows(gapAt), gapAt };
    } catch (error) {
      isBehind = true;
      throw error;
    } finally {
      opening -= 1;
    }
  }

  return {
    add: (conversation, at) => heard.add(conversation, at),
    async noteHeardUntil(at) {
      if (isBehind || opening > 0) return;
      heardUntil = Math.max(heardUntil, Math.min(at, now()));
      if (heardUntil - savedUntil < SAVE_EVERY_MS) return;
      savedUntil = heardUntil;
      // If this is lost, the next gap only reads further back.
      await notes.write('heardUntil', heardUntil).catch(() => {});
    },
    noteRefusal: () => void (isBehind = true),
    isBehind: () => isBehind,
    openGap() {
      opening += 1;
      const opened = lastOpened.then(openGap);
      lastOpened = opened.catch(() => {});
      return opened;
    },
    lastGapAt: () => notes.read<number>('gapAt'),
  };
}
