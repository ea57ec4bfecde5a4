/** The numbered batches that one process sends between opening the store and closing it. */
import { randomBytes } from 'node:crypto';
import { HawserError } from '../../core/errors.ts';
import type { ExchangeResult, QueueAddress, RequestOf } from '../../core/queue.ts';
import type { Database } from './database.ts';
import { decode, decodeWoken, type WokenQueue } from './decode.ts';
import { encode, toRequest, type AnyCall, type Encoded } from './encode.ts';
import { wasRefused } from './errors.ts';
import type { PostgresSettings } from './options.ts';
import { commitWithStatements, StatementError, statementLimitMs } from './user-sql.ts';
import type { BatchWithStatements } from './user-sql.ts';

export interface Session {
  /** Unique to this opening, whatever the host's name and process id. */
  readonly id: string;
  /** The tokens of claims that have been settled, although their callers have not been told so. */
  readonly settledUnreported: Set<string>;
  /** Commits the calls together, or rejects with a `StatementError`. One batch may be in flight. */
  commit(batch: Encoded[], options?: CommitOptions): Promise<unknown[]>;
}

interface CommitOptions {
  isAcquired?: boolean;
  /** The batch is one write with statements, tried again by itself. */
  isRetry?: boolean;
}

interface SentBatch {
  number: number;
  batch: Encoded[];
}

/**
 * A batch may commit although its answer is lost with the connection. So each commit stores its
 * answer, and after such an error the session fetches it at once. If that fails too, the callers
 * get an error and the batch stays in doubt. Its outcome is then fetched before any other batch is
 * sent.
 */
export function createSession(
  db: Database,
  settings: PostgresSettings,
  onWoken: (address: QueueAddress) => void,
): Session {
  const id = randomBytes(12).toString('base64url');
  let lastNumber = 0;
  let inDoubt: SentBatch | undefined;
  const settledUnreported = new Set<string>();
  /** Calls that release the claims which such a batch made, since no worker has them. */
  let pendingReleases: Encoded[] = [];

  function decodeAnswers({ batch }: SentBatch, answer: string): unknown[] {
    const values = JSON.parse(answer) as unknown[];
    for (const woken of values.at(-1) as WokenQueue[]) onWoken(decodeWoken(woken));
    return batch.map(({ call }, index) => decode(call, values[index]));
  }

  /** Resolves to nothing if the batch did not commit, and then it never will. */
  async function fetchOutcome(sent: SentBatch): Promise<unknown[] | undefined> {
    const sql = `SELECT ${db.schema}.find_out($1, $2) AS answer`;
    const [found] = await db.query<{ answer: string | null }>(sql, [id, sent.number]);
    inDoubt = undefined;
    return found!.answer === null ? undefined : decodeAnswers(sent, found!.answer);
  }

  /** Takes account of a call that committed after its caller was told that it had failed. */
  function reconcile(call: AnyCall, value: unknown): void {
    if (call.name !== 'exchange') return;
    const { now, writes } = call.request as RequestOf<'exchange'>;
    const { written, claims } = value as ExchangeResult;
    for (const [index, { token, settlement }] of writes.entries()) {
      if (written[index] && settlement.kind !== 'hold') settledUnreported.add(token);
    }
    const settlement = { kind: 'release', refund: true };
    const request = { now, writes: claims.map(({ token }) => ({ token, settlement })) };
    if (claims.length > 0) pendingReleases.push(encode({ ...call, request }));
  }

  /** For a token in `settledUnreported`, a repeated write succeeds and a sweep reports no loss. */
  function correctAnswer(call: AnyCall, value: unknown): unknown {
    if (call.name === 'sweep') {
      const swept = value as { lost: string[] };
      return { ...swept, lost: swept.lost.filter((token) => !settledUnreported.has(token)) };
    }
    if (call.name !== 'exchange') return value;
    const { writes } = call.request as RequestOf<'exchange'>;
    const exchanged = value as ExchangeResult;
    const written = writes.map(
      ({ token }, index) => exchanged.written[index] || settledUnreported.has(token),
    );
    for (const { token } of writes) settledUnreported.delete(token);
    return { ...exchanged, written };
  }

  /** Resolves to the answer. The batch is in doubt from the moment at which it could commit. */
  async function runBatch(
    sent: SentBatch,
    { isAcquired = false, isRetry = false }: CommitOptions,
  ): Promise<string> {
    const args: BatchWithStatements['args'] = [
      id,
      sent.number,
      settings.leaseMs,
      ...toRequest(sent.batch, isAcquired),
    ];
    const statements = sent.batch.map((each) => each.statements);
    const onSent = (): void => void (inDoubt = sent);
    if (statements.some((ofCall) => ofCall.length > 0))
      return commitWithStatements(
        db,
        { args, statements, isRetry },
        statementLimitMs(settings),
        onSent,
      );
    try {
      const [found] = await db.withClient((query) => {
        onSent();
        const sql = `CALL ${db.schema}.committed(${db.schema}.run_batch($1, $2, $3, $4, $5))`;
        return query<{ answer: string }>(sql, args);
      });
      return found!.answer;
    } catch (error) {
      if (wasRefused(error)) inDoubt = undefined;
      throw error;
    }
  }

  async function send(batch: Encoded[], options: CommitOptions): Promise<unknown[]> {
    const sent = { number: ++lastNumber, batch };
    let failure: unknown;
    try {
      const answer = await runBatch(sent, options);
      inDoubt = undefined;
      return decodeAnswers(sent, answer);
    } catch (error) {
      if (error instanceof StatementError) inDoubt = undefined;
      if (!inDoubt) throw error;
      failure = error;
    }
    const answers = await fetchOutcome(sent).catch((error: unknown) => {
      throw new HawserError(
        'store_unreachable',
        db.toStoreFault(error).message,
        'The last write may have been stored, and is safe to repeat under the same id.',
      );
    });
    if (!answers) throw failure;
    return answers;
  }

  return {
    id,
    settledUnreported,
    async commit(batch, options = {}) {
      const previous = inDoubt;
      const unreported = previous && (await fetchOutcome(previous));
      unreported?.forEach((value, index) => reconcile(previous!.batch[index]!.call, value));

      const all = await send([...pendingReleases, ...batch], options);
      const answers = all.slice(pendingReleases.length);
      pendingReleases = [];
      if (settledUnreported.size === 0) return answers;
      return answers.map((value, index) => correctAnswer(batch[index]!.call, value));
    },
  };
}
