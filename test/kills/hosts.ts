/** The processes that run the shop, and the moments at which they are killed. */
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect } from 'vitest';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startNtfyProxy } from '../support/ntfy.ts';
import { TOPICS } from './customers.ts';
import { startPaidService, type PaidCall } from './paid-service.ts';

export const PATIENT = { timeout: 90_000, interval: 50 };

export interface Moment {
  /** What the victim is seen to do: post to ntfy, call the paid service, or call it for a turn's second step. */
  sign: 'post' | 'call' | 'second step';
  /** How many such signs pass first. */
  skip: number;
  /** Without one, the victim dies before its request is answered. */
  delayMs: number | undefined;
}

export interface Kill extends Moment {
  host: number;
  /** The call that was the sign, if one was. */
  call: PaidCall | undefined;
}

/** Their number is odd, so that each meets both of two hosts. */
const KINDS = [
  { sign: 'second step', maxSkip: 8 },
  { sign: 'call', maxSkip: 30, maxDelayMs: 30 },
  { sign: 'post', maxSkip: 30 },
  { sign: 'call', maxSkip: 30 },
  { sign: 'post', maxSkip: 30, maxDelayMs: 100 },
] as const;

export function drawMoments(seed: number, count: number): Moment[] {
  const pairs = fc.sample(fc.tuple(fc.nat(), fc.nat()), { seed, numRuns: count, unbiased: true });
  return pairs.map(([a, b], index) => {
    const { sign, maxSkip, maxDelayMs } = KINDS[index % KINDS.length];
    return { sign, skip: a % maxSkip, delayMs: maxDelayMs && b % maxDelayMs };
  });
}

export interface Deployment {
  hosts: number;
  /** As in a config file. */
  store: unknown;
  /** The statement that adds a row to the shop's own table. */
  insertEntry: string;
}

export async function startHosts(ntfyUrl: string, { hosts, store, insertEntry }: Deployment) {
  const config = {
    store,
    handler: fileURLToPath(new URL('./shop.mjs', import.meta.url)),
    // Fewer than there are customers, so that a second host has work too.
    concurrency: 3,
    // A kill counts as an attempt of a turn that ran alone.
    retryPolicy: { maxAttempts: 1000 },
    adapters: {
      local: {},
      ntfy: {
        url: '${NTFY_URL}',
        since: 'all',
        settleMs: 1000,
        endpoints: [
          { name: 'shop', topics: TOPICS },
          { name: 'staff', topics: ['staff'] },
        ],
      },
    },
  };
  const cwd = tempFolder({ 'hawser.json': JSON.stringify(config) });
  let onSign: ((host: number, call?: PaidCall) => void) | undefined;

  const paid = await startPaidService((call) => {
    const host = running.findIndex(({ process }) => process.pid === call.pid);
    if (host >= 0) onSign?.(host, call);
  });
  const proxies = await Promise.all(
    Array.from({ length: hosts }, (_, host) => startNtfyProxy(ntfyUrl, () => onSign?.(host))),
  );
  const start = (host: number) =>
    startHawser(['run', 'hawser.json'], {
      cwd,
      env: { NTFY_URL: proxies[host], PAID_URL: paid.url, INSERT_ENTRY: insertEntry },
    });
  const running = proxies.map((_, host) => start(host));
  const started = () => Promise.all(running.map((bot) => bot.printed('"Running')));

  return {
    calls: paid.calls,

    /** Only the holder of a connection posts, so a post's victim is whichever host made it. */
    async killAt(moment: Moment, caller: number): Promise<Kill> {
      await started();
      let { skip } = moment;
      let kill: Kill | undefined;
      onSign = (host, call) => {
        if (moment.sign === 'post' ? call : !call || host !== caller) return;
        if (moment.sign === 'second step' && call!.step !== 'reserve') return;
        if (skip-- > 0) return;
        [onSign, kill] = [undefined, { ...moment, host, call }];
        const strike = () => void running[host].kill('SIGKILL');
        if (moment.delayMs === undefined) strike();
        else setTimeout(strike, moment.delayMs);
      };
      const logs = () => running.map(({ output }) => output.all).join('\n');
      await expect.poll(() => kill ?? logs(), PATIENT).toBeTypeOf('object');
      expect((await running[kill!.host].exited).signal).toBe('SIGKILL');
      return kill!;
    },

    restart: (host: number) => void (running[host] = start(host)),

    async stop(): Promise<void> {
      await started();
      const ended = await Promise.all(running.map((bot) => bot.kill('SIGTERM')));
      for (const { code, all } of ended) expect(code, all).toBe(0);
    },
  };
}
