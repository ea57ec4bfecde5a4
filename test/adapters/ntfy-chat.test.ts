import { request as forward, type ServerResponse } from 'node:http';
import type { Content, TurnEvent, TurnMessage } from 'hawser';
import { isNtfy, ntfy } from 'hawser/adapters/ntfy';
import { expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';

const bytes = Buffer.from('# bytes');

async function start(
  options: Parameters<typeof startChatBot>[1],
  settings: Parameters<typeof startNtfy>[0] = { files: true },
  config = {},
) {
  const server = await startNtfy(settings);
  const adapter = ntfy({ url: server.url, topics: ['a'], token: server.token, ...config });
  const bot = await startChatBot(adapter, options);
  const items = async () => (await server.shown('a')).map(({ item }) => item);
  return { server, adapter, bot, items };
}

/** A bot that has been asked to send these. */
async function say(contents: Content[], settings?: Parameters<typeof startNtfy>[0]) {
  const started = await start(
    { onMessage: (_, turn) => contents.forEach((each) => turn.reply(each)) },
    settings,
  );
  await started.server.publish('a', 'go');
  return started;
}

describeWith('ntfy', 'speaking on ntfy', () => {
  it('marks Markdown as such in posts and edits, and nothing else', async () => {
    const { server, items } = await start({
      onMessage(_, turn) {
        turn.reply({
          markdown: '__post__ <b>',
          buttons: [[{ label: 'Track', url: 'https://shop.test/1' }]],
        });
        turn.reply({ text: '**plain**', files: [{ name: 'a.md', bytes }] });
        turn.reply('old', { name: 'a' });
        turn.edit('a', { markdown: '__edit__' });
        turn.reply({ markdown: 'old' }, { name: 'b' });
        turn.edit('b', '**plain edit**');
      },
    });
    await server.publish('a', 'go');
    await expect
      .poll(async () => (await items()).map(({ message, content_type }) => [message, content_type]))
      .toEqual([
        ['**post** \\<b>\n\nTrack: <https://shop.test/1>', 'text/markdown'],
        ['**plain**', undefined],
        ['**edit**', 'text/markdown'],
        ['**plain edit**', undefined],
      ]);
  });

  it('marks the draft of a streamed reply too', async () => {
    const { server, items } = await start({
      onMessage: (_, turn) => turn.stream(model(), { format: 'markdown' }),
    });
    let finish!: () => void;
    async function* model() {
      yield '**dra';
      await new Promise<void>((resolve) => (finish = resolve));
      yield 'ft**';
    }
    await server.publish('a', 'go');
    await expect.poll(items).toMatchObject([{ message: '**dra**', content_type: 'text/markdown' }]);
    finish();
    await expect
      .poll(items)
      .toMatchObject([{ message: '**draft**', content_type: 'text/markdown' }]);
  });

  it('keeps every character of a name and a caption', async () => {
    const name = '报告 "é".pdf';
    const url = 'https://media.example/a%20b.png';
    const { server, items } = await say([
      { text: '第一行\nsecond 😀', files: [{ name, bytes }] },
      { text: '=?UTF-8?B?YQ==?=', files: [{ name: '=?UTF-8?B?YQ==?=', bytes }] },
      { text: 'C:\\new', files: [{ name: ' ', bytes }] },
      { markdown: '**two**', files: [{ url }, { name: 'b', bytes }] },
    ]);
    await expect
      .poll(async () =>
        (await items()).map(({ message, attachment }) => [message, attachment?.name]),
      )
      .toEqual([
        ['第一行\nsecond 😀', name],
        ['=?UTF-8?B?YQ==?=', '=?UTF-8?B?YQ==?='],
        ['C:\\new', undefined],
        ['You received a file: file', 'file'],
        ['**two**', 'a b.png'],
        ['You received a file: b', 'b'],
      ]);
    const shown = await server.shown('a');
    expect(shown[0]!.files).toEqual([bytes]);
    expect(shown[4]!.item).toMatchObject({ attachment: { url }, content_type: 'text/markdown' });
  });

  it('keeps the file of a message that it edits', async () => {
    const { server } = await start({
      onMessage(_, turn) {
        turn.reply({ text: 'old', files: [{ name: 'é.pdf', bytes }] }, { name: 'a' });
        turn.edit('a', 'new');
      },
    });
    await server.publish('a', 'go');
    await expect
      .poll(() => server.shown('a'))
      .toMatchObject([{ text: 'new', files: [bytes], item: { attachment: { name: 'é.pdf' } } }]);
  });

  it.each([
    ['attachment-cache-dir', {}],
    [
      'attachment-file-size-limit',
      { files: true, settings: { NTFY_ATTACHMENT_FILE_SIZE_LIMIT: '1k' } },
    ],
  ])('sends the text, and names %s, when the server refuses a file', async (remedy, settings) => {
    const files = [{ name: 'a.bin', bytes: Buffer.alloc(100_000) }];
    const { bot, items } = await say([{ text: 'caption', files }, { files }], settings);
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining(remedy)]);
    expect(await items()).toMatchObject([{ message: 'caption' }]);
    expect(bot.logged('Attachments were refused')).toEqual([expect.stringContaining(remedy)]);
  });

  it('refuses channelData: at the call, or with Markdown as a failed send', async () => {
    const channelData = { buttons: [[{ label: 'a', value: 'a' }]] };
    const { server, bot, items } = await start({
      onMessage(_, turn) {
        try {
          turn.reply({ text: 'hi', channelData });
        } catch (error) {
          turn.reply(Object(error).code);
        }
        turn.reply({ markdown: 'hi', channelData });
      },
    });
    await server.publish('a', 'go');
    await expect
      .poll(() => bot.reported('sender.failed'))
      .toEqual([expect.stringContaining('cannot send channelData')]);
    expect(await items()).toMatchObject([{ message: 'unsupported_payload' }]);
  });

  it('uploads each file once, and makes each change, through a SIGKILL in mid-call', async () => {
    const server = await startNtfy({ files: true });
    const size = 300_000;
    const uploads: string[] = [];
    const changes: string[] = [];
    const interrupted = new Set<string>();
    const front = await serve((request, response) => {
      const { method, headers, url } = request;
      const isChange = /^\/(edit|delete)\/(?!json|sse)/.test(url!);
      const isFirst = (method === 'PUT' || isChange) && ![...uploads, ...changes].includes(url!);
      if (isChange) changes.push(url!);
      if (method === 'PUT') uploads.push(url!);
      const onward = forward(server.url + url, { method, headers }, (answer) => {
        if (isFirst) interrupted.add(url!);
        else answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
      });
      onward.on('error', () => response.destroy());
      response.on('close', () => onward.destroy());
      if (!isFirst || url !== '/half') return void request.pipe(onward);
      request.once('data', (chunk) => onward.write(chunk, () => interrupted.add(url)));
    });
    const topics = ['half', 'whole', 'edit', 'delete'];
    const config = { url: front.url, topics, since: 'all', settleMs: 100 };
    const cwd = tempFolder({
      'bot.mjs': `export default function ({ conversation: { id } }, turn) {
        if (id === 'edit' || id === 'delete') {
          turn.reply('old', { name: 'note' });
          if (id === 'edit') turn.edit('note', 'new');
          else turn.delete('note');
        } else turn.reply({ text: 'file', files: [{ name: 'a.bin', bytes: Buffer.alloc(${size}, 7) }] });
        turn.reply('after');
      }
      export const onEvent = (event, turn) => turn.reply(event.kind);`,
      'hawser.json': JSON.stringify({
        store: 'bot.db',
        handler: './bot.mjs',
        adapters: { ntfy: config },
      }),
    });
    for (const topic of topics) await server.publish(topic, 'go');
    const first = startHawser(['run', 'hawser.json'], { cwd });
    await expect.poll(() => interrupted.size).toBe(4);
    await first.kill('SIGKILL');
    startHawser(['run', 'hawser.json'], { cwd });

    for (const topic of topics)
      await expect.poll(async () => (await server.history(topic)).at(-1)!.message).toBe('after');
    expect(await server.shown('edit')).toMatchObject([{ text: 'new' }, { text: 'after' }]);
    expect(await server.shown('delete')).toMatchObject([{ text: 'after' }]);
    expect(
      changes
        .map((url) => url.split('/')[1])
        .sort()
        .join(),
    ).toBe('delete,delete,edit,edit');
    for (const topic of ['half', 'whole']) {
      const shown = await server.shown(topic);
      expect(shown.map(({ text }) => text)).toEqual(['file', 'after']);
      expect(shown[0]!.files[0]!.equals(Buffer.alloc(size, 7))).toBe(true);
    }
    expect(uploads.sort()).toEqual(['/half', '/half', '/whole']);
  });
});

