import { describe, expect, it } from 'vitest';
import { createRouter, PermanentError, type Content, type Router } from '../../src/index.ts';
import { createTestRuntime, type TestPlatform } from '../../src/testing/index.ts';

const tea = { label: 'Tea', value: 'buy:tea' };
const track = { label: 'Track', url: 'https://example.org/track' };
const bytes = Buffer.from([0, 255, 1]);

const start = (router: Router, platform?: TestPlatform) =>
  createTestRuntime({ ...router.handlers, platform });

const shop = createRouter()
  .command('start', (_, turn) =>
    turn.reply({ markdown: '**Pick one**', buttons: [[tea]] }, { name: 'menu' }),
  )
  .command('close', (_, turn) => turn.delete('menu'))
  .press(/^buy:/, (_, turn) => {
    turn.edit({ markdown: 'Ordered.', buttons: [[track]] });
    turn.reply({ files: [{ name: 'a receipt.pdf', bytes }] });
  })
  .message((_, turn) => turn.react('👍'))
  .on('undelivered', ({ error }, turn) => turn.reply(error.message));

describe('the chat', () => {
  it('shows buttons, edits, files, reactions and deletions as they are now', async () => {
    const bot = await start(shop);
    await bot.say('/start');
    const before = bot.chat();
    expect(await bot.press('Tea', { crash: 'afterCommit' })).toContain('Ordered.');
    await bot.say('thanks');
    expect(before).toStrictEqual([
      { id: 'message-1', from: 'user', text: '/start' },
      { id: 'reply-1', from: 'bot', text: 'Pick one', buttons: [[tea]] },
    ]);
    const files = [{ name: 'a receipt.pdf', type: 'application/pdf', bytes }];
    expect(bot.chat().slice(1)).toStrictEqual([
      { id: 'reply-1', from: 'bot', text: 'Ordered.', buttons: [[track]], isEdited: true },
      { id: 'reply-2', from: 'bot', text: '', files },
      { id: 'message-2', from: 'user', text: 'thanks', reactions: [{ emoji: '👍', from: 'bot' }] },
    ]);
    await bot.say('/close');
    expect(bot.chat().map(({ id }) => id)).not.toContain('reply-1');
    expect(bot.replies[0]).toMatchObject({ drafts: ['Pick one'], isDeleted: true });
    expect(bot.chat('elsewhere')).toEqual([]);
  });

  it('refuses to edit a message that is gone', async () => {
    const bot = await start(shop);
    await bot.say('/start');
    await bot.say('/close');
    expect((await bot.press('Tea', { reply: 'reply-1' })).join()).toContain('has no message');
  });
});

describe('a press', () => {
  it('says why a button cannot be pressed', async () => {
    const bot = await start(shop);
    await expect(bot.press('Tea')).rejects.toThrow('Send the message that shows it first.');
    await bot.say('/start');
    await expect(bot.press('tea')).rejects.toThrow('no button "tea". Use one of "Tea".');
    await bot.press('Tea');
    await expect(bot.press('Tea')).rejects.toThrow('it is gone, give { reply: "reply-1" }');
    await expect(bot.press('Track')).rejects.toThrow('"Track" opens https://example.org/track');
  });

  it('can be in one of several conversations', async () => {
    const bot = await start(shop);
    for (const conversation of ['a', 'b']) await bot.say('/start', { conversation });
    await bot.press('Tea', { conversation: 'a' });
    expect([bot.chat('a')[1]!.text, bot.chat('b')[1]!.text]).toEqual(['Ordered.', 'Pick one']);
  });
});

describe('people', () => {
  async function listen() {
    const heard: unknown[] = [];
    const router = createRouter()
      .use((input, _, next) => (heard.push(input), next()))
      .message((_, turn) => turn.reply('ok'));
    return { heard, bot: await start(router) };
  }

  it('edit and delete their latest message', async () => {
    const { heard, bot } = await listen();
    await bot.say('one', { files: [{ name: 'a.png', bytes }], mentionsMe: true });
    await bot.say('other', { author: 'bob' });
    await bot.edit('two');
    await bot.edit('one');
    expect(bot.chat()[0]).toMatchObject({ text: 'one', isEdited: true });
    await expect(bot.edit('x', { target: 'reply-1' })).rejects.toThrow('Only its author');
    await bot.delete();
    const edit = { kind: 'edit', id: 'message-1', mentionsMe: true, attachments: [{ size: 3 }] };
    expect(heard.slice(2)).toMatchObject([
      { ...edit, text: 'two' },
      { ...edit, text: 'one' },
      { kind: 'delete', target: { id: 'message-1' } },
    ]);
    await expect(bot.delete()).rejects.toThrow('"chat" shows no message by "user"');
  });

  it("react to the bot's latest message, and take it back", async () => {
    const { heard, bot } = await listen();
    await bot.say('hello');
    await bot.react('❤️');
    await bot.react('❤️', { author: 'bob' });
    await bot.react('❤️', { added: false });
    expect(bot.chat()[1]!.reactions).toEqual([{ emoji: '❤️', from: 'bob' }]);
    const reaction = { kind: 'reaction', emoji: '❤️', target: { id: 'reply-1' } };
    expect(heard.slice(1)).toMatchObject(
      [true, true, false].map((added) => ({ ...reaction, added })),
    );
  });

  it("join, leave, and cause the platform's own events", async () => {
    const { heard, bot } = await listen();
    await bot.join({ id: 'ann', displayName: 'Ann' }, { conversation: { kind: 'group', id: 'g' } });
    await bot.leave('me', { isMe: true, author: 'admin' });
    await bot.platformEvent('poll_answer', { raw: { option: 1 } });
    expect(heard).toMatchObject([
      {
        kind: 'join',
        member: { displayName: 'Ann' },
        isMe: false,
        conversation: { kind: 'group' },
      },
      { kind: 'leave', member: { id: 'me' }, isMe: true, author: { id: 'admin' } },
      { kind: 'platform', name: 'poll_answer', raw: { option: 1 } },
    ]);
    await expect(bot.join({ isMe: true } as never)).rejects.toThrow('must be an id');
  });
});

