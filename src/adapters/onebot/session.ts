/** Calls over one connection. Each is matched to its response by `echo`, and is never repeated. */
import { randomUUID } from 'node:crypto';
import type { AdapterContext } from '../../core/adapter.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import type { Link } from '../../core/transport.ts';
import { OneBotError } from './error.ts';
import { hideRkeys } from './rkey.ts';

const CALL_TIMEOUT_MS = 30_000;

/** A frame from the server, a response or an event, of which nothing has been checked. */
export type Packet = Readonly<Record<string, unknown>>;

export interface Session {
  /** Resolves with the response's `data`, or rejects with a `OneBotError`. */
  call(action: string, params?: object, signal?: AbortSignal): Promise<unknown>;
  /** Takes a response. One that nobody awaits is ignored. */
  settle(response: Packet): void;
}

function toError(action: string, { status, retcode, message, wording }: Packet): OneBotError {
  const text = hideRkeys([message, wording].map(textOf).find(Boolean) ?? '');
  // When QQ is slow to confirm, NapCat reports a failure, though the action often took effect.
  const isRefusal = status === 'failed' && !/\bTimeout\b/.test(text);
  const answer = { status: textOf(status), retcode: Number(retcode), text };
  return new OneBotError(action, isRefusal ? 'refused' : 'unknown', answer);
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function openSession(link: Link, context: AdapterContext): Session {
  const pending = new Map<unknown, { resolve(response: Packet): void; reject(why: Error): void }>();
  link.signal.addEventListener('abort', () => {
    for (const call of pending.values()) call.reject(new Error('the connection ended'));
  });

  async function exchange(echo: string, frame: string, signal?: AbortSignal): Promise<Packet> {
    const cancel = (): void => pending.get(echo)?.reject(new Error('it was cancelled'));
    signal?.addEventListener('abort', cancel);
    try {
      return await context.within(
        CALL_TIMEOUT_MS,
        () =>
          new Promise<Packet>((resolve, reject) => {
            pending.set(echo, { resolve, reject });
            link.send(frame).catch(reject);
          }),
      );
    } finally {
      pending.delete(echo);
      signal?.removeEventListener('abort', cancel);
    }
  }

  return {
    settle: (response) => pending.get(response.echo)?.resolve(response),
    async call(action, params = {}, signal) {
      if (link.signal.aborted) throw new OneBotError(action, 'unsent', 'not connected');
      if (signal?.aborted) throw new OneBotError(action, 'unsent', 'it was cancelled');
      const echo = randomUUID();
      const frame = JSON.stringify({ action, params, echo });
      const response = await exchange(echo, frame, signal).catch((error: unknown) => {
        const isUnwritten = codeOf(error) === 'not_open' || codeOf(error) === 'send_buffer_full';
        throw new OneBotError(action, isUnwritten ? 'unsent' : 'unknown', messageOf(error));
      });
      if (response.status !== 'ok') throw toError(action, response);
      return response.data;
    },
  };
}
