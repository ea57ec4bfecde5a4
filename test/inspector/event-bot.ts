import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PermanentError, type RuntimeOptions } from 'hawser';
import { createOperator } from 'hawser/inspector';
import { postgresStore } from 'hawser/postgres';
import { describe, expect } from 'vitest';
import { describeWithPostgres } from '../support/postgres.ts';
import { startChatBot } from './harness.ts';

export const ENDPOINT = 'chat~default';
export const HOUR = 3_600_000;
export const CHOICES = [
  { label: 'Yes', value: 'yes' },
  { label: 'No', value: 'no' },
];

type Shared = () => { url: string; schema: string };

/** By its name, an event sets timers, asks, fails, writes its data to a shared key, or is counted. */
export const onEvent: RuntimeOptions['onEvent'] = (event, turn) => {
  if (event.kind !== 'app') return;
  const { name, data } = event;
  if (name === 'boom') throw new PermanentError('No such order');
  if (name === 'plan') {
    turn.schedule(data ?? 'remind', { inMs: HOUR });
    turn.schedule('digest', { cron: '0 9 29 2 *', timeZone: 'Europe/Berlin' });
    turn.ask('approve', 'Go?', { choices: CHOICES, timeoutMs: 2 * HOUR, from: 'ann' });
    turn.ask('later', 'When?', { choices: [{ label: data ?? 'Now', value: 'now' }] });
  }
  if (name === 'share') turn.shared.set(data, 'kept');
  if (name === 'count') turn.reply('Counted');
  turn.state = { count: (turn.state?.count ?? 0) + 1, data };
};

/** A chat bot with that `onEvent`. `command` runs a command on its config, as in `command('dead list')`. */
export async function startEventBot(shared?: Shared, options: Partial<RuntimeOptions> = {}) {
  const store = shared?.();
  const bot = await startChatBot({
    onEvent,
    ...options,
    ...(store && { store: postgresStore(store) }),
  });
  const adapters = { chat: { module: join(import.meta.dirname, 'chat.mjs'), ...bot.config } };
  writeFileSync(
    bot.file,
    JSON.stringify({ store: store ?? 'bot.db', handler: 'bot.mjs', adapters }),
  );
  const at = (id: string, more = {}) => ({ endpoint: ENDPOINT, id, ...more });
  const operator = createOperator(bot.runtime.store);
  await expect.poll(async () => (await operator.status()).endpoints[0]?.state).toBe('open');
  return {
    ...bot,
    at,
    operator,
    command: (name: string, ...args: string[]) => bot.hawser(...name.split(' '), bot.file, ...args),
    /** Resolves once the event's turn has committed. */
    tell: (address: ReturnType<typeof at>, name: string, data?: unknown) =>
      bot.runtime.dispatch(address, { name, data }, { waitMs: 20_000 }),
  };
}

export function onBothStores(title: string, suite: (shared?: Shared) => void) {
  describe(`${title}, on SQLite`, () => suite());
  describeWithPostgres(`${title}, on PostgreSQL`, (server) => suite(() => server.fresh()));
}
