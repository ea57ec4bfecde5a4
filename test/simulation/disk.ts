/** Strikes commits as the schedule says, and shows the oracle each one that happens. */
import type { QueueAddress, QueueOperations, RequestOf, ResultOf } from '../../src/core/queue.ts';
import type { Answer, Call, QueueCall } from '../../src/stores/sqlite/engine.ts';
import type { AroundCommit } from '../../src/testing/test-runtime-process.ts';
import type { World } from './world.ts';

const WRITES = ['append', 'exchange', 'sweep', 'prune', 'resubmit', 'schedule', 'forget'];
const FULL: Answer = { failure: { code: 'store_full', message: 'The disk is full.' } };

/** A call that has committed, with the store's answer. */
export type Written = {
  [Name in keyof QueueOperations]: {
    name: Name;
    address: QueueAddress;
    request: RequestOf<Name>;
    result: ResultOf<Name>;
  };
}[keyof QueueOperations];

export interface DiskWatcher {
  /** The writes of one commit, in order. */
  committed(writes: Written[]): void;
  stop(downMs: number, reuse: boolean): void;
}

export function createDisk(world: World, watcher: DiskWatcher): AroundCommit {
  let failsUntil = -1;

  function show(writes: QueueCall[], calls: readonly Call[], answers: Answer[]) {
    const resultOf = (call: Call) => (answers[calls.indexOf(call)] as { value: unknown }).value;
    watcher.committed(writes.map((call) => ({ ...call, result: resultOf(call) }) as Written));
  }

  return async (calls, run) => {
    const writes = calls.filter((call: Call): call is QueueCall => WRITES.includes(call.name));
    if (writes.length === 0) return run();
    const commit = () => {
      const answers = run();
      const failed = answers.find((answer) => 'failure' in answer);
      world.expect(!failed, 'Store', () => JSON.stringify(failed));
      if (answers.length > 0 && !failed) show(writes, calls, answers);
      return answers;
    };
    const fail = () => {
      world.storeFaults += 1;
      // The engine takes its lock apart from the commit, so a full disk does not fail that.
      return calls.map(({ name }) => (name === 'acquire' ? { value: undefined } : FULL));
    };
    if (world.now <= failsUntil) return fail();

    world.commits += 1;
    const [next] = world.tapes.commits;
    if (!next || next.after-- > 0) return commit();
    const fault = world.draw('commits')!;
    const names = writes.map(({ name, address }) => `${name} ${address.direction}`);
    world.log(`commit of ${names.join(', ')}: ${fault.type}`);

    switch (fault.type) {
      case 'crashAfter':
      case 'crashBefore':
        if (fault.type === 'crashAfter') commit();
        world.crash(fault.downMs);
        return [];
      case 'fail':
        failsUntil = world.now + fault.ms;
        return fail();
      case 'lostAnswer':
        commit();
        return fail();
      case 'stop':
        watcher.stop(fault.downMs, fault.reuse);
        return commit();
      case 'slowCommit':
      case 'slowAnswer': {
        world.storeFaults += 1;
        const answers = fault.type === 'slowAnswer' ? commit() : undefined;
        world.isDiskSlow = true;
        await world.sleep(fault.ms);
        world.isDiskSlow = false;
        return answers ?? commit();
      }
    }
  };
}
