import { HawserError } from '../../core/errors.ts';

/** `unsent` never left, `refused` did nothing, and `unknown` may have taken effect. */
export type Outcome = 'unsent' | 'refused' | 'unknown';

/** How the server answered a call that did not succeed. */
export interface Answer {
  status: string;
  retcode: number;
  text: string;
}

const OUTCOME_TEXTS: Record<Outcome, [verb: string, remedy: string]> = {
  unsent: ['was not sent', 'It is safe to try again.'],
  refused: ['was refused', "Check its parameters, and the server's log."],
  unknown: ['may or may not have taken effect', 'Check before you repeat it.'],
};

/** A call that did not succeed. `status`, `retcode` and `text` are set if the server answered. */
export class OneBotError extends HawserError {
  override readonly name = 'OneBotError';
  readonly outcome: Outcome;
  readonly status: string | undefined;
  readonly retcode: number | undefined;
  readonly text: string | undefined;

  constructor(action: string, outcome: Outcome, reason: string | Answer) {
    const [verb, remedy] = OUTCOME_TEXTS[outcome];
    const answer = typeof reason === 'string' ? undefined : reason;
    const why = typeof reason === 'string' ? reason : `retcode ${reason.retcode} ${reason.text}`;
    super(`call_${outcome}`, `${action} ${verb} (${why.trim()}).`, remedy);
    this.outcome = outcome;
    this.status = answer?.status;
    this.retcode = answer?.retcode;
    this.text = answer?.text;
  }
}

/** The standard's, and Lagrange's. */
const UNKNOWN_ACTION = new Set<unknown>([1404, 404]);

export function isUnsupported(error: unknown): boolean {
  return error instanceof OneBotError && UNKNOWN_ACTION.has(error.retcode);
}

/** The protocol has no retcode for a thing that does not exist, so servers say it in words. */
export function isMissing(error: unknown): boolean {
  const text = error instanceof OneBotError && !isUnsupported(error) ? error.text : undefined;
  return /不存在|找不到|not.found/i.test(text ?? '');
}
