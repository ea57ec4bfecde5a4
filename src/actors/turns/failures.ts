/** The events that tell a conversation of what was set aside. Each commits with the setting aside. */
import type { Effects } from '../../core/effects.ts';
import { conversationOf } from '../../core/lanes.ts';
import type { Claim } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import type { Intent } from '../../messages/intent.ts';
import type { Aftermath, Delivery } from '../ingress/delivery.ts';
import { dismissRow } from './dismissal.ts';
import type { TurnHost } from './host.ts';
import { fixedBurstOf, markSetAside } from './progress.ts';
import { parseEvent, toOwnRow, type StoredEvents } from './stored-event.ts';

type Failed = StoredEvents['failure']['failed'];

/** What a `failure` event would tell of, unless the row is to give none. */
function readFailed(host: TurnHost, { id, lane, payload }: Claim): Failed | undefined {
  try {
    const event = parseEvent(payload);
    if (event.kind === 'message') return event;
    if (event.isQuiet) return undefined;
    // The occurrence, or the timeout, that the row would have given.
    if (event.kind === 'cron') return { ...event, kind: 'timer', dueAt: host.now() };
    return event.kind === 'question' ? { ...event, kind: 'answer' } : (event as Failed);
  } catch {
    if (lane === undefined) return undefined;
    const message = { id, conversation: conversationOf(lane), text: '' };
    return { kind: 'message', key: host.nextKey(), message };
  }
}

/** A fixed burst is set aside together, and gives one `failure`, which goes ahead of later messages. */
export function afterDeadLetter(
  host: TurnHost,
  { claim, progress }: Delivery,
  reason: string,
  error: Fault,
): Aftermath {
  const burst = fixedBurstOf(progress);
  const failed = host.handlers.onEvent && reason !== 'too-old' && readFailed(host, claim);
  const effects = { outbound: dismissRow(host, claim) };
  if (!failed) return { also: burst, effects };
  const row = toOwnRow({
    kind: 'failure',
    key: host.nextKey(),
    conversation: failed.kind === 'message' ? failed.message.conversation : failed.conversation,
    isQuiet: true,
    failed,
    receivedAt: claim.receivedAt,
    burst,
    error,
  });
  // A control row is not in its conversation's lane.
  if (claim.control)
    return { effects: { ...effects, rows: [{ address: host.inbox.address, row }] } };
  const isOccurrence = failed.kind === 'timer' && failed.rule !== undefined;
  // An operator's retry must run an occurrence, and must not make an answer of a message.
  const marked = isOccurrence || claim.questions ? markSetAside(progress) : undefined;
  return { also: burst, next: row, progress: marked, effects };
}

/** The `undelivered` goes to the conversation that the message was for. */
export function afterUndelivered(host: TurnHost, intent: Intent, error: Fault): Effects {
  const { to, threadId, name } = intent;
  const conversation = intent.conversation ?? { id: to, threadId };
  const key = host.nextKey();
  const row = toOwnRow({ kind: 'undelivered', key, conversation, isQuiet: true, name, error });
  return { rows: [{ address: host.inbox.address, row }] };
}
