export const ECHO_WINDOW_MS = 30_000;
const MAX_ENTRIES = 100_000;

/** Names a message of ours, by the platform's id for it, by the marker we gave it, or both. */
export interface OutboundIdentity {
  channel: string;
  /** Default `default`. */
  accountId?: string;
  conversationId: string;
  messageId?: string;
  sourceId?: string;
}

/** Remembers our own messages for 30 seconds, so that their echoes start no turn. */
export interface EchoTable {
  record(identity: OutboundIdentity): void;
  isRecent(identity: OutboundIdentity): boolean;
}

export function echoKeys(identity: OutboundIdentity): string[] {
  const channel = identity.channel?.trim().toLowerCase();
  const account = identity.accountId?.trim() || 'default';
  const conversation = identity.conversationId?.trim();
  if (!channel || !conversation) return [];
  // The length prefixes keep keys distinct, whatever characters the names hold.
  const prefix = `${channel.length}:${channel}${account.length}:${account}${conversation.length}:${conversation}`;
  const messageId = identity.messageId?.trim();
  const sourceId = identity.sourceId?.trim();
  const keys: string[] = [];
  if (messageId) keys.push(`${prefix}m${messageId}`);
  if (sourceId) keys.push(`${prefix}s${sourceId}`);
  return keys;
}

export function createEchoTable(monotonic: () => number): EchoTable {
  const expiries = new Map<string, number>();
  // Oldest first. A map's own order would do, but finding its first key slows as keys are deleted.
  let records: { key: string; expiry: number }[] = [];
  let oldest = 0;

  function evict(at: number): void {
    for (let record; (record = records[oldest]); oldest++) {
      if (record.expiry > at && records.length - oldest <= MAX_ENTRIES) break;
      if (expiries.get(record.key) === record.expiry) expiries.delete(record.key);
    }
    if (oldest > records.length / 2) [records, oldest] = [records.slice(oldest), 0];
  }

  return {
    record(identity) {
      const at = monotonic();
      const expiry = at + ECHO_WINDOW_MS;
      for (const key of echoKeys(identity)) {
        if (expiries.get(key) === expiry) continue;
        records.push({ key, expiry });
        expiries.set(key, expiry);
      }
      evict(at);
    },
    isRecent: (identity) =>
      expiries.size > 0 &&
      echoKeys(identity).some((key) => (expiries.get(key) ?? -Infinity) > monotonic()),
  };
}
