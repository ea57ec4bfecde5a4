import { nextTurn } from '../core/clock.ts';
import { HawserError } from '../core/errors.ts';

const MAX_TURNS = 100_000;

// Shared, because two separate waits would each see the other's immediate and never end.
let settling: Promise<void> | undefined;

/** Resolves once every promise and `setImmediate` chain has run out. It does not wait for I/O. */
export function settle(): Promise<void> {
  return (settling ??= new Promise((resolve, reject) => {
    let turns = 0;
    const look = (): void => {
      const busy = process.getActiveResourcesInfo().includes('Immediate');
      if (busy && ++turns < MAX_TURNS) return void nextTurn(look);
      settling = undefined;
      if (!busy) return resolve();
      reject(
        new HawserError(
          'never_settles',
          `Work was still being scheduled after ${MAX_TURNS} turns of the event loop.`,
          'Look for a setImmediate loop that never waits on the clock.',
        ),
      );
    };
    nextTurn(look);
  }));
}
