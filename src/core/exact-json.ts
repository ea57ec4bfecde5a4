/** JSON from a peer: parsed within limits, and without rounding its 64-bit ids. */
import { HawserError } from './errors.ts';
import { parseJson } from './json.ts';

/** Parsed JSON can take thirty times the memory of its text, so a limit on bytes is not enough. */
const MAX_VALUES = 1_000_000;
const MAX_DEPTH = 1000;

/** Finds the end of the string at `start`. A regex would overflow the stack on many escapes. */
function endOfString(json: string, start: number): number {
  for (let end = start; (end = json.indexOf('"', end + 1)) !== -1;) {
    let backslashes = 0;
    while (json[end - 1 - backslashes] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}

function tooComplex(problem: string): HawserError {
  return new HawserError(
    'json_too_complex',
    `The JSON ${problem}, so it was not parsed.`,
    'Have the source send smaller events.',
  );
}

function checkLimits(json: string): void {
  // Short text cannot exceed the limits, nor can text that is not an array or an object.
  if (json.length <= MAX_DEPTH || !/^\s*[[{]/.test(json)) return;
  let depth = 0;
  let values = 0;
  for (let at = 0; at < json.length; at++) {
    switch (json[at]) {
      case '"':
        at = endOfString(json, at);
        break;
      case '[':
      case '{':
        if (++depth > MAX_DEPTH) throw tooComplex('is nested more than 1,000 deep');
        values += 1;
        break;
      case ']':
      case '}':
        depth -= 1;
        break;
      case ',':
        values += 1;
    }
    if (values > MAX_VALUES) throw tooComplex('has more than 1,000,000 values');
  }
}

/** Puts quotes around each number that `shouldQuote` picks, so that parsing keeps it as written. */
export function quoteNumbers(json: string, shouldQuote: (literal: string) => boolean): string {
  const stringOrNumber = /"|-?\d[\d.eE+-]*/g;
  const pieces: string[] = [];
  let copied = 0;
  for (let match; (match = stringOrNumber.exec(json));) {
    if (match[0] === '"') stringOrNumber.lastIndex = endOfString(json, match.index) + 1;
    else if (shouldQuote(match[0])) {
      pieces.push(json.slice(copied, match.index), match[0]);
      copied = stringOrNumber.lastIndex;
    }
  }
  pieces.push(json.slice(copied));
  return pieces.join('"');
}

/** `undefined` for anything that is not JSON. Past the limits it throws `json_too_complex`. */
export function parseLimitedJson(text: string): unknown {
  checkLimits(text);
  return parseJson(text);
}

function isUnsafeInteger(literal: string): boolean {
  return !/[.eE]/.test(literal) && !Number.isSafeInteger(Number(literal));
}

/** As `parseLimitedJson`, but an integer that a number would round is given as a string. */
export function parseExactJson(text: string): unknown {
  // The smallest unsafe integer has sixteen digits.
  if (!/\d{16}/.test(text)) return parseLimitedJson(text);
  // Adding quotes could make invalid JSON valid, so the original is parsed first.
  if (parseLimitedJson(text) === undefined) return undefined;
  return JSON.parse(quoteNumbers(text, isUnsafeInteger));
}
