import { Option, type Command } from 'commander';
import { OptionsError } from '../../core/options.ts';
import {
  toRef,
  wasMerged,
  withFirstsOfBursts,
  type Chosen,
} from '../../inspector/operator/bursts.ts';
import { countLetters, latestLetters } from '../../inspector/operator/dead-letters.ts';
import type { Letter, LetterFilter, LetterRef } from '../../inspector/operator/dead-letters.ts';
import { explainDelay } from '../../inspector/operator/explain.ts';
import { pluralize, formatDuration } from '../../inspector/operator/format.ts';
import type { Operator } from '../../inspector/operator/index.ts';
import type { QueueInfo } from '../../inspector/operator/queues.ts';
import { CONFIG, ENDPOINT, JSON_OUTPUT, SKIP, toWholeNumber } from '../args.ts';
import { jsonLines, printJson, printLines } from '../operate/output.ts';
import { printJsonList, printRange, printTable, shorten } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';
import { printable } from '../terminal.ts';

interface Options extends LetterFilter {
  json?: boolean;
  all?: boolean;
  newest?: boolean;
  skip?: number;
  limit: number;
}

type Action = 'retry' | 'discard';

const COLUMNS = ['ID', 'ENDPOINT', 'WAY', 'CONVERSATION', 'KIND', 'AGE', 'REASON', 'TEXT', 'ERROR'];
/** Each batch is one commit, short enough not to hold up a running bot. */
const BATCH_SIZE = 500;
const MAX_TEXT = 40;
const MAX_ERROR = 80;

function filterOf({ endpoint, direction, conversation, reason, search }: Options): LetterFilter {
  return { endpoint, direction, conversation, reason, search };
}

/** Yields the letters one at a time, since each may be large. */
async function* readLetters(
  operator: Operator,
  queues: QueueInfo[],
  options: Options,
): AsyncGenerator<Letter> {
  const { skip = 0, limit, newest } = options;
  if (newest) {
    for (const info of await latestLetters(queues, filterOf(options), { skip, limit })) {
      const letter = await operator.letter(info);
      if (letter) yield letter;
    }
    return;
  }
  let seen = 0;
  for await (const letter of operator.letters(filterOf(options))) {
    if (++seen > skip + limit) return;
    if (seen > skip) yield letter;
  }
}

async function* withoutPayloads(letters: AsyncIterable<Letter>): AsyncGenerator<object> {
  for await (const { payload: _, progress: __, ...letter } of letters) yield letter;
}

/** Resolves to the number of rows. */
async function printLetters(letters: AsyncIterable<Letter>): Promise<number> {
  const rows = [];
  let isCut = false;
  for await (const letter of letters) {
    const { id, endpoint, direction, conversation, kind, failedAt, reason } = letter;
    const whole = letter.text ?? letter.summary;
    const text = whole && shorten(whole, MAX_TEXT);
    const error = letter.error && shorten(letter.error, MAX_ERROR);
    isCut ||= text !== whole || error !== letter.error;
    const age = formatDuration(Date.now() - failedAt!);
    rows.push([id, endpoint, direction, conversation, kind, age, reason, text, error]);
  }
  if (rows.length > 0) printTable(COLUMNS, rows);
  else printLines('No dead or parked messages were found.');
  if (isCut) console.error('(+n) counts the characters left out. "hawser dead show" has them.');
  return rows.length;
}

async function list({ operator }: Session, options: Options): Promise<void> {
  const { queues } = await operator.view(filterOf(options));
  const letters = readLetters(operator, queues, options);
  const shown = await (options.json
    ? printJsonList(withoutPayloads(letters))
    : printLetters(letters));
  const total = Math.max(shown, await countLetters(queues, filterOf(options)));
  printRange(options.skip ?? 0, shown, total);
}

async function findOne(operator: Operator, id: string, filter: LetterFilter): Promise<Letter> {
  const found: Letter[] = [];
  for await (const letter of operator.letters({ ...filter, id })) found.push(letter);
  if (found.length === 1) return found[0]!;
  const queues = found.map(({ endpoint, direction }) => `${endpoint} (${direction})`).join(', ');
  throw new OptionsError(
    found.length === 0
      ? `No dead or parked message has the id "${id}". "hawser dead list" shows the ids.`
      : `The id "${id}" is in ${queues}. Choose with --endpoint or --direction.`,
  );
}

