import { HawserError } from '../../../core/errors.ts';
import { laneOf } from '../../../core/lanes.ts';
import type { Delivery } from '../../ingress/delivery.ts';
import { withLazySignal } from '../../ingress/lazy-signal.ts';
import { combine, Commit } from '../commit.ts';
import type { TurnHost } from '../host.ts';
import { toMessage } from '../message.ts';
import { toOrigin } from '../origin.ts';
import { Output } from '../output.ts';
import type { ControlProgress } from '../progress.ts';
import type { StoredEvents } from '../stored-event.ts';
import type { Control } from '../types.ts';
import { waitForRerunMs } from './await-rerun.ts';
import { turnKey, type RunningTurns } from './running-turn.ts';

/** Runs `onControl`, and then cancels the conversation's running turn or forwards the event to it, if asked. */
export async function runControl(
  host: TurnHost,
  runningTurns: RunningTurns,
  delivery: Delivery,
  event: StoredEvents['message'],
): Promise<void> {
  const { onControl } = host.handlers;
  if (!onControl) {
    throw new HawserError(
      'no_control_handler',
      'This is a control event, and there is no onControl.',
      'Add one and retry the event, or discard it.',
    );
  }
  const lane = laneOf(event.message.conversation);
  const key = turnKey(host, lane);
  const waitMs = await waitForRerunMs(host, lane, () => runningTurns[key]?.isUnsettled === true);
  if (waitMs > 0) return delivery.postpone(waitMs);
  if (!delivery.isUnsettled) return;

  const { claim } = delivery;
  const found = runningTurns[key];
  const turn = found?.mayBeControlledBy(delivery) ? found : undefined;
  const arrival = turn?.arrive(claim);
  const message = toMessage(event, host.endpoint, claim.receivedAt);
  const commit = new Commit();
  const output = new Output(host, delivery, toOrigin(event, message), commit);
  let request: 'cancel' | 'forward' | undefined;

  const control: Omit<Control, 'signal'> = {
    endpoint: host.endpoint,
    running: turn !== undefined,
    cancel() {
      if (output.accepts('cancel')) request = 'cancel';
    },
    forward() {
      if (output.accepts('forward')) request ??= 'forward';
    },
    reply: (content, options) => output.reply(content, options),
    client: host.client,
  };

  try {
    await onControl(message, withLazySignal('signal', delivery, control));
  } finally {
    output.abandon();
  }
  const own = await commit.build();
  // A handler whose signal has fired may have returned half done, so its request is ignored.
  if (!turn || !request || !delivery.isUnsettled || delivery.signal.aborted)
    return delivery.commitWith(own);

  // One commit, so that no crash can leave this event to act again on a later turn.
  const effects = combine(own, { completes: [claim.id] });
  const wasApplied = await (request === 'cancel'
    ? turn.cancel(effects)
    : turn.forward(arrival!, effects));
  if (wasApplied) return;
  // The turn ended first, so `onControl` runs again, and sees whichever turn is running then.
  if (request === 'forward' && claim.progress === undefined)
    void delivery.hold({}, JSON.stringify({ meantFor: turn.id } satisfies ControlProgress));
  delivery.postpone(0);
}
