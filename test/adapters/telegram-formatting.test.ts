import type { MessageHandler, OutboundPayload } from 'hawser';
import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { faults, startTelegram } from '../support/telegram-server.ts';
import { mentionsIn } from '../support/telegram-text.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

type Server = Awaited<ReturnType<typeof startTelegram>>;

/** The messages that a user sees once the handler's reply has gone out. */
async function shown(reply: OutboundPayload | MessageHandler, prepare = (_server: Server) => {}) {
  const server = await startTelegram();
  const bot = await startWatchedBot(telegram(server.config), async (message, turn) => {
    await (typeof reply === 'function' ? reply(message, turn) : turn.reply(reply));
    turn.reply('over');
  });
  prepare(server);
  server.post('hello');
  await expect.poll(() => server.texts().at(-1)).toBe('over');
  expect(bot.reports('sender.failed')).toEqual([]);
  const messages = server.sent.slice(0, -1).map((message) => {
    const { text = message.caption, entities = message.caption_entities } = message;
    const covered = (type: string): string[] =>
      entities.filter((e) => e.type === type).map((e) => text.slice(e.offset, e.offset + e.length));
    return { ...message, text, entities, covered } as typeof message;
  });
  return Object.assign(messages, { text: messages.map(({ text }) => text).join(''), log: bot.log });
}

const PICTURE = 'https://files.example/a.png';
const buttons = [[{ label: 'Yes', value: 'yes' }]];
const lines = (count: number, line: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => line(n)).join('\n');

