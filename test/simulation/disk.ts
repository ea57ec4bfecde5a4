/** Strikes commits as the schedule says, and shows the oracle each one that happens. */
import type { RequestOf } from '../../src/core/queue.ts';
import type { Answer, Call, QueueCall } from '../../src/stores/sqlite/engine.ts';
import type { AroundCommit } from '../../src/testing/test-runtime-process.ts';
import { ACCOUNTS } from './schedule.ts';
import type { World } from './world.ts';

const WRITES = ['append', 'exchange', 'sweep', 'prune'];
const FULL: Answer = { failure: { code: 'store_full', message: 'The disk is full.' } };

export interface DiskWatcher {
  appended(account: string, ids: string[]): void;
  settled(account: string): void;
  stop(downMs: number, reuse: boolean): void;
}

export function createDisk(world: World, watcher: DiskWatcher): AroundCommit {
  let failsUntil = -1;

  function show(writes: QueueCall[]) {
    for (const account of ACCOUNTS) {
      const requests = <Name extends 'append' | 'exchange'>(wanted: Name) =>
        writes
          .filter(({ name, address }) => name === wanted && address.direction === 'in')
          .filter(({ address }) => address.accountId === account)
          .map(({ request }) => request as RequestOf<Name>);
      const entries = requests('append').flatMap((request) => request.entries);
      if (entries.length > 0)
        watcher.appended(
          account,
          entries.flatMap(({ row }) => row?.id ?? []),
        );
      if (requests('exchange').some((request) => request.writes.length > 0))
        watcher.settled(account);
    }
  }

  return async (calls, run) => {
    const writes = calls.filter((call: Call): call is QueueCall => WRITES.includes(call.name));
    if (writes.length === 0) return run();
    const commit = () => {
      const answers = run();
      const failed = answers.find((answer) => 'failure' in answer);
      world.expect(!failed, 'Store', () => JSON.stringify(failed));
      if (answers.length > 0) show(writes);
      return answers;
    };
    const fail = () => {
      world.storeFaults += 1;
      return calls.map(() => FULL);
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
