import { claimChecks } from './claims.ts';
import { clockChecks } from './clock.ts';
import { conflictChecks } from './conflicts.ts';
import { crashChecks } from './crashes.ts';
import { effectChecks } from './effects.ts';
import { erasureChecks } from './erasure.ts';
import { failureChecks } from './failures.ts';
import { fileChecks } from './files.ts';
import { firingChecks } from './firing.ts';
import { lowRowChecks } from './low-rows.ts';
import { namedResultChecks } from './named-results.ts';
import { operatorChecks } from './operator.ts';
import { Probe, type StoreSubject } from './probe.ts';
import { sharedDataChecks } from './shared-data.ts';
import { sizeChecks } from './sizes.ts';
import { statementChecks } from './statements.ts';
import { timerChecks } from './timers.ts';
import { upkeepChecks } from './upkeep.ts';

export type { StoreSubject };

/** One behaviour that every store must have. Give each check an empty store of its own. */
export interface StoreCheck {
  title: string;
  run: (subject: StoreSubject) => Promise<void>;
}

/**
 * The contract of the store port, for any test runner.
 *
 * @example
 * for (const { title, run } of storeConformance) test(title, () => run(emptyStore()));
 */
export const storeConformance: readonly StoreCheck[] = Object.entries({
  ...claimChecks,
  ...upkeepChecks,
  ...crashChecks,
  ...sizeChecks,
  ...clockChecks,
  ...operatorChecks,
  ...lowRowChecks,
  ...timerChecks,
  ...firingChecks,
  ...failureChecks,
  ...effectChecks,
  ...sharedDataChecks,
  ...conflictChecks,
  ...statementChecks,
  ...erasureChecks,
  ...fileChecks,
  ...namedResultChecks,
}).map(([title, check]) => ({
  title,
  run: (subject) => check(new Probe(subject.store), subject),
}));
