// What the `hawser` command takes, as its own help lists it.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export interface Usage {
  /** As `<required>`, `[optional]` and `[many...]`. */
  arguments: string[];
  /** For each spelling of a flag, its value: none, any, or one of these choices. */
  flags: Record<string, boolean | string[]>;
}

/** The entries under a heading, each on one line. */
function entriesOf(help: string, heading: string) {
  const [, section = ''] = new RegExp(`^${heading}:\n(.*?)(?:\n\n|$(?!\n))`, 'ms').exec(help) ?? [];
  return section.replaceAll(/\n {3,}/g, ' ').match(/(?<=^ {2}).+/gm) ?? [];
}

function flagsOf(entry: string) {
  const [spelling] = entry.split('  ');
  const choices = /\(choices: ((?:"[^"]*"(?:, )?)+)/.exec(entry)?.[1]!.match(/(?<=")[\w-]+(?=")/g);
  const value = choices ?? /[<[]/.test(spelling!);
  return spelling!.match(/(?<=^|, )-[\w-]+/g)!.map((flag) => [flag, value]);
}

/** Every command and subcommand of the program `main`, by the words that name it. */
export async function readCommands(main: string, words: string[] = []) {
  const { stdout: help } = await promisify(execFile)(process.execPath, [main, ...words, '--help']);
  const usage: Usage = {
    arguments: help.split('\n')[0]!.match(/<.+?>|\[(?!options]|command]).+?]/g) ?? [],
    flags: Object.fromEntries(entriesOf(help, 'Options').flatMap(flagsOf)),
  };
  const commands: Record<string, Usage> = { [['hawser', ...words].join(' ')]: usage };
  for (const [name] of entriesOf(help, 'Commands').map((entry) => entry.split(' '))) {
    if (name !== 'help') Object.assign(commands, await readCommands(main, [...words, name!]));
  }
  return commands;
}

function argumentBreaks(was: string[], is: string[], command: string) {
  const required = (list: string[]) => list.filter((each) => each.startsWith('<')).length;
  const most = (list: string[]) => (list.at(-1)?.includes('...') ? Infinity : list.length);
  return required(is) > required(was) || most(is) < most(was)
    ? [`${command} takes ${is.join(' ')}, not ${was.join(' ')}`]
    : [];
}

export function findCommandBreaks(released: Record<string, Usage>, current: Record<string, Usage>) {
  return Object.entries(released).flatMap(([command, was]) => {
    const is = current[command];
    if (!is) return [`${command} is gone`];
    const flags = Object.entries(was.flags).flatMap(([flag, before]) => {
      const after = is.flags[flag];
      if (after === undefined) return [`${command} ${flag} is gone`];
      const takesAll = Array.isArray(after)
        ? Array.isArray(before) && before.every((choice) => after.includes(choice))
        : after === Boolean(before);
      return takesAll ? [] : [`${command} ${flag} takes other values`];
    });
    return [...argumentBreaks(was.arguments, is.arguments, command), ...flags];
  });
}
