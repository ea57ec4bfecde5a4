import { z } from 'zod';
import { callable, nonBlank, nonNegative, parseOptions, strictOptions } from '../core/options.ts';
import type { ChannelMessageAdapter } from '../core/outbound.ts';

const hook = callable<unknown>().optional();
const finiteMs = z.number().nonnegative().optional();

export const unknownPolicySchema = z.enum(['park', 'resend']);

export const ackPolicySchema = z.enum([
  'after_receive_record',
  'after_agent_dispatch',
  'after_durable_send',
  'manual',
]);

const schema = strictOptions({
  id: nonBlank,
  send: strictOptions({ text: callable<unknown>(), media: hook, payload: hook, poll: hook }),
  limits: strictOptions({
    text: strictOptions({
      max: z.int().min(4),
      unit: z.enum(['utf16', 'codePoints', 'bytes']),
    }).optional(),
    pace: strictOptions({ perDestinationMs: finiteMs, overallMs: finiteMs }).optional(),
  }).optional(),
  durableFinal: strictOptions({
    idempotencyWindowMs: nonNegative.optional(),
    reconcileUnknownSend: hook,
    settleMs: finiteMs,
    onUnknown: unknownPolicySchema.optional(),
  }).optional(),
  receive: strictOptions({
    defaultAckPolicy: ackPolicySchema.optional(),
    supportedAckPolicies: z.array(ackPolicySchema).optional(),
  }).optional(),
});

/** Throws a `TypeError` that names a missing or mistyped member. */
export function checkMessageAdapter(where: string, adapter: unknown): void {
  parseOptions(where, schema, adapter);
}

/** Checks an adapter and returns it with its types preserved. */
export function defineChannelMessageAdapter<const Adapter extends ChannelMessageAdapter<never>>(
  adapter: Adapter,
): Adapter & Required<Pick<ChannelMessageAdapter, 'receive'>> {
  checkMessageAdapter('defineChannelMessageAdapter', adapter);
  const receive = adapter.receive ?? {
    defaultAckPolicy: 'manual',
    supportedAckPolicies: ['manual'],
  };
  return { ...adapter, receive };
}
