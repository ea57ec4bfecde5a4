#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { messageOf } from '../core/errors.ts';
import { redact } from '../core/secrets.ts';
import { exit, printable } from './terminal.ts';

/** A command's module gives it its arguments, options and action. */
type Load = () => Promise<{ define(command: Command): void }>;

const commands: [name: string, summary: string, load: Load][] = [
  ['init', 'write the config and handler of a new bot', () => import('./commands/init.ts')],
  ['run', 'run a bot from a YAML or JSON config', () => import('./commands/run.ts')],
  ['status', "show a bot's endpoints and backlog", () => import('./commands/status.ts')],
  ['why', 'explain what a conversation waits for', () => import('./commands/why.ts')],
  [
    'show',
    "print a conversation's state, timers and questions",
    () => import('./commands/show.ts'),
  ],
  ['dead', 'list, show, retry or discard dead letters', () => import('./commands/dead.ts')],
  ['send', 'queue a message for a bot to send', () => import('./commands/send.ts')],
  ['dispatch', 'give a conversation an event', () => import('./commands/dispatch.ts')],
  ['forget', 'erase a conversation and its threads', () => import('./commands/forget.ts')],
  ['migrate', 'prepare a PostgreSQL store, or move to one', () => import('./commands/migrate.ts')],
  ['tail', 'print the frames of a WebSocket or SSE stream', () => import('./commands/tail.ts')],
  ['paths', 'write a vitest file for an XState machine', () => import('./commands/paths.ts')],
  ['chart', 'draw or export any XState machine', () => import('./commands/chart.ts')],
];

const program = new Command('hawser')
  .description('Connections that stay up, with a durable inbox and outbox.')
  .version(createRequire(import.meta.url)('../../package.json').version)
  .showHelpAfterError('Add --help for usage.');

try {
  for (const [name, summary, load] of commands) {
    const command = program.command(name).description(summary);
    // The name comes first, or second after `help`. No other command's code is loaded.
    if (process.argv.slice(2, 4).includes(name)) (await load()).define(command);
  }
  await program.parseAsync();
} catch (error) {
  console.error(`hawser: ${redact(messageOf(error)).split('\n').map(printable).join('\n')}`);
  await exit(1);
}
