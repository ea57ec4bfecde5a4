import { checkEndpoint, toMessageAdapter } from '../../actors/runtime/adapter-endpoint.ts';
import { createAdapterTime } from '../../actors/runtime/within.ts';
import type { EndpointPlan } from '../../core/adapter.ts';
import { systemClock } from '../../core/clock.ts';
import { HawserError } from '../../core/errors.ts';
import { silentLogger } from '../../core/logger.ts';
import type { ChannelMessageAdapter } from '../../core/outbound.ts';

async function refuse(): Promise<never> {
  throw new HawserError('not_running', 'This endpoint is not being run.', 'Use "hawser run".');
}

const NO_INGRESS = {
  setAside: refuse,
  recall: async () => undefined,
  reportGap() {},
  admit: refuse,
  advance: refuse,
  cursor: async () => undefined,
  scopeTo() {},
};

/** Creates the endpoint, without starting it, to learn its limits and the kinds of send that it has. */
export async function loadMessageAdapter(plan: EndpointPlan): Promise<ChannelMessageAdapter> {
  const { id, name, config } = plan;
  const lifetime = new AbortController();
  const { signal } = lifetime;
  try {
    const created = await plan.create({
      id,
      name,
      config,
      signal,
      ingress: NO_INGRESS,
      logger: silentLogger,
      ...createAdapterTime(systemClock, signal),
    });
    const endpoint = checkEndpoint(plan, created);
    await endpoint.stop?.();
    return toMessageAdapter(plan, endpoint)!;
  } finally {
    lifetime.abort();
  }
}
