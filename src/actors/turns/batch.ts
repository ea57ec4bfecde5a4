/** Turns what the application wants to say into a batch for an outbox. */
import { HawserError } from '../../core/errors.ts';
import { toStoredJson } from '../../core/json.ts';
import { OptionsError } from '../../core/options.ts';
import type { OutboundPayload } from '../../core/outbound.ts';
import { toIntent, type Batch } from '../../messages/intent.ts';
import { findPayloadProblem, hasContent } from '../../messages/payload-keys.ts';
import type { SendingAccount } from '../sender/admission.ts';
import { expiryIn } from '../sender/stamp.ts';
import type { Peer, Place } from './address.ts';
import type { SendToOptions } from './options.ts';

/** What to send: a text, or a payload. */
export type Content = string | OutboundPayload;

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

/** The payload as it stands at the call. The handler may go on to change its own, or use it again. */
export function toPayload(where: string, content: Content): OutboundPayload {
  if (typeof content === 'string') return { text: content };
  if (!(content instanceof Object && hasContent(content))) {
    throw new OptionsError(
      `${where} takes a string, or an object with text, mediaUrls or channelData.`,
    );
  }
  const problem = findPayloadProblem(content);
  if (problem) throw new OptionsError(`${where}: ${problem}`);
  return JSON.parse(toStoredJson('The message', { ...content })) as OutboundPayload;
}

export function toBatch(
  where: string,
  { peer, to, threadId, conversation }: Place,
  content: Content,
  { name, priority, silent, expiresInMs = Infinity }: SendToOptions,
): Batch {
  const sender = senderOf(peer);
  const batch = {
    to,
    conversation,
    threadId,
    payloads: [toPayload(where, content)],
    silent,
    name,
    low: priority === 'low' || undefined,
    ...expiryIn(sender, expiresInMs),
  };
  // What the platform cannot take is refused here, where the handler can still do otherwise.
  if (typeof content !== 'string') toIntent(batch, sender.platform.adapter, '');
  return batch;
}
