/** The configured endpoints, as something to address, whether or not they are running here. */
import type { AdapterInstance, EndpointPlan } from '../../../core/adapter.ts';
import { silentLogger } from '../../../core/logger.ts';
import type { Secrets } from '../../../core/secrets.ts';
import type { SendingAccount } from '../../sender/admission.ts';
import type { SendServices } from '../../sender/outbox.ts';
import { toPeer, type Directory, type Peer } from '../../turns/address.ts';
import { planEndpoints } from '../plans.ts';
import { loadMessageAdapter } from './message-adapter.ts';

type Plans = ReadonlyMap<string, EndpointPlan>;

export interface Endpoints extends Directory {
  /** Plans the adapters, unless a start has. Callers resume in the order of their calls. */
  whenKnown(): Promise<void>;
  /** A start or a reload has committed these. */
  replace(plans: Plans): void;
  /** The peer with its sender, unless it only receives. */
  withSender(peer: Peer): Promise<Peer>;
}

export function createEndpoints(
  adapters: readonly AdapterInstance[],
  services: SendServices,
  secrets: Secrets,
  running: Directory | undefined,
): Endpoints {
  const senders = new WeakMap<EndpointPlan, Promise<SendingAccount>>();
  let plans: Plans | undefined;
  let known: Promise<void> | undefined;

  async function plan(): Promise<void> {
    // A start logs the warnings about a config.
    const planned = plans ?? (await planEndpoints(adapters, silentLogger, secrets));
    plans ??= planned;
  }

  async function loadSender(of: EndpointPlan): Promise<SendingAccount> {
    const { clock } = services;
    const adapter = await loadMessageAdapter(of, clock).catch((error: unknown) => {
      senders.delete(of);
      throw error;
    });
    const platform = { adapter, cfg: of.config, channel: of.adapter, accountId: of.name };
    return { platform, services, clock, firstKey: services.nextKey() };
  }

  return {
    whenKnown: () =>
      (known ??= plan().catch((error: unknown) => {
        known = undefined;
        throw error;
      })),
    replace: (committed) => void (plans = committed),
    ids: () => [...plans!.keys()],
    find(id) {
      const found = plans!.get(id);
      return running?.find(id) ?? (found && toPeer(found));
    },
    async withSender(peer) {
      const found = plans!.get(peer.ref.id)!;
      if (peer.sender || !found.capabilities.includes('outbound')) return peer;
      if (!senders.has(found)) senders.set(found, loadSender(found));
      return { ...peer, sender: await senders.get(found) };
    },
  };
}