it("downloads an attachment, also after a crash, within the platform's limit", async () => {
  const router = createRouter().message(async ({ attachments: [file] }, turn) =>
    turn.reply(`${file!.kind} ${file!.type} ${(await turn.download(file!)).toString('hex')}`),
  );
  const bot = await start(router, 'telegram');
  const files = [{ name: 'cat.png', bytes }];
  expect(await bot.say('', { files, crash: 'beforeCommit' })).toEqual(['image image/png 00ff01']);
  const large = [{ name: 'film', bytes: Buffer.alloc(26 * 1024 * 1024) }];
  await expect(bot.say('', { files: large })).rejects.toThrow('maxDownloadBytes');
});

it('rejects for a failed turn, unless a route takes its failure', async () => {
  const broken = () => createRouter().message(() => Promise.reject(new PermanentError('broken')));
  await expect((await start(broken())).say('go')).rejects.toThrow('broken');
  const sorry = await start(broken().on('failure', (_, turn) => turn.reply('Sorry')));
  expect(await sorry.say('go')).toEqual(['Sorry']);
});

it.each([
  ['telegram', ['edited']],
  ['onebot', ['deleted']],
] as const)('starts no turn for what %s does not tell', async (platform, heard) => {
  const router = createRouter()
    .on('edit', (_, turn) => turn.reply('edited'))
    .on('delete', (_, turn) => turn.reply('deleted'));
  const bot = await start(router, platform);
  await bot.say('one');
  expect([...(await bot.edit('two')), ...(await bot.delete())]).toEqual(heard);
  await bot.stop();
});

describe('a platform', () => {
  async function show(platform: TestPlatform, content: Content) {
    const bot = await start(
      createRouter().message((_, turn) => turn.reply(content)),
      platform,
    );
    await bot.say('go');
    return bot.chat().slice(1);
  }

  it.each([
    [
      'telegram',
      { text: 'Hi', formatting: { entities: [{ type: 'bold', offset: 0, length: 2 }] } },
    ],
    ['discord', { text: '**Hi**' }],
    ['slack', { text: 'Hi', formatting: { blocks: [{ type: 'rich_text' }] } }],
    ['ntfy', { text: '**Hi**' }],
    ['onebot', { text: 'Hi' }],
  ] as const)('renders Markdown as %s does', async (platform, shown) => {
    expect(await show(platform, { markdown: '__Hi__' })).toMatchObject([shown]);
  });

  it.each([
    ['telegram', [4096, 904]],
    ['discord', [2000, 2000, 1000]],
  ] as const)('splits as %s does, without waiting for its pace', async (platform, lengths) => {
    const parts = await show(platform, 'a'.repeat(5000));
    expect(parts.map(({ text }) => text.length)).toEqual(lengths);
  });

  it('has its rules for buttons', async () => {
    const long = { text: 'Pick', buttons: [[{ label: 'Long', value: 'v'.repeat(70) }]] };
    await expect(show('telegram', long)).rejects.toThrow(/\b6\d\b/);
    expect(await show('discord', long)).toMatchObject([long]);
  });

  it('lacks what it lacks', async () => {
    const bot = await start(shop, 'onebot');
    expect((await bot.say('/start')).join()).toContain('Tea');
    await expect(bot.press('Tea')).rejects.toThrow('onebot has no buttons');
    expect(await (await start(shop, 'ntfy')).say('thanks')).toEqual(['👍']);
    const withButtons = createTestRuntime({ ...shop.handlers, platform: 'onebot', buttons: true });
    await expect(withButtons).rejects.toThrow('Leave out "buttons"');
  });

  it("gives the test's chat its id, and must be a bundled one", async () => {
    const router = createRouter().message(({ endpoint, author }, turn) => {
      turn.state = [endpoint.id, author?.id ?? 'nobody'];
    });
    const bot = await start(router, 'ntfy');
    await bot.say('go');
    expect(await bot.state()).toEqual(['ntfy~default', 'nobody']);
    await expect(start(router, 'irc' as never)).rejects.toThrow(/platform.*telegram/s);
  });
});
