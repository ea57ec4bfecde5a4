import type { NtfyContext } from './config.ts';

const MAX_PER_TOPIC = 500;

/**
 * The messages that the bot itself has deleted. A deletion carries no tag, and a replay brings it
 * again after a restart, so the list is stored, as a cursor of its own.
 */
export interface OwnDeletions {
  /** Reads what is stored. `has` knows no more than was read or added. */
  load(topic: string): Promise<void>;
  add(topic: string, messageId: string): Promise<void>;
  has(topic: string, messageId: string): boolean;
}

export function createOwnDeletions({ config, ingress }: NtfyContext): OwnDeletions {
  const lists = new Map<string, string[]>();
  const keyOf = (topic: string): string => `${topic}/deleted`;

  function merge(topic: string, older: string[], newer: string[]): void {
    lists.set(topic, [...new Set([...older, ...newer])].slice(-MAX_PER_TOPIC));
  }

  async function load(topic: string): Promise<void> {
    const stored = await ingress.cursor(keyOf(topic));
    merge(topic, stored?.split(' ') ?? [], lists.get(topic) ?? []);
  }

  return {
    load,
    has: (topic, messageId) => lists.get(topic)?.includes(messageId) ?? false,
    async add(topic, messageId) {
      if (!config.topics.includes(topic)) return;
      merge(topic, lists.get(topic) ?? [], [messageId]);
      try {
        await load(topic);
        await ingress.advance({ cursorKey: keyOf(topic), cursor: lists.get(topic)!.join(' ') });
      } catch {
        // The inbox closes before the outbox does. One event too many is better than a message that stays.
      }
    },
  };
}
