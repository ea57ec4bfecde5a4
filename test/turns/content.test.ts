import { createHash } from 'node:crypto';
import { PlatformMessageRejectedError } from 'hawser';
import { expect, test } from 'vitest';
import { faultyStore, gate, startBot } from '../support/chat-platform.ts';
import { createScreen } from './screen.ts';
import { describeOnStores, INBOX, ROOM, YES_NO } from './world.ts';

const LINK = { label: 'Track', url: 'https://example.com/t?a_b=*c*' };
const press = (value: string) => ({ label: value.toUpperCase(), value });
const bytes = Buffer.from([0, 255, 13, 10, 128]);
const id = createHash('sha256').update(bytes).digest('hex');

/** Replies with `content`, and gives what was shown or thrown. */
async function reply(content, message?) {
  const screen = createScreen();
  let thrown;
  const bot = await startBot({
    message: { ...screen.message, ...message },
    onMessage: (_, turn) => (async () => turn.reply(content))().catch((error) => (thrown = error)),
  });
  await bot.say('go');
  await expect.poll(async () => (await bot.outbox.count({})).backlog).toBe(0);
  return { shown: screen.shown(), thrown: thrown?.message, contexts: screen.contexts };
}

test('Markdown is rendered and split, with its buttons under the last part', async () => {
  const markdown = `**${'a'.repeat(40)}**\n\n${'b'.repeat(40)}`;
  const { shown } = await reply({ markdown, buttons: [['a', 'b', 'c'].map(press), []] });
  expect(shown).toMatchObject([
    { text: `<b>${'a'.repeat(40)}</b>`, formatting: { html: true }, buttons: undefined },
    { text: 'b'.repeat(40), buttons: [[press('a'), press('b')], [press('c')]] },
  ]);
});

test('Markdown is a caption only if it fits one as rendered', async () => {
  const files = [{ name: 'a.png', bytes }];
  const short = await reply({ markdown: '**thirteen long**', files });
  expect(short.shown).toMatchObject([
    { formatting: { html: true }, files: [{ type: 'image/png' }] },
  ]);
  const long = await reply({ markdown: '**fourteen, long**', files });
  expect(long.shown.map(({ text, files }) => [text, files.length])).toEqual([
    ['<b>fourteen, long</b>', 0],
    ['', 1],
  ]);
});

test('what renders as nothing is an empty reply', async () => {
  expect(await reply({ markdown: '[a]: https://example.com' })).toMatchObject({
    shown: [],
    thrown: undefined,
  });
});

test.each([{ text: 'Pick' }, { markdown: '**Pick**' }])(
  'what a platform lacks is added to %j as text',
  async (words) => {
    const { send: real } = createScreen().message;
    const sent = [];
    const send = {
      text: (context) => (sent.push(context.text), real.text(context)),
      media: undefined,
    };
    const content = {
      ...words,
      buttons: [[{ label: '*Tea*', value: 'buy:tea' }, LINK]],
      files: [{ url: 'https://example.com/a.png' }],
    };
    await reply(content, { send, markdown: undefined, buttons: undefined, limits: undefined });
    expect(sent).toEqual([
      `Pick\n\n• *Tea*: buy:tea\nTrack: ${LINK.url}\nhttps://example.com/a.png`,
    ]);
  },
);

test('a link button becomes a link where only other buttons can be shown', async () => {
  const buttons = { limits: { perRow: 2, rows: 2, label: 10 } };
  const { shown } = await reply({ text: 'Pick', buttons: [[LINK], [press('a')]] }, { buttons });
  expect(shown).toMatchObject([{ text: `Pick\n\nTrack: ${LINK.url}`, buttons: [[press('a')]] }]);
});

test("an adapter is told a file's name and type", async () => {
  const url = 'https://example.com/photo';
  const files = [
    { name: 'ü; a,b.txt', bytes, type: 'Text/CSV; charset=utf-8' },
    { name: 'unknown', bytes },
    { url, type: 'image/png' },
  ];
  const { shown, contexts } = await reply({ files });
  expect(shown.flatMap((each) => each.files)).toEqual([
    { name: 'ü; a,b.txt', type: 'text/csv', bytes },
    { name: 'unknown', type: 'application/octet-stream', bytes },
    url,
  ]);
  expect(shown.map((each) => each.files.length)).toEqual([2, 1]);
  expect(contexts[1].mediaTypes).toEqual({ [url]: 'image/png' });
});

