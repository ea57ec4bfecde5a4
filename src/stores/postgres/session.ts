/** One process's run of numbered batches, from the store's opening to its close. */
import { randomBytes } from 'node:crypto';
import { HawserError } from '../../core/errors.ts';
import type { Exchanged, RequestOf } from '../../core/queue.ts';
import { decode } from './answers.ts';
import type { Database } from './database.ts';
import { wasRefused } from './failure.ts';
import { encode, toRequest, type AnyCall, type Encoded } from './requests.ts';

export interface Session {
  /** Unique to this opening, whatever the host's name and process id. */
  readonly id: string;
  /** Commits the calls together. One batch may be in flight. */
  commit(batch: Encoded[], isAcquired: boolean): Promise<unknown[]>;
}

interface Sent {
  number: number;
  batch: Encoded[];
}

/**
 * Each commit stores its answer. If that is lost on the way, it is asked for at once. If the
 * database cannot be asked, the callers hear so, and the batch is found out before any other is sent.
 */
export function createSession(db: Database, leaseMs: number): Session {
  const id = randomBytes(12).toString('base64url');
  let numbered = 0;
  let inDoubt: Sent | undefined;
  /** The tokens of claims that were ended by a commit of which their holders never heard. */
  const settledUnheard = new Set<string>();
  /** Calls that give back the claims which such a commit made. */
  let owed: Encoded[] = [];

  function read({ batch }: Sent, answer: string): unknown[] {
    const values = JSON.parse(answer) as unknown[];
    return batch.map(({ call }, index) => decode(call, values[index]));
  }

  /** Resolves to nothing if the batch did not commit, and then it never will. */
  async function findOut(sent: Sent): Promise<unknown[] | undefined> {
    const sql = `SELECT ${db.schema}.find_out($1, $2) AS answer`;
    const [found] = await db.query<{ answer: string | null }>(sql, [id, sent.number]);
    inDoubt = undefined;
    return found!.answer === null ? undefined : read(sent, found!.answer);
  }

  function makeAmends(call: AnyCall, value: unknown): void {
    if (call.name !== 'exchange') return;
    const { now, writes } = call.request as RequestOf<'exchange'>;
    const { written, claims } = value as Exchanged;
    for (const [index, { token, settlement }] of writes.entries()) {
      if (written[index] && settlement.kind !== 'hold') settledUnheard.add(token);
    }
    const settlement = { kind: 'release', refund: true };
    const request = { now, writes: claims.map(({ token }) => ({ token, settlement })) };
    if (claims.length > 0) owed.push(encode({ ...call, request }));
  }

  /** A write that is made again is answered as it would have been, and its claim was not lost. */
  function correct(call: AnyCall, value: unknown): unknown {
    if (call.name === 'sweep') {
      const swept = value as { lost: string[] };
      return { ...swept, lost: swept.lost.filter((token) => !settledUnheard.has(token)) };
    }
    if (call.name !== 'exchange') return value;
    const { writes } = call.request as RequestOf<'exchange'>;
    const exchanged = value as Exchanged;
    const written = writes.map(
      ({ token }, index) => exchanged.written[index] || settledUnheard.has(token),
    );
    for (const { token } of writes) settledUnheard.delete(token);
    return { ...exchanged, written };
  }

  async function send(batch: Encoded[], isAcquired: boolean): Promise<unknown[]> {
    const sent = { number: ++numbered, batch };
    const values = [id, sent.number, leaseMs, toRequest(batch, isAcquired)];
    let failure: unknown;
    try {
      const [found] = await db.connected((query) => {
        inDoubt = sent;
        const sql = `CALL ${db.schema}.committed(${db.schema}.run($1, $2, $3, $4))`;
        return query<{ answer: string }>(sql, values);
      });
      inDoubt = undefined;
      return read(sent, found!.answer);
    } catch (error) {
      if (wasRefused(error)) inDoubt = undefined;
      if (!inDoubt) throw error;
      failure = error;
    }
    const answers = await findOut(sent).catch((error: unknown) => {
      throw new HawserError(
        'store_unreachable',
        db.toFailure(error).message,
        'The last write may have been stored, and is safe to repeat under the same id.',
      );
    });
    if (!answers) throw failure;
    return answers;
  }

  return {
    id,
    async commit(batch, isAcquired) {
      const doubted = inDoubt;
      const unheard = doubted && (await findOut(doubted));
      unheard?.forEach((value, index) => makeAmends(doubted!.batch[index]!.call, value));

      const answers = (await send([...owed, ...batch], isAcquired)).slice(owed.length);
      owed = [];
      if (settledUnheard.size === 0) return answers;
      return answers.map((value, index) => correct(batch[index]!.call, value));
    },
  };
}
