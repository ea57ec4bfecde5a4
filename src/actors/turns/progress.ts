/** What a turn keeps in its event's own row until it commits, so that a rerun can go on from there. */
import { HawserError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { InboundMessage } from '../../core/message.ts';

const VERSION = 1;

/** What the chat was shown for one send or stream. */
export interface Shown {
  /** A hash of its content. Absent once a rerun has withdrawn it, so that it is posted again. */
  digest?: string;
  /** How many times it has been posted again. */
  reposts?: number;
  hasButtons?: boolean;
  /** It was the turn's last send before a wait. */
  isQuestion?: boolean;
  /** For a stream: a final text has been stored, so its draft is no longer the turn's to edit. */
  isFinal?: boolean;
  /** Its place among all that the turn has shown, from 1. */
  number?: number;
  /** When it was shown, in epoch milliseconds. */
  at?: number;
}

/** A control event that was forwarded to the turn. */
export interface Forwarded {
  message: InboundMessage;
  /** The event's key. Version 0.1.0 stored none. */
  key?: string;
  receivedAt?: number;
  /** How many of the turn's waits had timed out by then. It answers none of those. */
  timeouts: number;
  /** For a press on the turn's own buttons, the name of their send. */
  pressed?: string;
  /** A press on a message that is none of the turn's sends, such as an earlier reply. */
  isForeign?: boolean;
  /** The `number` of the turn's latest send when the event came. */
  shows?: number;
  /** Set if it came while no question was open: how many sends the turn had made by then. */
  sendsBefore?: number;
}

export interface TurnProgress {
  v: typeof VERSION;
  /** How many later events were merged into the turn. */
  merged?: number;
  /** Present once a step has been stored: the ids of the later events that share the turn from then on. */
  burst?: string[];
  /** How many steps are stored. Their results are beside the row, so that this does not grow. */
  steps?: number;
  /** It was set aside, so if it is claimed again an operator has asked for that. */
  wasSetAside?: true;
  /** By name, such as `send.0` or `key.notice`, oldest first. */
  shown: Record<string, Shown>;
  /** How many times the turn has shown something, and so the highest `number` in `shown`. */
  shows?: number;
  /** The send that an answer must come after: the turn's first, or the first of a changed question. */
  opening?: { id: string; isChange: boolean };
  controls: Forwarded[];
  /** How many waits have timed out. */
  timeouts: number;
  /** The deadlines of the open waits, in epoch milliseconds. `null` is a wait without a timeout. */
  deadlines: (number | null)[];
  /** How many runs have found a wait open. */
  resumes: number;
}

/** What a control event keeps in its own row, when the turn that it was forwarded to ended first. */
export interface ControlProgress {
  meantFor: string;
}

/** The `burst` of a row's progress. Progress that cannot be read has none. */
export function fixedBurstOf(json: string | undefined): string[] | undefined {
  return json === undefined ? undefined : (Object(parseJson(json)) as TurnProgress).burst;
}

export function readTurnProgress(json: string | undefined): TurnProgress {
  const stored = json === undefined ? [] : parseJson(json);
  // Version 0.1.0 stored only the forwarded events, as a list.
  if (Array.isArray(stored)) {
    const controls = stored.map((message: InboundMessage) => ({ message, timeouts: 0 }));
    return { v: VERSION, shown: {}, controls, timeouts: 0, deadlines: [], resumes: 0 };
  }
  if ((stored as TurnProgress | undefined)?.v === VERSION) return stored as TurnProgress;
  throw new HawserError(
    'unreadable_event',
    'The stored progress of this turn is not in a form that this version can read.',
    'Retry it with the version that stored it, or discard it.',
  );
}

/** It never throws. Progress that cannot be read stays as it is. */
export function markSetAside(json: string | undefined): string | undefined {
  try {
    return JSON.stringify({ ...readTurnProgress(json), wasSetAside: true } satisfies TurnProgress);
  } catch {
    return json;
  }
}
