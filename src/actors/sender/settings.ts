import { z } from 'zod';
import { nonNegative, positive, strictOptions } from '../../core/options.ts';
import { DEFAULT_SEND_RETRY } from '../../machines/retry/failed-send.ts';
import { poolSizeSchema } from '../queue/settings.ts';

/** How stored messages are sent. */
export interface SendingOptions {
  /** Destinations served at once, up to 10,000. Default 32. */
  concurrency?: number | undefined;
  /** Milliseconds until an unanswered call counts as unknown. Default 30000. */
  timeoutMs?: number | undefined;
  /** Rate limits and time offline spend none. Default 8, unless the adapter has its own, as `webhook` does. */
  maxAttempts?: number | undefined;
  /** The first wait between attempts, in milliseconds. It doubles. Default 1000. */
  baseMs?: number | undefined;
  /** The longest wait between attempts, in milliseconds. Default 10 minutes. */
  maxMs?: number | undefined;
}

export const sendingSchema = strictOptions({
  concurrency: poolSizeSchema,
  timeoutMs: z.number().positive().default(30_000),
  maxAttempts: positive.optional(),
  baseMs: nonNegative.default(DEFAULT_SEND_RETRY.baseMs),
  maxMs: nonNegative.default(DEFAULT_SEND_RETRY.maxMs),
}).prefault({});

export type SendingSettings = z.output<typeof sendingSchema>;
