/** Explains to an operator, from a store's contents, what a conversation waits for and what to do. */
import { parseJson } from '../../core/json.ts';
import { MAX_LANE_DEPTH, type Lane } from '../../core/queue.ts';
import type { Fault } from '../../core/reports.ts';
import { quoteName, subjectOf, type Contents } from './contents.ts';
import { burstOf, type Letter } from './dead-letters.ts';
import { pluralize, fromNow, formatDuration } from './format.ts';
import type { EndpointOverview, Overview } from './overview.ts';
import type { QueueRef } from './queues.ts';

/** One reason why a conversation waits, in plain words, with what to do about it. */
export interface Finding {
  code:
    | 'bot_stopped'
    | 'bot_unresponsive'
    | 'store_failing'
    | 'link_down'
    | 'unserved'
    | 'in_progress'
    | 'retrying'
    | 'paced'
    | 'suspect'
    | 'in_line'
    | 'queued'
    | 'dead'
    | 'parked'
    | 'overdue'
    | 'timer'
    | 'question'
    | 'nothing_waiting';
  endpoint?: string;
  direction?: 'in' | 'out';
  conversation?: string;
  /** The message, event or send that it is about. */
  id?: string;
  /** Epoch milliseconds. */
  since?: number;
  /** For a timer or a question: when it fires or times out, in epoch milliseconds. */
  dueAt?: number;
  /** For a conversation that waits: its unfinished rows, counted up to 10,000. */
  depth?: number;
  problem: string;
  remedy: string;
}

type Diagnosis = [code: Finding['code'], problem: string, remedy: string];

/** What keeps a whole queue from moving. */
export interface Obstacle {
  code: Finding['code'];
  /** The words that follow "waits for" in a finding, such as "the link". */
  awaited: string;
  remedy: string;
  /** Nobody is working on the queue, so a claim does not mean that its row is being handled. */
  isBotAbsent?: boolean;
}

const FROZEN_REMEDY =
  'It is frozen or cannot write to the store. Check the disk and its log, then restart it.';
const UNSERVED_REMEDY = 'Put it in the configuration, and restart or reload the bot.';

/** In a queue that is moving, a row that is due waits only for a free worker. */
const BUSY: Record<QueueRef['direction'], Obstacle> = {
  in: { code: 'queued', awaited: 'a free turn', remedy: 'If this lasts, raise concurrency.' },
  out: {
    code: 'queued',
    awaited: 'a free sender',
    remedy: "If this lasts, raise sending.concurrency, unless the platform's pace is the limit.",
  },
};

const BEHIND_ORDINARY: Obstacle = {
  code: 'queued',
  awaited: 'ordinary sends and earlier low ones, since its priority is low',
  remedy: 'Wait. Low sends get at least one turn in ten, and an ordinary send there raises it.',
};

/** What to do before a retry, for the reasons that have a remedy of their own. */
const FIXES = new Map([
  ['permanent', 'The handler threw a PermanentError, so it was not tried again. Fix the cause'],
  ['no-event-handler', 'Give the bot an onEvent'],
  ['step-not-stored', 'Have the step return JSON of up to 32 MiB'],
]);

const MAX_KEYS_NAMED = 3;

function storeRemedy({ code }: Fault): string {
  const then = code === 'store_lost' ? 'Then restart the bot.' : 'Work resumes with no restart.';
  return `Mend the store. ${then}`;
}

function sentence(text: string | undefined): string {
  return /[.!?]$/.test(text ?? '') ? text! : `${text ?? 'no reason was recorded'}.`;
}

export function explainBot({ bot, hosts, at }: Overview): Finding | undefined {
  if (bot === 'running') return undefined;
  const { host, pid, seenAt } = hosts.find(({ state }) => state === bot) ?? {};
  const who = `process ${pid} on ${host}`;
  if (bot === 'unresponsive') {
    return {
      code: 'bot_unresponsive',
      since: seenAt,
      problem: `Not answering: the bot (${who}) is alive but has not reported for ${formatDuration(at - seenAt!)}.`,
      remedy: FROZEN_REMEDY,
    };
  }
  const last =
    seenAt === undefined ? '' : ` The last (${who}) was seen ${formatDuration(at - seenAt)} ago.`;
  return {
    code: 'bot_stopped',
    since: seenAt,
    problem: `No bot is running.${last}`,
    remedy: 'Start it. Whatever is queued will be taken up.',
  };
}

