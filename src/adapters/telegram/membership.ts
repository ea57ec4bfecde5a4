/**
 * Joins and leaves.
 *
 * Telegram tells of one in a service message, in a member update, or in both: large groups have no
 * such messages, and only an administrator gets updates about others. The two share no id. So an
 * event's id is its member and its second, which the inbox deduplicates, and the second report of a
 * change takes the id of the first if their dates differ a little.
 */
import type { Chat, ChatMember, Update, User } from '@grammyjs/types';
import { Recent } from '../../adapter-kit/recent.ts';
import type { InboundEvent } from '../../core/message.ts';
import type { Identity } from './addressee.ts';
import { authorOf, wholeChat } from './origin.ts';

/** How far apart the dates of two reports of one change may be. */
const MAX_SKEW_SECONDS = 5;
const MAX_CHANGES_EACH = 8;

interface Report {
  kind: 'join' | 'leave';
  members: User[];
  chat: Chat;
  by: User | Chat | undefined;
  date: number;
  source: 'message' | 'update';
  /** The id of that message or update, which a redelivery shares. */
  number: number;
}

/** One join or leave, with the number of each report that has told of it. */
type Change = { id: string; date: number } & Partial<Record<Report['source'], number>>;

function isPresent(member: ChatMember): boolean {
  if (member.status === 'restricted') return member.is_member;
  return member.status !== 'left' && member.status !== 'kicked';
}

function reportIn({ message, my_chat_member, chat_member, update_id }: Update): Report | undefined {
  if (message) {
    const { new_chat_members: joined, left_chat_member: left, chat, date } = message;
    const by = message.sender_chat ?? message.from;
    const common = { chat, by, date, source: 'message', number: message.message_id } as const;
    if (joined?.length) return { ...common, kind: 'join', members: joined };
    return left && { ...common, kind: 'leave', members: [left] };
  }
  const updated = my_chat_member ?? chat_member;
  if (!updated) return undefined;
  const { chat, from: by, date, old_chat_member: before, new_chat_member: after } = updated;
  if (isPresent(before) === isPresent(after)) return undefined;
  const kind = isPresent(after) ? 'join' : 'leave';
  return { kind, members: [after.user], chat, by, date, source: 'update', number: update_id };
}

export class Memberships {
  readonly #me: Identity;
  /** The latest changes of each kind, chat and member. */
  readonly #recent = new Recent<Change[]>();

  constructor(me: Identity) {
    this.#me = me;
  }

  /** `undefined` if nobody joins or leaves in this update. */
  read(update: Update): InboundEvent[] | undefined {
    const report = reportIn(update);
    return report?.members.map((member) => ({
      kind: report.kind,
      id: this.#identify(report, member),
      conversation: wholeChat(report.chat),
      member: authorOf(member),
      isMe: member.id === this.#me.id,
      author: authorOf(report.by),
      timestamp: report.date * 1000 || undefined,
      raw: update,
    }));
  }

  #identify({ kind, chat, date, source, number }: Report, member: User): string {
    const key = `${kind}/${chat.id}/${member.id}`;
    const changes = this.#recent.get(key) ?? [];
    const near = changes.filter((change) => Math.abs(change.date - date) <= MAX_SKEW_SECONDS);
    const known =
      near.find((change) => change[source] === number) ??
      near.find((change) => change[source] === undefined);
    if (known) {
      known[source] = number;
      return known.id;
    }
    const isRepeat = near.some((change) => change.date === date);
    const id = [member.id, date, ...(isRepeat ? [source, number] : [])].join('/');
    this.#recent.set(key, [...changes, { id, date, [source]: number }].slice(-MAX_CHANGES_EACH));
    return id;
  }
}
