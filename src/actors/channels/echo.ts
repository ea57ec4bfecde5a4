import { refuseMisspelling } from '../../core/options.ts';
import type { OutboundIdentity } from '../../messages/echo.ts';
import { switchboardOf, type ChannelRuntime } from './host.ts';

export interface IdentityParams extends OutboundIdentity {
  runtime: ChannelRuntime;
}

/** Others may stand beside these, so that a whole inbound context can be spread in. */
const KEYS = ['runtime', 'channel', 'accountId', 'conversationId', 'messageId', 'sourceId'];

/** Remembers a message of ours for 30 seconds. Durable sends do this themselves. */
export function recordOutboundMessageIdentity(params: IdentityParams): void {
  refuseMisspelling('recordOutboundMessageIdentity', params, KEYS);
  switchboardOf(params.runtime).echo.record(params);
}

/** Whether either id is that of a message that we sent in the last 30 seconds. */
export function isRecentOutboundMessageIdentity(params: IdentityParams): boolean {
  refuseMisspelling('isRecentOutboundMessageIdentity', params, KEYS);
  return switchboardOf(params.runtime).echo.isRecent(params);
}
