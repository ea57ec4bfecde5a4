/** ntfy's items as messages and events. */
import { createIntake } from '../../adapter-kit/inbound.ts';
import { Recent } from '../../adapter-kit/recent.ts';
import type { CursorMove } from '../../core/adapter.ts';
import type { MediaRef } from '../../core/content.ts';
import type { InboundEvent, InboundMessage, Segment } from '../../core/message.ts';
import type { NtfyItem } from './client.ts';
import type { NtfyContext } from './config.ts';
import type { OwnDeletions } from './deletions.ts';
import { markerOf } from './outbound.ts';

const ROUTINE = new Set(['open', 'keepalive', 'message', 'message_delete']);

export interface Inbound {
  /** Reads what must be known before the items of a new connection. */
  prepare(): Promise<void>;
  startsTurn(item: NtfyItem): boolean;
  /** Finds out whether an item updates a known message. Await it before `store`, which must not wait. */
  findOriginal(item: NtfyItem): Promise<void>;
  /** Commits an item that starts a turn. */
  store(item: NtfyItem, move: CursorMove): Promise<void>;
  /** Counts an item that starts none, unless it is the bot's own or the stream's. */
  skip(item: NtfyItem): void;
}

/** An upload is kept under its message's id, which no publisher can know beforehand and so imitate. */
function toFileSegment(id: string, attachment: NonNullable<NtfyItem['attachment']>): Segment {
  const { name, url, type, size } = attachment;
  const isUpload = /\/file\/([-\w]+)(\.[^/]*)?$/.exec(url)?.[1] === id;
  const media: MediaRef = {
    ...(isUpload ? { kind: 'file', value: id } : { kind: 'url', value: url }),
    file_name: name,
    mime_type: typeof type === 'string' ? type.split(';')[0] : undefined,
    size: typeof size === 'number' ? size : undefined,
  };
  return { type: 'file', data: { ...attachment, media } };
}

function toMessage(item: NtfyItem, isEdit: boolean): InboundMessage {
  const { id, topic, message: text = '', attachment, time } = item;
  return {
    id,
    isEdit: isEdit || undefined,
    conversation: { id: topic },
    text,
    segments: attachment && [{ type: 'text', data: { text } }, toFileSegment(id, attachment)],
    timestamp: time * 1000,
    raw: item,
  };
}

function toDeletion(item: NtfyItem): InboundEvent {
  const { id, topic, time } = item;
  const target = { id: sequenceOf(item) };
  return {
    kind: 'delete',
    id,
    conversation: { id: topic },
    target,
    timestamp: time * 1000,
    raw: item,
  };
}

function sequenceOf({ id, sequence_id }: NtfyItem): string {
  return sequence_id || id;
}

export function createInbound(context: NtfyContext, deletions: OwnDeletions): Inbound {
  const marker = markerOf(context.id);
  const intake = createIntake(context, { redelivers: false });
  /** The first message of each sequence that its publisher named. */
  const firsts = new Recent<string>();
  /** The sequences that are known to be a message's id. A publisher's name for one can look the same. */
  const originals = new Recent<true>();
  /** Whether each item of a named sequence was an edit. The stream can bring one again after later ones. */
  const wasEdit = new Recent<boolean>();
  const keyOf = (item: NtfyItem): string => `${item.topic}/${sequenceOf(item)}`;

  function isEdit(item: NtfyItem): boolean {
    if (sequenceOf(item) === item.id) return false;
    if (originals.get(keyOf(item))) return true;
    const known = wasEdit.get(item.id);
    if (known !== undefined) return known;
    const first = firsts.get(keyOf(item)) ?? item.id;
    firsts.set(keyOf(item), first);
    wasEdit.set(item.id, first !== item.id);
    return first !== item.id;
  }

  function endSequence(deletion: NtfyItem): void {
    if (wasEdit.get(deletion.id) === undefined) firsts.delete(keyOf(deletion));
    wasEdit.set(deletion.id, false);
  }

  return {
    async prepare() {
      for (const topic of context.config.topics) await deletions.load(topic);
    },
    startsTurn(item) {
      if (item.event === 'message_delete') return !deletions.has(item.topic, sequenceOf(item));
      return item.event === 'message' && !item.tags?.some((tag) => tag.startsWith(marker));
    },
    async findOriginal(item) {
      const key = keyOf(item);
      if (item.event !== 'message' || originals.get(key) || firsts.get(key)) return;
      const id = sequenceOf(item);
      const original = { id, conversation: { id: item.topic }, text: '' };
      if (id === item.id || (await context.ingress.recall(original))) originals.set(key, true);
    },
    async store(item, move) {
      if (item.event === 'message') await intake.store(toMessage(item, isEdit(item)), move);
      else {
        endSequence(item);
        await intake.storeEvents([toDeletion(item)], move);
      }
    },
    skip({ event }) {
      if (!ROUTINE.has(event))
        intake.skip(`Skipping ${JSON.stringify(event.slice(0, 100))} items, which start no turn.`);
    },
  };
}
