/** Matches responses to requests by id, for a protocol that makes its calls over a socket. */
import { randomUUID } from 'node:crypto';
import type { AdapterContext } from '../core/adapter.ts';
import { codeOf, messageOf } from '../core/errors.ts';
import type { Link } from '../core/transport.ts';

interface Request {
  /** The frame to send. The peer must repeat `id` in its response. */
  encode: (id: string) => string;
  /** What to throw if no response comes. An `unsent` request never left, and is safe to repeat. */
  toError: (outcome: 'unsent' | 'unknown', reason: string) => Error;
  signal?: AbortSignal | undefined;
}

export interface Correlator<Response> {
  /** Sends a request once. It fails at the deadline, when the link ends, or when its signal aborts. */
  request(request: Request): Promise<Response>;
  /** Gives a response to its request. One that nobody awaits is ignored. */
  resolve(id: unknown, response: Response): void;
}

/** Serves one link, so that no response can answer a request from an earlier connection. */
export function createCorrelator<Response>(
  link: Pick<Link, 'send' | 'signal'>,
  context: Pick<AdapterContext, 'within'>,
  timeoutMs: number,
): Correlator<Response> {
  const pending = new Map<unknown, { resolve(value: Response): void; reject(why: Error): void }>();
  link.signal.addEventListener('abort', () => {
    for (const request of pending.values()) request.reject(new Error('the connection ended'));
  });

  function send(id: string, frame: string): Promise<Response> {
    return new Promise((resolve, reject) => {
      pending.set(id, { resolve, reject });
      link.send(frame).catch(reject);
    });
  }

  return {
    resolve: (id, response) => pending.get(id)?.resolve(response),
    async request({ encode, toError, signal }) {
      if (link.signal.aborted) throw toError('unsent', 'not connected');
      if (signal?.aborted) throw toError('unsent', 'it was cancelled');
      const id = randomUUID();
      const frame = encode(id);
      const cancel = (): void => pending.get(id)?.reject(new Error('it was cancelled'));
      signal?.addEventListener('abort', cancel);
      try {
        return await context.within(timeoutMs, () => send(id, frame));
      } catch (error) {
        const isUnwritten = codeOf(error) === 'not_open' || codeOf(error) === 'send_buffer_full';
        throw toError(isUnwritten ? 'unsent' : 'unknown', messageOf(error));
      } finally {
        pending.delete(id);
        signal?.removeEventListener('abort', cancel);
      }
    },
  };
}
