import { HawserError } from '../core/errors.ts';
import { FINALIZER_CAPABILITIES, LIVE_CAPABILITIES, SEND_CAPABILITIES } from '../core/outbound.ts';
import type { AckPolicy, ChannelMessageAdapter, FinalizerCapability } from '../core/outbound.ts';
import type { LiveCapability, MessageReceipt, SendCapability } from '../core/outbound.ts';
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

function declarations({
  durableFinal,
  live,
  receive,
}: ChannelMessageAdapter<never>): [Verification['group'], Provable, boolean][] {
  const policies = [...(receive?.supportedAckPolicies ?? []), receive?.defaultAckPolicy];
  return [
    ...SEND_CAPABILITIES.map((item) => ['send', item, durableFinal?.capabilities?.[item] === true]),
    ...LIVE_CAPABILITIES.map((item) => ['live', item, live?.capabilities?.[item] === true]),
    ...FINALIZER_CAPABILITIES.map((item) => [
      'finalizer',
      item,
      live?.finalizer?.capabilities?.[item] === true,
    ]),
    ...ackPolicySchema.options.map((item) => ['ack', item, policies.includes(item)]),
  ] as [Verification['group'], Provable, boolean][];
}

function checkReceipt(adapterId: string, item: Provable, proven: unknown): void {
  // A proof may return an assertion, which throws when a property that it lacks is read.
  const { receipt }: { receipt?: Partial<MessageReceipt> } = { ...Object(proven) };
  if (!receipt) return;
  const {
    platformMessageIds: ids = [],
    parts = [],
    primaryPlatformMessageId: primary = ids[0],
  } = receipt;
  if (
    ids.length > 0 &&
    ids.includes(primary!) &&
    parts.every((part) => ids.includes(part.platformMessageId))
  )
    return;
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
  for (const [group, item, isDeclared] of declarations(adapter)) {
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
  return results;
}
