import { HawserError } from '../../core/errors.ts';
import { laneOf } from '../../core/lanes.ts';
import type { Message } from '../../core/message.ts';
import type { Delivery } from '../ingress/delivery.ts';
import { withLazySignal } from '../ingress/lazy-signal.ts';
import { toMessage, type StoredMessage } from '../runtime/stored-message.ts';
import type { AnyJson, TurnHost } from '../runtime/turn.ts';
import type { ReplyOptions } from './options.ts';
import { Output, type Content } from './output.ts';

/** One run of `onControl`. What it asks for commits when it returns, together with its own completion. */
export interface Control {
  /** Whether a turn is running in this conversation. */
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
  const message = toMessage(stored.message, host.endpoint, delivery.claim.receivedAt);
  const output = new Output(host.outlet, delivery, message, stored.key, () => delivery.keepAlive());
  const found = host.running[turnKey(host, laneOf(stored.message.conversation))];
  const turn = found?.mayBeControlledBy(delivery) ? found : undefined;
  let order: 'cancel' | 'forward' | undefined;

  const control: Omit<Control, 'signal'> = {
    running: turn !== undefined,
    cancel: () => void (order = 'cancel'),
    forward: () => void (order ??= 'forward'),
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
  const effects = { outbound, completes: [delivery.claim.id] };
  const wasApplied = await (order === 'cancel'
    ? turn.cancel(effects)
    : turn.forward(stored.message, effects));
  // The turn ended first, so the handler is asked again about how things stand now.
  if (!wasApplied) delivery.postpone(0);
}
