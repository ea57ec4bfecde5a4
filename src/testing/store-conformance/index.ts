import { claimChecks } from './claims.ts';
import { clockChecks } from './clock.ts';
import { crashChecks } from './crashes.ts';
import { operatorChecks } from './operator.ts';
import { Probe, type StoreSubject } from './probe.ts';
import { sizeChecks } from './sizes.ts';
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
}).map(([title, check]) => ({
  title,
  run: (subject) => check(new Probe(subject.store), subject),
}));
