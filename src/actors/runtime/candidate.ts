import { HawserError } from '../../core/errors.ts';
import type { GenerationPorts } from '../../machines/generation.ts';
import type { Account } from './account.ts';

/** How many endpoints may be on their first attempt at once. */
const CONNECTING_AT_ONCE = 100;

export interface CandidateOptions {
  /** The accounts that are new in this generation, in order. */
  newcomers: Account[];
  /** Running accounts that are no part of it. */
  leavers: Account[];
  /** At the first start, a failure to connect holds nobody back. */
  isFirst: boolean;
  /** Hears why it is being rolled back. The first reason is the original one. */
  onFailure: (error: unknown, account?: Account) => void;
}

/** The generation chart's ports. */
export function createCandidate(options: CandidateOptions): GenerationPorts {
  const { newcomers, leavers, isFirst, onFailure } = options;
  /** The accounts that the current phase is waiting for, to name when it runs out of time. */
  const awaited = new Set<Account>();
  let excuse = (): void => {};
  let isRolledBack = false;

  async function attend(account: Account, step: Promise<void>): Promise<void> {
    awaited.add(account);
    try {
      await step;
    } catch (error) {
      if (!isRolledBack) onFailure(error, account);
      // The chart needs only the fact. The error itself may hold a credential.
      throw new Error(`${account.id} failed.`);
    } finally {
      awaited.delete(account);
    }
  }

  /** The same adapter under another name may well be the same account, or listen on the same port. */
  function rivalsOf({ id, address, isExclusive }: Account): Account[] {
    return leavers.filter((leaver) =>
      leaver.id === id
        ? isExclusive || leaver.isExclusive
        : isExclusive && leaver.isExclusive && leaver.address.channel === address.channel,
    );
  }

  async function connect(accounts: Account[]): Promise<void> {
    const excused = new Promise<void>((resolve) => (excuse = resolve));
    const queue = accounts.values();

    async function connectOne(account: Account): Promise<void> {
      account.tell({ type: 'connect' });
      // A handshake that stores what it has missed cannot end before the commit.
      const held = isFirst ? account.whenHolding() : excused.then(() => account.whenHolding());
      const attempt = Promise.race([account.whenConnected(), held]);
      await (isFirst ? attempt.catch(() => {}) : attend(account, attempt));
    }

    async function takeTurns(): Promise<void> {
      for (const account of queue) if (!isRolledBack) await connectOne(account);
    }

    const length = Math.min(accounts.length, CONNECTING_AT_ONCE);
    const all = Promise.all(Array.from({ length }, takeTurns));
    await (isFirst ? Promise.race([all, excused]) : all);
  }

  /** One whose link is not open yet is opened by its own chart, when it is. */
  async function open(account: Account): Promise<void> {
    if (account.status().state === 'open') await account.open().catch(() => {});
    account.throwIfFailed();
  }

  let rivals = new Set<Account>();
  let exclusive: Account[] = [];

  return {
    async whenCreated() {
      await Promise.all(newcomers.map((account) => attend(account, account.whenCreated())));
    },
    connectShared() {
      const contests = new Map(newcomers.map((account) => [account, rivalsOf(account)]));
      rivals = new Set([...contests.values()].flat());
      exclusive = newcomers.filter((account) => contests.get(account)!.length > 0);
      return connect(newcomers.filter((account) => contests.get(account)!.length === 0));
    },
    async stopRivals() {
      for (const rival of [...rivals].toReversed()) rival.tell({ type: 'retire' });
      await Promise.all([...rivals].map((rival) => rival.whenEnded()));
      for (const account of exclusive) account.expectGap();
    },
    connectExclusive: () => connect(exclusive),
    stopWaitingForSlow: () => excuse(),
    async open() {
      for (const account of newcomers) {
        if (!isRolledBack) await attend(account, open(account));
      }
    },
    timeOut(deadlineMs) {
      const [slow] = awaited;
      const problem = `${slow?.id ?? 'An endpoint'} was not ready within ${deadlineMs} ms.`;
      onFailure(new HawserError('timeout', problem, "Check its adapter's hooks."), slow);
    },
    async close() {
      isRolledBack = true;
      await Promise.all(newcomers.toReversed().map((account) => account.close()));
    },
    async stop() {
      for (const account of newcomers.toReversed()) account.tell({ type: 'stop' });
      await Promise.all(newcomers.map((account) => account.whenEnded()));
    },
  };
}