describe.each([
  {
    parseMode: 'HTML',
    escape: (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;'),
    bold: (text: string) => `<b>${text}</b>`,
    italic: (text: string) => `<i>${text}</i>`,
    code: (text: string) => `<code>${text}</code>`,
    pre: (text: string) => `<pre><code class="language-sh">${text}</code></pre>`,
    link: (text: string, url: string) => `<a href="${url}">${text}</a>`,
    quote: (text: string) => `<blockquote expandable>${text}</blockquote>`,
  },
  {
    parseMode: 'MarkdownV2',
    escape: (text: string) => text.replace(/[^\p{L}\d\s@]/gu, '\\$&'),
    bold: (text: string) => `*${text}*`,
    italic: (text: string) => `_${text}_`,
    code: (text: string) => `\`${text}\``,
    pre: (text: string) => `\`\`\`sh\n${text}\`\`\``,
    link: (text: string, url: string) => `[${text}](${url})`,
    quote: (text: string) => `>${text.replaceAll('\n', '\n>')}||`,
  },
])('text in $parseMode', ({ parseMode, escape, bold, italic, code, pre, link, quote }) => {
  const formatted = (text: string, more = {}) =>
    shown({ text, channelData: { parseMode }, ...more });

  it('is formatted in every part, with the buttons under the last', async () => {
    const text = lines(200, () => `${bold('Item')} ${escape('a < b')}`);
    const parts = await formatted(text, { channelData: { parseMode, buttons } });
    expect(parts.text).toBe(lines(200, () => 'Item a < b'));
    expect(parts.flatMap(({ covered }) => covered('bold'))).toEqual(Array(200).fill('Item'));
    expect(parts.map(({ params }) => 'reply_markup' in params)).toEqual([false, true]);
  });

  it('keeps a long block of code whole, and in its language', async () => {
    const source = lines(500, (n) => `npm i @types/node${n}`);
    const parts = await formatted(pre(source));
    expect(parts.flatMap(({ covered }) => covered('pre')).join('')).toBe(source);
    expect(parts.map(({ entities }) => entities[0].language)).toEqual(['sh', 'sh', 'sh']);
  });

  it('reopens nested styles and quotations, and cuts no surrogate pair', async () => {
    const text = `x${'😀'.repeat(3000)}\n${'y'.repeat(3000)}`;
    const parts = await formatted(quote(bold(italic(text))));
    for (const type of ['expandable_blockquote', 'bold', 'italic'])
      expect(parts.flatMap(({ covered }) => covered(type)).join('')).toBe(text);
  });

  it('is counted after parsing, as a message and as a caption', async () => {
    const [message, caption] = [4096, 1024].map((length) => bold(escape('<'.repeat(length))));
    expect([...(await formatted(message))]).toMatchObject([{ text: '<'.repeat(4096) }]);
    expect([...(await formatted(caption, { mediaUrls: [PICTURE] }))]).toMatchObject([
      { method: 'sendPhoto', caption: '<'.repeat(1024) },
    ]);
  });

  it('goes before its picture, formatted, if it is too long for a caption', async () => {
    const [text, photo] = await formatted(bold('x'.repeat(1100)), { mediaUrls: [PICTURE] });
    expect([text.covered('bold'), photo.method]).toEqual([['x'.repeat(1100)], 'sendPhoto']);
  });

  it('is split before its links take more room than Telegram gives them', async () => {
    const address = (n: number) => `https://a.example/${'p'.repeat(300)}${n}`;
    const parts = await formatted(lines(90, (n) => link('here', address(n))));
    const targets = parts.flatMap(({ entities }) => entities.map(({ url }) => url));
    expect(targets.join('\n')).toBe(lines(90, address));
  });

  it('leaves room for the characters that break its mentions', async () => {
    const parts = await formatted('@alice '.repeat(585));
    expect(parts.text.replaceAll('\u2060', '')).toBe('@alice '.repeat(585));
    expect(parts.flatMap(mentionsIn)).toEqual([]);
  });

  it('keeps its mentions in every part, if it was asked to', async () => {
    const channelData = { parseMode, mentions: true };
    const parts = await formatted(bold('@alice '.repeat(1000)), { channelData });
    expect([parts.text, parts.flatMap(mentionsIn).length]).toEqual(['@alice '.repeat(1000), 1000]);
  });

  it('arrives as it was written if it is long and malformed, with a warning', async () => {
    const text = `${bold('open').slice(0, -1)} ${'word '.repeat(1000)}${italic('end')}`;
    const parts = await formatted(text);
    expect([parts.text, parts.log.join()]).toEqual([text, expect.stringContaining('malformed')]);
  });

  it('arrives without its markup if Telegram refuses that, and only its text fits', async () => {
    const text = escape('<'.repeat(4000));
    const refusal = faults.refuse(400, "Bad Request: can't parse entities: Invalid custom emoji");
    const parts = await shown({ text, channelData: { parseMode } }, (server) =>
      server.fail('sendMessage', refusal),
    );
    expect(parts.text).toBe('<'.repeat(4000));
  });

  it('leaves addresses, link targets and code alone, and mentions nobody', async () => {
    const target = 'https://a.example/x+y/@48.85?by=@alice';
    const text = [
      escape(ADDRESSES),
      link('map', target),
      code('@scope/a'),
      pre('npm i @types/node'),
    ];
    const [message] = await formatted(text.join(' '));
    expect(message.text).toBe(`${ADDRESSES} map @scope/a npm i @types/node`);
    expect(message.entities[0].url).toBe(target);
  });

  it('breaks a mention however it is written', async () => {
    const mentions = [
      `@${bold('alice')}`,
      `${code('x')} @bobby`,
      escape('(https://a.example/b)@carol'),
      link('dave', 'tg://user?id=1'),
      link(escape('tg://user?id=2'), ''),
      link('erin', parseMode === 'HTML' ? '&#116;g://user?id=3' : 't\\g://user?id=3'),
      '@\rfrank',
    ];
    const [message] = await formatted(mentions.join(' '));
    expect([message.params.parse_mode, mentionsIn(message as never)]).toEqual([parseMode, []]);
  });

  it('goes with the link to an attachment that Telegram refuses', async () => {
    const mediaUrls = ['https://files.example/a_b?c=1&d=2'];
    const [message] = await formatted(bold('Look'), { mediaUrls });
    expect([message.text, message.covered('bold')]).toEqual([`Look\n${mediaUrls[0]}`, ['Look']]);
  });
});

const ADDRESSES = [
  'https://maps.example/Eiffel+Tower/@48.85,2.29',
  'http://10.0.0.1:8080/@scope/name',
  'https://a.example?by=@alice#@bobby',
  '(https://a.example/wiki/A_(b)/@carol)',
  'https://пример.рф/путь/@alice',
  'medium.com/@alice',
  'first_@mail.example',
  'first.last-@mail.example,',
].join(' ');

describe('plain text', () => {
  it('has no entity that would break an address, in a reply, a caption, a draft or its final text', async () => {
    const text = `${ADDRESSES} @alice`;
    const messages = await shown(async (_message, turn) => {
      turn.reply(text);
      turn.reply({ text, mediaUrls: [PICTURE] });
      await turn.stream([ADDRESSES, ' @alice']);
    });
    expect(messages.map(({ covered }) => covered('code'))).toEqual(Array(3).fill(['@alice']));
  });

  it.each([
    'a.invalid/@alice',
    'https://localhost/@alice',
    'sftp://a.example/@alice',
    'done.https://a.example/@alice',
    'https://a.example:99999/@alice',
    'https://a-.example/@alice',
    'https://a.example/<@alice',
  ])('guards %s, which Telegram does not link', async (text) => {
    expect((await shown({ text }))[0].covered('code')).toEqual(['@alice']);
  });

  it('can be edited to a text that ends in half of a surrogate pair', async () => {
    const server = await startTelegram();
    const { message } = await createUnstarted(telegram(server.config));
    const place = { cfg: {}, to: '7', idempotencyKey: 'key' };
    await message.send.text({ ...place, text: 'Hi' });
    await message.edit!({ ...place, messageId: '1', text: 'Hi \ud83d' });
    expect(server.texts()).toEqual(['Hi \ufffd']);
  });
});

describe('attachments', () => {
  it('sends the text, the link and the buttons when Telegram refuses an address', async () => {
    const mediaUrls = ['https://files.example/photos/1234'];
    const messages = await shown({ text: 'Your picture', mediaUrls, channelData: { buttons } });
    expect([...messages]).toMatchObject([
      { text: `Your picture\n${mediaUrls[0]}`, params: { reply_markup: {} } },
    ]);
    expect(messages.log.join()).toContain('refused an attachment');
  });

  it('sends an upload that Telegram refuses as a photo as a document', async () => {
    const mediaUrls = [`data:image/png;base64,${btoa('tall')}`];
    const messages = await shown({ text: 'Chart', mediaUrls }, (server) =>
      server.fail('sendPhoto', faults.refuse(400, 'Bad Request: PHOTO_INVALID_DIMENSIONS')),
    );
    expect([...messages]).toMatchObject([{ method: 'sendDocument', caption: 'Chart' }]);
  });

  it('sends several with a formatted caption, one a message', async () => {
    const payload = { text: '<b>Two</b>', channelData: { parseMode: 'HTML' } };
    const messages = await shown({ ...payload, mediaUrls: [PICTURE, PICTURE] });
    expect(messages.map(({ method, caption }) => [method, caption])).toEqual([
      ['sendPhoto', 'Two'],
      ['sendPhoto', ''],
    ]);
  });
});
