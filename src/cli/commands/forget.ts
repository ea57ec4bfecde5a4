import type { Command } from 'commander';
import { messageOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import { MAX_LANE_DEPTH } from '../../core/queue.ts';
import { pluralize } from '../../inspector/operator/format.ts';
import { CONFIG, JSON_OUTPUT, KIND, THREAD } from '../args.ts';
import { printJson, printLines } from '../operate/output.ts';
import { operate, type Session } from '../operate/session.ts';
import { findTarget, type Holdings, type TargetOptions } from '../operate/target.ts';

interface Options extends TargetOptions {
  sharedPrefix?: string;
  scrub?: boolean;
  json?: boolean;
}

function describe({ state, timers, questions, queued, dead }: Holdings): string {
  const atLeast = queued >= MAX_LANE_DEPTH ? 'at least ' : '';
  const parts = [
    state && 'its state',
    timers > 0 && pluralize(timers, 'timer'),
    questions > 0 && pluralize(questions, 'open question'),
    queued > 0 && `${atLeast}${pluralize(queued, 'queued event')}`,
    dead > 0 && pluralize(dead, 'dead letter'),
  ].filter(Boolean);
  return parts.length > 0
    ? `Erased ${parts.join(', ')}.`
    : 'It had no state, timer, open question, queued event or dead letter. Check its name.';
}

function whatRemains({ sharedPrefix, scrub }: Options, isSqlite: boolean): string[] {
  return [
    'its id and those of its messages, so that a redelivery is still dropped',
    sharedPrefix === undefined ? 'all shared data (see --shared-prefix)' : 'other shared data',
    'what the bot has passed to other conversations',
    'your own tables, your backups and logs, and the chat on the platform',
    ...(isSqlite && !scrub ? ["the erased bytes in the store's files (see --scrub)"] : []),
    ...(isSqlite
      ? []
      : ["the erased bytes in PostgreSQL's own files, which --scrub does not reach"]),
  ];
}

async function forget(session: Session, name: string, options: Options): Promise<void> {
  const { store } = session;
  const { sharedPrefix, scrub = false } = options;
  if (sharedPrefix === '')
    throw new OptionsError('--shared-prefix is empty, which would erase all shared data.');
  const target = await findTarget(session, name, options);
  const { endpoint, lane: conversation, isStoreEmpty } = target;
  const erased = await target.readHoldings();
  const isSqlite = store.sharing === undefined;
  const remains = whatRemains(options, isSqlite);
  if (!isStoreEmpty) await target.calls.forget(target.address, { sharedPrefix });
  const scrubbed = scrub && isSqlite && !isStoreEmpty;
  if (scrubbed) {
    await store.scrub().catch((error: unknown) => {
      throw new Error(`${conversation} is erased, but the scrub failed. ${messageOf(error)}`);
    });
  }

  if (options.json)
    return printJson({ endpoint, conversation, erased, sharedPrefix, scrubbed, remains });
  if (isStoreEmpty) return printLines('The store is empty or does not exist. Nothing was erased.');
  printLines(
    `Forgot ${conversation} on ${endpoint}, with any threads and unsent replies.`,
    describe(erased),
    ...(sharedPrefix ? [`Erased any shared keys that begin with "${sharedPrefix}".`] : []),
    ...(scrubbed ? ["Rewrote the store's files without what was erased."] : []),
    'What remains:',
    ...remains.map((line) => `  ${line}`),
  );
}

export function define(command: Command): void {
  command
    .addArgument(CONFIG)
    .argument('<conversation>', 'its id, such as help, private:42 or general/7')
    .option('-e, --endpoint <id>', 'its endpoint, if there are several')
    .addOption(KIND)
    .addOption(THREAD)
    .option('--shared-prefix <prefix>', 'also erase the shared keys that begin with this')
    .option('--scrub', 'then rewrite a SQLite store, so that its files hold none of it')
    .addOption(JSON_OUTPUT)
    .action(operate(forget));
}