export function explainEndpoint(overview: EndpointOverview, now: number): Finding | undefined {
  const { id, state, error, storeError, nextRetryAt } = overview;

  function finding(code: Finding['code'], problem: string, remedy: string): Finding {
    return { code, endpoint: id, problem, remedy };
  }

  if (state === 'stopped' || state === 'unknown') return undefined;
  if (storeError) {
    const problem = `The store is failing: ${sentence(storeError.message)}`;
    return finding('store_failing', problem, storeRemedy(storeError));
  }
  if (state === 'open') return undefined;
  if (state === 'standby') {
    const remedy = "Wait. A host takes it when the last holder's lease has run out.";
    return finding('link_down', 'The connection is passing from one host to another.', remedy);
  }
  if (state === 'unserved') {
    return finding('unserved', `The running bot has no endpoint ${id}.`, UNSERVED_REMEDY);
  }
  const why = error ? `: ${sentence(error.message)}` : '.';
  if (state === 'failed' || state === 'closed') {
    const remedy = 'Correct the address or credentials, and restart or reload the bot.';
    return finding('link_down', `The link has ${state}${why}`, remedy);
  }
  const next = nextRetryAt === undefined ? '' : ` The next try is ${fromNow(nextRetryAt, now)}.`;
  const remedy = 'Check the network and the platform. The bot keeps trying by itself.';
  return finding('link_down', `The link is ${state}${why}${next}`, remedy);
}

/** `throttledUntil` ends a rate limit on the whole account, in epoch milliseconds. */
export function obstacleOf(
  { id, state, storeError }: EndpointOverview,
  direction: QueueRef['direction'],
  throttledUntil: number,
  now: number,
): Obstacle | undefined {
  const absent = (awaited: string, remedy: string): Obstacle => ({
    code: 'queued',
    awaited,
    remedy,
    isBotAbsent: true,
  });
  if (state === 'stopped') return absent('a bot', 'Start one with this endpoint.');
  if (state === 'unserved') {
    return absent(`a bot that has the endpoint ${id}`, UNSERVED_REMEDY);
  }
  if (state === 'unknown') return absent('a bot that is not answering', FROZEN_REMEDY);
  if (storeError) return { code: 'queued', awaited: 'the store', remedy: storeRemedy(storeError) };
  if (direction === 'in') return undefined;
  if (state !== 'open') {
    return { code: 'queued', awaited: 'the link', remedy: 'It leaves when the link is open.' };
  }
  if (!(throttledUntil > now)) return undefined;
  const awaited = `a rate limit on the account, which ends ${fromNow(throttledUntil, now)}`;
  return { code: 'paced', awaited, remedy: 'Wait. It spends no attempt.' };
}

/** If the progress is that of a turn in `nextControl`, the words that follow "waits for". */
function answerAwaited(progress: string | undefined, now: number): string | undefined {
  const { deadlines } = Object(progress && parseJson(progress)) as { deadlines?: unknown };
  if (!Array.isArray(deadlines) || deadlines.length === 0) return undefined;
  const deadline = Math.min(...deadlines.map((each: number | null) => each ?? Infinity));
  const end = deadline === Infinity ? 'has no timeout' : `times out ${fromNow(deadline, now)}`;
  return `an answer in nextControl, which ${end}`;
}

function describeKeys(keys: string[]): string {
  const named = keys.slice(0, MAX_KEYS_NAMED).map(quoteName).join(', ');
  const more = keys.length > MAX_KEYS_NAMED ? ` and ${keys.length - MAX_KEYS_NAMED} more` : '';
  return `the shared ${keys.length === 1 ? 'key' : 'keys'} ${named}${more}`;
}

