import { expect, test, vi } from 'vitest';
import { drive } from '../../src/testing/index.ts';
import { leaseChart, type LeasePorts } from '../../src/machines/lease.ts';
import { inert, listener } from '../walks/support/define.ts';

test.each([
  { listens: false, wasElsewhere: false, hadGap: false },
  { listens: false, wasElsewhere: true, hadGap: true },
  { listens: true, wasElsewhere: true, hadGap: false },
])(
  'a takeover passes on the stored rate limit, and any gap: %o',
  ({ listens, wasElsewhere, hadGap }) => {
    const takeOver = vi.fn<LeasePorts['takeOver']>();
    const ports = inert<LeasePorts>({ leaseMs: 1000, listens, ownsSocket: false, takeOver });
    const run = drive(leaseChart, {
      input: { name: 'a', replyTo: listener, ports },
      runActions: true,
    });
    run.send({ type: 'start' });
    if (wasElsewhere) {
      run.resolve('bid', { state: 'elsewhere', safeMs: 0 });
      run.fire('nextBid');
    }
    run.resolve('bid', { state: 'held', safeMs: 900, throttleMs: 70 });
    run.stop();
    expect(takeOver.mock.calls).toEqual([[70, hadGap]]);
  },
);
