import type { OutboundIdentity } from '../../messages/echo.ts';
import { switchboardOf, type ChannelRuntime } from './host.ts';

export interface IdentityParams extends OutboundIdentity {
  runtime: ChannelRuntime;
}

/** Remembers a message of ours for 30 seconds. Durable sends do this themselves. */
export function recordOutboundMessageIdentity(params: IdentityParams): void {
  switchboardOf(params.runtime).echo.record(params);
}

/** Whether either id is that of a message that we sent in the last 30 seconds. */
export function isRecentOutboundMessageIdentity(params: IdentityParams): boolean {
  return switchboardOf(params.runtime).echo.isRecent(params);
}
