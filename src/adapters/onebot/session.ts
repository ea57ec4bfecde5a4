import { randomUUID } from 'node:crypto';
import type { AdapterContext } from '../../core/adapter.ts';
import { createCorrelator, type Correlator } from '../../core/connection/correlation.ts';
import { ConnectionError } from '../../core/connection/failure.ts';
import type { Link } from '../../core/transport.ts';
import { OneBotError } from './error.ts';
import { hideRkeys } from './rkey.ts';

const CALL_TIMEOUT_MS = 30_000;
const STATUS_TIMEOUT_MS = 5000;

/** A frame from the server, a response or an event, of which nothing has been checked. */
export type Packet = Readonly<Record<string, unknown>>;

export function accountOffline(): ConnectionError {
  return new ConnectionError(
    'account_offline',
    'The OneBot server says that its account is offline, so sends wait.',
    'Log it in to QQ again.',
  );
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

/**
 * One connection: its calls, and whether the account is online on QQ. The server stays reachable
 * while the account is offline, and the link is suspended for that time.
 */
export class Session {
  readonly link: Link;
  readonly #context: AdapterContext;
  readonly #calls: Correlator<Packet>;
  /** The QQ number that is logged in. The handshake sets it. */
  selfId: string | undefined;
  /** Unset until the server has said, or has been asked. */
  isOnline: boolean | undefined;
  #checking: Promise<void> | undefined;

  constructor(link: Link, context: AdapterContext, previous: Session | undefined) {
    this.link = link;
    this.#context = context;
    this.#calls = createCorrelator<Packet>(link, context);
    if (previous?.isOnline === false) this.#setOnline(false);
  }

  /** Makes a call, once. Resolves with the response's `data`, or rejects with a `OneBotError`. */
  async call(action: string, params: object = {}, signal?: AbortSignal): Promise<unknown> {
    const echo = randomUUID();
    const response = await this.#calls.request({
      id: echo,
      data: JSON.stringify({ action, params, echo }),
      timeoutMs: CALL_TIMEOUT_MS,
      toError: (outcome, reason) => new OneBotError(action, outcome, reason),
      signal,
    });
    if (response.status !== 'ok') throw toError(action, response);
    return response.data;
  }

  /** Takes a response to a call, or records what an event says about the account. */
  receive(packet: Packet): void {
    if (!packet.post_type) this.#calls.resolve(packet.echo, packet);
    else if (packet.post_type === 'meta_event') this.#setOnline(Object(packet.status).online);
    else if (packet.notice_type === 'bot_offline') this.#setOnline(false);
    else if (packet.post_type === 'message') this.isOnline ??= true;
  }

  /** Asks whether the account is online. It never rejects, and a server that cannot say changes nothing. */
  checkStatus(): Promise<void> {
    return (this.#checking ??= this.#context
      .within(STATUS_TIMEOUT_MS, (signal) => this.call('get_status', {}, signal))
      .catch(() => undefined)
      .then((status) => {
        this.#checking = undefined;
        this.#setOnline(Object(status).online);
        this.isOnline ??= true;
      }));
  }

  /** The standard's `online` is `null` where the server cannot tell. */
  #setOnline(online: unknown): void {
    if (typeof online !== 'boolean') return;
    this.isOnline = online;
    if (online) this.link.resume();
    else this.link.suspend(accountOffline(), () => this.checkStatus());
  }
}