async function show({ operator }: Session, id: string, options: Options): Promise<void> {
  const letter = await findOne(operator, id, filterOf(options));
  if (options.json) return printJson(letter);
  const { payload, progress, receivedAt, failedAt, ...fields } = letter;
  const times = {
    received: new Date(receivedAt).toISOString(),
    failed: new Date(failedAt!).toISOString(),
  };
  for (const [name, value] of Object.entries({ ...fields, ...times })) {
    if (value !== undefined) printLines(`${name.padEnd(13)} ${value}`);
  }
  for (const [name, value] of Object.entries({ progress, payload })) {
    if (value === undefined) continue;
    printLines('', `${name}:`);
    for (const line of jsonLines(value)) printLines(line);
  }
}

/** Whether the turn of a burst's first message has completed the message with this id. */
async function isMerged(operator: Operator, id: string, options: Options): Promise<boolean> {
  const { queues } = await operator.view(filterOf(options));
  const found = await Promise.all(queues.map(({ rows }) => rows.find({ id })));
  const rows = found.filter((row) => row !== undefined);
  return rows.length > 0 && rows.every(wasMerged);
}

/** All are found before any is changed, so a mistyped id changes nothing. */
async function choose(
  action: Action,
  operator: Operator,
  ids: string[],
  options: Options,
): Promise<Chosen[]> {
  if (ids.length > 0 === Boolean(options.all)) {
    throw new OptionsError('Give either the ids from "hawser dead list", or --all.');
  }
  const chosen: Chosen[] = [];
  const add = (letter: Letter): number =>
    chosen.push({ ...toRef(letter), conversation: letter.conversation, attempts: letter.attempts });
  for (const id of new Set(ids)) {
    try {
      add(await findOne(operator, id, filterOf(options)));
    } catch (error) {
      if (action === 'discard' || !(await isMerged(operator, id, options))) throw error;
      console.error(printable(`${id} has been handled with the first message of its burst.`));
    }
  }
  if (options.all) for await (const letter of operator.letters(filterOf(options))) add(letter);
  return chosen;
}

async function applyAction(
  action: Action,
  { operator }: Session,
  ids: string[],
  options: Options,
): Promise<void> {
  const named = await choose(action, operator, ids, options);
  const chosen = action === 'retry' ? await withFirstsOfBursts(operator, named) : named.map(toRef);
  const changed: LetterRef[] = [];
  for (let start = 0; start < chosen.length; start += BATCH_SIZE) {
    const batch = chosen.slice(start, start + BATCH_SIZE);
    const results = await Promise.all(batch.map((letter) => operator[action](letter)));
    changed.push(...batch.filter((_, index) => results[index]));
  }
  if (options.json) return printJson(changed);
  const count = pluralize(changed.length, 'message');
  if (action === 'discard') return printLines(`Discarded ${count}.`);
  printLines(`Queued ${count} again.${explainDelay(await operator.status(), changed)}`);
}

export function define(dead: Command): void {
  function subcommand(name: string, summary: string): Command {
    return dead
      .command(name)
      .description(summary)
      .addArgument(CONFIG)
      .addOption(ENDPOINT)
      .addOption(
        new Option('--direction <way>', 'only the inbox or the outbox').choices(['in', 'out']),
      )
      .option('--conversation <id>', 'only this conversation')
      .option('--reason <reason>', 'only this reason, such as parked')
      .option('--search <text>', 'only those whose id, error or content holds this text')
      .addOption(JSON_OUTPUT);
  }

  subcommand('list', 'list dead and parked messages')
    .option('--limit <count>', 'the most to list', toWholeNumber, 100)
    .addOption(SKIP)
    .option('--newest', 'begin with the last to be set aside')
    .action(operate(list));
  subcommand('show', 'show one in full').argument('<id>').action(operate(show));
  for (const [action, summary] of [
    ['retry', 'queue them again; a parked send may then arrive twice'],
    ['discard', 'erase them for good'],
  ] as const) {
    subcommand(action, summary)
      .argument('[ids...]')
      .option('--all', 'every one that the other options allow')
      .action(operate(applyAction.bind(undefined, action)));
  }
}