/** `contents` are those of the lane's head. */
export function explainLane(
  { endpoint, direction }: QueueRef,
  { state, head, depth, awaits, low }: Lane,
  contents: Contents,
  obstacle: Obstacle | undefined,
  now: number,
): Finding {
  const isIn = direction === 'in';
  const what = subjectOf(head.id, contents);
  const wait = obstacle ?? (low && !isIn ? BEHIND_ORDINARY : BUSY[direction]);
  const isDelayed = state === 'waiting' && head.dueAt! > now;

  function diagnose(): Diagnosis {
    if (awaits && !obstacle) {
      return [
        'in_line',
        `${what} lost a conflict with another turn, and waits in line for ${describeKeys(awaits)}.`,
        'Wait. It spends no attempt. If this lasts, read shared data after slow work, or use more keys.',
      ];
    }
    // A rate limit sets `lastError` too, but refunds its attempt, so it is not a failure.
    if (state === 'waiting' && head.lastError !== undefined && head.attempts > 0) {
      const next = isDelayed
        ? `is ${obstacle ? 'due ' : ''}${fromNow(head.dueAt!, now)}`
        : `waits for ${wait.awaited}`;
      return [
        'retrying',
        `${what} has failed ${pluralize(head.attempts, 'time')}: ${sentence(head.lastError)} Its next try ${next}.`,
        `Fix that ${isIn ? 'in the handler' : 'at the platform'}. If it keeps failing it is set aside, and the conversation goes on.`,
      ];
    }
    if (state === 'claimed' && !obstacle?.isBotAbsent) {
      const awaited = isIn ? answerAwaited(head.progress, now) : undefined;
      if (awaited) {
        const remedy = 'Answer in the conversation. If its question failed to send, retry that.';
        return ['in_progress', `${what} waits for ${awaited}.`, remedy];
      }
      const lasted = `${formatDuration(now - head.lastAttemptAt!)}, on attempt ${head.attempts}`;
      return [
        'in_progress',
        `${what} has been ${isIn ? 'with the handler' : 'on its way'} for ${lasted}.`,
        isIn
          ? 'If that is too long, look at what the handler awaits. It fails at turnTimeoutMs.'
          : 'Wait. If the platform never answers, the send is checked, repeated or parked.',
      ];
    }
    if (state === 'suspect' && !obstacle) {
      return [
        'suspect',
        `${what} was being handled during two crashes, and waits for its turn to be tried.`,
        'Look in the log for why the process died.',
      ];
    }
    if (isDelayed && !obstacle) {
      const cause = head.lastError === undefined ? '' : ` The cause: ${sentence(head.lastError)}`;
      return [
        'paced',
        `${what} is held back${isIn ? '' : " by the platform's rate limit or settling time"}, and goes on ${fromNow(head.dueAt!, now)}.${cause}`,
        'Wait. It spends no attempt.',
      ];
    }
    return [wait.code, `${what} waits for ${wait.awaited}.`, wait.remedy];
  }

  const [code, problem, remedy] = diagnose();
  const more = `${depth >= MAX_LANE_DEPTH ? 'At least ' : ''}${depth - 1} more`;
  const behind = depth > 1 ? ` ${more} ${depth === 2 ? 'waits' : 'wait'} behind it.` : '';
  const { id, lane: conversation, receivedAt: since } = head;
  const subject = { endpoint, direction, conversation, id, since, depth };
  return { code, ...subject, problem: problem + behind, remedy };
}

export function explainLetter(letter: Letter): Finding {
  const { endpoint, direction, conversation, id, reason, error, failedAt: since } = letter;
  const subject = { endpoint, direction, conversation, id, since };
  const what = subjectOf(id, letter);
  if (reason === 'parked') {
    return {
      code: 'parked',
      ...subject,
      problem: `${what} may or may not have arrived, and is parked: ${sentence(error)}`,
      remedy:
        'Look in the conversation. If it is there, use "hawser dead discard"; if not, "hawser dead retry".',
    };
  }
  const merged = burstOf(letter).length;
  const others = merged > 0 ? ` with ${pluralize(merged, 'later message')} of its burst` : '';
  return {
    code: 'dead',
    ...subject,
    problem: `${what} was set aside${others} (${reason}): ${sentence(error)}`,
    remedy: `${FIXES.get(reason) ?? 'Fix the cause'}, then use "hawser dead retry"; or drop it with "hawser dead discard".`,
  };
}

/** What to add to "Queued", if the rows just put in these queues will not move yet. */
export function explainDelay(overview: Overview, queued: QueueRef[]): string {
  if (overview.bot === 'stopped') return ' No bot is running; start one.';
  const causes = overview.endpoints.map((status) => {
    const cause = explainEndpoint(status, overview.at);
    // Turns run whether or not the link is up.
    const isDelayed = ({ endpoint, direction }: QueueRef): boolean =>
      endpoint === status.id && (direction === 'out' || cause?.code !== 'link_down');
    return cause && queued.some(isDelayed) ? cause : undefined;
  });
  return [explainBot(overview), ...causes]
    .map((cause) => (cause ? ` ${cause.problem}` : ''))
    .join('');
}

export const NOTHING_WAITING: Finding = {
  code: 'nothing_waiting',
  problem: 'Nothing is queued or set aside for this conversation.',
  remedy:
    'Its messages were handled, or never arrived. Check its name, that the bot is subscribed to it, and that the handler replies.',
};
