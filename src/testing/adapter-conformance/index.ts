import { buttonChecks } from './button-checks.ts';
import { hearingChecks } from './hearing-checks.ts';
import { historyChecks } from './history-checks.ts';
import { hookChecks } from './hook-checks.ts';
import { runtimeChecks } from './runtime-checks.ts';
import { speakingChecks } from './speaking-checks.ts';
import type { AdapterSubject } from './subject.ts';

export type { AdapterSubject };

/** One behaviour that every adapter must have. Give each check a fresh server of its own. */
export interface AdapterCheck {
  title: string;
  run: (subject: AdapterSubject) => Promise<void>;
}

/**
 * The contract of an adapter, for any test runner. The checks run on real time and real sockets.
 *
 * @example
 * for (const { title, run } of adapterConformance) {
 *   test(title, async () => {
 *     const { url, token, post } = await startServer();
 *     await run({ adapter: chat({ url, token }), secrets: [token], post });
 *   });
 * }
 */
export const adapterConformance: readonly AdapterCheck[] = Object.entries({
  ...hookChecks,
  ...runtimeChecks,
  ...buttonChecks,
  ...speakingChecks,
  ...hearingChecks,
  ...historyChecks,
}).map(([title, run]) => ({ title, run }));
