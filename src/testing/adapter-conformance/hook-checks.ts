/** Checks that call an endpoint's hooks directly, in orders that a healthy run never shows. */
import assert from 'node:assert/strict';
import { createAdapterTime } from '../../actors/runtime/within.ts';
import type { EndpointPlan } from '../../core/adapter.ts';
import { systemClock } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { silentLogger } from '../../core/logger.ts';
import { planOf } from './harness.ts';
import { expectNoLeaks } from './leaks.ts';
import { postAndPause, withTimeout, type AdapterSubject, type Checks } from './subject.ts';

const HOOKS = ['start', 'open', 'close', 'stop'] as const;
type Hook = (typeof HOOKS)[number];

/** Every sequence of up to `length` hooks, shortest first. */
function orders(length: number): Hook[][] {
  if (length === 0) return [[]];
  const shorter = orders(length - 1);
  const longest = shorter.filter((order) => order.length === length - 1);
  return [...shorter, ...longest.flatMap((order) => HOOKS.map((hook) => [...order, hook]))];
}

/** Creates an endpoint, calls `order` and `meanwhile`, and stops it. Returns how many messages it offered. */
async function runHooks(
  subject: AdapterSubject,
  plan: EndpointPlan,
  order: readonly Hook[],
  meanwhile?: (isGatedByRuntime: boolean) => Promise<void>,
): Promise<number> {
  const lifetime = new AbortController();
  const { signal } = lifetime;
  let offers = 0;
  const ingress = {
    admit: async () => void (offers += 1),
    admitEvent: async () => void (offers += 1),
    skip() {},
    advance: async () => {},
    cursor: async () => undefined,
    scopeTo() {},
    setAside: async () => void (offers += 1),
    recall: async () => undefined,
    reportGap() {},
    catchUp: async () => {},
  };
  const endpoint = await plan.create({
    id: plan.id,
    name: plan.name,
    config: plan.config,
    signal,
    logger: silentLogger,
    ...createAdapterTime(systemClock, signal),
    ingress,
  });
  const called: Hook[] = [];

  async function call(hook: Hook): Promise<void> {
    called.push(hook);
    try {
      const work = hook === 'start' ? endpoint.start?.(signal) : endpoint[hook]?.();
      await withTimeout(subject, 'It', work);
    } catch (error) {
      assert.fail(`${hook} failed in the order ${called.join(', ')}: ${messageOf(error)}`);
    }
  }

  try {
    for (const hook of order) await call(hook);
    await meanwhile?.(endpoint.open === undefined);
  } finally {
    lifetime.abort();
    await call('stop');
  }
  return offers;
}

export const hookChecks: Checks = {
  'its hooks can be repeated, and called in any order': (given) =>
    expectNoLeaks(given, async (subject) => {
      const plan = await planOf(subject.adapter);
      for (const order of orders(3)) await runHooks(subject, plan, order);
    }),

  async 'it offers nothing before it is opened'(subject) {
    const plan = await planOf(subject.adapter);
    const unstarted = await runHooks(subject, plan, [], () => postAndPause(subject, 'too early'));
    assert.equal(unstarted, 0, 'A message was offered before start.');
    const unopened = await runHooks(subject, plan, ['start'], async (isGatedByRuntime) => {
      if (!isGatedByRuntime) await postAndPause(subject, 'still too early');
    });
    assert.equal(unopened, 0, 'A message was offered before open.');
  },
};
