import globals from 'globals';
import { messageOf } from '../../core/errors.ts';
import { formatCause, formatValue } from '../../testing/walker/trace.ts';
import type { Cause } from '../../testing/walker/types.ts';
import type { Guesser } from './guess/guesser.ts';
import type { Findings } from './search/findings.ts';
import { shrink } from './search/shrink.ts';
import { slotKey } from './search/slots.ts';
import { isVisit, pathTo, type Failure, type Stepper, type Visit } from './search/stepper.ts';
import { fold } from './write/bodies.ts';

export interface Throws {
  /** A timer brings nothing from outside, so a throw there is the machine's own fault. */
  readonly bugs: readonly string[];
  /** Throws that a value which the machine never gets in practice could explain. */
  readonly doubts: readonly string[];
}

/** What a value of the wrong form leads to. */
const WRONG_FORM =
  /Cannot (read|destructure|convert|set)|is not (a function|iterable)|Invalid (time|array)/;
/** What parsing a text leads to, which even the likeliest guess may not survive. */
const UNPARSABLE = /JSON|Invalid (URL|character|regular expression)|URI malformed/;
/** What the machine is given only when it runs for real, and what it does not throw at all. */
const NOT_HERE = /is not implemented|^A new child takes/;
const MAX_SHOWN = 5;

/** Whether its path has a value other than a sample or the likeliest guess. */
export function hasOddGuess(failure: Failure): boolean {
  return pathTo(failure).some(({ move }) => move.choices?.size || move.random !== undefined);
}

/** The ways in which the machine throws that are worth a look, each with a short path. */
export function describeThrows(stepper: Stepper, findings: Findings, guesser: Guesser): Throws {
  const isTimer = ({ move }: Failure): boolean => move.kind === 'after';
  const failures = [...findings.failures.values()]
    .filter((failure) => failure.parent && (isTimer(failure) || !hasOddGuess(failure)))
    .sort((a, b) => Number(isTimer(b)) - Number(isTimer(a)))
    .slice(0, 4 * MAX_SHOWN)
    .map((failure) =>
      shrink(
        stepper,
        failure,
        (each) =>
          !isVisit(each) &&
          slotKey(each.move) === slotKey(failure.move) &&
          messageOf(each.error) === messageOf(failure.error),
      ),
    );
  const isBug = (failure: Failure): boolean => {
    const message = messageOf(failure.error);
    const isBrowserOnly = Object.hasOwn(
      globals.browser,
      /(\w+) is not defined$/.exec(message)?.[1] ?? '',
    );
    const mayBeGuess = UNPARSABLE.test(message)
      ? pathTo(failure).some(({ move }) => move.sample === undefined && guesser.hasValue(move))
      : WRONG_FORM.test(message) && hasOddGuess(failure);
    return isTimer(failure) && !NOT_HERE.test(message) && !isBrowserOnly && !mayBeGuess;
  };
  const describe = (list: Failure[]): string[] =>
    list
      .slice(0, MAX_SHOWN)
      .map(
        ({ error, parent, cause }) =>
          `${messageOf(error).replaceAll('\n', ' ')}${formatWay(parent, cause)}`,
      );
  return {
    bugs: describe(failures.filter(isBug)),
    doubts: describe(failures.filter((each) => !isBug(each))),
  };
}

/** One numbered line for each step, or each run of steps, and one for the cause that came last. */
export function formatWay(from: Visit | undefined, last: Cause): string {
  const lines = (from ? pathTo(from) : []).map(
    ({ cause, step }) => `${formatCause(cause)} → ${formatValue(step.to.value)}`,
  );
  const folded = fold(lines, (each, times) => `${times} times: ${each.join('; ')}`);
  return [...folded, formatCause(last)].map((line, index) => `\n  ${index + 1}. ${line}`).join('');
}
