import type { TurnHandler } from 'hawser';
import { telegram } from 'hawser/adapters/telegram';
import { expect, it } from 'vitest';
import { deferred } from '../endpoint/harness.ts';
import { faults, startTelegram } from '../support/telegram-server.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const tea = { label: 'Tea', value: 'tea' };
const track = { label: 'Track', url: 'https://shop.example/1?a=b' };
const bytes = Buffer.from([0, 255, 13, 10, 128]);
const picture = { name: 'tea.png', bytes };

async function start(onMessage: TurnHandler) {
  const server = await startTelegram();
  const bot = await startWatchedBot(telegram(server.config), undefined, { onMessage });
  return { server, bot };
}

it.each([
  ['text', []],
  ['caption', [picture]],
])('a %s keeps its formatting through edits, which set and clear its buttons', async (_, files) => {
  const { server } = await start(({ kind, text }, turn) => {
    const buttons = [[tea, track]];
    if (text === 'menu') turn.reply({ markdown: '😀 **Pick**', files, buttons }, { name: 'menu' });
    else if (kind === 'press') turn.edit({ markdown: '_Ordered_', buttons: [[track]] });
    else if (text === 'clear') turn.edit('menu', { markdown: '_Ordered_' });
    else turn.delete('menu');
  });
  const italic = { text: 'Ordered', entities: [{ type: 'italic', offset: 0, length: 7 }] };
  server.post('menu');
  await expect.poll(server.shown).toMatchObject([
    {
      text: '😀 Pick',
      entities: [{ type: 'bold', offset: 3, length: 4 }],
      buttons: [[tea, track]],
      file: files[0],
    },
  ]);
  server.pressLabel('Tea');
  await expect.poll(server.shown).toMatchObject([{ ...italic, buttons: [[track]] }]);
  server.post('clear');
  await expect.poll(server.shown).toMatchObject([{ ...italic, buttons: [], file: files[0] }]);
  server.post('delete');
  await expect.poll(server.shown).toEqual([]);
});

it('a text, a caption and an edit whose entities are refused arrive plain, and mention nobody', async () => {
  const markdown = '**Hello** @alice';
  const { server } = await start((_message, turn) => {
    turn.reply({ markdown }, { name: 'first' });
    turn.reply({ markdown, files: [picture], buttons: [[tea]] });
    turn.edit('first', { markdown: '**Again** @alice', buttons: [[track]] });
  });
  const refused = faults.refuse(400, "Bad Request: entity URL 'x' is invalid: Wrong HTTP URL");
  for (const method of ['sendMessage', 'sendPhoto', 'editMessageText'])
    server.fail(method, refused);
  server.post('hello');
  const entities = [{ type: 'code', offset: 6, length: 6 }];
  await expect.poll(server.shown).toMatchObject([
    { text: 'Again @alice', entities, buttons: [[track]] },
    { text: 'Hello @alice', entities, buttons: [[tea]], file: { kind: 'photo' } },
  ]);
});

it('a file is shown by its type, which outranks the extension', async () => {
  const files = [
    { name: 'receipt.pdf', bytes },
    { name: 'note', type: 'audio/ogg', bytes },
    { ...picture, type: 'application/octet-stream' },
    { url: 'https://files.example/chart?id=1', type: 'image/png' },
    { url: 'https://files.example/a.mp3', type: 'audio/ogg; codecs=opus' },
    { url: 'https://files.example/a.mp3' },
  ];
  const { server } = await start((_message, turn) => {
    turn.reply({ files: files.slice(0, -1) });
    turn.reply({ files: files.slice(-1) });
  });
  server.post('hello');
  await expect
    .poll(() => server.shown().map(({ file }) => file))
    .toMatchObject([
      { kind: 'document', name: 'receipt.pdf', type: 'application/pdf', bytes },
      { kind: 'voice', bytes },
      { kind: 'document', name: 'tea.png' },
      { kind: 'photo', url: files[3].url },
      { kind: 'voice' },
      { kind: 'audio' },
    ]);
});

it('buttons that Telegram would refuse throw at the call', async () => {
  const wrong = [
    { label: 'Long', value: 'é'.repeat(33) },
    { label: 'Local', url: 'http://localhost:3000/order' },
  ];
  const { server } = await start((_message, turn) => {
    for (const button of [...wrong, { label: 'Fits', value: 'é'.repeat(32) }]) {
      try {
        turn.reply({ text: 'fine', buttons: [[tea], [button]] });
      } catch (error) {
        turn.reply((error as Error).message);
      }
    }
  });
  server.post('hello');
  await expect
    .poll(server.texts)
    .toEqual([expect.stringContaining('64 bytes'), expect.stringContaining('no dot'), 'fine']);
});

it('an edit, a reaction and a deletion are repeated when their answer is lost, and an upload is parked', async () => {
  const { server, bot } = await start((_message, turn) => {
    turn.reply('old', { name: 'kept' });
    turn.reply('oops', { name: 'gone' });
    turn.edit('kept', { markdown: '**new**', buttons: [[tea]] });
    turn.react('❤️');
    turn.react('custom:12', 'kept');
    turn.delete('gone');
    turn.reply({ files: [picture] });
    turn.reply('end');
  });
  const methods = ['editMessageText', 'setMessageReaction', 'deleteMessage', 'sendPhoto'];
  for (const method of methods) server.fail(method, faults.loseAnswer);
  const message = server.post('hello');
  await expect
    .poll(server.shown)
    .toMatchObject([{ text: 'new', buttons: [[tea]] }, { file: { bytes } }, { text: 'end' }]);
  expect(methods.map((method) => server.paramsOf(method).length)).toEqual([2, 3, 2, 1]);
  expect([message, server.sent[0]].map(server.reactionsTo)).toEqual([['❤'], ['12']]);
  expect([bot.reports('sender.parked').length, bot.reports('sender.failed')]).toEqual([1, []]);
});

it('a stream of Markdown has entities in its draft and in its end', async () => {
  const shown = deferred();
  async function* pieces() {
    yield '**one** and';
    await shown.promise;
    yield ' `two`';
  }
  const { server } = await start((_message, turn) => turn.stream(pieces(), { format: 'markdown' }));
  server.post('hello');
  const bold = { type: 'bold', offset: 0, length: 3 };
  await expect.poll(server.shown).toMatchObject([{ text: 'one and', entities: [bold] }]);
  shown.resolve();
  await expect
    .poll(server.shown)
    .toMatchObject([{ text: 'one and two', entities: [bold, { type: 'code', offset: 8 }] }]);
});
