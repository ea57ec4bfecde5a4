/** What the bot, its users and its application do in the `events` family, beside the usual faults. */
import fc from 'fast-check';
import { CALM as CALM_MESSAGES, FIELDS, kind, ms, sometimes, stepsOf, tape } from '../schedule.ts';
import { upsets, wait, type Drawn } from '../schedule.ts';
import { CHATS, PLACES, type Chat, type Place } from './places.ts';

/** By the name of the question. "Yes" fits both, and "Stop" is also a control event. */
export const CHOICES = {
  p: [
    { label: 'Yes', value: 'ok' },
    { label: 'Stop', value: 'no' },
  ],
  q: [
    { label: 'Yes', value: 'sure' },
    { label: 'Later', value: 'wait' },
  ],
};

// Most things happen in one conversation, where they meet.
const chat = fc.constantFrom<Chat[]>('a/x', 'a/x', 'a/x', 'a/x', ...CHATS);
const place = fc.constantFrom<Place[]>('a/x', 'a/x', 'local/x', ...PLACES);
const author = fc.constantFrom('ann', 'ann', 'ann', 'bob');
const timerName = fc.constantFrom<string[]>('s', 's', 't');
const questionName = fc.constantFrom('p', 'p', 'q');
const brief = fc.constantFrom<number[]>(0, 0, 100, 1000);
/** The application's own id for a send or an event. */
const id = fc.constantFrom<(string | undefined)[]>(undefined, 'i', 'i', 'j');

const when = fc.oneof(
  kind(4, 'in', { ms }),
  /** A date, this far from the call. */
  kind(1, 'at', { ms: fc.constantFrom(1000, 0, -1000, 20_000) }),
  kind(2, 'cron', { minutes: fc.constantFrom(1, 1, 2) }),
);

const ask = kind(6, 'ask', {
  name: questionName,
  timeoutMs: fc.oneof(fc.constantFrom<(number | undefined)[]>(undefined, 20_000), ms),
  from: fc.constantFrom<(string | undefined)[]>(undefined, undefined, 'ann'),
  /** The choices that people make, each `ms` after the platform has taken the question. */
  answers: tape(fc.record({ ms, author, choice: fc.nat(1) }, { noNullPrototype: true }), 3),
});

/** Adds one to a shared counter, `ms` after reading it. `own` is the conversation's. */
const add = kind(5, 'add', { counter: fc.constantFrom('all', 'all', 'more', 'own'), ms: brief });

/** Two steps that each take `ms`. The second may throw at its first call. */
const takeSteps = kind(4, 'steps', { ms: brief, areParallel: fc.boolean(), throwsOnce: sometimes });

/** Every run ends so, until an operator retries it. */
const fail = kind(2, 'fail', {
  by: fc.constantFrom('permanent', 'permanent', 'throwing', 'crashing'),
});

const schedule = kind(4, 'schedule', { name: timerName, when });

const unschedule = kind(1, 'unschedule', { name: timerName });

/** One thing that a handler does. */
const deed = fc.oneof(
  kind(3, 'reply', { isLow: sometimes }),
  kind(3, 'sendTo', { place, isLow: fc.boolean() }),
  kind(3, 'dispatch', { place }),
  schedule,
  unschedule,
  ask,
  kind(1, 'unask', { name: questionName }),
  takeSteps,
  add,
  kind(2, 'insert'),
  /** A good statement and then a bad one, in its first run or until an operator retries it. */
  kind(2, 'badSql', {
    flaw: fc.constantFrom('noTable', 'rollsBack', 'deferred'),
    isLasting: sometimes,
  }),
  /** `withShared` also erases the conversation's own counter. */
  kind(1, 'forget', { withShared: fc.boolean() }),
  fail,
);
const script = tape(deed, 4);

/** A choice of the latest question that the chat shows, or of the one before: pressed, or else typed. */
const choose = kind(3, 'choose', {
  chat,
  author,
  choice: fc.nat(1),
  back: fc.constantFrom(0, 0, 1),
});

const step = fc.oneof(
  { ...wait, weight: 10 },
  kind(12, 'message', { chat, script }),
  choose,
  /** Where it answers nothing, "stop" cancels the running turn. */
  kind(3, 'type', { chat, author, text: fc.constantFrom('stop', ' YES ', 'stop', 'wait') }),
  // The application's calls, from outside a turn.
  kind(5, 'dispatch', { place, id, waits: sometimes }),
  kind(2, 'send', { place, id, isLow: fc.boolean() }),
  kind(2, 'schedule', { place, name: timerName, when }),
  kind(1, 'unschedule', { place, name: timerName }),
  kind(1, 'forget', { place, withShared: fc.boolean() }),
  /** An operator retries one dead letter or send that was set aside, or with no `index` all of them. */
  kind(3, 'retry', { index: fc.constantFrom<(number | undefined)[]>(undefined, undefined, 0, 1) }),
  ...upsets,
);

