import { z } from 'zod';
import {
  callable,
  nonBlank,
  nonNegative,
  parseOptions,
  positive,
  strictOptions,
} from '../core/options.ts';
import { FINALIZER_CAPABILITIES, LIVE_CAPABILITIES, SEND_CAPABILITIES } from '../core/outbound.ts';
import type { ChannelMessageAdapter } from '../core/outbound.ts';

const hook = callable<unknown>().optional();
const finiteMs = z.number().nonnegative().optional();

function flags(names: readonly string[]): z.ZodType {
  return strictOptions(
    Object.fromEntries(names.map((name) => [name, z.unknown().optional()])),
  ).optional();
}

export const unknownPolicySchema = z.enum(['park', 'resend']);

export const ackPolicySchema = z.enum([
  'after_receive_record',
  'after_agent_dispatch',
  'after_durable_send',
  'manual',
]);

const schema = strictOptions({
  id: nonBlank,
  send: strictOptions({
    text: hook,
    media: hook,
    payload: hook,
    poll: hook,
    lifecycle: strictOptions({
      beforeSendAttempt: hook,
      afterSendSuccess: hook,
      afterSendFailure: hook,
      afterCommit: hook,
    }).optional(),
  }).refine(({ text, media, payload, poll }) => text ?? media ?? payload ?? poll, {
    path: ['text'],
    message: 'must be a function',
  }),
  edit: hook,
  delete: hook,
  actions: strictOptions({ react: hook, canReact: hook, typing: hook, dismiss: hook }).optional(),
  buttons: strictOptions({
    limits: strictOptions({ perRow: z.int().min(1), rows: z.int().min(1), label: z.int().min(1) }),
    hasLinks: z.boolean().optional(),
    findProblem: hook,
    remove: hook,
  }).optional(),
  markdown: strictOptions({ render: callable<unknown>(), fits: hook }).optional(),
  refusal: z.string().optional(),
  live: strictOptions({
    capabilities: flags(LIVE_CAPABILITIES),
    finalizer: strictOptions({ capabilities: flags(FINALIZER_CAPABILITIES) }).optional(),
    throttleMs: finiteMs,
  }).optional(),
  limits: strictOptions({
    text: strictOptions({
      max: z.int().min(4),
      unit: z.enum(['utf16', 'codePoints', 'bytes']),
      escapes: z.record(z.string().length(1), z.string()).optional(),
    }).optional(),
    maxCaption: z.int().min(4).optional(),
    takesCaption: hook,
    splitText: hook,
    maxAttachments: z.int().min(1).optional(),
    goesAlone: hook,
    pace: strictOptions({ perDestinationMs: finiteMs, overallMs: finiteMs }).optional(),
    editPace: strictOptions({
      overallMs: z.number().nonnegative(),
      draftsOnly: z.boolean().optional(),
    }).optional(),
  }).optional(),
  durableFinal: strictOptions({
    capabilities: flags(SEND_CAPABILITIES),
    admitDeferredDelivery: hook,
    idempotencyWindowMs: nonNegative.optional(),
    reconcileUnknownSend: hook,
    settleMs: finiteMs,
    maxAttempts: positive.optional(),
    onUnknown: unknownPolicySchema.optional(),
  }).optional(),
  receive: strictOptions({
    defaultAckPolicy: ackPolicySchema.optional(),
    supportedAckPolicies: z.array(ackPolicySchema).optional(),
  }).optional(),
})
  .refine(({ buttons, send }) => !buttons || send.payload, {
    path: ['send', 'payload'],
    message: 'must be a function, since it is what sends buttons',
  })
  .refine(({ markdown, send }) => !markdown || send.payload, {
    path: ['send', 'payload'],
    message: 'must be a function, since it is what sends rendered Markdown',
  });

/** Throws a `TypeError` that names a missing or mistyped member. */
export function checkMessageAdapter(where: string, adapter: unknown): void {
  parseOptions(where, schema, adapter);
}

/** Checks an adapter and returns it with its types preserved. */
export function defineChannelMessageAdapter<const Adapter extends ChannelMessageAdapter<never>>(
  adapter: Adapter,
): Adapter & { receive: NonNullable<ChannelMessageAdapter['receive']> } {
  checkMessageAdapter('defineChannelMessageAdapter', adapter);
  const receive = adapter.receive ?? {
    defaultAckPolicy: 'manual',
    supportedAckPolicies: ['manual'],
  };
  return { ...adapter, receive };
}
