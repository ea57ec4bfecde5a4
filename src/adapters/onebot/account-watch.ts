/** Whether the account is online on QQ. The server stays reachable while it is not. */
import type { AdapterContext } from '../../core/adapter.ts';
import { ConnectionError } from '../../core/connection/failure.ts';
import type { Link } from '../../core/transport.ts';
import type { Packet, Session } from './session.ts';

const STATUS_TIMEOUT_MS = 5000;

export interface AccountWatch {
  readonly isOffline: boolean;
  /** Records what an event says about the account. */
  update(event: Packet): void;
  /** Asks the server. It never rejects, and a server that cannot say changes nothing. */
  check(): Promise<void>;
  /** Asks only if the status on this connection is not yet known. */
  checkIfUnknown(): Promise<void>;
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
  let checking: Promise<void> | undefined;

  /** The standard's `online` is `null` where the server cannot tell. */
  function setOnline(online: unknown): void {
    if (typeof online !== 'boolean') return;
    isOnline = online;
    if (online) link.resume();
    else link.suspend(accountOffline(), check);
  }

  function check(): Promise<void> {
    return (checking ??= context
      .within(STATUS_TIMEOUT_MS, (signal) => session.call('get_status', {}, signal))
      .catch(() => undefined)
      .then((status) => {
        checking = undefined;
        setOnline(Object(status).online);
        isOnline ??= true;
      }));
  }

  if (wasOffline) setOnline(false);
  return {
    get isOffline() {
      return isOnline === false;
    },
    check,
    checkIfUnknown: () => (isOnline === undefined ? check() : Promise.resolve()),
    update(event) {
      if (event.post_type === 'meta_event') setOnline(Object(event.status).online);
      else if (event.notice_type === 'bot_offline') setOnline(false);
      else if (event.post_type === 'message') isOnline ??= true;
    },
  };
}
