import { Option, type Command } from 'commander';
import { OptionsError } from '../../core/options.ts';
import type { LetterFilter, Operator } from '../../inspector/operator/index.ts';
import type { Letter, LetterRef } from '../../inspector/operator/letter.ts';
import { counted, span } from '../../inspector/operator/words.ts';
import { jsonLines, jsonOption, printJson, printLines } from '../operate/output.ts';
import { printTable, shorten } from '../operate/output.ts';
import { configArgument, endpointOption, operate } from '../operate/session.ts';
import { toWholeNumber } from '../whole-number.ts';

type Options = LetterFilter & { json?: boolean; all?: boolean; limit: number };

const HEADS = ['ID', 'ENDPOINT', 'WAY', 'CONVERSATION', 'AGE', 'REASON', 'TEXT', 'ERROR'];
/** Each batch is one commit, short enough not to hold up a running bot. */
const BATCH = 500;

function filterOf({ endpoint, direction, conversation, reason }: Options): LetterFilter {
  return { endpoint, direction, conversation, reason };
}

async function list(operator: Operator, options: Options): Promise<void> {
  const letters: Omit<Letter, 'payload' | 'progress'>[] = [];
  let hasMore = false;
  for await (const { payload: _, progress: __, ...letter } of operator.letters(filterOf(options))) {
    hasMore = letters.length === options.limit;
    if (hasMore) break;
    letters.push(letter);
  }
  if (options.json) printJson(letters);
  else if (letters.length === 0) printLines('No dead or parked messages were found.');
  else {
    printTable(
      HEADS,
      letters.map(({ id, endpoint, direction, conversation, failedAt, reason, text, error }) => [
        id,
        endpoint,
        direction,
        conversation,
        span(Date.now() - failedAt!),
        reason,
        text && shorten(text, 40),
        error && shorten(error, 80),
      ]),
    );
  }
  if (hasMore) console.error(`These are the first ${letters.length}. Raise --limit for more.`);
}

async function findOne(operator: Operator, id: string, filter: LetterFilter): Promise<Letter> {
  const found: Letter[] = [];
  for await (const letter of operator.letters({ ...filter, id })) found.push(letter);
  if (found.length === 1) return found[0]!;
  const places = found.map(({ endpoint, direction }) => `${endpoint} (${direction})`).join(', ');
  throw new OptionsError(
    found.length === 0
      ? `No dead or parked message has the id "${id}". "hawser dead list" shows the ids.`
      : `The id "${id}" is in ${places}. Choose with --endpoint or --direction.`,
  );
}

async function show(operator: Operator, id: string, options: Options): Promise<void> {
  const letter = await findOne(operator, id, filterOf(options));
  if (options.json) return printJson(letter);
  const { payload, progress, receivedAt, failedAt, ...facts } = letter;
  const times = {
    received: new Date(receivedAt).toISOString(),
    failed: new Date(failedAt!).toISOString(),
  };
  for (const [name, value] of Object.entries({ ...facts, ...times })) {
    if (value !== undefined) printLines(`${name.padEnd(13)} ${value}`);
  }
  for (const [name, value] of Object.entries({ progress, payload })) {
    if (value === undefined) continue;
    printLines('', `${name}:`);
    for (const line of jsonLines(value)) printLines(line);
  }
}

/** All are found before any is changed, so a mistyped id changes nothing. */
async function choose(operator: Operator, ids: string[], options: Options): Promise<LetterRef[]> {
  if (ids.length > 0 === Boolean(options.all)) {
    throw new OptionsError('Give either the ids from "hawser dead list", or --all.');
  }
  const chosen: LetterRef[] = [];
  const add = ({ endpoint, direction, id }: Letter): number =>
    chosen.push({ endpoint, direction, id });
  for (const id of new Set(ids)) add(await findOne(operator, id, filterOf(options)));
  if (options.all) for await (const letter of operator.letters(filterOf(options))) add(letter);
  return chosen;
}

async function mend(
  action: 'retry' | 'discard',
  operator: Operator,
  ids: string[],
  options: Options,
): Promise<void> {
  const chosen = await choose(operator, ids, options);
  const changed: LetterRef[] = [];
  for (let start = 0; start < chosen.length; start += BATCH) {
    const batch = chosen.slice(start, start + BATCH);
    const results = await Promise.all(batch.map((letter) => operator[action](letter)));
    changed.push(...batch.filter((_, index) => results[index]));
  }
  if (options.json) return printJson(changed);
  const count = counted(changed.length, 'message');
  if (action === 'discard') return printLines(`Discarded ${count}.`);
  const isStopped = (await operator.status()).bot === 'stopped';
  printLines(`Queued ${count} again.${isStopped ? ' No bot is running; start one.' : ''}`);
}

export function define(dead: Command): void {
  function subcommand(name: string, summary: string): Command {
    return dead
      .command(name)
      .description(summary)
      .addArgument(configArgument())
      .addOption(endpointOption())
      .addOption(new Option('--direction <way>', 'only messages or sends').choices(['in', 'out']))
      .option('--conversation <id>', 'only this conversation')
      .option('--reason <reason>', 'only this reason, such as parked')
      .addOption(jsonOption());
  }

  subcommand('list', 'list dead and parked messages')
    .option('--limit <count>', 'the most to list', toWholeNumber, 100)
    .action((file: string, options: Options) =>
      operate(file, ({ operator }) => list(operator, options)),
    );
  subcommand('show', 'show one in full')
    .argument('<id>')
    .action((file: string, id: string, options: Options) =>
      operate(file, ({ operator }) => show(operator, id, options)),
    );
  for (const [action, summary] of [
    ['retry', 'queue them again; a parked send may then arrive twice'],
    ['discard', 'erase them for good'],
  ] as const) {
    subcommand(action, summary)
      .argument('[ids...]')
      .option('--all', 'every one that the other options allow')
      .action((file: string, ids: string[], options: Options) =>
        operate(file, ({ operator }) => mend(action, operator, ids, options)),
      );
  }
}
