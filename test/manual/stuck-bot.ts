// A bot with a turn that never ends, a message behind it, and a reply that the platform puts off.
// When its input ends it answers one more message, which no earlier backup can hold.
import { once } from 'node:events';
import { PlatformMessageRejectedError } from 'hawser';
import { postgresStore } from 'hawser/postgres';
import { sqliteStore } from 'hawser/sqlite';
import { startFixtureBot } from '../stores/fixture-bot.ts';

const url = process.env.DATABASE_URL;
const bot = await startFixtureBot({
  store: url ? postgresStore({ url, leaseMs: 2000 }) : sqliteStore({ path: 'bot.db' }),
  // Time stands still in the past, so no wait ends here, and all have ended for the next bot.
  clock: { now: () => Date.UTC(2025, 0, 1), setTimeout, clearTimeout },
  beforeTurn(text) {
    console.log(`handling ${text}`);
    return text === 'claimed' && new Promise(() => {});
  },
  beforeSend(text) {
    if (text === '#1 unsent') throw new PlatformMessageRejectedError('Busy.', { retryable: true });
  },
});
for (const text of ['answered', 'claimed', 'pending']) await bot.say('busy', text);
await bot.say('slow', 'unsent');

await once(process.stdin.resume(), 'end');
await bot.say('other', 'later');
console.log('stored later');
