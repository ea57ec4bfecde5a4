/** What a family of schedules brings to the simulation, and what it may use of it. */
import type { AdapterInstance, ChannelMessageAdapter, Handlers, Runtime } from '../../src/index.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import type { Written } from './disk.ts';
import type { PlatformWatcher } from './platform.ts';
import type { AccountName } from './schedule.ts';
import type { Source, SourceWatcher } from './source.ts';
import type { Said } from './turn-oracle.ts';
import type { World } from './world.ts';

export interface Stage {
  readonly world: World;
  /** Absent while the bot is down or stopping. */
  readonly running: { process: FakeProcess; runtime: Runtime } | undefined;
  /** With one account, every step is about that one. */
  accountFor(name: AccountName): AccountName;
  source(account: string): Source;
  publish(type: string, message: Said): void;
}

/** A bot, the people who use it, and the oracles that judge it. `Own` are the people's steps. */
export interface Cast<Own> {
  readonly said: Said[];
  readonly inbound?: SourceWatcher;
  readonly outbound: PlatformWatcher;
  /** Endpoints beside the simulated platform's. */
  readonly adapters?: AdapterInstance[];
  readonly maxBacklogAgeMs?: number | undefined;
  /** Changes what the platform can do. */
  adapt?(adapter: ChannelMessageAdapter, process: FakeProcess): ChannelMessageAdapter;
  createBot(
    process: FakeProcess,
  ): Handlers<number[]> & Required<Pick<Handlers<number[]>, 'onMessage'>>;
  take(step: Own): void;
  committed(writes: Written[]): void;
  /** The process is about to die. */
  crashing?(): void;
  /** Called whenever the queues are empty after the last step. Returns what is still to be done. */
  windDown?(): string | undefined;
  /** Once everything has settled. */
  judge(): void;
}
