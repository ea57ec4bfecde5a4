/** Commits, one by one, the writes of a batch in which one of the application's statements has failed. */
import type { ExchangeResult, RequestOf, Write } from '../../core/queue.ts';
import type { QueueCall } from '../calls.ts';
import { encode, type Encoded } from './encode.ts';
import { createLimiter } from './limiter.ts';
import { StatementError, statementsOf } from './user-sql.ts';

interface Committer {
  commit: (batch: Encoded[], isRetry?: boolean) => Promise<unknown[]>;
  /** The tokens of claims that have been settled, although their caller has yet to be told. */
  unreported: () => Set<string>;
}

export interface Singly {
  /**
   * Gives a promise of each call's result. Calls run in order until `limitMs` after `startedAt`. Then
   * the exchanges with statements go on by themselves, so that renewals and other work pass them.
   */
  retry(batch: Encoded[], startedAt: number): Promise<Promise<unknown>[]>;
}

const hasStatements = ({ statements }: Encoded): boolean => statements.length > 0;

/** Splits a list so that each member which `isAlone` has a group to itself. */
function separate<Member>(members: Member[], isAlone: (member: Member) => unknown): Member[][] {
  const groups: Member[][] = [];
  for (const member of members) {
    const last = groups.at(-1);
    if (last && !isAlone(member) && !isAlone(last[0]!)) last.push(member);
    else groups.push([member]);
  }
  return groups;
}

export function createSingly({ commit, unreported }: Committer, limitMs: number): Singly {
  /** Only one piece is ever waiting to commit, so other batches wait for at most one slow statement. */
  const inTurn = createLimiter(1);

  async function commitPiece(
    call: QueueCall,
    request: RequestOf<'exchange'>,
  ): Promise<ExchangeResult> {
    const send = (): Promise<unknown[]> =>
      inTurn(() => commit([encode({ ...call, request })], true));
    const [result] = await send().catch((error: unknown) => {
      // The other transaction may have been the one at fault, and has gone ahead by now.
      if (error instanceof StatementError && error.isDeadlock) return send();
      throw error;
    });
    return result as ExchangeResult;
  }

  async function exchange(call: QueueCall, onProgress: () => void): Promise<ExchangeResult> {
    const { writes, claim, ...time } = call.request as RequestOf<'exchange'>;
    const written: boolean[] = [];
    const sqlErrors: NonNullable<ExchangeResult['sqlErrors']> = {};

    async function write(group: Write[]): Promise<void> {
      try {
        const result = await commitPiece(call, { ...time, writes: group });
        group.forEach(({ token, settlement }, index) => {
          written.push(result.written[index]!);
          if (result.written[index] && settlement.kind !== 'hold') unreported().add(token);
        });
      } catch (error) {
        if (!(error instanceof StatementError)) throw error;
        sqlErrors[written.push(false) - 1] = { code: error.code, message: error.message };
      }
    }

    for (const group of separate(writes, statementsOf)) {
      await write(group);
      onProgress();
    }
    const result = await commitPiece(call, { ...time, writes: [], claim });
    for (const { token } of writes) unreported().delete(token);
    return { ...result, written, ...(Object.keys(sqlErrors).length > 0 && { sqlErrors }) };
  }

  return {
    async retry(batch, startedAt) {
      const isLate = (): boolean => performance.now() - startedAt >= limitMs;
      const results = new Map<Encoded, Promise<unknown>>();

      /** Resolves when the group has ended, or may be passed. It never rejects. */
      function start(group: Encoded[]): Promise<unknown> {
        const [first] = group;
        if (!first || !hasStatements(first)) {
          const values = commit(group);
          const own = group.map((_, index) => values.then((all) => all[index]));
          group.forEach((write, index) => results.set(write, own[index]!));
          return Promise.allSettled(own);
        }
        return new Promise((resolve) => {
          const passIfLate = (): void => {
            if (isLate()) resolve(undefined);
          };
          const result = exchange(first.call as QueueCall, passIfLate);
          results.set(first, result);
          result.then(resolve, resolve);
          passIfLate();
        });
      }

      const groups = separate(batch, hasStatements);
      while (groups.length > 0 && !isLate()) await start(groups.shift()!);
      const rest = groups.flat();
      await start(rest.filter((write) => !hasStatements(write)));
      for (const write of rest.filter(hasStatements)) void start([write]);
      return batch.map((write) => results.get(write)!);
    },
  };
}
