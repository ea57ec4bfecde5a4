import { slack } from 'hawser/adapters/slack';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { proxyPage } from '../support/fake-api.ts';
import { startSlack } from '../support/slack-server.ts';

const POST = /chat\.postMessage/;
const HISTORY = /conversations\./;
const FILE = 'data:text/plain;name=notes.txt;base64,aGk=';

async function connected(options = {}, config = {}) {
  const server = await startSlack();
  const bot = await startChatBot(slack({ ...server.config, ...config }), options);
  const place = { cfg: {}, to: 'C1' };
  const context = (more = {}) => ({ ...place, text: 'text', idempotencyKey: 'key', ...more });
  return { server, bot, place, context };
}

describe('a send to Slack whose outcome is unknown', () => {
  it.each([false, true])(
    'is found by its metadata, pages back (in a thread: %s)',
    async (replyInThread) => {
      const { server, bot } = await connected({}, { replyInThread });
      server.pageSize = 1;
      server.fail(POST, 'lose');
      server.fail(HISTORY, { body: { ok: true, messages: [] } });
      server.say('one');
      await expect.poll(server.texts).toEqual(['re: one']);
      server.say('joined', { subtype: 'channel_join' });
      await expect.poll(() => bot.reported('sender.sent').length).toBe(1);
      expect(server.callsTo(POST)).toHaveLength(1);
    },
  );

  it.each([
    ['a lost request', 'swallow', 'Got no answer from Slack'],
    ['an internal error', { body: { ok: false, error: 'internal_error' } }, 'internal_error'],
    ["a proxy's error page", proxyPage(502), 'Check baseUrl, and any proxy'],
    ['an answer of over 16 MiB', { body: `{"ok":true,"ts":"1"}${' '.repeat(2 ** 24)}` }, 'proxy'],
  ] as const)(
    'is parked, not repeated, when history lacks it after %s',
    async (_cause, fault, said) => {
      const { server, bot } = await connected({}, { settleMs: 100 });
      server.fail(POST, fault);
      server.say('one');
      server.say('two');
      await expect.poll(server.texts).toEqual(['re: two']);
      expect(bot.reported('sender.retrying')[0]).toContain(said);
      expect(bot.reported('sender.parked')).toEqual([
        expect.stringContaining('Look in the channel'),
      ]);
    },
  );

  it('is parked with the name of the scope that a read-back needs', async () => {
    const { server, bot } = await connected();
    server.scopes.delete('channels:history');
    server.fail(POST, 'lose');
    server.say('one');
    await expect
      .poll(() => bot.reported('sender.parked'))
      .toEqual([expect.stringContaining('Add the scope channels:history')]);
  });
});

