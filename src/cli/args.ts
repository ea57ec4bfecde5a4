/** The arguments and options that several commands share. */
import { Argument, InvalidArgumentError, Option } from 'commander';

/** Parses an option that counts something. */
export function toWholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a whole number above zero.');
}

export const CONFIG = new Argument('<config>', "the bot's YAML or JSON config, or its .db file");
export const ENDPOINT = new Option(
  '-e, --endpoint <id>',
  'only this endpoint, such as ntfy~support',
);
export const KIND = new Option('--kind <kind>', 'the kind of conversation').choices([
  'channel',
  'group',
  'private',
]);
export const THREAD = new Option('--thread <id>', 'a thread in the conversation');
export const JSON_OUTPUT = new Option('--json', 'print JSON instead of words');
export const SKIP = new Option('--skip <count>', 'leave out this many from the start').argParser(
  (text) => (text === '0' ? 0 : toWholeNumber(text)),
);
