import { HawserError } from '../../core/errors.ts';
import type { GenerationPorts } from '../../machines/generation.ts';
import type { Account } from './account-types.ts';

/** How many endpoints may be on their first attempt at once. */
const CONNECTING_AT_ONCE = 100;

export interface GenerationOptions {
  /** The accounts that are new in this generation, in order. */
  joining: Account[];
  /** Running accounts that are no part of it. */
  leaving: Account[];
  /** At the first start, a failure to connect does not fail the generation. */
  isFirst: boolean;
  /** Called with each reason for a rollback. The first reason is the original one. */
  onFailure: (error: unknown, account?: Account) => void;
}

/** The generation chart's ports. */
export function createGenerationPorts(options: GenerationOptions): GenerationPorts {
  const { joining, leaving, isFirst, onFailure } = options;
  /** The accounts that the current phase is waiting for, to name when it runs out of time. */
  const awaited = new Set<Account>();
  let stopWaiting = (): void => {};
  let isRolledBack = false;

  async function watchPhase(account: Account, step: Promise<void>): Promise<void> {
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

  /** The same adapter under another name may well use the same login, or listen on the same port. */
  function conflictsOf({ id, address, isExclusive }: Account): Account[] {
    return leaving.filter((old) =>
      old.id === id
        ? isExclusive || old.isExclusive
        : isExclusive && old.isExclusive && old.address.channel === address.channel,
    );
  }

  async function connect(accounts: Account[]): Promise<void> {
    const hasStoppedWaiting = new Promise<void>((resolve) => (stopWaiting = resolve));
    const queue = accounts.values();

    async function connectOne(account: Account): Promise<void> {
      account.send({ type: 'connect' });
      // A handshake that admits missed events waits at the gate, and so cannot end before the commit.
      const held = isFirst
        ? account.whenHolding()
        : hasStoppedWaiting.then(() => account.whenHolding());
      const attempt = Promise.race([account.whenConnected(), held]);
      await (isFirst ? attempt.catch(() => {}) : watchPhase(account, attempt));
    }

    async function connectInOrder(): Promise<void> {
      for (const account of queue) if (!isRolledBack) await connectOne(account);
    }

    const length = Math.min(accounts.length, CONNECTING_AT_ONCE);
    const all = Promise.all(Array.from({ length }, connectInOrder));
    await (isFirst ? Promise.race([all, hasStoppedWaiting]) : all);
  }

  /** If the link is not open yet, the account's own chart runs the hook later. */
  async function open(account: Account): Promise<void> {
    if (account.status().state === 'open') await account.open().catch(() => {});
    account.throwIfFailed();
  }

  let conflicting = new Set<Account>();
  let exclusive: Account[] = [];

  return {
    async whenCreated() {
      await Promise.all(joining.map((account) => watchPhase(account, account.whenCreated())));
    },
    connectShared() {
      const conflicts = new Map(joining.map((account) => [account, conflictsOf(account)]));
      conflicting = new Set([...conflicts.values()].flat());
      exclusive = joining.filter((account) => conflicts.get(account)!.length > 0);
      return connect(joining.filter((account) => conflicts.get(account)!.length === 0));
    },
    async stopConflicting() {
      for (const old of [...conflicting].toReversed()) old.send({ type: 'retire' });
      await Promise.all([...conflicting].map((old) => old.whenEnded()));
      for (const account of exclusive) account.expectGap();
    },
    connectExclusive: () => connect(exclusive),
    stopWaitingForSlow: () => stopWaiting(),
    async open() {
      for (const account of joining) {
        if (!isRolledBack) await watchPhase(account, open(account));
      }
    },
    timeOut(deadlineMs) {
      const [slow] = awaited;
      const problem = `${slow?.id ?? 'An endpoint'} was not ready within ${deadlineMs} ms.`;
      onFailure(new HawserError('timeout', problem, "Check its adapter's hooks."), slow);
    },
    async close() {
      isRolledBack = true;
      await Promise.all(joining.toReversed().map((account) => account.close()));
    },
    async stop() {
      for (const account of joining.toReversed()) account.send({ type: 'stop' });
      await Promise.all(joining.map((account) => account.whenEnded()));
    },
  };
}
