/** Turns what the application wants to say into a batch for an outbox. */
import { HawserError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';
import { toPayloads, type Content, type SentContent } from '../../messages/content.ts';
import { toIntent, type Batch } from '../../messages/intent.ts';
import { adviceOnKey, unknownKeysIn } from '../../messages/payload-keys.ts';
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

/** Keys may be made from data, so the warnings have a limit. */
const MAX_WARNED_KEYS = 100;
const warnedKeys = new WeakMap<ChannelMessageAdapter, Set<string>>();

/** Warns once of each unknown key, unless it is passed on to an adapter that may have a use for it. */
export function warnOfIgnoredKeys(
  logger: Logger,
  peer: Peer,
  { payloads: [content] }: Batch,
): void {
  const keys = content ? unknownKeysIn(content) : [];
  if (keys.length === 0) return;
  const { adapter } = senderOf(peer).platform;
  const isPassedOn = content!.channelData && content!.poll === undefined;
  if (isPassedOn && !adapter.buttons && !adapter.markdown) return;
  const warned = warnedKeys.get(adapter) ?? new Set();
  warnedKeys.set(adapter, warned);
  for (const key of keys) {
    if (warned.has(key) || warned.size >= MAX_WARNED_KEYS) continue;
    warned.add(key);
    logger.warn('A message is sent without a key that is unknown', {
      key,
      remedy: adviceOnKey(key),
    });
  }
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
