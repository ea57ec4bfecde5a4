/** Matches responses to requests by id, for a protocol that makes its calls over a socket. */
import { codeOf, HawserError, messageOf } from '../errors.ts';
import { onAbort } from '../on-abort.ts';
import type { Link } from '../transport.ts';

interface Request {
  /** The peer repeats it in its response. */
  id: unknown;
  data: string | Uint8Array;
  timeoutMs: number;
  signal?: AbortSignal | undefined;
  /** What to throw if no response comes. An `unsent` request never left, and is safe to repeat. */
  toError: (outcome: 'unsent' | 'unknown', reason: string, code: string) => Error;
}

export interface Correlator<Response> {
  /** Sends a request once. It fails at the deadline, when the link ends, or when its signal aborts. */
  request(request: Request): Promise<Response>;
  /** Gives a response to its request. False if nobody awaits it. */
  resolve(id: unknown, response: Response): boolean;
  isWaiting(): boolean;
}

/** The codes of a write that was refused before it began. */
const UNWRITTEN = ['not_open', 'send_buffer_full', 'read_only'];

/** Serves one link, so that no response can answer a request from an earlier connection. */
export function createCorrelator<Response>(
  link: Pick<Link, 'send' | 'signal'>,
  time: { within(timeoutMs: number, work: () => Promise<Response>): Promise<Response> },
): Correlator<Response> {
  const pending = new Map<unknown, { resolve(value: Response): void; reject(why: Error): void }>();
  const failure = (code: string, message: string): Error => HawserError.from({ code, message });
  link.signal.addEventListener('abort', () => {
    const ended = failure('connection_closed', 'the connection ended');
    for (const request of pending.values()) request.reject(ended);
  });

  return {
    isWaiting: () => pending.size > 0,
    resolve(id, response) {
      pending.get(id)?.resolve(response);
      return pending.delete(id);
    },
    async request({ id, data, timeoutMs, toError, signal }) {
      if (link.signal.aborted) throw toError('unsent', 'not connected', 'not_open');
      if (signal?.aborted) throw toError('unsent', 'it was cancelled', 'aborted');
      if (pending.has(id)) throw toError('unsent', 'another request has its id', 'duplicate_id');
      let waiter: ReturnType<typeof pending.get>;
      const send = (): Promise<Response> =>
        new Promise((resolve, reject) => {
          pending.set(id, (waiter = { resolve, reject }));
          link.send(data).catch(reject);
        });
      // Once it is answered, its id may belong to a later request.
      const forget = (): boolean => pending.get(id) === waiter && pending.delete(id);
      const stopListening = onAbort(signal, () => {
        forget();
        waiter?.reject(failure('aborted', 'it was cancelled'));
      });
      try {
        return await time.within(timeoutMs, send);
      } catch (error) {
        const code = codeOf(error) ?? 'connection_failed';
        throw toError(UNWRITTEN.includes(code) ? 'unsent' : 'unknown', messageOf(error), code);
      } finally {
        forget();
        stopListening();
      }
    },
  };
}
