/** What can happen in one simulated run. Everything shrinks towards nothing happening. */
import fc from 'fast-check';
import { THROWN, type Shape } from './thrown.ts';

export const ACCOUNTS = ['a', 'b'] as const;
export type AccountName = (typeof ACCOUNTS)[number];
export const CONVERSATIONS = ['x', 'y', 'z'] as const;

/** The runtime's limits, short so that a schedule reaches them. */
export const LIMITS = {
  attempts: 3,
  turnTimeoutMs: 6000,
  sendTimeoutMs: 3000,
  stopTimeoutMs: 2000,
  connectTimeoutMs: 4000,
  heartbeatMs: 4000,
  keyWindowMs: 8000,
  settleMs: 2000,
  awaitsControlMs: 7000,
};

const HOUR_MS = 3_600_000;

// Round waits make things coincide with each other and with the limits; the others fall between.
export const ms = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom(0, 1, 100, 500, 1000, 2000, 3000, 5000, 6000) },
  { weight: 1, arbitrary: fc.nat(9000) },
);
const account = fc.constantFrom<AccountName>(...ACCOUNTS);
const conversation = fc.constantFrom('x', 'x', ...CONVERSATIONS);
export const sometimes = fc.constantFrom(false, false, false, true);

export function kind<const Type extends string, Fields extends object = object>(
  weight: number,
  type: Type,
  fields = {} as { [Key in keyof Fields]: fc.Arbitrary<Fields[Key]> },
) {
  const arbitrary = fc.record({ type: fc.constant(type), ...fields }, { noNullPrototype: true });
  return { type, weight, arbitrary: arbitrary as unknown as fc.Arbitrary<{ type: Type } & Fields> };
}

export const tape = <T>(item: fc.Arbitrary<T>, maxLength: number) =>
  fc.array(item, { maxLength, size: 'max' });

export const wait = kind(6, 'wait', { ms });

/** The steps that can befall any bot. */
export const upsets = [
  /** The source delivers an earlier message again, under a new position. */
  kind(2, 'duplicate', { account, index: fc.nat(9) }),
  kind(2, 'cut', { account }),
  kind(1, 'freeze', { account }),
  /** A socket that the client has given up reports a frame and a close. */
  kind(1, 'lateClose', { account }),
  /** The source asks the client to move to a new connection. */
  kind(1, 'handOver', { account }),
  /** `change` also adds an account that was removed. `breaks` makes its candidate fail there. */
  kind(2, 'reload', {
    account,
    change: fc.constantFrom('change', 'change', 'changeAll', 'remove', 'nothing'),
    breaks: fc.option(fc.constantFrom('config', 'create', 'start', 'open'), {
      freq: 2,
      nil: undefined,
    }),
  }),
  /** The wall clock is set, and timers run on as they were. */
  kind(2, 'setClock', { byMs: fc.constantFrom(-HOUR_MS, HOUR_MS, -1500, 1500) }),
  kind(2, 'crash', { downMs: ms }),
  /** With `reuse`, the same runtime is started again. */
  kind(1, 'stop', { downMs: ms, reuse: fc.boolean() }),
] as const;

const step = fc.oneof(
  wait,
  kind(12, 'message', {
    account,
    conversation,
    /** The parts of each reply. */
    replies: fc.constantFrom<number[]>([1], [1], [], [1, 1], [3], [2, 1]),
    /** A turn that streams does so with its first reply. */
    style: fc.constantFrom(
      'replies',
      'replies',
      'replies',
      'sends',
      'streams',
      'sendsAndStreams',
      'awaitsControl',
      // These two wait behind a question with buttons. The second words it anew in each run.
      'asks',
      'asksAnew',
      // This one streams its question, which has no buttons.
      'streamsQuestion',
    ),
  }),
  kind(3, 'control', {
    account,
    conversation,
    order: fc.constantFrom('answer', 'cancel', 'forward', 'forward'),
  }),
  /** A button is pressed, on the latest question that the chat shows or on the one before. */
  kind(3, 'press', { account, conversation, back: fc.constantFrom(0, 0, 1) }),
  ...upsets,
);

/** Each strikes once `after` more commits have gone well. */
const after = fc.nat(14);
const commitFault = fc.oneof(
  kind(3, 'crashBefore', { after, downMs: ms }),
  kind(3, 'crashAfter', { after, downMs: ms }),
  /** Every write fails for this long. */
  kind(3, 'fail', { after, ms }),
  /** It commits, and is reported to have failed. */
  kind(1, 'lostAnswer', { after }),
  kind(1, 'slowCommit', { after, ms }),
  kind(1, 'slowAnswer', { after, ms }),
  /** A stop begins while the commit is in flight. */
  kind(1, 'stop', { after, downMs: ms, reuse: fc.boolean() }),
);

