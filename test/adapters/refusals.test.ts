import { inspect } from 'node:util';
import { discord } from 'hawser/adapters/discord';
import { slack } from 'hawser/adapters/slack';
import { telegram } from 'hawser/adapters/telegram';
import { expect, it } from 'vitest';
import { DISCORD_TOKEN } from '../support/discord-server.ts';
import { createUnstarted } from '../support/watched-bot.ts';

const TELEGRAM_TOKEN = '7:made-up-token';
const TEXT = 'private words';

const ADAPTERS = {
  telegram: (fetch) => telegram({ token: TELEGRAM_TOKEN, fetch }),
  discord: (fetch) => discord({ token: DISCORD_TOKEN, fetch }),
  slack: (fetch) => slack({ token: 'xoxb-made-up', appToken: 'xapp-made-up', fetch }),
};

/** An endpoint whose every request gets this answer. */
function answering(name: keyof typeof ADAPTERS, status: number, body: object) {
  return createUnstarted(ADAPTERS[name](async () => Response.json(body, { status })));
}

async function errorOfSend(...answer: Parameters<typeof answering>) {
  const { message } = await answering(...answer);
  const context = { cfg: {}, to: '1', text: TEXT, idempotencyKey: 'key' };
  return message.send.text(context).catch((error) => error);
}

it.each([
  [
    'telegram',
    { ok: false, error_code: 500, description: 'chat not found' },
    'Telegram answered 500 (chat not found).',
  ],
  ['discord', { code: 10003, message: 'Unknown' }, 'Discord answered 500 (Unknown).'],
] as const)('a 5xx from %s has no remedy, whatever its body says', async (name, body, message) => {
  expect((await errorOfSend(name, 500, body)).message).toBe(message);
});

it("a rate limit from Telegram can refuse the text's markup too", async () => {
  const body = { ok: false, error_code: 429, description: "can't parse entities" };
  expect(await errorOfSend('telegram', 429, body)).toMatchObject({
    retryable: true,
    retryAfterMs: 5000,
    markup: true,
  });
});

it.each([
  ['telegram', { ok: false, error_code: 400, description: `no /bot${TELEGRAM_TOKEN}/send` }],
  ['discord', { code: 50035, message: 'Invalid', content: TEXT, token: DISCORD_TOKEN }],
  ['slack', { ok: false, error: 'no_text', message: { text: TEXT }, token: 'xoxb-made-up' }],
] as const)('a refusal by %s carries neither the token nor the text', async (name, body) => {
  const error = await errorOfSend(name, 400, body);
  expect(error.code).toBe('message_rejected');
  expect(inspect(error, { depth: null })).not.toMatch(new RegExp(`made-up|${TEXT}`));
});

it('an upload to Slack with too many blocks is refused, not sent without its file', async () => {
  const { message } = await answering('slack', 200, { ok: true, ts: '1' });
  const context = { cfg: {}, to: 'C1', text: 'word '.repeat(40_000), idempotencyKey: 'key' };
  await expect(message.send.media!({ ...context, mediaUrl: 'data:,hi' })).rejects.toThrow(
    'Slack takes 50 blocks',
  );
});

it('a bad reference to a file on Discord is named by its first bad id', async () => {
  const { content } = await answering('discord', 200, {});
  const reference = { kind: 'media', media: { kind: 'file', value: 'nonsense' } } as const;
  const { signal } = new AbortController();
  expect(await content.resolve(reference, { signal } as never)).toMatchObject({
    message: expect.stringContaining('"nonsense" is not a Discord id'),
  });
});
