/** Whether the account is online on QQ. The server stays reachable while it is not. */
import type { AdapterContext } from '../../core/adapter.ts';
import { ConnectionError } from '../../core/connection/failure.ts';
import type { Link } from '../../core/transport.ts';
import type { Packet, Session } from './session.ts';

const STATUS_TIMEOUT_MS = 5000;

export interface AccountWatch {
  readonly isOffline: boolean;
  /** Learns what an event says about the account. */
  note(event: Packet): void;
  /** Asks the server. It never rejects, and a server that cannot say changes nothing. */
  ask(): Promise<void>;
  /** Asks only if nothing on this connection has told yet. */
  askIfUnknown(): Promise<void>;
}

export function accountOffline(): ConnectionError {
  return new ConnectionError(
    'account_offline',
    'The OneBot server says that its account is offline, so sends wait.',
    'Log it in to QQ again.',
  );
}

/** Suspends `link` for as long as the account is offline. */
export function watchAccount(
  link: Link,
  session: Session,
  context: AdapterContext,
  wasOffline: boolean,
): AccountWatch {
  let isOnline: boolean | undefined;
  let asking: Promise<void> | undefined;

  /** The standard's `online` is `null` where the server cannot tell. */
  function learn(online: unknown): void {
    if (typeof online !== 'boolean') return;
    isOnline = online;
    if (online) link.resume();
    else link.suspend(accountOffline(), ask);
  }

  function ask(): Promise<void> {
    return (asking ??= context
      .within(STATUS_TIMEOUT_MS, (signal) => session.call('get_status', {}, signal))
      .catch(() => undefined)
      .then((status) => {
        asking = undefined;
        learn(Object(status).online);
        isOnline ??= true;
      }));
  }

  if (wasOffline) learn(false);
  return {
    get isOffline() {
      return isOnline === false;
    },
    ask,
    askIfUnknown: () => (isOnline === undefined ? ask() : Promise.resolve()),
    note(event) {
      if (event.post_type === 'meta_event') learn(Object(event.status).online);
      else if (event.notice_type === 'bot_offline') learn(false);
      else if (event.post_type === 'message') isOnline ??= true;
    },
  };
}