describeWith('ntfy', 'hearing on ntfy', () => {
  it('downloads an upload from its own server, and never an address that a sender chose', async () => {
    const requests: unknown[] = [];
    const elsewhere = await serve(({ url }, response) => (requests.push(url), response.end()));
    const results: string[] = [];
    const { server, bot } = await start(
      {
        onMessage: async ({ attachments }, turn) =>
          void results.push(await turn.download(attachments[0]!).then(String, String)),
      },
      // The server's public address is not the one that the bot uses.
      { files: true, auth: true, settings: { NTFY_BASE_URL: elsewhere.url } },
      { maxDownloadBytes: 10 },
    );
    const { id } = await server.publish('a', 'GIF89a', { filename: 'a.gif' });
    await server.publish('a', 'more than ten bytes', { filename: 'b.txt' });
    for (const attach of [
      `${elsewhere.url}/a.png`,
      `${server.url}/file/${id}`,
      `${server.url}/b/json?poll=1`,
    ])
      await server.publish('a', 'look', { attach });

    const external = expect.stringContaining('never fetches it');
    await expect
      .poll(() => results)
      .toEqual([
        'GIF89a',
        expect.stringContaining('Raise maxDownloadBytes'),
        external,
        external,
        external,
      ]);
    expect(bot.heard.slice(0, 2)).toMatchObject([
      {
        attachments: [{ kind: 'image', name: 'a.gif', type: 'image/gif', size: 6 }],
        segments: [{ type: 'text' }, { type: 'file', data: { name: 'a.gif' } }],
      },
      { attachments: [{ kind: 'file', type: 'text/plain' }] },
    ]);
    expect(requests).toEqual([]);
    expect(bot.output()).not.toContain(server.token);
  });

  it('tells an update from a first message, and gives each its own id', async () => {
    const { server, bot } = await start({ onMessage() {} });
    const first = await server.publish('a', 'first');
    const items = [
      first,
      await server.publish(`a/${first.id}`, 'second'),
      await server.publish('a/backupstatus', 'running'),
      await server.publish('a/backupstatus', 'done'),
    ];
    await server.delete('a', 'backupstatus');
    items.push(await server.publish('a/backupstatus', 'running again'));
    await expect.poll(() => bot.heard.map(({ id }) => id)).toEqual(items.map(({ id }) => id));
    const heard = bot.heard as TurnMessage[];
    expect(heard.map(({ kind }) => kind)).toEqual([
      'message',
      'edit',
      'message',
      'edit',
      'message',
    ]);
    expect(heard.every((message) => isNtfy(message))).toBe(true);
  });

  it('is not misled by an update or a deletion that the stream brings late', async () => {
    const cache: object[] = [];
    const time = Math.floor(Date.now() / 1000);
    let stream!: ServerResponse;
    const deliver = (item: object) => stream.write(`data: ${JSON.stringify(item)}\n\n`);
    const { url } = await serve((request, response) => {
      if (request.url!.endsWith('/sse')) {
        stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
        return void deliver({ id: 'open', event: 'open', topic: 'a', time });
      }
      const unread = cache.splice(0).map((item) => JSON.stringify(item));
      response.end(unread.join('\n'));
    });
    function publish(id: string, event = 'message') {
      const item = { id, event, topic: 'a', time, sequence_id: 'status', message: id };
      cache.push(item);
      return item;
    }
    const bot = await startChatBot(ntfy({ url, topics: ['a'], since: 'all' }), { onMessage() {} });
    async function hear(id: string) {
      deliver(publish(id));
      await expect.poll(bot.texts).toContain(id);
    }
    async function deliverLate(item: object) {
      const stored = () => bot.offered.length + bot.reported('ingress.skipped').length;
      const before = stored();
      deliver(item);
      await expect.poll(stored).toBe(before + 1);
    }

    const running = publish('running');
    await hear('done');
    const deletion = publish('gone', 'message_delete');
    deliver(deletion);
    await expect.poll(() => bot.reported('ingress.skipped')).toHaveLength(1);
    await deliverLate(running);
    await hear('again');
    await deliverLate(deletion);
    await hear('done again');
    const kinds = (bot.heard as TurnMessage[]).map(({ kind }) => kind);
    expect(kinds).toEqual(['message', 'edit', 'message', 'edit']);
  });

  it('calls a message an edit only if its original is known, also from before a restart', async () => {
    const options = { folder: tempFolder(), onMessage() {} };
    const { server, bot } = await start(options);
    const first = await server.publish('a', 'first');
    await expect.poll(() => bot.reported('ingress.completed')).toHaveLength(1);
    await bot.runtime.stop();
    // A replay that no longer has the original leaves only the inbox to know it.
    const front = await serve(({ url }, response) => {
      const onward = forward(
        server.url + url!.replace(/since=\w+/, `since=${first.id}`),
        (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      );
      onward.on('error', () => response.destroy()).end();
      response.on('close', () => onward.destroy());
    });
    await server.publish(`a/${first.id}`, 'second');
    const second = await startChatBot(ntfy({ url: front.url, topics: ['a'] }), options);
    await server.publish('a/backupStatus', 'running');
    await server.publish('a/backupStatus', 'done');
    const heard = second.heard as TurnMessage[];
    await expect
      .poll(() => heard.map((each) => isNtfy(each) && [each.kind, each.raw.sequence_id]))
      .toEqual([
        ['edit', first.id],
        ['message', 'backupStatus'],
        ['edit', 'backupStatus'],
      ]);
  });

  it("tells of others' deletions once, and not of its own, even after a restart", async () => {
    const events: TurnEvent[] = [];
    const options: Parameters<typeof startChatBot>[1] = {
      folder: tempFolder(),
      onEvent: (event) => void events.push(event),
      onMessage: (message, turn) => (message.text === 'spam' ? turn.delete(message) : undefined),
    };
    const { server, adapter, bot } = await start(options);
    await server.publish('a', 'spam');
    await expect.poll(() => bot.reported('sender.sent')).toHaveLength(1);
    const { id } = await server.publish('a', 'oops');
    await server.clear('a', id);
    await server.delete('a', id);
    await expect.poll(() => events).toHaveLength(1);
    expect(bot.logged('message_clear')).toHaveLength(1);
    await bot.runtime.stop();

    const second = await startChatBot(adapter, options);
    await server.publish('a', 'end');
    await expect.poll(second.texts).toEqual(['end']);
    expect(events).toMatchObject([{ kind: 'delete', target: { id }, conversation: { id: 'a' } }]);
  });
});
