import { discord } from 'hawser/adapters/discord';
import { createMessageTool } from 'hawser/channels';
import { createSteppingClock } from 'hawser/testing';
import { describe, expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { startChatBot } from '../support/chat-bot.ts';
import { CHANNEL, startDiscord } from '../support/discord-server.ts';
import { proxyPage } from '../support/fake-api.ts';

const POST = /^POST .*\/messages$/;
const OTHER_CHANNEL = '600000000000000002';

async function connected(options = {}, config = {}) {
  const server = await startDiscord();
  const bot = await startChatBot(discord({ ...server.config, ...config }), options);
  const place = { cfg: {}, to: CHANNEL };
  let sends = 0;
  const context = (more = {}) => ({
    ...place,
    text: 'text',
    idempotencyKey: `k${++sends}`,
    ...more,
  });
  return { server, bot, place, context };
}

it('tells Discord the name and version of the package', async () => {
  const { server, bot, context } = await connected();
  await bot.sender.send!.text!(context());
  const [{ headers }] = server.callsTo(POST);
  expect(headers['user-agent']).toBe(`DiscordBot (${manifest.name}, ${manifest.version})`);
});

describe('a send to Discord whose outcome is unknown', () => {
  it.each([
    ['a lost answer', 'lose', 'Got no answer from Discord'],
    ['a lost request', 'swallow', 'Got no answer from Discord'],
    ["a proxy's error page", proxyPage(502), 'Check baseUrl, and any proxy'],
    ["a proxy's login page", proxyPage(200), 'Check baseUrl, and any proxy'],
  ] as const)('is posted once after %s', async (_cause, fault, advice) => {
    const { server, bot } = await connected();
    server.fail(POST, fault);
    server.say('one');
    await expect.poll(() => bot.reported('sender.sent').length).toBe(1);
    expect(server.texts()).toEqual(['re: one']);
    expect(bot.reported('sender.retrying')).toEqual([expect.stringContaining(advice)]);
  });

  it('is neither repeated nor failed when someone has deleted the first', async () => {
    const { server, bot, place, context } = await connected();
    const send = context();
    const { receipt } = await bot.sender.send!.text!(send);
    await bot.sender.delete!({ ...place, messageId: receipt!.primaryPlatformMessageId! });
    expect(await bot.sender.send!.text!(send)).toEqual({ outcome: 'not_sent' });
    expect(server.texts()).toEqual([]);
  });

  it('is parked, not repeated, once the nonce is too old to trust', async () => {
    const { server, bot } = await connected({}, { nonceWindowMs: 0 });
    server.fail(POST, 'lose');
    server.say('one');
    await expect.poll(() => bot.reported('sender.parked').length).toBe(1);
    expect(server.callsTo(POST)).toHaveLength(1);
  });
});

describe("Discord's rate limits", () => {
  it('are kept from the headers, without a 429 or a spent attempt', async () => {
    const { server } = await connected({ sending: { maxAttempts: 1 } });
    server.rate = { limit: 2, windowMs: 400 };
    const texts = ['a', 'b', 'c', 'd', 'e'];
    for (const text of texts) server.say(text);
    await expect.poll(server.texts).toEqual(texts.map((text) => `re: ${text}`));
    expect(server.tooMany).toBe(0);
  });

  it('are waited out in full after a 429', async () => {
    const { server } = await connected({ sending: { maxAttempts: 1 } });
    server.fail(POST, {
      status: 429,
      body: { message: 'Slow.', retry_after: 0.35, global: false },
    });
    server.say('one');
    await expect.poll(server.texts).toEqual(['re: one']);
    const [first, second] = server.callsTo(POST);
    expect(second!.at - first!.at).toBeGreaterThanOrEqual(350);
  });

  it('hold back no post for a limit on edits', async () => {
    const { server, bot } = await connected({
      stopTimeoutMs: 100,
      async onMessage(_message, turn) {
        async function* words() {
          yield 'draft';
          await expect.poll(server.texts).toEqual(['draft']);
          yield ' grown';
          await new Promise((resolve) => turn.signal.addEventListener('abort', resolve));
        }
        await turn.stream(words());
      },
    });
    server.fail(/^PATCH/, { status: 429, body: { retry_after: 600, global: false } });
    server.say('go');
    await expect.poll(() => server.callsTo(/^PATCH/).length).toBe(1);
    const { execute } = createMessageTool({ runtime: bot.runtime });
    for (const message of ['one', 'two'])
      await execute({ action: 'send', target: CHANNEL, message });
    expect(server.texts()).toEqual(['draft', 'one', 'two']);
  });

  it('are not drawn out when the wall clock is stepped back', async () => {
    const clock = createSteppingClock();
    let stepMs = 0;
    const { server, bot, context } = await connected({
      clock: { ...clock, now: () => clock.now() + stepMs },
    });
    server.fail(POST, { status: 429, body: { retry_after: 2, global: false } });
    await expect(bot.sender.send.text(context())).rejects.toMatchObject({ retryAfterMs: 2000 });
    stepMs = -3_600_000;
    await clock.advance(2000);
    await bot.sender.send.text(context());
    expect(server.texts()).toEqual(['text']);
  });

  it('hold back one channel, or everything if global', async () => {
    const { server, bot, context } = await connected();
    const send = (to: string) => bot.sender.send.text(context({ to }));
    server.rate = { limit: 1, windowMs: 600_000 };
    await send(CHANNEL);
    await expect(send(CHANNEL)).rejects.toMatchObject({
      scope: 'destination',
      message: expect.stringContaining('Try again in'),
    });
    await send(OTHER_CHANNEL);
    server.fail(POST, { status: 429, body: { retry_after: 600, global: true } });
    for (const to of ['3', '4']) await expect(send(to)).rejects.toMatchObject({ scope: 'account' });
    expect(server.callsTo(POST)).toHaveLength(3);
  });
});

describe('what is sent to Discord', () => {
  it('fails at once for a missing permission, with the remedy', async () => {
    const { server, bot } = await connected();
    server.fail(POST, { status: 403, body: { code: 50013, message: 'Missing Permissions' } });
    server.say('one');
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining("Give the bot's role")]);
    expect(server.callsTo(POST)).toHaveLength(1);
  });

  it('is split at 2,000 characters', async () => {
    const { server } = await connected();
    const text = '😀 word '.repeat(600);
    server.say(text);
    await expect.poll(() => server.texts().join('')).toBe(`re: ${text}`);
    expect(server.texts()).toHaveLength(3);
  });

  it('notifies nobody, in a post or an edit, unless asked to', async () => {
    const { server, bot, place, context } = await connected();
    const { receipt } = await bot.sender.send.text(context({ text: '@everyone' }));
    await bot.sender.edit!({ ...place, messageId: receipt!.platformMessageIds[0]!, text: '@here' });
    await bot.sender.send.payload!(
      context({ text: 'hi <@1>', payload: { channelData: { mentions: true } } }),
    );
    expect(server.texts()).toEqual(['@here', 'hi <@1>']);
    expect(server.pings).toEqual(['hi <@1>']);
  });

  it('can be reacted to, announced by typing, and deleted twice', async () => {
    const { server, bot, place, context } = await connected();
    const { receipt } = await bot.sender.send.text(context());
    const message = { ...place, messageId: receipt!.platformMessageIds[0]! };
    for (const emoji of ['#️⃣', '<:party:42>'])
      await bot.sender.actions!.react!({ ...message, emoji });
    await bot.sender.actions!.typing!(place);
    await bot.sender.delete!(message);
    await bot.sender.delete!(message);
    expect(server.reactions).toEqual([`${message.messageId} #️⃣`, `${message.messageId} party:42`]);
    expect([server.callsTo(/typing/).length, server.texts()]).toEqual([1, []]);
  });

  it('uploads bytes, and leaves web addresses for Discord to show', async () => {
    const { server, bot, context } = await connected();
    const [image, report] = [`${server.url}/a.png`, `${server.url}/b%20c.pdf`];
    const mediaUrls = ['data:text/plain;name=notes.txt;base64,aGk=', image, report];
    await bot.sender.send.payload!(context({ payload: { mediaUrls, channelData: {} } }));
    expect(server.posts()).toMatchObject([
      {
        attachments: [{ filename: 'notes.txt', size: 2 }],
        embeds: [{ image: { url: image } }, { title: 'b c.pdf', url: report }],
      },
    ]);
    expect(server.callsTo(/png|pdf/)).toEqual([]);
  });

  it.each([
    ['addresses', (n: number, base: string) => `${base}/${n}.png`, 'embeds'],
    ['uploads', (n: number) => `data:image/png;name=${n}.png;base64,aGk=`, 'attachments'],
  ])('takes two messages for 11 pictures, as %s', async (_kind, address, field) => {
    const { server, bot } = await connected({
      onMessage(_message, turn) {
        const mediaUrls = Array.from({ length: 11 }, (_, n) => address(n, server.url));
        turn.reply({
          text: 'All',
          mediaUrls,
          channelData: { buttons: [[{ label: 'a', value: 'a' }]] },
        });
      },
    });
    server.say('go');
    await expect
      .poll(() => [...bot.reported('sender.sent'), ...bot.reported('sender.failed')])
      .toHaveLength(1);
    expect(server.posts()).toMatchObject([
      { content: 'All', [field]: { length: 10 }, components: { length: 1 } },
      { content: '', [field]: { length: 1 }, components: [] },
    ]);
  });

  it('keeps its text and links when an upload is too large, and fails if it has none', async () => {
    const { server, bot, context } = await connected();
    server.maxFileBytes = 1;
    const [upload, link] = ['data:text/plain;base64,aGk=', `${server.url}/a.png`];
    await bot.sender.send.payload!(context({ payload: { mediaUrls: [upload, link] } }));
    expect([server.texts(), bot.logged('Send a smaller file').length]).toEqual([
      [`text\n${link}`],
      1,
    ]);
    await expect(bot.sender.send.media!(context({ text: '', mediaUrl: upload }))).rejects.toThrow(
      'Send a smaller file',
    );
  });

  it.each([
    ['a channel name', { to: 'general' }, 'use Copy ID'],
    ['a local path', { payload: { mediaUrls: ['./photo.png'] } }, 'give its bytes as data:'],
    [
      'a long button value',
      { payload: { channelData: { buttons: [[{ label: 'a', value: 'v'.repeat(101) }]] } } },
      'fewer or shorter',
    ],
  ])('is refused before it leaves for %s', async (_what, mistake, advice) => {
    const { server, bot, context } = await connected();
    await expect(
      bot.sender.send.payload!(context({ payload: {}, ...mistake })),
    ).rejects.toMatchObject({
      retryable: false,
      message: expect.stringContaining(advice),
    });
    expect(server.callsTo(POST)).toEqual([]);
  });
});

