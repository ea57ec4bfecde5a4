import { HawserError } from '../core/errors.ts';
import { FINALIZER_CAPABILITIES, LIVE_CAPABILITIES, SEND_CAPABILITIES } from '../core/outbound.ts';
import type { AckPolicy, ChannelMessageAdapter, FinalizerCapability } from '../core/outbound.ts';
import type { Flags, LiveCapability, MessageReceipt, SendCapability } from '../core/outbound.ts';
import { ackPolicySchema } from './message-adapter.ts';

export type Provable = SendCapability | LiveCapability | FinalizerCapability | AckPolicy;

/**
 * One function for each declared item, which throws unless the item holds. A proof that returns a
 * send's result has its receipt checked too, and those of `text`, `media`, `payload` and `poll` should.
 */
export type AdapterProofs = Partial<Record<Provable, () => unknown>>;

/** The result for one item that an adapter could declare. */
export interface Verification {
  group: 'send' | 'live' | 'finalizer' | 'ack';
  item: Provable;
  status: 'verified' | 'not_declared';
}

type Group = [Verification['group'], readonly Provable[], Flags<Provable> | undefined];

/** Each group of items, with the flags that an adapter declares for it. */
function groupsOf({ durableFinal, live, receive }: ChannelMessageAdapter<never>): Group[] {
  const policies = [...(receive?.supportedAckPolicies ?? []), receive?.defaultAckPolicy];
  return [
    ['send', SEND_CAPABILITIES, durableFinal?.capabilities],
    ['live', LIVE_CAPABILITIES, live?.capabilities],
    ['finalizer', FINALIZER_CAPABILITIES, live?.finalizer?.capabilities],
    ['ack', ackPolicySchema.options, Object.fromEntries(policies.map((name) => [name, true]))],
  ];
}

function checkReceipt(adapterId: string, item: Provable, proven: unknown): void {
  // A proof may return an assertion, which throws when a property that it lacks is read.
  const { receipt }: { receipt?: Partial<MessageReceipt> } = { ...Object(proven) };
  if (!receipt) return;
  const { platformMessageIds: ids = [], parts = [], primaryPlatformMessageId = ids[0] } = receipt;
  const named = [primaryPlatformMessageId, ...parts.map((part) => part.platformMessageId)];
  if (ids.length > 0 && named.every((id) => ids.includes(id!))) return;
  throw new HawserError(
    'bad_receipt',
    `The adapter "${adapterId}" proved "${item}" with a receipt that does not name its messages.`,
    "Build it with createMessageReceiptFromOutboundResults, from the platform's ids.",
  );
}

/** Runs, one after another, the proof for everything that an adapter declares. */
export async function verifyChannelMessageAdapter(params: {
  adapter: ChannelMessageAdapter<never>;
  proofs?: AdapterProofs | undefined;
}): Promise<Verification[]> {
  const { adapter, proofs = {} } = params;
  const results: Verification[] = [];
  for (const [group, items, flags] of groupsOf(adapter)) {
    for (const item of items) {
      const isDeclared = flags?.[item] === true;
      const proof = proofs[item];
      if (isDeclared && typeof proof !== 'function') {
        throw new HawserError(
          'missing_proof',
          `The adapter "${adapter.id}" declares "${item}", and has no proof of it.`,
          `Add proofs.${item}, or drop the declaration.`,
        );
      }
      if (isDeclared) checkReceipt(adapter.id, item, await proof!());
      results.push({ group, item, status: isDeclared ? 'verified' : 'not_declared' });
    }
  }
  return results;
}
