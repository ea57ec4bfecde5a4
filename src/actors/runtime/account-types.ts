/** What an account is given, and what it offers to the runtime. */
import type { ClockSteps } from '../../core/clock-steps.ts';
import type { AccountAddress } from '../../core/queue.ts';
import type { AccountCommand, AccountPorts } from '../../machines/account.ts';
import type { Lookups } from '../content/lookups.ts';
import type { SendServices } from '../sender/outbox.ts';
import type { Directory, Peer } from '../turns/address.ts';
import type { RunningTurns } from '../turns/control/running-turn.ts';
import type { CleanupFailure, RuntimeReport } from './events.ts';
import type { RuntimeSettings } from './options.ts';
import type { Pacers } from './pacers.ts';
import type { AccountStatus } from './status.ts';
import type { AccountPhases } from './status-tracker.ts';

/** What all the accounts of one runtime share. */
export interface SharedServices {
  settings: RuntimeSettings;
  sendServices: SendServices;
  runningTurns: RunningTurns;
  directory: Directory;
  pacers: Pacers;
  /** By endpoint: a new account that missed a clock step would take its predecessor's claims for expired. */
  clockSteps: Map<string, Record<'in' | 'out', ClockSteps>>;
  redact: (text: string) => string;
  publish(event: RuntimeReport): void;
  /** An adapter could not be created or opened. */
  onBroken(error: unknown): void;
}

/** One run of one configured endpoint: the account chart's ports. */
export interface Account extends AccountPorts, AccountPhases {
  readonly address: AccountAddress;
  /** Known once it is created. */
  readonly isExclusive: boolean;
  /** Known once it is created. */
  peer(): Peer | undefined;
  readonly lookups: Lookups;
  /** Its `close` and `stop` hooks that threw or ran out of time. */
  readonly cleanupFailures: readonly CleanupFailure[];
  send(command: AccountCommand): void;
  /** Its generation has committed, so its gate opens, once `after` has resolved. */
  activate(after?: Promise<void>): void;
  /** Shuts its gate, and resolves when what had passed it is stored. Its socket stays open until `closeAfter`. */
  deactivate(closeAfter: Promise<unknown>): Promise<void>;
  /** Whether its link's state is reported. Of two accounts for one endpoint, only one is shown. */
  show(isShown: boolean): void;
  /** The endpoint was down before this account connected. */
  expectGap(): void;
  /** Signals the turns in this lane and its threads that have lost their claims, ahead of the next sweep. */
  checkClaims(lane: string): void;
  status(): AccountStatus;
  /** Releases whatever the actors still hold, however they ended. */
  end(crash?: { error: unknown }): void;
}
