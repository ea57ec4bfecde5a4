import { HawserError } from '../../core/errors.ts';
import { laneOf } from '../../core/lanes.ts';
import type { Message } from '../../core/message.ts';
import type { Lane } from '../../core/queue.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { withLazySignal } from '../ingress/lazy-signal.ts';
import { toMessage, type StoredMessage } from '../runtime/stored-message.ts';
import type { AnyJson, TurnHost } from '../runtime/turn.ts';
import type { ReplyOptions } from './options.ts';
import { Output, type Content } from './output.ts';
import type { ControlProgress } from './progress.ts';

/** How often a control event looks whether an interrupted turn has begun again, in milliseconds. */
const HOLD_MS = 250;

/** One run of `onControl`. What it asks for commits when it returns, together with its own completion. */
export interface Control {
  /** Whether a turn is running in this conversation. One that a restart interrupted is waited for. */
  readonly running: boolean;
  /** Ends the running turn: its signal fires, and its message is completed with no retry. */
  cancel: () => void;
  /** Hands this event to the running turn's `nextControl`. It stays stored until that turn commits. */
  forward: () => void;
  reply: (content: Content, options?: ReplyOptions) => void;
  readonly signal: AbortSignal;
  /** The platform's own client, if the adapter has one. */
  readonly client: AnyJson;
}

/** The runtime's `onControl`. It runs at least once for each control event. */
export type ControlHandler = (message: Message<AnyJson>, control: Control) => unknown;

export function turnKey({ endpoint }: TurnHost, lane: string): string {
  return `${endpoint.id}\0${lane}`;
}

/**
 * How long a control event must wait, because its conversation's turn was interrupted and has not
 * yet begun again. All of a conversation's wait for the same moment, so that they keep their order.
 */
async function holdForRerun(host: TurnHost, lane: string): Promise<number> {
  const held = (host.held ??= new Map<string, number>());
  const isRunning = (): boolean => host.running[turnKey(host, lane)]?.isUnsettled === true;
  const [stored] = isRunning() ? [] : await host.inbox.lanes({ lane, limit: 1 });
  const now = host.settings.clock.monotonic();
  const leftMs = (held.get(lane) ?? now) - now;
  if (leftMs > 0) return leftMs;
  if (!stored || isRunning() || !isInterrupted(stored, host.now())) {
    held.delete(lane);
    return 0;
  }
  held.set(lane, now + HOLD_MS);
  return HOLD_MS;
}

function isInterrupted({ state, head }: Lane, now: number): boolean {
  // One that backs off after a failure, or lets a burst grow, does not count as running.
  if (state === 'waiting' && head.dueAt! > now) return false;
  return head.progress !== undefined || (state !== 'claimed' && head.lastAttemptAt !== undefined);
}

export async function runControl(
  host: TurnHost,
  delivery: Delivery,
  stored: StoredMessage,
): Promise<void> {
  const { onControl } = host.settings;
  if (!onControl) {
    throw new HawserError(
      'no_control_handler',
      'This is a control event, and there is no onControl.',
      'Add one and retry the event, or discard it.',
    );
  }
  const lane = laneOf(stored.message.conversation);
  const waitMs = await holdForRerun(host, lane);
  if (waitMs > 0) return delivery.postpone(waitMs);
  if (!delivery.isUnsettled) return;

  const { claim } = delivery;
  const found = host.running[turnKey(host, lane)];
  const turn = found?.mayBeControlledBy(delivery) ? found : undefined;
  const arrival = turn?.arrive(claim);
  const message = toMessage(stored.message, host.endpoint, claim.receivedAt);
  const output = new Output(host, delivery, message, stored.key);
  let order: 'cancel' | 'forward' | undefined;

  const control: Omit<Control, 'signal'> = {
    running: turn !== undefined,
    cancel() {
      if (output.accepts('cancel')) order = 'cancel';
    },
    forward() {
      if (output.accepts('forward')) order ??= 'forward';
    },
    reply: (content, options) => output.reply(content, options),
    client: host.client,
  };

  try {
    await onControl(message, withLazySignal('signal', delivery, control));
  } finally {
    output.abandon();
  }
  const outbound = await output.close();
  // A handler that was signalled may have returned half done, so its order must not commit for it.
  if (!turn || !order || !delivery.isUnsettled || delivery.signal.aborted)
    return delivery.commitWith({ outbound });

  // One commit, so that no crash can leave this event to act again on a later turn.
  const effects = { outbound, completes: [claim.id] };
  const wasApplied = await (order === 'cancel'
    ? turn.cancel(effects)
    : turn.forward(arrival!, effects));
  if (wasApplied) return;
  // The turn ended first, so the handler is asked again about how things stand now.
  if (order === 'forward' && claim.progress === undefined)
    void delivery.hold({}, JSON.stringify({ meantFor: turn.id } satisfies ControlProgress));
  delivery.postpone(0);
}
