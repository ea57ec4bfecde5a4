import { checkKeys } from '../../core/options.ts';
import type { OutboundIdentity } from '../../messages/echo.ts';
import { sendServicesOf, type ChannelRuntime } from './accounts.ts';

export interface IdentityParams extends OutboundIdentity {
  runtime: ChannelRuntime;
}

/** Other keys are allowed, so that a whole inbound context can be spread in. */
const KEYS = ['runtime', 'channel', 'accountId', 'conversationId', 'messageId', 'sourceId'];

/** Remembers a message of ours for 30 seconds. Durable sends do this themselves. */
export function recordOutboundMessageIdentity(params: IdentityParams): void {
  checkKeys('recordOutboundMessageIdentity', params, KEYS, 'scrambled');
  sendServicesOf(params.runtime).echo.record(params);
}

/** Whether either id is that of a message that we sent in the last 30 seconds. */
export function isRecentOutboundMessageIdentity(params: IdentityParams): boolean {
  checkKeys('isRecentOutboundMessageIdentity', params, KEYS, 'scrambled');
  return sendServicesOf(params.runtime).echo.isRecent(params);
}
