import type { AdapterEndpoint, EndpointPlan } from '../../../core/adapter.ts';
import { systemClock, type Clock } from '../../../core/clock.ts';
import { HawserError } from '../../../core/errors.ts';
import { silentLogger } from '../../../core/logger.ts';
import type { ChannelMessageAdapter } from '../../../core/outbound.ts';
import { checkEndpoint, toMessageAdapter } from '../adapter-endpoint.ts';
import { createAdapterTime } from '../within.ts';

/** How long the adapter's `create` and `stop` may take together. */
const LOAD_DEADLINE_MS = 30_000;

async function refuse(): Promise<never> {
  throw new HawserError('not_running', 'This endpoint is not being run.', 'Start the bot.');
}

const NO_INGRESS = {
  setAside: refuse,
  recall: async () => undefined,
  reportGap() {},
  catchUp: refuse,
  admit: refuse,
  admitEvent: refuse,
  skip() {},
  advance: refuse,
  cursor: async () => undefined,
  scopeTo() {},
};

/** Creates the endpoint and stops it, without starting it, to learn its limits and what it can do. */
export async function loadEndpoint(
  plan: EndpointPlan,
  clock: Clock = systemClock,
): Promise<AdapterEndpoint> {
  const { id, name, config } = plan;
  const lifetime = new AbortController();
  const { signal } = lifetime;
  const time = createAdapterTime(clock, signal);
  const context = { id, name, config, signal, ingress: NO_INGRESS, logger: silentLogger, ...time };
  try {
    return await time.within(LOAD_DEADLINE_MS, async () => {
      const endpoint = checkEndpoint(plan, await plan.create(context));
      await endpoint.stop?.();
      return endpoint;
    });
  } finally {
    lifetime.abort();
  }
}

export async function loadMessageAdapter(
  plan: EndpointPlan,
  clock?: Clock,
): Promise<ChannelMessageAdapter> {
  return toMessageAdapter(plan, await loadEndpoint(plan, clock))!;
}
