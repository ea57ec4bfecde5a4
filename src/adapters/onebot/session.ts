/** Calls over one connection. Each is matched to its response by `echo`, and is never repeated. */
import { createCorrelator } from '../../adapter-kit/correlation.ts';
import type { AdapterContext } from '../../core/adapter.ts';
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
  resolve(response: Packet): void;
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
  const calls = createCorrelator<Packet>(link, context, CALL_TIMEOUT_MS);
  return {
    resolve: (response) => calls.resolve(response.echo, response),
    async call(action, params = {}, signal) {
      const response = await calls.request({
        encode: (echo) => JSON.stringify({ action, params, echo }),
        toError: (outcome, reason) => new OneBotError(action, outcome, reason),
        signal,
      });
      if (response.status !== 'ok') throw toError(action, response);
      return response.data;
    },
  };
}
