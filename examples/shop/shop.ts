// A tea shop that runs unchanged on Telegram, Discord and Slack: npx hawser run hawser.yaml
import { createRouter, escapeMarkdown, type Conversation } from 'hawser';

const MINUTE_MS = 60_000;
const NEWSDESK = { endpoint: 'local~default', id: 'newsdesk' };
const TEAS = ['Assam', 'Sencha'].map((tea) => ({ label: tea, value: `buy:${tea}` }));
const SIZES = ['100 g', '500 g'].map((size) => ({ label: size, value: size }));

export interface Customer {
  orders: string[];
}

function readerKey({ endpoint, id }: Conversation): string {
  return `readers/${endpoint.id}/${id}`;
}

export default createRouter<Customer>()
  .command('start', (_, turn) => turn.reply({ markdown: '**Pick a tea**', buttons: [TEAS] }))
  .press(/^buy:(Assam|Sencha)$/, (press, turn, [, tea]) => {
    turn.edit({ markdown: `You picked **${tea}**.` });
    const form = { choices: SIZES, from: press.author?.id, timeoutMs: 10 * MINUTE_MS, data: tea };
    turn.ask('size', 'How much?', form);
  })
  .on('answer', 'size', ({ timedOut, value, data: tea }, turn) => {
    if (timedOut) return turn.edit('size', 'This form has expired. Ask for the menu again.');
    const orders = [...(turn.state?.orders ?? []), `${value} of ${tea}`];
    turn.state = { orders };
    const track = { label: 'Track', url: `https://shop.example/orders/${orders.length}` };
    turn.edit('size', { markdown: `Ordered **${orders.at(-1)}**.`, buttons: [[track]] });
    turn.schedule('follow-up', { inMs: 60 * MINUTE_MS, data: tea });
  })
  .on('timer', 'follow-up', ({ data: tea }, turn) => turn.reply(`How is the ${tea}?`))

  .command('orders', (_, turn) => {
    const bytes = Buffer.from(['order', ...(turn.state?.orders ?? [])].join('\n'));
    turn.reply({ text: 'Your orders', files: [{ name: 'orders.csv', bytes }] });
  })
  .message(
    ({ attachments }) => attachments[0]?.kind === 'image',
    async ({ attachments }, turn) => {
      const photo = Buffer.from(await turn.download(attachments[0]!)).toString('base64');
      const label = `<h1>A gift of tea</h1><img src="data:image/*;base64,${photo}">`;
      turn.react('👍');
      turn.reply({
        text: 'Your gift label',
        files: [{ name: 'label.html', bytes: Buffer.from(label) }],
      });
    },
  )

  .command('subscribe', ({ conversation }, turn) => {
    turn.shared.set(readerKey(conversation), conversation);
    turn.dispatch(NEWSDESK, { name: 'open' });
    turn.reply('You will get the tea of the day at nine.');
  })
  .command('unsubscribe', ({ conversation }, turn) => {
    turn.shared.delete(readerKey(conversation));
    turn.reply('No more news.');
  })
  .on('app', 'open', (_, turn) => turn.schedule('news', { cron: '0 9 * * *', timeZone: 'UTC' }))
  .on('timer', 'news', async ({ dueAt }, turn) => {
    const tea = TEAS[new Date(dueAt).getUTCDate() % TEAS.length]!;
    const news = { markdown: `The tea of the day is **${tea.label}**.`, buttons: [[tea]] };
    for (const { value } of await turn.shared.list<Conversation>({ prefix: 'readers/' }))
      turn.sendTo(value, news, { priority: 'low' });
  })

  .on('join', ({ member, isMe }, turn) => {
    const name = escapeMarkdown(member.displayName ?? 'friend');
    if (!isMe) turn.reply({ markdown: `Welcome, **${name}**! Tea?`, buttons: [TEAS] });
  })
  .message(
    ({ mentionsMe }) => mentionsMe,
    (_, turn) => turn.reply('Try /start, or send a photo for a gift label.'),
  );
