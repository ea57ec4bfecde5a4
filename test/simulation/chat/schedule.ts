/** What the bot and its users do in the `chat` family, beside the usual faults. */
import fc from 'fast-check';
import { CHATS, type Chat } from '../events/places.ts';
import { CALM as CALM_MESSAGES, FIELDS, kind, ms, stepsOf, tape } from '../schedule.ts';
import { upsets, wait, type Drawn } from '../schedule.ts';

export const EVENT_KINDS = ['reaction', 'join', 'leave', 'delete', 'platform'] as const;

// Most things happen in one conversation and its thread, and under one name.
const chat = fc.constantFrom<Chat[]>('a/x', 'a/x', 'a/x', 'a/x/t', ...CHATS);
const name = fc.constantFrom<(string | undefined)[]>('n', 'n', 'n', 'o', undefined);

const content = {
  name,
  /** How many messages its text fills. With none, it has only a file. */
  parts: fc.constantFrom<number[]>(1, 1, 2, 3, 0),
  /** Which bytes it uploads. There are few, so that rows share them. */
  file: fc.constantFrom<(number | undefined)[]>(undefined, undefined, 0, 0, 1),
};

const reply = kind(6, 'reply', content);
// Without a name, a change is to the message that the turn is about.
const changes = [
  kind(4, 'edit', { name }),
  kind(2, 'delete', { name }),
  kind(2, 'react', { name }),
] as const;
const change = fc.oneof(...changes);

/** One thing that a handler does. */
const deed = fc.oneof(
  reply,
  kind(2, 'send', content),
  kind(2, 'sendTo', { ...content, chat }),
  ...changes,
  /** It shows the indicator, and then works for `ms`. */
  kind(2, 'typing', { ms: fc.constantFrom<number[]>(0, 1000, 4000, 5000) }),
  kind(1, 'forget'),
);

/** A `command` is an interaction. A press or a reaction is on the bot's latest message there. */
const sort = fc.constantFrom(
  'message',
  'message',
  'message',
  'command',
  'command',
  'press',
  'press',
  'reaction',
  ...EVENT_KINDS,
);
const saying = (script: fc.Arbitrary<Deed[]>, where: fc.Arbitrary<Chat> = chat) =>
  kind(14, 'say', { chat: where, sort, script });
const retry = kind(3, 'retry');

const step = fc.oneof(
  wait,
  saying(tape(deed, 4)),
  /** The application erases a conversation from outside a turn. */
  kind(1, 'forget', { chat }),
  /** An operator retries everything that was set aside. */
  retry,
  ...upsets,
);

const X = fc.constant<Chat>('a/x');
const posting = (where: fc.Arbitrary<Chat>) => saying(fc.tuple(reply.arbitrary), where).arbitrary;
const changing = saying(fc.tuple(change, change), X).arbitrary;
const answering = kind(1, 'say', {
  chat: X,
  sort: fc.constantFrom('press', 'reaction'),
  script: fc.tuple(change),
}).arbitrary;
/** Long enough for most faults to have passed. */
const aWhile = fc.constant({ type: 'wait', ms: 12_000 } as const);

/** Steps that chance alone would seldom bring together, with any other step among them. */
const scenes: fc.Arbitrary<Step[]>[] = [
  fc.tuple(posting(X), posting(chat), step, changing),
  fc.tuple(posting(X), changing, aWhile, step, retry.arbitrary, changing),
  fc.tuple(posting(X), aWhile, step, answering),
];

const scene = fc.oneof({ weight: 4, arbitrary: fc.tuple(step) }, fc.oneof(...scenes));
const steps = stepsOf(scene, 12).map((all) =>
  all.flatMap(({ step: list, atOnce }) => list.map((each: Step) => ({ step: each, atOnce }))),
);

const actionFate = fc.oneof(
  kind(5, 'ok'),
  /** It lands after `ms`, unless its caller has gone away. */
  kind(2, 'slow', { ms }),
  /** It lands at once, and is answered after `ms`, whatever its signal says. */
  kind(2, 'lateAnswer', { ms }),
  kind(2, 'lost', { lands: fc.boolean() }),
  kind(1, 'refused'),
  kind(2, 'rateLimit', { ms, scope: fc.constantFrom('destination', 'account') }),
  kind(2, 'crash', { lands: fc.boolean(), downMs: ms }),
);

export const schedules = fc.record(
  {
    ...FIELDS,
    echoes: fc.constant<boolean>(false),
    // This family has its own edits and deletions, whose fates are in `actions`.
    canEdit: fc.constant<boolean>(false),
    changes: fc.constant<Drawn<typeof FIELDS.changes>>([]),
    steps,
    /** The fate of each edit, deletion, reaction and dismissal. */
    actions: tape(actionFate, 10),
    /** The fate of each call for the typing indicator. */
    typings: tape(fc.constantFrom('ok', 'hang', 'throw', 'refused'), 3),
  },
  { noNullPrototype: true },
);

export type Schedule = Drawn<typeof schedules>;
export type Step = Drawn<typeof step>;
export type Deed = Drawn<typeof deed>;
export type Sort = Drawn<typeof sort>;

/** A schedule in which nothing happens, to write others from. */
export const CALM: Schedule = {
  ...CALM_MESSAGES,
  canEdit: false,
  steps: [],
  actions: [],
  typings: [],
};
