/**
 * Adapter code for a source with a cursor for each conversation, as ntfy has for each topic. After a
 * refusal it keeps its connection and goes on offering events, so only the runtime guards the gap.
 */
import type { AdapterContext } from '../../src/index.ts';
import { CONVERSATIONS } from './schedule.ts';
import type { World } from './world.ts';

const REREAD_AFTER_MS = 3000;

export interface Topics {
  /** The positions of a topic's events after `position`. */
  after(topic: string, position: number): number[];
  admit(position: number): Promise<void>;
}

export function createTopicReader(
  world: World,
  { ingress, signal }: AdapterContext,
  topics: Topics,
) {
  /** How far each topic has been offered. A topic is absent while its cursor is being read. */
  const offered = new Map<string, number>();
  const refused = new Set<string>();
  const reading = new Map<string, Promise<void>>();

  function offer(topic: string) {
    for (const position of topics.after(topic, offered.get(topic) ?? Infinity)) {
      if (refused.has(topic)) world.reached.add('offered behind a gap');
      offered.set(topic, position);
      topics.admit(position).catch(() => recover(topic));
    }
  }

  function read(topic: string) {
    const done =
      reading.get(topic) ??
      ingress
        .cursor(topic)
        .then((cursor) => void offered.set(topic, Number(cursor ?? 0)))
        .finally(() => reading.delete(topic));
    offered.delete(topic);
    reading.set(topic, done);
    return done;
  }

  const resume = (topic: string) =>
    read(topic).then(
      () => offer(topic),
      () => recover(topic),
    );

  async function recover(topic: string) {
    if (refused.has(topic) || signal.aborted) return;
    refused.add(topic);
    for (const other of CONVERSATIONS) if (!refused.has(other)) void resume(other);
    await world.sleep(REREAD_AFTER_MS);
    refused.delete(topic);
    if (!signal.aborted) await resume(topic);
  }

  /** Called for each frame, which says only that there is news. */
  return (topic: string) => (offered.has(topic) ? offer(topic) : void resume(topic));
}
