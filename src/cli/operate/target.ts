/** Finds the one conversation that `dispatch` or `forget` is to change. */
import { createOutside } from '../../actors/runtime/outside/index.ts';
import type { OutsideCalls } from '../../actors/runtime/outside/types.ts';
import type { Address } from '../../actors/turns/address.ts';
import type { EndpointPlan } from '../../core/adapter.ts';
import { laneOf } from '../../core/lanes.ts';
import { OptionsError, suggest } from '../../core/options.ts';
import { MAX_LANE_DEPTH, type AccountAddress, type Queue } from '../../core/queue.ts';
import { endpointOf } from '../../inspector/operator/overview.ts';
import { chooseReading, type Naming } from './naming.ts';
import type { Session } from './session.ts';

export interface TargetOptions extends Naming {
  endpoint?: string | undefined;
}

/** What an inbox has for one conversation, apart from its threads. */
export interface Holdings {
  state: boolean;
  timers: number;
  questions: number;
  /** Unfinished rows, counted up to 10,000. */
  queued: number;
  dead: number;
}

export interface Target {
  endpoint: string;
  lane: string;
  address: Address;
  calls: OutsideCalls;
  /** The store has no account on record, and perhaps does not exist. */
  isStoreEmpty: boolean;
  readHoldings(): Promise<Holdings>;
}

const NOTHING: Holdings = { state: false, timers: 0, questions: 0, queued: 0, dead: 0 };

async function readHoldings(inbox: Queue, lane: string): Promise<Holdings> {
  const [state, timers, questions, [waiting], { failed }] = await Promise.all([
    inbox.laneState({ lane }),
    inbox.timers({ kind: 'timer', lane, limit: MAX_LANE_DEPTH }),
    inbox.timers({ kind: 'question', lane, limit: MAX_LANE_DEPTH }),
    inbox.lanes({ lane, limit: 1 }),
    inbox.count({ failed: { lanes: [lane] } }),
  ]);
  return {
    state: state !== undefined,
    timers: timers.length,
    questions: questions.length,
    queued: waiting?.depth ?? 0,
    dead: failed,
  };
}

/** An endpoint that only the store knows. Without its adapter, no id shows its kind. */
function toStoredPlan({ channel, accountId }: AccountAddress): EndpointPlan {
  const id = endpointOf({ channel, accountId });
  return {
    id,
    name: accountId,
    adapter: channel,
    capabilities: [],
    config: {},
    kindOf: () => undefined,
    create() {
      throw new OptionsError(`${id} is not in the config.`);
    },
  };
}

/** An endpoint that was removed from the config can still be named. */
function choosePlan(configured: EndpointPlan[], stored: EndpointPlan[], id?: string): EndpointPlan {
  const all = [...configured, ...stored];
  const usual = configured.length > 0 ? configured : stored;
  const chosen = id === undefined ? usual.length === 1 && usual[0] : all.find((it) => it.id === id);
  if (chosen) return chosen;
  const ids = [...new Set(all.map((plan) => plan.id))];
  if (ids.length === 0)
    throw new OptionsError("The store is empty. Give the bot's config instead.");
  throw new OptionsError(
    id === undefined
      ? `There are several endpoints. Choose with --endpoint: ${ids.join(', ')}.`
      : `There is no endpoint "${id}". ${suggest(id, ids)}`,
  );
}

export async function findTarget(
  { store, config, plans }: Session,
  name: string,
  options: TargetOptions,
): Promise<Target> {
  const accounts = await store.accounts();
  const plan = choosePlan(plans, accounts.map(toStoredPlan), options.endpoint);
  const inbox = store.queue({ channel: plan.adapter, accountId: plan.name, direction: 'in' });
  const isStoreEmpty = accounts.length === 0;
  // A read would create the store.
  const read = async (lane: string): Promise<Holdings> =>
    isStoreEmpty ? NOTHING : readHoldings(inbox, lane);
  const reading = await chooseReading(name, options, plan, async (lane) =>
    Object.values(await read(lane)).some(Boolean),
  );
  const lane = laneOf(reading);
  const adapters = [{ adapter: plan.adapter, plan: async () => [plan] }];
  return {
    endpoint: plan.id,
    lane,
    address: { endpoint: plan.id, ...reading },
    calls: createOutside({ store, adapters, backlog: config?.options.backlog }).calls,
    isStoreEmpty,
    readHoldings: () => read(lane),
  };
}
