/** Turns what the application wants to say into a batch for an outbox. */
import { HawserError } from '../../core/errors.ts';
import { toPayloads, type Content, type SentContent } from '../../messages/content.ts';
import { toIntent, type Batch } from '../../messages/intent.ts';
import type { SendingAccount } from '../sender/admission.ts';
import { expiryIn } from '../sender/stamp.ts';
import type { Peer, Place } from './address.ts';
import type { SendToOptions } from './options.ts';

export function senderOf({ sender, ref }: Peer): SendingAccount {
  if (sender) return sender;
  throw new HawserError(
    'inbound_only',
    `The endpoint ${ref.id} only receives.`,
    'Do not reply to its messages.',
  );
}

/** Like `senderOf`, and also refuses an endpoint whose config allows no sends. */
export function checkCanSend(where: string, peer: Peer): SendingAccount {
  const sender = senderOf(peer);
  const { refusal } = sender.platform.adapter;
  if (!refusal) return sender;
  throw new HawserError('inbound_only', `${where}: ${peer.ref.id} cannot send.`, refusal);
}

export function toBatch(
  where: string,
  { peer, to, threadId, conversation }: Place,
  content: Content | SentContent,
  { name, priority, silent, expiresInMs = Infinity }: SendToOptions,
): Batch {
  const sender = senderOf(peer);
  const batch = {
    to,
    conversation,
    threadId,
    ...toPayloads(where, content, sender.platform.adapter),
    silent,
    name,
    low: priority === 'low' || undefined,
    ...expiryIn(sender, expiresInMs),
  };
  // What the platform cannot take is refused here, where the handler can still do otherwise.
  if (typeof content !== 'string') toIntent(batch, sender.platform.adapter, '');
  return batch;
}
