import { text as readText } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { DispatchedEvent } from '../../actors/runtime/outside/types.ts';
import type { DispatchResult } from '../../actors/turns/result.ts';
import { codeOf, messageOf } from '../../core/errors.ts';
import { parseExactJson } from '../../core/exact-json.ts';
import { OptionsError } from '../../core/options.ts';
import { explainDelay } from '../../inspector/operator/explain.ts';
import type { Operator } from '../../inspector/operator/index.ts';
import { createKeys } from '../../messages/keys.ts';
import { CONFIG, JSON_OUTPUT, KIND, THREAD, toWholeNumber } from '../args.ts';
import { printJson, printLines, printState } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';
import { findTarget, type Target, type TargetOptions } from '../operate/target.ts';

interface Options extends TargetOptions {
  data?: string;
  id?: string;
  waitMs?: number;
  json?: boolean;
}

async function readData(given: string | undefined): Promise<unknown> {
  if (given === undefined) return undefined;
  const data = parseExactJson(given === '-' ? await readText(process.stdin) : given);
  if (data !== undefined) return data;
  throw new OptionsError(`--data is not JSON. Quote it for the shell, as in '{"order":7}'.`);
}

/** The runtime's errors name its own call, which means nothing in a shell. */
function rethrow(error: unknown): never {
  const remedy = codeOf(error) === 'dead_letter' ? '\n"hawser dead list" shows it.' : '';
  throw new Error(messageOf(error).replace(/^runtime\.dispatch: /, '') + remedy);
}

async function delayOf(operator: Operator, { endpoint }: Target): Promise<string> {
  return explainDelay(await operator.status(), [{ endpoint, direction: 'in' }]);
}

async function waitForTurn(
  operator: Operator,
  target: Target,
  event: DispatchedEvent,
  waitMs: number,
): Promise<DispatchResult> {
  try {
    return await target.calls.dispatch(target.address, event, { waitMs });
  } catch (error) {
    if (codeOf(error) !== 'timeout') rethrow(error);
    const problem = `The event's turn did not end within ${waitMs} ms.`;
    const remedy = `The event stays stored. To wait for it again, give --id ${event.id}`;
    throw new Error(`${problem}${await delayOf(operator, target)} ${remedy}`);
  }
}

function printResult({ state, replies }: DispatchResult): void {
  printState(state);
  printLines('', replies.length > 0 ? 'replies:' : 'replies: none');
  for (const reply of replies) {
    const { text, ...rest } = reply;
    const isPlain = text !== undefined && Object.keys(rest).length === 0;
    printLines(`  ${isPlain ? text : JSON.stringify(reply)}`);
  }
}

async function dispatch(
  session: Session,
  conversation: string,
  name: string,
  options: Options,
): Promise<void> {
  const { operator } = session;
  const event = { name, data: await readData(options.data), id: options.id ?? createKeys()() };
  const target = await findTarget(session, conversation, options);
  const { endpoint, lane, address, calls } = target;
  if (options.waitMs !== undefined) {
    const result = await waitForTurn(operator, target, event, options.waitMs);
    return (options.json ? printJson : printResult)(result);
  }

  const { id, status } = await calls.dispatch(address, event).catch(rethrow);
  const duplicate = status === 'duplicate';
  if (options.json) {
    const { bot } = await operator.status();
    return printJson({ id, endpoint, conversation: lane, duplicate, bot });
  }
  if (duplicate) return printLines(`${id} is already on record. Nothing was added.`);
  printLines(`Queued ${id} for ${lane} on ${endpoint}.${await delayOf(operator, target)}`);
}

export function define(command: Command): void {
  command
    .addArgument(CONFIG)
    .argument('<conversation>', 'its id, such as help or private:42')
    .argument('<name>', 'the name of the event, which onEvent receives')
    .option('-e, --endpoint <id>', 'its endpoint, if there are several')
    .addOption(KIND)
    .addOption(THREAD)
    .option('--data <json>', "the event's data; as -, stdin")
    .option('--id <id>', 'an id of your own; a second event with it adds nothing')
    .option(
      '--wait-ms <ms>',
      'wait this long for its turn, and print the state and replies',
      toWholeNumber,
    )
    .addOption(JSON_OUTPUT)
    .action(operate(dispatch));
}