test.each([
  [{ markdwon: 'a' }, /Did you mean "markdown"/],
  [{ text: 'a', button: [] }, /Did you mean "buttons"/],
  [{ text: 'a', markdown: 'a' }, /not both/],
  [{ markdown: 7 }, /markdown/],
  [{ markdown: 'a', poll: {} }, /a poll takes no Markdown/],
  [{ markdown: 'a', channelData: { parseMode: 'HTML' } }, /needs no channelData.parseMode/],
  [{ text: 'a', buttons: [press('a')] }, /list of rows/],
  [{ text: 'a', buttons: [[{ label: 'a' }]] }, /buttons\[0\]\[0\].*"value" or a "url"/],
  [{ text: 'a', buttons: [[{ ...LINK, value: 'a' }]] }, /"value" or a "url"/],
  [{ text: 'a', buttons: [[{ label: 'a', vaule: 'a' }]] }, /Did you mean "value"/],
  [{ text: 'a', buttons: [[{ label: 'a', url: 'javascript:alert(1)' }]] }, /https:\/\//],
  [{ text: 'a', buttons: [[press('far too long')]] }, /labels of up to 10/],
  [{ text: 'a', buttons: [['a', 'b', 'c', 'd', 'e'].map(press)] }, /2 rows of 2/],
  [{ text: 'a', buttons: [[press('bad')]] }, /No bad ones/],
  [{ markdown: ' ', buttons: [[press('a')]] }, /Buttons go under something/],
  [{ files: { name: 'a', bytes } }, /must be a list/],
  [{ files: [{ bytes }] }, /files\[0\].*\{ name, bytes \} or \{ url \}/],
  [{ files: [{ name: 'a', byte: bytes }] }, /Did you mean "bytes"/],
  [{ files: [{ name: 'a', bytes: 'text' }] }, /Buffer.from/],
  [{ files: [{ name: 'a', bytes: Buffer.alloc(0) }] }, /is empty/],
  [{ files: [{ name: '../a', bytes }] }, /no folder/],
  [{ files: [{ name: 'a', bytes, type: 'png' }] }, /such as image\/png/],
  [{ files: [{ url: 'file:///etc/passwd' }] }, /https:\/\//],
])('%j throws at the call', async (content, problem) => {
  expect(await reply(content)).toMatchObject({ shown: [], thrown: expect.stringMatching(problem) });
});

test('a file has a limit, and so have those of one message', async () => {
  const file = (mib: number) => ({ name: 'a', bytes: new Uint8Array(mib * 2 ** 20) });
  expect((await reply({ files: [file(51)] })).thrown).toContain('over 50 MiB');
  expect((await reply({ files: [file(33), file(32)] })).thrown).toContain('over 64 MiB');
});

test('a hook sees and rewrites the Markdown', async () => {
  const screen = createScreen();
  const bot = await startBot({
    message: screen.message,
    onMessage: (_, turn) => turn.reply({ markdown: '**secret**' }),
  });
  bot.runtime.hooks.on('message_sending', ({ content }) => ({
    content: content.replace('secret', 'hidden'),
  }));
  await bot.say('go');
  expect(screen.texts()).toEqual(['<b>hidden</b>']);
});

test('a question can be Markdown, with buttons or without', async () => {
  const onMessage = (_, turn) => turn.ask('q', { markdown: '**Sure?**' }, { choices: YES_NO });
  const screen = createScreen();
  await (await startBot({ message: screen.message, onMessage, onEvent() {} })).say('go');
  expect(screen.shown()).toMatchObject([
    { text: '<b>Sure?</b>', buttons: [[{ label: 'Yes' }, {}]] },
  ]);
  const plain = await startBot({ onMessage, onEvent() {} });
  await plain.say('go');
  expect(plain.texts()).toEqual(['Sure?\n\n• Yes\n• No way']);
});

test('streamed Markdown has well-formed drafts, and the draft becomes the final text', async () => {
  const screen = createScreen();
  let source!: ReadableStreamDefaultController<string>;
  const stream = new ReadableStream<string>({ start: (controller) => (source = controller) });
  const bot = await startBot({
    message: screen.message,
    onMessage: (_, turn) => turn.stream(stream, { format: 'markdown' }),
  });
  await bot.say('go');
  for (const piece of ['**', 'Hel', 'lo*', '* there', ' you']) {
    source.enqueue(piece);
    await bot.clock.advance(100);
  }
  source.close();
  await bot.clock.advance(100);
  expect(screen.calls.slice(0, 2)).toEqual(['post <b>Hel</b>', 'edit p1 <b>Hello</b>']);
  expect(screen.calls.join()).not.toContain('*');
  expect(screen.shown()).toMatchObject([
    { text: '<b>Hello</b> there you', formatting: { html: true } },
  ]);
});

test('typing is renewed until the turn sends, and until it ends', async () => {
  const [sending, ending] = [gate(), gate()];
  let shown = 0;
  const bot = await startBot({
    message: { actions: { typing: async () => shown++ } },
    async onMessage(_, turn) {
      turn.typing();
      await sending.opened;
      await turn.send('thinking');
      await ending.opened;
      turn.typing();
    },
  });
  const shownAfter = async (ms: number) => (await bot.clock.advance(ms), shown);
  await bot.say('go');
  expect(await shownAfter(9000)).toBe(3);
  sending.open();
  expect(await shownAfter(9000)).toBe(3);
  ending.open();
  expect(await shownAfter(9000)).toBe(4);
});

test('a send that a stop finds reading its file goes out after the restart', async () => {
  const store = { ...faultyStore(), async close() {} };
  const stuck = (address) => ({ ...store.queue(address), file: () => gate().opened });
  const first = await startBot({
    store: { ...store, queue: stuck },
    stopTimeoutMs: 0,
    onMessage: (_, turn) => turn.reply({ files: [{ name: 'a.pdf', bytes }] }),
  });
  await first.say('go');
  await first.stop();
  const second = await startBot({ store, clock: first.clock });
  expect([first.posts.length, second.posts.length, await second.dead('out')]).toEqual([0, 1, []]);
});

describeOnStores('a file', (start) => {
  const OUTBOX = { ...INBOX, direction: 'out' };

  test('is kept as it was at the call, through a restart, until its last send has settled', async () => {
    const screen = createScreen();
    screen.before = () => {
      throw new PlatformMessageRejectedError('Later.', { retryable: true, retryAfterMs: 50 });
    };
    const world = await start(
      {
        onMessage(_, turn) {
          const files = [{ name: 'a.pdf', bytes: Buffer.from(bytes) }];
          turn.reply({ files });
          turn.sendTo({ endpoint: 'other~default', id: 'hall' }, { text: 'copy', files });
          files[0].bytes.fill(1);
          turn.reply({ files });
        },
      },
      screen,
    );
    await world.say('go');
    await expect.poll(() => screen.calls.length).toBeGreaterThan(1);
    await world.restart();
    const [row] = await world.store.queue(OUTBOX).list({ state: 'unfinished', limit: 1 });
    expect(row.payload).not.toContain(bytes.toString('base64'));
    expect(Buffer.from(await world.store.queue(OUTBOX).file({ id }))).toEqual(bytes);
    screen.before = undefined;
    await world.idle();
    const sent = (to) =>
      screen.shown().flatMap((each) => (each.to === to ? each.files[0].bytes : []));
    expect([sent('room'), sent('hall')]).toEqual([[bytes, Buffer.alloc(5, 1)], [bytes]]);
    expect(await world.store.queue(OUTBOX).file({ id })).toBeUndefined();
  });

  test('can be sent at once, and from outside a turn', async () => {
    const screen = createScreen();
    const content = { markdown: '**Here**', files: [{ name: 'a.pdf', bytes }] };
    const world = await start({ onMessage: (_, turn) => turn.send(content) }, screen);
    await world.tell('go');
    await world.runtime.send(ROOM, content);
    await world.idle();
    const shown = {
      text: '<b>Here</b>',
      files: [{ name: 'a.pdf', type: 'application/pdf', bytes }],
    };
    expect(screen.shown()).toMatchObject([shown, shown]);
  });
});