describe('content on Discord', () => {
  const tea = { label: 'Tea', value: 'tea' };
  const track = { label: 'Track', url: 'https://example.org/1' };

  it('is edited after a press, with Markdown and exactly the buttons that are given', async () => {
    const { server } = await connected({
      presses: 'turn',
      onMessage({ id, kind, text }, turn) {
        if (kind === 'press')
          turn.edit({ id }, { markdown: '__Ordered__ @everyone', buttons: [[track]] });
        else if (text === 'menu')
          turn.reply({ markdown: '__Pick__', buttons: [[tea]] }, { name: 'menu' });
        else turn.edit('menu', 'Closed');
      },
    });
    const shown = () => server.posts().map(server.shown);
    server.say('menu');
    await expect.poll(shown).toMatchObject([{ text: '**Pick**', buttons: [[tea]] }]);
    server.press('Tea');
    await expect
      .poll(shown)
      .toMatchObject([{ text: expect.stringMatching(/^\*\*Ordered\*\*/), buttons: [[track]] }]);
    server.say('close');
    await expect.poll(shown).toMatchObject([{ text: 'Closed', buttons: [] }]);
    expect(server.pings).toEqual([]);
  });

  it('embeds an address by the type that it is given', async () => {
    const url = 'https://example.org/chart';
    const { server } = await connected({
      onMessage: (_message, turn) => turn.reply({ files: [{ url, type: 'image/png' }] }),
    });
    server.say('go');
    await expect.poll(server.posts).toMatchObject([{ embeds: [{ image: { url } }] }]);
  });

  it('throws at the call for buttons that Discord would refuse', async () => {
    const errors: string[] = [];
    const mistakes = [
      [{ ...tea, value: 'v'.repeat(101) }],
      [tea, tea],
      [{ ...track, url: track.url + 'x'.repeat(500) }],
    ];
    const { server } = await connected({
      onMessage(_message, turn) {
        for (const row of mistakes) {
          try {
            turn.reply({ text: 'Pick', buttons: [row] });
          } catch (error) {
            errors.push(String(error));
          }
        }
        turn.reply({ text: 'Links', buttons: [[track, track]] });
      },
    });
    server.say('go');
    await expect.poll(server.texts).toEqual(['Links']);
    expect(errors).toEqual(
      ['over 100', 'same value', 'over 512'].map((text) => expect.stringContaining(text)),
    );
  });
});
