import { DEFAULT_BACKLOG, type IngressClaim, type IngressQueue } from '../../core/ingress-queue.ts';
import { callable, OptionsError, parseOptions, port, strictOptions } from '../../core/options.ts';
import type { Store } from '../../core/store.ts';
import type { DeliveryResult, IngressLifecycle } from '../ingress/lifecycle.ts';
import { drainShape, type DrainOptions } from '../ingress/settings.ts';
import { sendServicesOf, type ChannelRuntime } from './accounts.ts';
import { ingressActorShape, startIngress, type IngressActorOptions } from './ingress-actor.ts';

/** The options of `createChannelIngressDrain`. */
export interface IngressDrainOptions<Payload = unknown>
  extends DrainOptions<Payload>, IngressActorOptions {
  queue: IngressQueue<Payload>;
  dispatchClaimedEvent(
    event: IngressClaim<Payload>,
    lifecycle: IngressLifecycle,
  ): DeliveryResult | void | Promise<DeliveryResult | void>;
}

/** Delivers a queue's events when asked to. From its first `drainOnce` it renews leases, so dispose of it. */
export interface IngressDrain {
  /** Starts a delivery for each eligible lane, up to the limit, and does not wait for them. */
  drainOnce: () => Promise<{ started: number }>;
  /** Recovers the claims whose owner is dead or whose lease has expired. Resolves to their number. */
  recoverStaleClaims: () => Promise<number>;
  /** The lanes that hold an unadopted claim. An event without a lane is listed by its id. */
  activeLaneKeys: () => ReadonlySet<string>;
  waitForIdle: () => Promise<void>;
  /** Final. Signals the deliveries, and releases the events that were not adopted. */
  dispose: () => Promise<void>;
}

const schema = strictOptions({
  ...drainShape,
  ...ingressActorShape,
  queue: port<IngressQueue>('a queue from store.ingressQueue()', 'enqueue'),
  dispatchClaimedEvent: callable<IngressDrainOptions['dispatchClaimedEvent']>(),
});

/** For a transport that does its own admission and scheduling. It has no poll timer. */
export function createChannelIngressDrain<Payload = unknown>(
  options: IngressDrainOptions<Payload>,
): IngressDrain {
  const settings = parseOptions('createChannelIngressDrain', schema, options);
  const ingress = startIngress(settings, {
    queue: settings.queue.rows,
    drain: settings,
    backlog: DEFAULT_BACKLOG,
    onDemand: true,
    deliver: (delivery) => settings.dispatchClaimedEvent(delivery.event(), delivery.lifecycle()),
  });
  const { inbox, actor, isEnding: isDisposed, end: dispose } = ingress;

  return {
    dispose,
    waitForIdle: () => inbox.whenIdle(),
    activeLaneKeys: () => new Set(inbox.unsettled().map(({ claim }) => claim.lane ?? claim.id)),
    recoverStaleClaims: async () => (isDisposed() ? 0 : inbox.pump.sweep()),
    async drainOnce() {
      if (isDisposed()) return { started: 0 };
      await inbox.pump.sweep();
      await inbox.supersede();
      if (isDisposed()) return { started: 0 };
      actor.send({ type: 'start' });
      return { started: await inbox.pump.claimOnce() };
    },
  };
}

/** The options of `openChannelIngressDrain`. */
export interface OpenIngressDrainOptions<Payload = unknown> extends Omit<
  IngressDrainOptions<Payload>,
  'queue'
> {
  /** Default: the queue of `channel` and `accountId`. */
  queue?: IngressQueue<Payload> | undefined;
  /** Without a `queue`: whose store to open it in. */
  runtime?: ChannelRuntime | undefined;
  /** Without a `queue` or a `runtime`: the store to open it in. */
  store?: Store | undefined;
  /** Needed without a `queue`. */
  channel?: string | undefined;
  /** Default `default`. */
  accountId?: string | undefined;
}

/** The same as `createChannelIngressDrain`, but it opens the account's queue when none is passed. */
export function openChannelIngressDrain<Payload = unknown>(
  options: OpenIngressDrainOptions<Payload>,
): IngressDrain {
  const { queue, runtime, store: given, channel, accountId, ...rest } = options;
  const store = given === undefined ? runtime && sendServicesOf(runtime).store : given;
  if (queue) return createChannelIngressDrain({ ...rest, queue });
  if (!store || channel === undefined) {
    throw new OptionsError(
      'openChannelIngressDrain: pass a "queue", or a "channel" with a "runtime" or a "store".',
    );
  }
  return createChannelIngressDrain({
    ...rest,
    queue: store.ingressQueue<Payload>({ channel, accountId }),
  });
}

/** The part of a claim's lifecycle that a reply producer receives. */
export type TurnAdoptionLifecycle = Omit<IngressLifecycle, 'onAdoptionFinalizing'>;

/** Adapts a claim's lifecycle for `dispatchChannelInboundReply`. */
export function bindIngressLifecycleToReplyOptions(lifecycle: IngressLifecycle): {
  turnAdoptionLifecycle: TurnAdoptionLifecycle;
} {
  const { admission, onAdopted, onDeferred, onAbandoned, abortSignal } = lifecycle;
  return { turnAdoptionLifecycle: { admission, onAdopted, onDeferred, onAbandoned, abortSignal } };
}
