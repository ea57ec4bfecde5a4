// The shop, with payment in Telegram's Stars. Make this the `handler` of the config.
import { createRouter } from 'hawser';
import { invoice, isTelegram } from 'hawser/adapters/telegram';
import shop, { type Customer } from './shop.ts';

export default createRouter<Customer>()
  .command('pay', (_, turn) => {
    const order = turn.state?.orders.at(-1);
    if (!order) return turn.reply('Order something first.');
    const prices = [{ label: order, amount: 50 }];
    turn.reply(
      invoice({ title: 'Tea', description: order, payload: order, currency: 'XTR', prices }),
    );
  })
  // Telegram gives this ten seconds, so it has a conversation of its own, which nothing holds up.
  .on('platform', 'pre_checkout_query', async (event, turn) => {
    if (!isTelegram(event) || !isTelegram(turn)) return;
    const answer = { pre_checkout_query_id: event.raw.pre_checkout_query!.id, ok: true };
    await turn.step('accept', () => turn.client.call('answerPreCheckoutQuery', answer));
  })
  .on('platform', 'successful_payment', (event, turn) => {
    if (isTelegram(event))
      turn.reply(`Paid for ${event.raw.message?.successful_payment?.invoice_payload}.`);
  })
  .use(shop);
