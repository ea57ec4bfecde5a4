/** The calls from outside a turn. Each resolves once it has committed, in order, and a repeated id is dropped. */
import type { Runtime } from '../../../src/index.ts';
import type { FakeProcess } from '../../../src/testing/test-runtime-process.ts';
import type { Stage } from '../cast.ts';
import { addressOf } from '../world.ts';
import { prefixOf } from './data-oracle.ts';
import type { Item } from './ledger.ts';
import type { Oracles } from './oracles.ts';
import { addressAt, partsOf, type Place } from './places.ts';
import type { Step } from './schedule.ts';

const WAIT_MS = 4000;

export type CallStep = Extract<Step, { place: Place }>;

interface Call {
  /** By which its write is recognised. */
  label: string;
  step: CallStep;
  process: FakeProcess;
  /** What the oracles are to note at its commit, unless it is a duplicate. */
  effect(): unknown;
  status?: 'stored' | 'duplicate';
  hasEnded?: boolean;
  /** The event that it stored. */
  item?: Item;
}

interface Plan extends Pick<Call, 'label' | 'effect'> {
  make: (runtime: Runtime) => Promise<unknown>;
}

export class Application {
  readonly #calls: Call[] = [];
  readonly #stage: Stage;
  readonly #oracles: Oracles;

  constructor(stage: Stage, oracles: Oracles) {
    this.#stage = stage;
    this.#oracles = oracles;
  }

  get isCalling() {
    return this.#calls.some(({ process, hasEnded }) => process.isAlive && !hasEnded);
  }

  #plan(step: CallStep, label: string): Plan {
    const { ledger, sends, timers } = this.#oracles;
    const { place } = step;
    const address = addressAt(place);
    switch (step.type) {
      case 'dispatch': {
        const event = { name: 'outside', data: { label }, id: step.id };
        const shown = { kind: 'app', name: event.name, label };
        return {
          label,
          make: (runtime) =>
            step.waits
              ? runtime.dispatch(address, event, { waitMs: WAIT_MS })
              : runtime.dispatch(address, event),
          effect: () => ledger.owe({ label, place, shown, position: 'last' }),
        };
      }
      case 'send': {
        const { id, isLow } = step;
        return {
          label,
          make: (runtime) =>
            runtime.send(address, label, { id, name: label, priority: isLow ? 'low' : 'normal' }),
          effect: () => sends.owe({ word: label, name: label, place, isLow }),
        };
      }
      case 'schedule': {
        const { when, timer } = timers.plan(label, place, step.name, step.when);
        return {
          label,
          make: (runtime) => runtime.schedule(address, step.name, when),
          effect: () => timers.set(timer),
        };
      }
      case 'unschedule':
        return {
          label: `unschedule ${step.name} in ${place}`,
          make: (runtime) => runtime.unschedule(address, step.name),
          effect: () => timers.cancel(place, step.name),
        };
      case 'forget':
        return {
          label: `forget ${place}`,
          make: (runtime) =>
            runtime.forget(address, {
              sharedPrefix: step.withShared ? prefixOf(place) : undefined,
            }),
          effect: () => this.#oracles.forget(place, step.withShared),
        };
    }
  }

  call(step: CallStep) {
    const { world, running } = this.#stage;
    if (!running) return;
    const { make, ...plan } = this.#plan(step, `o${this.#calls.length}`);
    const call: Call = { ...plan, step, process: running.process };
    this.#calls.push(call);
    world.log(`the application calls ${call.label}: ${JSON.stringify(step)}`);
    void make(running.runtime)
      .then(
        (result) => this.#resolved(call, Object(result).status),
        (error) => world.log(`${call.label} is rejected: ${Object(error).code}`),
      )
      .finally(() => (call.hasEnded = true));
  }

  #resolved({ label, status, step, item }: Call, reported: string | undefined) {
    const { world } = this.#stage;
    world.expect(
      status && (reported ?? status) === status,
      'Outside',
      () => `${label} resolved as ${reported ?? 'done'}, and was ${status ?? 'not stored'}`,
    );
    if (step.type !== 'dispatch' || !step.waits || !item) return;
    world.reached.add('turn awaited');
    const isOpen = item.state === 'owed' || item.state === 'dead';
    world.expect(
      !isOpen,
      'Outside',
      () => `the wait for ${label} resolved while it was ${item.state}`,
    );
  }

  /** The write of a call has committed. */
  stored(label: string, isNew: boolean) {
    const { world } = this.#stage;
    const calls = this.#calls;
    const call = calls.find(
      (each) => each.label === label && each.process.isAlive && !each.hasEnded && !each.status,
    )!;
    const { step } = call;
    const passedBy = calls
      .slice(calls.indexOf(call))
      .find(
        (each) =>
          each.status && partsOf(each.step.place).destination === partsOf(step.place).destination,
      );
    world.expect(!passedBy, 'Outside', () => `${passedBy!.label} was stored ahead of ${label}`);

    const idOf = (each: CallStep) =>
      'id' in each && each.id && `${each.type} ${each.place} ${each.id}`;
    const isRepeat = calls.some(
      (each) => each.status && idOf(step) && idOf(each.step) === idOf(step),
    );
    if (isRepeat) world.reached.add('id repeated');
    world.expect(
      isNew !== isRepeat,
      'Outside',
      () => `${label} was ${isNew ? 'stored under a used id' : 'dropped'}`,
    );
    call.status = isNew ? 'stored' : 'duplicate';
    world.log(`${label} is ${call.status}`);
    if (isNew) call.item = call.effect() as Item | undefined;
  }

  /** As an operator would, with `index` for one row and without it for all. */
  retry(index: number | undefined) {
    const { world, running } = this.#stage;
    const rows = ['a', 'b', 'local'].flatMap((account) =>
      (['in', 'out'] as const).flatMap((direction) =>
        world
          .rows(account, direction, 'failed')
          .map(({ id }) => ({ id, address: addressOf(account, direction) })),
      ),
    );
    for (const { id, address } of index === undefined ? rows : rows.slice(index, index + 1)) {
      running?.process.store
        .queue(address)
        .resubmit({ now: world.clock.now(), id })
        .catch(() => world.log('the retry is refused'));
    }
  }
}