const only = <const T>(value: T) => fc.constant(value);
const X = only<Chat>('a/x');
const saying = (where: fc.Arbitrary<Chat>, ...deeds: { arbitrary: fc.Arbitrary<Deed> }[]) =>
  kind(1, 'message', { chat: where, script: fc.tuple(...deeds.map((each) => each.arbitrary)) })
    .arbitrary;
const longWait = kind(1, 'wait', { ms: fc.constantFrom(60_000, 160_000) }).arbitrary;
const aWhile = kind(1, 'wait', { ms: fc.constantFrom(1000, 100, 3000, 8000) }).arbitrary;
const outage = kind(1, 'crash', { downMs: fc.constantFrom(0, 150_000) }).arbitrary;
const startCron = only({
  type: 'schedule',
  place: 'a/y',
  name: 's',
  when: { type: 'cron', minutes: 1 },
});
const stopCron = only({ type: 'unschedule', place: 'a/y', name: 's' });
const dispatchAgain = kind(1, 'dispatch', { place, id: only('i'), waits: sometimes }).arbitrary;
const slowAdd = kind(1, 'add', { counter: only('all'), ms: only(1000) });
const forgetX = only({ type: 'forget', place: 'a/x', withShared: true });
const retryAll = only({ type: 'retry', index: undefined });

/** Steps that chance alone would seldom bring together, with any other step among them. */
const scenes: fc.Arbitrary<Step[]>[] = [
  fc.tuple(saying(X, ask, ask), step, choose.arbitrary),
  // The answers wait behind a turn, while the deadline may pass.
  fc.tuple(saying(X, ask), saying(X, takeSteps, fail), step),
  fc.tuple(saying(X, add, slowAdd), saying(only('a/y'), slowAdd, add), saying(chat, slowAdd), step),
  fc.tuple(saying(X, ask, schedule), saying(chat, takeSteps, slowAdd), forgetX, step),
  fc.tuple(saying(X, takeSteps, fail), saying(X), aWhile, step, saying(X), retryAll),
  fc.tuple(saying(X, schedule), saying(X, takeSteps, unschedule), step),
  fc.tuple(startCron, aWhile, step, outage, longWait, step, startCron),
  // An occurrence may be running or waiting for a retry.
  fc.tuple(startCron, only({ type: 'wait', ms: 60_000 }), step, stopCron),
  fc.tuple(dispatchAgain, step, dispatchAgain),
];

const scene = fc.oneof({ weight: 2, arbitrary: fc.tuple(step) }, fc.oneof(...scenes));
const steps = stepsOf(scene, 14).map((all) =>
  all.flatMap(({ step: list, atOnce }) => list.map((each: Step) => ({ step: each, atOnce }))),
);

/** Some schedules have no faults of the store, since each of those excuses a spent attempt. */
const commits = fc.oneof(fc.constant<Drawn<typeof FIELDS.commits>>([]), {
  weight: 2,
  arbitrary: FIELDS.commits,
});

export const schedules = fc.record(
  {
    ...FIELDS,
    echoes: fc.constant<boolean>(false),
    canEdit: fc.constant<boolean>(false),
    hasTwoAccounts: fc.boolean(),
    /** Without buttons, a question's choices are shown as text. */
    hasButtons: fc.boolean(),
    maxBacklogAgeMs: fc.constantFrom<(number | undefined)[]>(undefined, undefined, undefined, 5000),
    steps,
    commits,
    /** What the handler does with each event, in the order of their first runs. Past the end, nothing. */
    scripts: tape(script, 8),
  },
  { noNullPrototype: true },
);

export type Schedule = Drawn<typeof schedules>;
export type Step = Drawn<typeof step>;
export type Deed = Drawn<typeof deed>;
export type Answers = Extract<Deed, { type: 'ask' }>['answers'];
export type Timing = Drawn<typeof when>;

/** A schedule in which nothing happens, to write others from. */
export const CALM: Schedule = {
  ...CALM_MESSAGES,
  canEdit: false,
  hasButtons: false,
  maxBacklogAgeMs: undefined,
  steps: [],
  scripts: [],
};
