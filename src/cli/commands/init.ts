import { existsSync, lstatSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import type { Starter } from '../../adapter-kit/starter.ts';
import { HawserError, messageOf } from '../../core/errors.ts';
import { OptionsError, suggest } from '../../core/options.ts';
import { bundledPlatforms, PLATFORMS } from '../config/bundled.ts';

const CONFIG_FILE = 'hawser.yaml';

function configText(platform: string, { options }: Starter, handlerFile: string): string {
  return `# yaml-language-server: $schema=node_modules/hawser/hawser.schema.json
store: bot.db
handler: ./${handlerFile}
adapters:
  ${platform}:
${options.map((line) => `    ${line}\n`).join('')}`;
}

const TYPESCRIPT_HEAD = `import type { Message, Turn } from 'hawser';

/** Runs for each message, in order within its conversation. If it throws, it is tried again. */
export default async function onMessage(message: Message, turn: Turn<{ count: number }>) {`;

const JAVASCRIPT_HEAD = `/**
 * Runs for each message, in order within its conversation. If it throws, it is tried again.
 *
 * @param {import('hawser').Message} message
 * @param {import('hawser').Turn<{ count: number }>} turn
 */
export default async function onMessage(message, turn) {`;

const REPLY = 'turn.reply(`#${count}: ${message.text}`); // committed with the state';
const PRINT = 'console.log({ count, text: message.text }); // can be repeated after a crash';

function handlerText({ replies }: Starter, typescript: boolean): string {
  return `${typescript ? TYPESCRIPT_HEAD : JAVASCRIPT_HEAD}
  const count = (turn.state?.count ?? 0) + 1;
  turn.state = { count }; // JSON, per conversation
  ${replies ? REPLY : PRINT}
}
`;
}

function findPlatform(name: string | undefined): string {
  if (name === undefined) {
    throw new OptionsError(
      `Name a platform, as in "hawser init ntfy". Use one of: ${PLATFORMS.join(', ')}.`,
    );
  }
  if (Object.hasOwn(bundledPlatforms, name)) return name;
  throw new OptionsError(`There is no platform "${name}". ${suggest(name, PLATFORMS)}`);
}

function writeNew(files: Record<string, string>): void {
  // Unlike existsSync, this sees a broken symbolic link.
  const taken = Object.keys(files).filter((name) => lstatSync(name, { throwIfNoEntry: false }));
  if (taken.length > 0) {
    throw new HawserError(
      'file_exists',
      `This folder already has ${taken.join(' and ')}, so nothing was written.`,
      'Use another folder, or move what is in the way.',
    );
  }
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(name, text, { flag: 'wx' });
  } catch (error) {
    throw new HawserError(
      'file_unwritable',
      `Cannot write here: ${messageOf(error)}.`,
      'Use a folder that you can write to.',
    );
  }
}

/** Where Hawser is not installed, npx would go to a registry for whatever has that name. */
function thisCommand(): string {
  return existsSync('node_modules/.bin/hawser') ? 'npx hawser' : `node "${process.argv[1]}"`;
}

function instructions({ before, variables, after }: Starter): (readonly string[])[] {
  const width = Math.max(...Object.keys(variables).map((name) => name.length));
  return [
    ...(before ? [before] : []),
    [
      'Set in the environment:',
      ...Object.entries(variables).map(([name, source]) => `  ${name.padEnd(width)}  ${source}`),
    ],
    ['Start the bot:', `  ${thisCommand()} run ${CONFIG_FILE}`],
    after,
  ];
}

async function init(name: string | undefined, { typescript = false }): Promise<void> {
  const platform = findPlatform(name?.toLowerCase());
  const { adapter, starter } = await bundledPlatforms[platform]!();
  // These extensions mean an ES module, whatever package.json says.
  const handlerFile = typescript ? 'bot.mts' : 'bot.mjs';
  writeNew({
    [CONFIG_FILE]: configText(adapter.id, starter, handlerFile),
    [handlerFile]: handlerText(starter, typescript),
  });
  const paragraphs = [[`Wrote ${CONFIG_FILE} and ${handlerFile}.`], ...instructions(starter)];
  console.log('%s', paragraphs.map((lines) => lines.join('\n')).join('\n\n'));
}

export function define(command: Command): void {
  command
    .usage('[options] <platform>')
    .argument('[platform]', PLATFORMS.join(', '))
    .option('--typescript', 'write the handler in TypeScript, not JavaScript')
    .action(init);
}
