/** Turns what a store holds into what a conversation waits for, and what to do about it. */
import { MAX_LANE_DEPTH, type Lane } from '../../core/store.ts';
import type { Letter, LetterRef } from './letter.ts';
import type { EndpointOverview, Overview } from './overview.ts';
import { counted, fromNow, span } from './words.ts';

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
    | 'queued'
    | 'dead'
    | 'parked'
    | 'nothing_waiting';
  endpoint?: string;
  direction?: 'in' | 'out';
  conversation?: string;
  /** Epoch milliseconds. */
  since?: number;
  /** For a conversation that waits: its unfinished rows, counted up to 10,000. */
  depth?: number;
  problem: string;
  remedy: string;
}

type Place = Omit<LetterRef, 'id'>;
type Verdict = [code: Finding['code'], problem: string, remedy: string];

function sentence(text: string | undefined): string {
  return /[.!?]$/.test(text ?? '') ? text! : `${text ?? 'no reason was recorded'}.`;
}

export function aboutBot({ bot, hosts, at }: Overview): Finding | undefined {
  if (bot === 'running') return undefined;
  const { host, pid, seenAt } = hosts.find(({ state }) => state === bot) ?? {};
  const who = `process ${pid} on ${host}`;
  if (bot === 'unresponsive') {
    return {
      code: 'bot_unresponsive',
      since: seenAt,
      problem: `The bot (${who}) is alive but has not reported for ${span(at - seenAt!)}.`,
      remedy:
        'It is frozen or cannot write to the store. Check the disk and its log, then restart it.',
    };
  }
  const last = seenAt === undefined ? '' : ` The last (${who}) was seen ${span(at - seenAt)} ago.`;
  return {
    code: 'bot_stopped',
    since: seenAt,
    problem: `No bot is running.${last}`,
    remedy: 'Start it. Whatever is queued will be taken up.',
  };
}

export function aboutEndpoint(overview: EndpointOverview, now: number): Finding | undefined {
  const { id, state, error, storeError, nextRetryAt } = overview;

  function judge(): Verdict | undefined {
    if (state === 'stopped' || state === 'unknown') return undefined;
    if (storeError) {
      const remedy = 'Mend the store. Work resumes with no restart.';
      return ['store_failing', `The store is failing: ${sentence(storeError.message)}`, remedy];
    }
    if (state === 'open') return undefined;
    if (state === 'standby') {
      const remedy = "Wait. A host takes it when the last holder's lease has run out.";
      return ['link_down', 'The connection is passing from one host to another.', remedy];
    }
    if (state === 'unserved') {
      const remedy = 'Put it in the configuration, and restart or reload the bot.';
      return ['unserved', `The running bot has no endpoint ${id}.`, remedy];
    }
    const why = error ? `: ${sentence(error.message)}` : '.';
    if (state === 'failed' || state === 'closed') {
      const remedy = 'Correct the address or credentials, and restart or reload the bot.';
      return ['link_down', `The link has ${state}${why}`, remedy];
    }
    const next = nextRetryAt === undefined ? '' : ` The next try is ${fromNow(nextRetryAt, now)}.`;
    const remedy = 'Check the network and the platform. The bot keeps trying by itself.';
    return ['link_down', `The link is ${state}${why}${next}`, remedy];
  }

  const verdict = judge();
  return verdict && { code: verdict[0], endpoint: id, problem: verdict[1], remedy: verdict[2] };
}

/** `link` is the endpoint's state. */
export function aboutLane(place: Place, lane: Lane, link: string, now: number): Finding {
  const { state, head, depth } = lane;
  const isIn = place.direction === 'in';
  const what = `${isIn ? 'Message' : 'Send'} ${head.id}`;
  const isServed = !['stopped', 'unserved'].includes(link);

  function judge(): Verdict {
    if (state === 'waiting' && head.lastError !== undefined) {
      return [
        'retrying',
        `${what} has failed ${counted(head.attempts, 'time')}: ${sentence(head.lastError)} Its next try is ${isServed ? '' : 'due '}${fromNow(head.dueAt!, now)}.`,
        `Fix that ${isIn ? 'in the handler' : 'at the platform'}. If it keeps failing it is set aside, and the conversation goes on.`,
      ];
    }
    if (!isServed) return ['queued', `${what} waits for a bot.`, 'Start one with this endpoint.'];
    if (state === 'claimed') {
      const lasted = `${span(now - head.lastAttemptAt!)}, on attempt ${head.attempts}`;
      return [
        'in_progress',
        `${what} has been ${isIn ? 'with the handler' : 'on its way'} for ${lasted}.`,
        isIn
          ? 'If that is too long, look at what the handler awaits. It fails at turnTimeoutMs.'
          : 'Wait. If the platform never answers, the send is checked, repeated or parked.',
      ];
    }
    if (state === 'suspect') {
      return [
        'suspect',
        `${what} was being handled during two crashes, and waits to be tried apart from the other suspects.`,
        'Look in the log for why the process died.',
      ];
    }
    if (!isIn && link !== 'open') {
      return ['queued', `${what} waits for the link.`, 'It leaves when the link is open.'];
    }
    if (state === 'waiting') {
      return [
        'paced',
        `${what} is held back${isIn ? '' : " by the platform's rate limit or settling time"}, and goes on ${fromNow(head.dueAt!, now)}.`,
        'Wait. It spends no attempt.',
      ];
    }
    return isIn
      ? ['queued', `${what} waits for a free turn.`, 'If this lasts, raise concurrency.']
      : ['queued', `${what} waits for a free sender, or for a rate limit on the account.`, 'Wait.'];
  }

  const [code, problem, remedy] = judge();
  const more = `${depth >= MAX_LANE_DEPTH ? 'At least ' : ''}${depth - 1} more`;
  const behind = depth > 1 ? ` ${more} ${depth === 2 ? 'waits' : 'wait'} behind it.` : '';
  const about = { conversation: head.lane, since: head.receivedAt, depth };
  return { code, ...place, ...about, problem: problem + behind, remedy };
}

export function aboutLetter(letter: Letter): Finding {
  const { endpoint, direction, conversation, id, reason, error, failedAt: since } = letter;
  const about = { endpoint, direction, conversation, since };
  if (reason === 'parked') {
    return {
      code: 'parked',
      ...about,
      problem: `Send ${id} may or may not have arrived, and is parked: ${sentence(error)}`,
      remedy:
        'Look in the conversation. If it is there, use "hawser dead discard"; if not, "hawser dead retry".',
    };
  }
  return {
    code: 'dead',
    ...about,
    problem: `${direction === 'in' ? 'Message' : 'Send'} ${id} was set aside (${reason}): ${sentence(error)}`,
    remedy: 'Fix the cause, then use "hawser dead retry"; or drop it with "hawser dead discard".',
  };
}

export const NOTHING_WAITING: Finding = {
  code: 'nothing_waiting',
  problem: 'Nothing is queued or set aside for this conversation.',
  remedy:
    'Its messages were handled, or never arrived. Check its name, that the bot is subscribed to it, and that the handler replies.',
};
