/**
 * One account's catching up. All of its progress is in rows and cursors, so any host can go on with it.
 * Its writes bypass the gate and the backlog's limits: they are few, and a link must not be kept
 * from opening by the very backlog that it would send.
 */
import type { ClockSteps } from '../../../core/clock-steps.ts';
import type { EndpointHistory } from '../../../core/history.ts';
import type { Logger } from '../../../core/logger.ts';
import type { Entry, NewRow, Queue } from '../../../core/queue.ts';
import type { Fault } from '../../../core/reports.ts';
import { createWarnOnce } from '../../../core/warn-once.ts';
import { createJournal, type Journal } from './journal.ts';
import { findLane, holdingLaneOf, readingLaneOf, sourcesOf, toHeldRow } from './lanes.ts';
import type { Place } from './lanes.ts';
import { ReadPace } from './pace.ts';

export const TOO_LONG =
  'The bot was away for longer than it may catch up on, so older messages are not read.';

export interface CatchUpOptions {
  environment: {
    now(): number;
    monotonic(): number;
    clockSteps: ClockSteps;
    toFault(error: unknown): Fault;
  };
  logger: Logger;
  /** Aborts when the account has ended. A call after that would open the store again. */
  signal: AbortSignal;
  /** How long the store knows a handled message. One that is older would be handled again. */
  keptMs: number;
  nextKey: () => string;
  onGap: () => void;
}

/** An event that has arrived live. */
export interface LiveEvent {
  conversation: Place;
  timestamp: number | undefined;
  /** It is a message of the kind that history holds, so its conversation is remembered. */
  isInHistory: boolean;
  /** It must not wait, as a press must not. */
  isUrgent: boolean;
  /** Its source will offer it again if it is refused. */
  hasCursor: boolean;
}

/** The way of one live event into the inbox. */
export interface Routing {
  /** The row to store: the event's own, or one that holds it back. It never rejects. */
  row: Promise<NewRow>;
  /** Call it once the row is stored or refused. It never rejects. */
  end(isStored: boolean): Promise<void>;
}

export interface CatchUp {
  /** `undefined` while catching up is off. */
  history(): EndpointHistory | undefined;
  /** How far back history may be read. */
  maxAgeMs(): number;
  /** When this account was created, in monotonic time. */
  readonly startedAt: number;
  readonly pace: ReadPace;
  journalOf(login: string | undefined): Journal;
  /** Names who is signed in, for the members below. */
  scopeTo(login: string): void;
  /** Resolves once it is stored that every conversation is to be read. */
  begin: () => Promise<void>;
  route(event: LiveEvent, row: NewRow | Promise<NewRow>): Routing;
  /** The link was alive at this time, and all that it has received is stored. */
  noteAlive: (at: number) => void;
  /** Gives each warning once, and reports `endpoint.gap` once for each gap. */
  reportLoss(gapAt: number, warning: string): void;
  toFault(error: unknown): Fault;
}

/** `rows` is the inbox without a lease's fence, since a host that is not connected may read history too. */
export function createCatchUp(
  historyOf: () => EndpointHistory | undefined,
  rows: Queue,
  options: CatchUpOptions,
): CatchUp {
  const { environment, signal, nextKey } = options;
  const warnOnce = createWarnOnce(options.logger);
  const now = (): number => environment.now();
  const journals = new Map<string | undefined, Journal>();
  /** By holding lane: whether the latest event that is not yet stored will be held. */
  const unstored = new Map<string, Promise<boolean>>();
  let login: string | undefined;
  let reportedGapAt = -Infinity;

  async function use<Result>(call: (queue: Queue) => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    return call(rows);
  }

  const inbox: Pick<Queue, 'cursor' | 'lanes'> = {
    cursor: (request) => use((queue) => queue.cursor(request)),
    lanes: (request) => use((queue) => queue.lanes(request)),
  };
  const append = (entries: Entry[]): Promise<unknown> =>
    environment.clockSteps.call((time) => use((queue) => queue.append({ ...time, entries })));

  function history(): EndpointHistory | undefined {
    const given = historyOf();
    return given && given.maxAgeMs > 0 ? given : undefined;
  }

  const maxAgeMs = (): number => Math.min(history()?.maxAgeMs ?? 0, options.keptMs);

  function journalOf(name: string | undefined): Journal {
    if (!journals.has(name))
      journals.set(name, createJournal({ inbox, append, now, nextKey, warnOnce }, name));
    return journals.get(name)!;
  }

  function reportLoss(gapAt: number, warning: string): void {
    warnOnce(warning);
    if (gapAt === reportedGapAt) return;
    reportedGapAt = gapAt;
    options.onGap();
  }

  async function begin(): Promise<void> {
    if (!history()) return;
    const { since, gapAt } = await journalOf(login).openGap();
    if (since !== undefined && gapAt - since > maxAgeMs()) reportLoss(gapAt, TOO_LONG);
  }

  /** It asks the store, since another host may have begun the catching up, or ended it. */
  async function mustHold(conversation: Place, before?: Promise<boolean>): Promise<boolean> {
    async function isReading(): Promise<boolean> {
      // In this order, because a parent's last row may leave one for the thread.
      for (const source of sourcesOf(conversation))
        if (await findLane(inbox, readingLaneOf(source))) return true;
      return false;
    }
    const reasons = [before, isReading(), findLane(inbox, holdingLaneOf(conversation))];
    // If the store cannot say, the held row asks again.
    return Promise.all(reasons.map(async (each) => each)).then(
      (found) => found.some(Boolean),
      () => true,
    );
  }

  function route(event: LiveEvent, given: NewRow | Promise<NewRow>): Routing {
    const timestamp = Number.isFinite(event.timestamp) ? event.timestamp : undefined;
    const journal = journalOf(login);
    const conversation = sourcesOf(event.conversation).at(-1)!;
    const at = timestamp ?? now();
    const lane = holdingLaneOf(conversation);
    const isHeld = event.isUrgent ? undefined : mustHold(conversation, unstored.get(lane));
    if (isHeld) unstored.set(lane, isHeld);
    // If this fails, the conversation's next message tries again.
    const remembered = event.isInHistory && journal.add(conversation, at).catch(() => {});

    async function toRow(): Promise<NewRow> {
      const row = await given;
      await remembered;
      if (!(await isHeld) || row.control) return row;
      return toHeldRow({ key: nextKey(), conversation, at: timestamp, row });
    }

    async function end(isStored: boolean): Promise<void> {
      if (unstored.get(lane) === isHeld) unstored.delete(lane);
      if (!isStored) return event.hasCursor ? undefined : journal.noteRefusal();
      // A source that listens has no reconnect, so this is how it recovers what was refused.
      if (journal.isBehind()) await begin().catch(() => {});
      else if (event.isInHistory) await journal.noteHeardUntil(at);
    }

    return { row: toRow(), end };
  }

  return {
    history,
    maxAgeMs,
    startedAt: environment.monotonic(),
    pace: new ReadPace(),
    journalOf,
    scopeTo: (name) => void (login = name),
    begin,
    route,
    noteAlive: (at) => void (history() && journalOf(login).noteHeardUntil(at)),
    reportLoss,
    toFault: (error) => environment.toFault(error),
  };
}