describe('what is sent to Slack', () => {
  it('waits out a 429 in full, and spends no attempt', async () => {
    const { server } = await connected({ sending: { maxAttempts: 1 } });
    server.fail(POST, { status: 429, headers: { 'retry-after': '1' } });
    server.say('one');
    await expect.poll(server.texts).toEqual(['re: one']);
    const [first, second] = server.callsTo(POST);
    expect(second!.at - first!.at).toBeGreaterThanOrEqual(1000);
  });

  it('fails at once for a missing scope, with the remedy', async () => {
    const { server, bot } = await connected();
    server.scopes.delete('chat:write');
    server.say('one');
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringMatching(/Add the scope chat:write .* reinstall/)]);
    expect(server.callsTo(POST)).toHaveLength(1);
  });

  it('goes to the thread that was written in, which has its own state', async () => {
    const { server } = await connected({
      onMessage(message, turn) {
        turn.state = (turn.state ?? 0) + 1;
        turn.reply(`${message.text} ${turn.state}`);
      },
    });
    const { ts } = server.say('channel');
    server.say('thread', { thread_ts: ts });
    server.say('channel');
    const places = () =>
      server
        .posts()
        .map(({ text, thread_ts }) => `${text} ${thread_ts}`)
        .sort();
    await expect
      .poll(places)
      .toEqual(['channel 1 undefined', 'channel 2 undefined', `thread 1 ${ts}`]);
  });

  it('can start a thread under each message of a channel, but not of a direct chat', async () => {
    const { server } = await connected({}, { replyInThread: true });
    const { ts } = server.say('public');
    server.say('direct', { channel: 'D1' });
    const threads = () =>
      [...server.posts(), ...server.posts('D1')].map(({ thread_ts }) => thread_ts);
    await expect.poll(threads).toEqual([ts, undefined]);
  });

  it('is split so that every part fits after escaping', async () => {
    const text = 'a<b && c>d é '.repeat(500);
    const { server } = await connected({ onMessage: (_message, turn) => turn.reply(text) });
    server.say('go');
    await expect
      .poll(() => server.texts().join(''))
      .toBe('a&lt;b &amp;&amp; c&gt;d é '.repeat(500));
    expect(server.texts()).toHaveLength(4);
  });

  it('notifies nobody, in a post, a block, a caption or an edit, unless asked to', async () => {
    const { server, bot, place, context } = await connected();
    const text = '<!channel> @here <@U1>';
    const buttons = [[{ label: 'Yes', value: 'yes' }]];
    const { receipt } = await bot.sender.send.text(context({ text }));
    await bot.sender.edit!({ ...place, messageId: receipt!.platformMessageIds[0]!, text });
    await bot.sender.send.payload!(
      context({ text: text + 'x'.repeat(3900), payload: { channelData: { buttons } } }),
    );
    await bot.sender.send.media!(context({ text, mediaUrl: FILE }));
    await bot.sender.send.payload!(
      context({ text: '<@U1> 1<2', payload: { channelData: { mentions: true } } }),
    );
    expect(server.posts()).toHaveLength(4);
    expect(server.pings).toEqual(['<@U1> 1&lt;2']);
  });

  it('lets no mention through in code, nor what only looks like one', async () => {
    const { server, bot, context } = await connected();
    const text = '<!here> `<@U1>` ```\n<!channel>\n``` <!DOCTYPE> <#x> <!subteam^S1|ops>';
    await bot.sender.send.payload!(context({ text, payload: { channelData: { mentions: true } } }));
    expect(server.texts()).toEqual([
      '<!here> `&lt;@U1&gt;` ```\n&lt;!channel&gt;\n``` &lt;!DOCTYPE&gt; &lt;#x&gt; <!subteam^S1|ops>',
    ]);
  });

  it('arrives with a link when Slack cannot fetch its picture', async () => {
    const { server, bot, context } = await connected();
    const mediaUrl = `${server.url}/unreachable.png`;
    await bot.sender.send.media!(context({ mediaUrl }));
    expect(server.posts()).toMatchObject([
      { blocks: [{ text: { text: 'text' } }, { text: { text: `<${mediaUrl}|unreachable.png>` } }] },
    ]);
    expect(bot.logged('downloading image failed')).toHaveLength(1);
  });

  it('keeps its text when an upload is refused, and fails if it has none', async () => {
    const { server, bot, context } = await connected();
    server.scopes.delete('files:write');
    await bot.sender.send.media!(context({ mediaUrl: FILE }));
    expect([server.texts(), bot.logged('Add the scope files:write').length]).toEqual([['text'], 1]);
    await expect(bot.sender.send.media!(context({ text: '', mediaUrl: FILE }))).rejects.toThrow(
      'files:write',
    );
  });

  it('waits as an upload server asks, and does without a file that is too large for it', async () => {
    const { server, bot, context } = await connected();
    server.fail(/upload\//, { status: 503, headers: { 'retry-after': '600' } }, { status: 413 });
    const send = () => bot.sender.send.media!(context({ mediaUrl: FILE }));
    await expect(send()).rejects.toMatchObject({ retryable: true, retryAfterMs: 600_000 });
    await send();
    expect([server.texts(), bot.logged('HTTP 413').length]).toEqual([['text'], 1]);
  });

  it('takes several messages for more pictures than one holds', async () => {
    const { server, bot } = await connected({
      onMessage(_message, turn) {
        const mediaUrls = Array.from({ length: 55 }, (_, n) => `${server.url}/${n}.png`);
        turn.reply({ text: 'All', mediaUrls, channelData: {} });
      },
    });
    server.say('go');
    await expect
      .poll(() => [...bot.reported('sender.sent'), ...bot.reported('sender.failed')])
      .toHaveLength(1);
    expect(server.posts().map(({ blocks }) => Object(blocks).length)).toEqual([
      11, 10, 10, 10, 10, 5,
    ]);
  });

  it('can be reacted to by emoji or name, and deleted twice', async () => {
    const { server, bot, place, context } = await connected();
    const { receipt } = await bot.sender.send.text(context());
    const message = { ...place, messageId: receipt!.platformMessageIds[0]! };
    const react = (emoji: string) => bot.sender.actions!.react!({ ...message, emoji });
    for (const emoji of ['❤️', 'heart', ':taco:']) await react(emoji);
    await expect(react('🦑')).rejects.toThrow('takes a reaction by name');
    await bot.sender.delete!(message);
    await bot.sender.delete!(message);
    expect(server.reactions).toEqual([`${message.messageId} heart`, `${message.messageId} taco`]);
    expect(server.texts()).toEqual([]);
  });

  it('uploads bytes once although the upload broke, and leaves web addresses to Slack', async () => {
    const { server } = await connected({
      onMessage: (_message, turn) =>
        turn.reply({ mediaUrls: [FILE, `${server.url}/a.png`, `${server.url}/b.pdf`] }),
    });
    server.fail(/upload\//, 'lose');
    server.say('go');
    await expect
      .poll(() => server.posts())
      .toMatchObject([
        { files: [{ name: 'notes.txt', bytes: Buffer.from('hi') }] },
        { blocks: [{ type: 'image', image_url: `${server.url}/a.png` }] },
        { blocks: [{ text: { text: `<${server.url}/b.pdf|b.pdf>` } }] },
      ]);
    expect(server.callsTo(/png|pdf/)).toEqual([]);
  });
});
