import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Router } from 'hawser';
import { invoice, telegram } from 'hawser/adapters/telegram';
import { sqliteStore } from 'hawser/sqlite';
import { expect, it } from 'vitest';
import { deferred } from '../endpoint/harness.ts';
import { root } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { faults, GROUP, PROVIDER_TOKEN, startTelegram } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const details = {
  title: 'Tea',
  description: 'A pot',
  payload: 'order-1',
  currency: 'EUR',
  prices: [{ label: 'Tea', amount: 450 }],
};

async function programInManual(): Promise<Router> {
  const page = readFileSync(`${root}docs/platforms/telegram.md`, 'utf8');
  const folder = tempFolder({ 'payments.ts': /```ts payments\.ts\n(.*?)```/s.exec(page)![1] });
  return (await import(join(folder, 'payments.ts'))).default;
}

it("the manual's shop takes a payment while the buyer's chat is busy, and declines one when sold out", async () => {
  const server = await startTelegram();
  const busy = deferred();
  const shop = (await programInManual())
    .message('slow', () => busy.promise)
    .message('close', (_message, turn) => {
      turn.shared.set('sold-out/tea', true);
      turn.reply('Closed');
    });
  await startWatchedBot(telegram(server.config), undefined, shop.handlers);
  server.post('/buy');
  server.post('slow');
  await expect
    .poll(server.shown)
    .toMatchObject([{ invoice: { description: 'A pot of green tea', total_amount: 50 } }]);
  expect(await server.pay()).toMatchObject({ ok: true });
  busy.resolve();
  server.post('close');
  await expect
    .poll(() => server.shown().slice(1))
    .toMatchObject([{ chat: '7', text: 'Thank you. Your tea is on its way.' }, { text: 'Closed' }]);
  expect(await server.pay()).toMatchObject({ ok: false, error_message: 'Sold out.' });
});

it("an invoice whose answer is lost is parked, and its provider's token is neither stored nor shown", async () => {
  const server = await startTelegram();
  const path = join(tempFolder(), 'bot.db');
  const bot = await startWatchedBot(
    telegram({ ...server.config, providerToken: PROVIDER_TOKEN }),
    (_message, turn) => turn.reply(invoice(details)),
    { store: sqliteStore({ path }) },
  );
  server.fail('sendInvoice', faults.loseAnswer, faults.refuse(400, `Bad ${PROVIDER_TOKEN}`));
  server.post('one');
  server.post('two');
  await expect.poll(() => bot.reports('sender.failed').length).toBe(1);
  expect(bot.reports('sender.parked')).toHaveLength(1);
  expect(server.sent).toMatchObject([{ params: { ...details, provider_token: PROVIDER_TOKEN } }]);
  await bot.runtime.stop();
  const stored = readFileSync(path, 'latin1');
  expect(stored).toContain('order-1');
  expect(stored + bot.output()).not.toContain('made-up');
});

it('an invoice that nobody could pay fails, with the remedy', async () => {
  const server = await startTelegram();
  const stars = invoice({ ...details, currency: 'XTR' });
  const buttons = [[{ label: 'No', value: 'no' }]];
  const replies = [invoice(details), stars, { ...stars, buttons }, stars];
  const bot = await startWatchedBot(
    telegram({ ...server.config, updates: ['message', 'callback_query'] }),
    ({ text }, turn) => turn.reply(replies[Number(text)]),
  );
  for (const text of '012') server.post(text);
  server.post('3', { chat: GROUP, message_id: 0, ephemeral_message_id: 1 });
  await expect.poll(() => bot.reports('sender.failed').length).toBe(4);
  const said = bot.reports('sender.failed').map(({ error }) => error.message);
  for (const remedy of ['providerToken', 'Add pre_checkout_query', 'no files or', 'ephemeral'])
    expect(said.join()).toContain(remedy);
  expect(server.paramsOf('sendInvoice')).toEqual([]);
});

it('nothing that is meant for one user is posted for everyone', async () => {
  const server = await startTelegram();
  const channelData = { ephemeral: true };
  const stars = invoice({ ...details, currency: 'XTR' });
  const bot = await startWatchedBot(telegram(server.config), (_message, turn) => {
    turn.reply({ text: 'secret '.repeat(1000), channelData });
    turn.reply({ ...stars, channelData: { ...stars.channelData, ...channelData } });
    expect(() => turn.reply({ text: 'Which?', poll: {}, channelData })).toThrow('ephemeral');
  });
  server.post('go', { chat: GROUP });
  await expect
    .poll(() => bot.reports('sender.failed').map(({ error }) => error.message))
    .toEqual(Array(2).fill(expect.stringContaining('channelData.ephemeral')));
  expect(server.sent).toEqual([]);
});

it.each([
  [{ title: 'x'.repeat(33) }, '1 to 32'],
  [{ description: '' }, '1 to 255'],
  [{ payload: 'é'.repeat(65) }, '128 bytes'],
  [{ currency: 'euro' }, 'such as EUR'],
  [{ prices: [{ label: 'Tea', amount: 4.5 }] }, 'such as cents'],
  [{ currency: 'XTR', prices: [...details.prices, ...details.prices] }, 'exactly one'],
  [{ provider_token: 'secret' }, 'provider_token'],
  [{ need_emial: true }, 'need_email'],
])('invoice throws at %j', (fault, rule) => {
  expect(() => invoice({ ...details, ...fault })).toThrow(rule);
});
