/** The options that an inbox and an outbox have in common. */
import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import { DEFAULT_BACKLOG, DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import { nonNegative, port, positive, strictOptions } from '../../core/options.ts';

const HOUR_MS = 3_600_000;
const MONTH_MS = 30 * 24 * HOUR_MS;

/** How long finished ids and dead letters are kept. A pruned id counts as new again. */
export interface RetentionOptions {
  /** Milliseconds between prunes. One also runs when a count limit is passed. Default 1 hour. */
  pruneIntervalMs?: number | undefined;
  /** How long a finished id is remembered, in milliseconds. Default 30 days. */
  completedTtlMs?: number | undefined;
  /** How long a dead letter is kept, in milliseconds. Default 30 days. */
  failedTtlMs?: number | undefined;
  /** Default 1,000,000. */
  completedMaxEntries?: number | undefined;
  /** Default 20,000. */
  failedMaxEntries?: number | undefined;
}

/** Bounds on one account's unfinished events and sends. At either limit, admission is refused. */
export interface BacklogOptions {
  /** Default 1,000,000. */
  maxEvents?: number | undefined;
  /** Default 1 GiB. */
  maxBytes?: number | undefined;
}

export const leaseSchema = z.number().positive().default(DEFAULT_LEASE_MS);
export const poolSizeSchema = z.int().min(1).max(10_000).default(32);
export const replyToSchema = port<AnyActorRef>('an actor ref', 'send').optional();

export const retentionSchema = strictOptions({
  pruneIntervalMs: z.number().positive().default(HOUR_MS),
  completedTtlMs: nonNegative.default(MONTH_MS),
  failedTtlMs: nonNegative.default(MONTH_MS),
  completedMaxEntries: nonNegative.default(1_000_000),
  failedMaxEntries: nonNegative.default(20_000),
}).prefault({});

export type RetentionSettings = z.output<typeof retentionSchema>;

export const backlogSchema = strictOptions({
  maxEvents: positive.default(DEFAULT_BACKLOG.maxEvents),
  maxBytes: positive.default(DEFAULT_BACKLOG.maxBytes),
}).prefault({});

/** How long a stop waits for running work, in milliseconds. */
export const stopTimeoutSchema = z.number().nonnegative().default(10_000);
