import { z } from 'zod';
import type { IngressRecord } from '../../core/ingress-queue.ts';
import { callable, nonNegative, positive, strictOptions } from '../../core/options.ts';
import { DEFAULT_TURN_RETRY, type PermanentFailure } from '../../machines/retry/failed-turn.ts';
import { leaseSchema, poolSizeSchema } from '../queue/settings.ts';

/** After failure `n`, an event waits `min(maxMs, baseMs × 2^(n−1))`, and its lane with it. */
export interface RetryPolicy {
  /** Default 8. */
  maxAttempts?: number | undefined;
  /** Milliseconds. Default 1000. */
  baseMs?: number | undefined;
  /** Milliseconds. Default 3 minutes. */
  maxMs?: number | undefined;
  /** An event younger than this many milliseconds is retried even past `maxAttempts`. Default 0. */
  deadLetterMinAgeMs?: number | undefined;
}

/** How stored events are delivered. */
export interface DrainOptions<Payload = unknown> {
  /** Deliveries running at once, up to 10,000. Default 32. */
  startLimit?: number | undefined;
  /** `received` (default) is the order of admission. `id` is slower, since it has no index. */
  orderBy?: 'received' | 'id' | undefined;
  /** Milliseconds from claim to adoption, after which the attempt fails. Default 5 minutes. */
  adoptionStallTimeoutMs?: number | undefined;
  /** Milliseconds, renewed every third. It matters where hosts share a store. Default 15000. */
  claimLeaseMs?: number | undefined;
  /** Default: 8 attempts, waiting from 1 second to 3 minutes. */
  retryPolicy?: RetryPolicy | undefined;
  /** Recognises errors that no retry can fix. They dead-letter at once. */
  resolveNonRetryableFailure?:
    ((error: unknown) => PermanentFailure | null | undefined) | undefined;
  /** Whether a waiting event makes the unadopted one ahead of it pointless, which then ends with no retry. */
  shouldSupersedePending?:
    | ((newer: IngressRecord<Payload>, held: IngressRecord<Payload>) => boolean | Promise<boolean>)
    | undefined;
}

export const retryPolicySchema = strictOptions({
  maxAttempts: positive.default(DEFAULT_TURN_RETRY.maxAttempts),
  baseMs: nonNegative.default(DEFAULT_TURN_RETRY.baseMs),
  maxMs: nonNegative.default(DEFAULT_TURN_RETRY.maxMs),
  deadLetterMinAgeMs: nonNegative.default(DEFAULT_TURN_RETRY.deadLetterMinAgeMs),
}).prefault({});

export const stallLimitSchema = positive.default(300_000);

export const drainShape = {
  startLimit: poolSizeSchema,
  orderBy: z.enum(['received', 'id']).default('received'),
  adoptionStallTimeoutMs: stallLimitSchema,
  claimLeaseMs: leaseSchema,
  retryPolicy: retryPolicySchema,
  resolveNonRetryableFailure:
    callable<NonNullable<DrainOptions['resolveNonRetryableFailure']>>().optional(),
  shouldSupersedePending:
    callable<NonNullable<DrainOptions['shouldSupersedePending']>>().optional(),
};

export type DrainSettings = z.output<z.ZodObject<typeof drainShape>>;