const turnFate = fc.oneof(
  kind(4, 'ok'),
  kind(3, 'throw', { ms }),
  kind(3, 'slow', { ms, heedsSignal: fc.boolean() }),
  kind(1, 'hang'),
  kind(1, 'crash', { downMs: ms }),
);

const callFate = fc.oneof(
  kind(5, 'ok'),
  kind(2, 'slow', { ms }),
  /** The connection resets after the platform has acted. */
  kind(2, 'lostAnswer'),
  /** The connection resets, and the request lands afterwards. */
  kind(2, 'landsLate', { ms: fc.nat(LIMITS.settleMs - 1) }),
  kind(1, 'lostRequest'),
  kind(1, 'hang', { lands: fc.boolean() }),
  kind(1, 'notDispatched'),
  kind(1, 'busy'),
  kind(1, 'refused'),
  kind(2, 'rateLimit', { ms, scope: fc.constantFrom('destination', 'account') }),
  /** The process dies with the request on the wire. */
  kind(2, 'crash', { ms, downMs: ms }),
);

const changeFate = fc.oneof(
  kind(3, 'ok'),
  kind(3, 'slow', { ms }),
  kind(1, 'lostAnswer'),
  kind(1, 'refused'),
  kind(1, 'rateLimit', { ms, scope: fc.constantFrom('destination', 'account') }),
);

/** A step with `atOnce` follows the one before it in the same tick. */
export type Steps<Each> = { step: Each; atOnce: boolean }[];

export const stepsOf = <Each>(
  each: fc.Arbitrary<Each>,
  maxLength: number,
): fc.Arbitrary<Steps<Each>> =>
  tape(fc.record({ step: each, atOnce: sometimes }, { noNullPrototype: true }), maxLength);

/** In the order in which they are drawn, which gives each seed its meaning. */
export const FIELDS = {
  platform: fc.constantFrom('keys', 'reconciler', 'neither'),
  /** A source replays from one cursor, or from one a conversation, or redelivers what was not acknowledged. */
  source: fc.constantFrom('cursor', 'topics', 'acks'),
  /** Without it, every step is about the first. */
  hasTwoAccounts: sometimes,
  resendsUnknown: sometimes,
  /** An account cannot have two connections, so a reload stops the old one first. */
  isExclusive: sometimes,
  isPaced: sometimes,
  /** The platform sends the bot its own messages. */
  echoes: sometimes,
  canEdit: fc.constantFrom(true, true, true, false),
  mergeMs: fc.constantFrom<(number | undefined)[]>(undefined, undefined, 0, 500),
  concurrency: fc.constantFrom(32, 1, 2),
  backlog: fc.constantFrom(1000, 1000, 3),
  window: fc.constantFrom(1024, 1024, 2),
  steps: stepsOf(step, 16),
  // Each commit, turn, call, edit, lookup and dial takes the next fate on its tape. Past the end, all is well.
  commits: tape(commitFault, 3),
  turns: tape(turnFate, 6),
  calls: tape(callFate, 8),
  changes: tape(changeFate, 4),
  lookups: tape(fc.constantFrom('ok', 'throw', 'hang', 'later', 'cannotTell'), 3),
  dials: tape(fc.constantFrom('ok', 'ok', 'refuse', 'hang', 'slow'), 4),
  /** What each failing handler, call, edit, lookup or dial throws. Past the end, a plain error. */
  thrown: tape(fc.constantFrom(...(Object.keys(THROWN) as Shape[])), 6),
};

export const schedules = fc.record(FIELDS, { noNullPrototype: true });

export type Drawn<From> = From extends fc.Arbitrary<infer T> ? T : never;
export type Schedule = Drawn<typeof schedules>;
export type Step = Drawn<typeof step>;
/** The platform, the runtime's options and the tapes of faults. */
export type Conditions = Omit<Schedule, 'steps'>;
export type Upset = Drawn<(typeof wait | (typeof upsets)[number])['arbitrary']>;

const UPSETS = new Set([wait, ...upsets].map(({ type }): string => type));

export const isUpset = (each: { type: string }): each is Upset => UPSETS.has(each.type);

/** A schedule in which nothing happens, to write others from. */
export const CALM: Schedule = {
  platform: 'keys',
  source: 'cursor',
  hasTwoAccounts: false,
  resendsUnknown: false,
  isExclusive: false,
  isPaced: false,
  echoes: false,
  canEdit: true,
  mergeMs: undefined,
  concurrency: 32,
  backlog: 1000,
  window: 1024,
  steps: [],
  commits: [],
  turns: [],
  calls: [],
  changes: [],
  lookups: [],
  dials: [],
  thrown: [],
};
