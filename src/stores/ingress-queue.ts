/** `store.ingressQueue`: one inbox, a call at a time, for use without a runtime. */
import { z } from 'zod';
import { systemClock } from '../core/clock.ts';
import { createClockSteps } from '../core/clock-steps.ts';
import { DEFAULT_BACKLOG, DEFAULT_LEASE_MS, pageOptions, readPage } from '../core/ingress-queue.ts';
import { toEnqueueResult, toIngressClaim, toNewRow, toRecord } from '../core/ingress-queue.ts';
import type { IngressQueue } from '../core/ingress-queue.ts';
import { withMonotonic } from '../core/monotonic.ts';
import { parseOptions, strictOptions } from '../core/options.ts';
import type { Queue, Settlement } from '../core/queue.ts';

const enqueueOptions = strictOptions({
  laneKey: z.string().optional(),
  receivedAt: z.number().optional(),
});

const leaseOptions = strictOptions({ leaseMs: z.number().positive().default(DEFAULT_LEASE_MS) });
const releaseOptions = strictOptions({
  lastError: z.string().optional(),
  delayMs: z.number().nonnegative().optional(),
});
const failureOptions = strictOptions({ reason: z.string(), message: z.string().optional() });

export function createIngressQueue<Payload>(rows: Queue): IngressQueue<Payload> {
  const clockSteps = createClockSteps(withMonotonic(systemClock));

  async function settle({ token }: { token: string }, settlement: Settlement): Promise<boolean> {
    const { written } = await clockSteps.call((time) =>
      rows.exchange({ ...time, writes: [{ token, settlement }] }),
    );
    return written[0] === true;
  }

  return {
    rows,
    async enqueue(id, payload, options = {}) {
      const { laneKey, receivedAt = Date.now() } = parseOptions('enqueue', enqueueOptions, options);
      const row = toNewRow(id, payload, laneKey);
      const request = { now: receivedAt, entries: [{ row }], limits: DEFAULT_BACKLOG };
      const [result] = await clockSteps.call((time) => rows.append({ ...time, ...request }));
      return toEnqueueResult(result!, row, payload, receivedAt);
    },
    async claimNext(options = {}) {
      const { leaseMs } = parseOptions('claimNext', leaseOptions, options);
      await clockSteps.call((time) => rows.sweep({ ...time, tokens: [], leaseMs }));
      return clockSteps.call(async (time) => {
        const { claims } = await rows.exchange({
          ...time,
          writes: [],
          claim: { limit: 1, leaseMs },
        });
        return claims[0] && toIngressClaim<Payload>(claims[0], time.now);
      });
    },
    async refreshClaim({ token }, options = {}) {
      const { leaseMs } = parseOptions('refreshClaim', leaseOptions, options);
      const { lost } = await clockSteps.call((time) =>
        rows.sweep({ ...time, tokens: [token], leaseMs }),
      );
      return lost.length === 0;
    },
    complete: (claim) => settle(claim, { kind: 'complete' }),
    async release(claim, options = {}) {
      const { lastError: error, delayMs } = parseOptions('release', releaseOptions, options);
      return settle(claim, { kind: 'release', error, dueAt: delayMs && Date.now() + delayMs });
    },
    async fail(claim, failure) {
      const { reason, message = reason } = parseOptions('fail', failureOptions, failure);
      return settle(claim, { kind: 'fail', reason, message });
    },
    async listUnfinished(page = {}) {
      const { limit, after } = parseOptions('listUnfinished', pageOptions, page);
      const found = await readPage(rows, { state: 'unfinished', limit, after });
      return found.map((row) => ({ ...toRecord<Payload>(row), state: row.state }));
    },
    async listFailed(page = {}) {
      const { limit, after } = parseOptions('listFailed', pageOptions, page);
      const found = await readPage(rows, { state: 'failed', limit, after });
      return found.map((row) => ({
        ...toRecord<Payload>(row),
        reason: row.reason!,
        message: row.lastError!,
        failedAt: row.settledAt!,
      }));
    },
    resubmit: (id) => rows.resubmit({ now: Date.now(), id }),
    discard: (id) => rows.discard({ now: Date.now(), id }),
  };
}
