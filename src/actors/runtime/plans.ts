import type { AdapterInstance, EndpointPlan } from '../../core/adapter.ts';
import type { Logger } from '../../core/logger.ts';
import { OptionsError } from '../../core/options.ts';
import type { Secrets } from '../../core/secrets.ts';

/** The endpoints of these adapters, by id. `secrets` learns the credentials in their configs. */
export async function planEndpoints(
  adapters: readonly AdapterInstance[],
  logger: Logger,
  secrets: Secrets,
): Promise<Map<string, EndpointPlan>> {
  const plans = new Map<string, EndpointPlan>();
  for (const instance of adapters) {
    for (const plan of await instance.plan(logger)) {
      if (plans.has(plan.id)) {
        throw new OptionsError(
          `Two adapters yield the endpoint "${plan.id}". Give one of them another "name".`,
        );
      }
      secrets.learn(plan.config);
      plans.set(plan.id, plan);
    }
  }
  return plans;
}
