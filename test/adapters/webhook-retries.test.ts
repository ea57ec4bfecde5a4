import { webhook } from 'hawser/adapters/webhook';
import { sendDurableMessageBatch } from 'hawser/channels';
import { createSteppingClock } from 'hawser/testing';
import { createWebhookMount } from 'hawser/transports';
import { expect, it, onTestFinished } from 'vitest';
import { startSender, stepUntil } from '../channels/harness.ts';
import { serve } from '../support/http.ts';
import { post, SECRET, signers } from '../support/signers.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

const DAY_MS = 86_400_000;
/** Never called: each test gives its own fetch. */
const URL = 'http://127.0.0.1/hook';

/** Sends one message on a stepping clock. `answer` is given the number of the request. */
async function startSending(answer: (count: number) => Response, sending = {}) {
  const clock = createSteppingClock();
  const start = clock.now();
  const times: number[] = [];
  const fetch = async () => answer(times.push(clock.now() - start));
  const send = { url: URL, secret: SECRET, fetch };
  const bot = await startWatchedBot(webhook({ send }), undefined, { clock, sending });
  onTestFinished(() => stepUntil(clock, bot.runtime.stop()));
  const batch = { runtime: bot.runtime, channel: 'webhook', to: 'x', payloads: [{ text: 'hi' }] };
  await sendDurableMessageBatch(batch);
  return { bot, clock, times };
}

it.each([503, 500, 413, 403])('waits as long as a %i asks, and warns', async (status) => {
  const headers = { 'retry-after': '600' };
  const { bot, clock, times } = await startSending(
    (count) => new Response(null, count <= 2 ? { status, headers } : {}),
    { maxAttempts: 1 },
  );
  await clock.advance(1_200_000);
  expect(times).toEqual([0, 600_000, 1_200_000]);
  expect(bot.reports('sender.sent')).toHaveLength(1);
  expect(bot.log.join()).toContain(`answered HTTP ${status}`);
});

it('does not spin on a Retry-After of zero, and warns after a minute of them', async () => {
  const { bot, clock, times } = await startSending(
    () => new Response(null, { status: 429, headers: { 'retry-after': '0' } }),
  );
  await clock.advance(58_000);
  expect([times.length, bot.log.join().includes('HTTP 429')]).toEqual([59, false]);
  await clock.advance(2000);
  expect(bot.log.filter((line) => line.includes('HTTP 429'))).toHaveLength(1);
});

it.each([404, 503])('spends attempts on a %i with a Retry-After of zero', async (status) => {
  const answer = () => new Response(null, { status, headers: { 'retry-after': '0' } });
  const { bot, clock } = await startSending(answer, { maxAttempts: 2 });
  await clock.advance(10_000);
  expect(bot.reports('sender.failed')).toHaveLength(1);
});

it('waits a day at most, whatever Retry-After says', async () => {
  const headers = { 'retry-after': '1798700000' };
  const { bot, clock } = await startSending(() => new Response(null, { status: 503, headers }));
  expect(bot.reports('sender.waiting')).toMatchObject([{ dueAt: clock.now() + DAY_MS }]);
});

it('takes a 200 for an answer, whatever the encoding of its body', async () => {
  const { bot } = await startSending(
    () => new Response('', { headers: { 'content-encoding': 'x' } }),
  );
  expect(bot.reports('sender.sent')).toHaveLength(1);
});

it('retries for more than a day by default', async () => {
  // A whole runtime has many more timers to step through than a sender alone.
  const fetch = async () => new Response(null, { status: 502 });
  const { message } = await createUnstarted(webhook({ send: { url: URL, secret: SECRET, fetch } }));
  const { clock, send, outbox } = await startSender({ adapter: { ...message, id: 'chat' } });
  await send('hi', { deliveryIntentId: 'hi' });
  await clock.advance(DAY_MS);
  expect(await outbox.find({ id: 'hi' })).toMatchObject({ state: 'pending', attempts: 153 });
});

it('retries only as often as the application says', async () => {
  const sending = { maxAttempts: 8 };
  const { bot, clock, times } = await startSending(
    () => new Response(null, { status: 502 }),
    sending,
  );
  await clock.advance(300_000);
  expect([times.length, bot.reports('sender.failed').length]).toEqual([8, 1]);
});

it.each([
  [{}, 204, [{ event: undefined }]],
  [{ lane: 'customer' }, 413, []],
])('with %j, answers a body too deep to parse with %i', async (config, status, raws) => {
  const mount = createWebhookMount();
  const { url } = await serve(mount.node);
  const bot = await startWatchedBot(webhook({ mount, secret: SECRET, ...config }));
  const body = '['.repeat(2000) + ']'.repeat(2000);
  expect((await post(url, body, await signers.standard(body))).status).toBe(status);
  await expect.poll(() => bot.heard.map(({ raw }) => raw)).toEqual(raws);
});
