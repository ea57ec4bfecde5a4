/** Reads one page of history. The missed messages, and the row for the next page, commit with the row's completion. */
import { isInstance, memberOf, PlatformMessageRejectedError } from '../../../core/errors.ts';
import type { EndpointHistory, HistoryPage } from '../../../core/history.ts';
import { parseJson } from '../../../core/json.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import type { TurnHost } from '../host.ts';
import { postponeIfStoreFails } from '../postpone.ts';
import { TOO_LONG } from './catch-up.ts';
import { OVERLAP_MS } from './journal.ts';
import { toReadingRow, type Reading } from './lanes.ts';
import { toMissedRows } from './missed-rows.ts';

const DEFAULT_PACE_MS = 1000;
const READ_DEADLINE_MS = 10_000;
/** The waits between the tries at one page double from a second, so all of them take about 8 minutes. */
const FIRST_RETRY_MS = 1000;
const MAX_TRIES = 10;

/** The row completes, since a dead letter would be one for each conversation, and for nobody to fix. */
function giveUp({ catchUp }: TurnHost, { gapAt }: Reading, cause: string): void {
  catchUp.reportLoss(gapAt, `Missed messages could not be read from history. ${cause}`);
}

async function handleFailure(
  host: TurnHost,
  delivery: Delivery,
  reading: Reading,
  { error, paceMs }: { error: unknown; paceMs: number },
): Promise<void> {
  const askedMs = Number(memberOf(error, 'retryAfterMs')) || 0;
  const isRefusal = isInstance(error, PlatformMessageRejectedError);
  if (isRefusal && askedMs > 0) {
    host.catchUp.pace.pauseUntil(host.monotonic() + askedMs, paceMs);
    return delivery.postpone(Math.ceil(askedMs));
  }
  const { tries = 1 } = Object(parseJson(delivery.progress ?? '')) as { tries?: number };
  if ((isRefusal && !error.retryable) || tries >= MAX_TRIES)
    return giveUp(host, reading, host.catchUp.toFault(error).message);
  await delivery.hold({}, JSON.stringify({ tries: tries + 1 }));
  delivery.postpone(Math.max(askedMs, FIRST_RETRY_MS * 2 ** (tries - 1)));
}

async function readPage(
  host: TurnHost,
  delivery: Delivery,
  history: EndpointHistory,
  { conversation, after, cursor }: Reading,
): Promise<HistoryPage> {
  const page = await host.within(READ_DEADLINE_MS, (deadline) => {
    const signal = AbortSignal.any([deadline, delivery.signal]);
    return history.read({ conversation, after, cursor, signal });
  });
  const { messages, next = '', threadIds = [] }: Partial<HistoryPage> = Object(page);
  const isValid =
    Array.isArray(messages) &&
    messages.every((message) => message instanceof Object) &&
    Array.isArray(threadIds) &&
    [next, ...threadIds].every((text) => typeof text === 'string');
  if (isValid) return page;
  throw new PlatformMessageRejectedError(
    "The adapter's history.read must return { messages, next?, threadIds? }, with strings in the last two.",
  );
}

async function commitPage(
  host: TurnHost,
  delivery: Delivery,
  reading: Reading,
  page: HistoryPage,
): Promise<void> {
  const journal = host.catchUp.journalOf(reading.login);
  const { rows, missed } = await toMissedRows(host, reading, page.messages);
  await Promise.all(missed.map((each) => journal.add(each.conversation, each.timestamp)));
  const threads = (reading.conversation.threadId === undefined ? page.threadIds : []) ?? [];
  for (const threadId of new Set(threads)) {
    const conversation = { ...reading.conversation, threadId };
    const fresh = { key: host.nextKey(), cursor: undefined, isUrgent: undefined };
    rows.push(toReadingRow({ ...reading, ...fresh, conversation }));
  }
  // What came after the last gap has arrived live. Without this, a busy conversation might be read for ever.
  const newestAt = page.messages.at(-1)?.timestamp ?? -Infinity;
  const isDone = !page.next || newestAt > ((await journal.lastGapAt()) ?? Infinity) + OVERLAP_MS;
  delivery.commitWith(
    { rows: rows.map((row) => ({ address: host.inbox.address, row })) },
    isDone ? undefined : toReadingRow({ ...reading, key: host.nextKey(), cursor: page.next }),
  );
}

export async function handleHistory(
  host: TurnHost,
  delivery: Delivery,
  stored: Reading,
): Promise<void> {
  const { catchUp } = host;
  const history = catchUp.history();
  if (!history) return giveUp(host, stored, 'Catching up has been turned off.');
  if (delivery.claim.reason) return giveUp(host, stored, 'Reading keeps crashing the process.');
  const { paceMs = DEFAULT_PACE_MS } = history;
  const waitMs = catchUp.pace.take(host.monotonic(), paceMs, stored.isUrgent === true);
  if (waitMs > 0) return delivery.postpone(waitMs);

  const oldest = host.now() - catchUp.maxAgeMs();
  const isFirstPage = stored.cursor === undefined;
  const reading = isFirstPage ? { ...stored, after: Math.max(stored.after, oldest) } : stored;
  // The read has a deadline of its own, whatever `turnTimeoutMs` is.
  delivery.wait();
  let page: HistoryPage;
  try {
    page = await readPage(host, delivery, history, reading);
  } catch (error) {
    // After a stop, the row goes back as it was.
    if (delivery.signal.aborted) return;
    return handleFailure(host, delivery, stored, { error, paceMs });
  }
  const isLate = page.messages.some(({ timestamp }) => timestamp < oldest);
  if (isFirstPage ? stored.since < oldest : isLate) catchUp.reportLoss(stored.gapAt, TOO_LONG);
  const from = Math.max(reading.after, oldest);
  const messages = page.messages.filter(({ timestamp }) => !(timestamp < from));
  await commitPage(host, delivery, reading, { ...page, messages }).catch(
    postponeIfStoreFails(delivery),
  );
}
