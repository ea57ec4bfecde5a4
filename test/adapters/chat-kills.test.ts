import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { CHAT_NAMES, CHATS } from '../support/chats.ts';
import { root, startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { faults } from '../support/telegram-server.ts';

const HANDLER = `
import { invoice } from '${pathToFileURL(`${root}dist/adapters/telegram/index.js`).href}';
const TEA = { title: 'Tea', description: 'A pot', payload: '1', currency: 'XTR', prices: [{ label: 'Tea', amount: 5 }] };
export default function ({ text }, turn) {
  if (text === 'post') turn.reply({ markdown: '**one**', buttons: [[{ label: 'A', value: 'a' }]] }, { name: 'note' });
  if (text === 'edit') turn.edit('note', { markdown: '**two**' });
  if (text === 'react') turn.react('👍', 'note');
  if (text === 'delete') turn.delete('note');
  if (text === 'markdown') turn.reply({ markdown: '**three**' });
  if (text === 'invoice') turn.reply(invoice(TEA));
  if (text === 'upload') turn.reply({ text: 'file', files: [{ name: 'a.bin', bytes: Buffer.from([0, 255]) }] });
}
export const onEvent = (event, turn) => event.kind === 'undelivered' && turn.reply('parked');
`;

const showing = (words: string, more = {}) => ({ text: expect.stringContaining(words), ...more });

// All three platforms are in one process, so that each kill cuts a call on each.
test('a bot that is killed in each kind of call repeats no message, and makes every change', async () => {
  const chats = await Promise.all(CHAT_NAMES.map((name) => CHATS[name]()));
  const adapters = Object.fromEntries(chats.map(({ config }, n) => [CHAT_NAMES[n], config]));
  const config = { store: 'bot.db', handler: './bot.mjs', adapters };
  const cwd = tempFolder({ 'bot.mjs': HANDLER, 'hawser.json': JSON.stringify(config) });
  const [telegram, discord, slack] = chats.map(({ server }) => server);
  const inPrivate = () => telegram.shown().filter(({ chat }) => chat === '7');
  const { shown: inAnyChat } = chats[0];
  chats[0].shown = () => inAnyChat().filter((_, n) => telegram.shown()[n].chat !== '7');
  let bot;

  async function start() {
    bot = startHawser(['run', 'hawser.json'], { cwd });
    await bot.printed('"Running');
  }

  /** The call takes effect, and the bot dies without hearing so. */
  async function cut(text: string, call: string, hasArrived: (shown) => unknown) {
    for (const chat of chats) {
      chat.withhold(call);
      chat.post(text);
    }
    for (const chat of chats) await expect.poll(() => hasArrived(chat.shown())).toBeTruthy();
    await bot.kill('SIGKILL');
    await start();
  }

  await start();
  for (const chat of chats) chat.post('post');
  for (const chat of chats) await expect.poll(() => chat.shown()).toMatchObject([showing('one')]);
  // The first kill also cuts an invoice, in a private chat.
  telegram.fail('sendInvoice', faults.withholdAnswer);
  telegram.post('invoice');
  await expect.poll(inPrivate).toHaveLength(1);
  await cut('edit', 'edit', ([note]) => note.text.includes('two') && note.buttons.length === 0);
  await expect.poll(inPrivate).toHaveLength(2);
  await cut('react', 'react', ([note]) => note.reactions === 1);
  await cut('delete', 'delete', (shown) => shown.length === 0);
  await cut('markdown', 'post', (shown) => shown.length === 1);
  // Telegram's notice and Discord's repeat must be out before the next call is withheld.
  await expect.poll(() => chats[0].shown()).toHaveLength(2);
  await expect.poll(() => discord.callsTo(/^POST .*messages$/)).toHaveLength(3);
  await cut('upload', 'upload', (shown) => shown.some(({ files }) => files.length > 0));

  const [post, upload] = [showing('three'), showing('file', { files: [Buffer.from([0, 255])] })];
  await expect.poll(() => chats[0].shown()).toHaveLength(4);
  for (const chat of chats) chat.post('post');
  // Telegram cannot tell, so its sends are parked. Discord knows the nonce, and Slack's are read back.
  const expected = [
    [post, showing('parked'), upload, showing('parked')],
    [post, upload],
    [post, upload],
  ];
  for (const [n, chat] of chats.entries())
    await expect.poll(() => chat.shown()).toMatchObject([...expected[n], showing('one')]);
  expect(inPrivate()).toMatchObject([{ invoice: { title: 'Tea' } }, showing('parked')]);
  expect(telegram.paramsOf('sendInvoice')).toHaveLength(1);
  const repeats = [
    ['editMessageText', 'setMessageReaction', 'deleteMessage'].map((name) =>
      telegram.paramsOf(name),
    ),
    [/^PATCH/, /^PUT .*reactions/, /^DELETE/].map(discord.callsTo),
    [/chat\.update/, /reactions\.add/, /chat\.delete/].map(slack.callsTo),
  ];
  expect(repeats.flat().map(({ length }) => length)).toEqual(Array(9).fill(2));
}, 120_000);
