/** The options that an inbox and an outbox have in common. */
import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import { DEFAULT_BACKLOG, DEFAULT_LEASE_MS } from '../../core/ingress-queue.ts';
import { nonNegative, port, positive, strictOptions } from '../../core/options.ts';

const HOUR_MS = 3_600_000;
const MONTH_MS = 30 * 24 * HOUR_MS;

export interface RetentionOptions {
  /** Milliseconds between prunes. One also runs when a count limit is passed. Default 1 hour. */
  pruneIntervalMs?: number;
  /** How long a finished id is remembered, in milliseconds. Default 30 days. */
  completedTtlMs?: number;
  /** How long a dead letter is kept, in milliseconds. Default 30 days. */
  failedTtlMs?: number;
  /** Default 1,000,000. */
  completedMaxEntries?: number;
  /** Default 20,000. */
  failedMaxEntries?: number;
}

/** Bounds on one account's unfinished events and sends. At either, admission is refused. */
export interface BacklogOptions {
  /** Default 1,000,000. */
  maxEvents?: number;
  /** Default 1 GiB. */
  maxBytes?: number;
}

export const DEFAULT_APPEND_DELAYS_MS = [0, 100, 300];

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

export const backlogSchema = strictOptions({
  maxEvents: positive.default(DEFAULT_BACKLOG.maxEvents),
  maxBytes: positive.default(DEFAULT_BACKLOG.maxBytes),
}).prefault({});
