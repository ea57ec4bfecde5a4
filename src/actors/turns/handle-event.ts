import { HawserError } from '../../core/errors.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { mergeBurst, readBurst } from './burst.ts';
import type { RunningTurns } from './control/running-turn.ts';
import type { ChatEvent, ChatTarget, FailureEvent, TurnEvent } from './events.ts';
import type { TurnHost } from './host.ts';
import { toConversation } from './message.ts';
import { postponeIfStoreFails } from './postpone.ts';
import { runTurn } from './run.ts';
import type { StoredEvents } from './stored-event.ts';
import { findTargetName } from './target-name.ts';
import { isStillWanted } from './timers/handle-cron.ts';

type Stored = StoredEvents['chat' | Exclude<TurnEvent, ChatEvent>['kind']];

/** The message that an event, or the event that failed, is about. */
function targetOf(stored: Stored): { id: string } | undefined {
  const about = stored.kind === 'failure' ? stored.failed : stored;
  return about.kind === 'chat' && 'target' in about.event ? about.event.target : undefined;
}

async function toFailed(
  host: TurnHost,
  { failed, receivedAt, burst = [] }: StoredEvents['failure'],
  target: ChatTarget | undefined,
): Promise<FailureEvent['failed']> {
  if (failed.kind !== 'message')
    return (await toEvent(host, failed, receivedAt, target)) as FailureEvent['failed'];
  const first = { id: '', key: failed.key, receivedAt, message: failed.message };
  return mergeBurst(host, [first, ...(await readBurst(host, burst))]).message;
}

async function toEvent(
  host: TurnHost,
  stored: Stored,
  timestamp: number,
  target: ChatTarget | undefined,
): Promise<TurnEvent> {
  const { endpoint } = host;
  const conversation = toConversation(stored.conversation, endpoint);
  const base = { key: stored.key, endpoint, conversation, timestamp };
  switch (stored.kind) {
    case 'chat': {
      const { author, raw } = stored.event;
      return {
        ...base,
        ...stored.event,
        ...(target && { target }),
        author,
        raw,
        timestamp: stored.event.timestamp ?? timestamp,
      };
    }
    case 'timer':
      return { kind: 'timer', ...base, name: stored.name, data: stored.data, dueAt: stored.dueAt };
    case 'app':
      return { kind: 'app', ...base, name: stored.name, data: stored.data };
    case 'answer': {
      const { name, value, data, author } = stored;
      return { kind: 'answer', ...base, name, value, timedOut: value === undefined, data, author };
    }
    case 'failure':
      return {
        kind: 'failure',
        ...base,
        failed: await toFailed(host, stored, target),
        error: stored.error,
      };
    case 'undelivered':
      return { kind: 'undelivered', ...base, name: stored.name, error: stored.error };
  }
}

/** Gives an event to `onEvent`. */
export async function handleEvent(
  host: TurnHost,
  delivery: Delivery,
  stored: Stored,
  runningTurns: RunningTurns,
): Promise<void> {
  if (stored.kind === 'timer' && stored.rule && !(await isStillWanted(host, delivery, stored)))
    return;
  delivery.refuseIfGivenUp();
  const { onEvent } = host.handlers;
  if (!onEvent) {
    throw new HawserError(
      'no_event_handler',
      'This is an event, and there is no onEvent.',
      'Add one and retry the event, or discard it.',
    );
  }
  let target: ChatTarget | undefined = targetOf(stored);
  if (target && host.peer.sender) {
    const found = await findTargetName(
      host,
      delivery.claim,
      stored.conversation.id,
      target.id,
    ).catch(postponeIfStoreFails(delivery));
    if (!found) return;
    if ('waitMs' in found) return delivery.postpone(found.waitMs);
    target = { ...target, ...found };
  }
  const event = await toEvent(host, stored, delivery.claim.receivedAt, target);
  if (!delivery.isUnsettled) return;
  const { key, conversation } = event;
  const isAwaited = stored.kind === 'app' ? stored.isAwaited : undefined;
  const messageId = event.kind === 'reaction' ? event.target.id : undefined;
  await runTurn(host, runningTurns, delivery, {
    id: delivery.claim.id,
    origin: { key, messageId, conversation, isQuiet: stored.isQuiet, isAwaited },
    handler: (turn) => onEvent(event, turn),
  });
}
