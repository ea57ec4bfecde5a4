import { InvalidArgumentError } from 'commander';

/** Parses an option that counts something. */
export function toWholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above zero.');
}
