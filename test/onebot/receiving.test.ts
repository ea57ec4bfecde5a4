import { onebot } from 'hawser/adapters/onebot';
import { sqliteStore } from 'hawser/sqlite';
import { describe, expect, it } from 'vitest';
import type { Store } from '../../src/core/store.ts';
import { startBot } from '../support/bot.ts';
import { SELF, startOneBot, text } from '../support/onebot-server.ts';
import { RKEY_URL, startQq } from './harness.ts';

/** A store whose appends pass through `before`, which may wait or throw. */
function storeWith(before: (appended: unknown) => unknown): Store {
  const store = sqliteStore({ path: ':memory:' });
  return {
    ...store,
    queue(address) {
      const queue = store.queue(address);
      return { ...queue, append: async (given) => (await before(given), queue.append(given)) };
    },
  };
}

describe.each(['array', 'string'] as const)('a message in the %s format', (format) => {
  it('has string ids, its conversation, its author and its segments', async () => {
    const { server, hear } = await startQq({ server: { format } });
    const url = 'https://media.example/a.png?x=1,2&y=[3]';
    const parts = [
      { type: 'reply', data: { id: -5 } },
      { type: 'at', data: { qq: SELF } },
      { type: 'at', data: { qq: 'all' } },
      text(`hi @${SELF}, `),
      { type: 'shake', data: null },
      { type: 'image', data: { file: 'a.png', url } },
      { type: 'record', data: { file: 'b.amr' } },
      text('bye'),
    ];
    const sender = { nickname: 'nick', card: 'card' };
    const raw = server.say(parts, { group_id: 9, message_id: -77, time: 1700, sender });
    const { segments, ...message } = await hear();
    expect(message).toMatchObject({
      id: '-77',
      conversation: { kind: 'group', id: '9' },
      author: { id: '42', displayName: 'card' },
      text: `hi @${SELF}, bye`,
      timestamp: 1_700_000,
      raw,
    });
    expect(segments).toEqual([
      { type: 'reply', data: { id: '-5' } },
      { type: 'at', data: { qq: String(SELF), self: true } },
      { type: 'at', data: { qq: 'all', self: false } },
      text(`hi @${SELF}, `),
      { type: 'shake', data: {} },
      {
        type: 'image',
        data: { file: 'a.png', url, media: { kind: 'url', value: url, file_name: 'a.png' } },
      },
      {
        type: 'record',
        data: { file: 'b.amr', media: { kind: 'file', value: 'b.amr', file_name: 'b.amr' } },
      },
      text('bye'),
    ]);
  });

  it('keeps text that looks like a CQ code as text, in and out', async () => {
    const { server, hear } = await startQq({
      server: { format },
      onMessage: (message, turn) => turn.reply(message.text),
    });
    const typed = `[CQ:at,qq=${SELF}] [CQ:image,file=a.png] &#91; &amp;#93; &#44; 你好`;
    server.say(typed);
    expect((await hear()).segments).toEqual([text(typed)]);
    await expect.poll(() => server.sent.length).toBe(1);
    expect(server.calls[1]!.params.message).toEqual([text(typed)]);
  });

  it('is stored and handled without any address that has an rkey', async () => {
    const rows: unknown[] = [];
    const store = storeWith((appended) => rows.push(appended));
    const { server, hear } = await startQq({ server: { format }, store });
    const card = JSON.stringify({ preview: RKEY_URL })
      .replaceAll('/', '\\/')
      .replaceAll('&', '\\u0026');
    const parts = [
      { type: 'image', data: { file: 'a.png', url: RKEY_URL, file_size: '9' } },
      { type: 'video', data: { file: RKEY_URL, url: RKEY_URL.replace('1407', '1,2') } },
      { type: 'json', data: { data: card } },
      text(`看${RKEY_URL}吧 https://example.org/?userkey=1`),
    ];
    server.say(parts, { raw: { originImageUrl: '/download?rkey=CAQSecret-2' } });
    const message = await hear();
    expect(JSON.stringify([rows, message])).toContain('a.png');
    expect(JSON.stringify([rows, message])).not.toMatch(/CAQSecret|\brkey/);
    expect(message.text).toBe('看***吧 https://example.org/?userkey=1');
    expect(message.segments.slice(0, 2).map(({ data }) => data)).toEqual([
      {
        file: 'a.png',
        file_size: '9',
        media: { kind: 'file', value: 'a.png', file_name: 'a.png', size: 9 },
      },
      { file: '***', media: { kind: 'file', value: 'message/1/1' } },
    ]);
  });
});

describe('receiving', () => {
  it('reads a private chat, a temporary one, and a sender of whom nothing is known', async () => {
    const { server, hear, heard } = await startQq();
    server.say('a', { sender: { nickname: 'nick', card: '' } });
    server.say('b', { message_type: 'private', sub_type: 'group', group_id: 9, sender: null });
    await hear(2);
    expect(heard).toMatchObject([
      { conversation: { kind: 'private', id: '42' }, author: { displayName: 'nick' } },
      {
        conversation: { kind: 'private', id: '42', parent: { kind: 'group', id: '9' } },
        author: { id: '42' },
      },
    ]);
  });

  it('reads a long run of unfinished codes as text', async () => {
    const { server, hear } = await startQq();
    const message = '[CQ:a,b'.repeat(100_000);
    server.say('', { message });
    expect((await hear()).text === message).toBe(true);
  });

  it('decodes an escaped comma in a parameter, and not in text', async () => {
    const { server, hear } = await startQq();
    server.say('', { message: 'a&#44;b[CQ:share,title=a&#44;b]' });
    expect((await hear()).segments).toEqual([
      text('a&#44;b'),
      { type: 'share', data: { title: 'a,b' } },
    ]);
  });

  it('keeps only the id of a forward, even when its content came along', async () => {
    const { server, hear } = await startQq();
    const content = [{ sender: {}, message: [text('inner words')] }];
    server.say([{ type: 'forward', data: { id: '7001', content } }]);
    const message = await hear();
    expect(message.segments).toEqual([{ type: 'forward', data: { id: '7001' } }]);
    expect(JSON.stringify(message)).not.toContain('inner words');
    expect(server.calls).toHaveLength(1);
  });

  it('starts no turn for its own messages, heartbeats or unwanted events', async () => {
    const { server, hear, heard, reports } = await startQq();
    server.say('own', { user_id: SELF });
    server.say('own', { post_type: 'message_sent' });
    server.heartbeat();
    server.post({ post_type: 'notice', notice_type: 'friend_add', user_id: 42 });
    server.say('theirs');
    await hear();
    expect(heard).toMatchObject([{ text: 'theirs' }]);
    expect(reports('ingress.admitted')).toHaveLength(1);
  });

  it('names each kind of event that it skips once, and says nothing of routine ones', async () => {
    const { server, hear, log } = await startQq();
    const notice = (notice_type: string, sub_type?: string) =>
      server.post({ post_type: 'notice', notice_type, sub_type, user_id: 42 });
    server.heartbeat();
    server.say('own', { post_type: 'message_sent' });
    notice('notify', 'input_status');
    notice('notify', 'poke');
    notice('group_upload');
    notice('group_upload');
    server.post({ post_type: 'request', request_type: 'friend' });
    server.post({ post_type: 'hologram' });
    server.say('last');
    await hear();
    expect(log.filter((line) => line.includes('Skipping'))).toEqual([
      expect.stringMatching(/notice\.notify\.poke.*Add it to/),
      expect.stringContaining('notice.group_upload'),
      expect.stringMatching(/request\.friend.*Add it to/),
      expect.stringContaining('hologram'),
    ]);
  });

  it('names no more than 200 kinds, and says so', async () => {
    const { server, hear, log } = await startQq();
    for (let n = 0; n < 300; n++) server.post({ post_type: 'notice', notice_type: `kind_${n}` });
    server.say('last');
    await hear();
    expect(log.filter((line) => line.includes('Skipping'))).toHaveLength(200);
    expect(log.filter((line) => line.includes('No more will be named'))).toHaveLength(1);
  });

  it("keeps apart two people's notices whose group is 0", async () => {
    const { server, hear, heard } = await startQq({ config: { events: ['notice'] } });
    for (const user_id of [42, 43])
      server.post({ post_type: 'notice', notice_type: 'notify', group_id: 0, user_id });
    await hear(2);
    expect(heard.map(({ conversation: { kind, id } }) => `${kind}:${id}`).sort()).toEqual([
      'private:42',
      'private:43',
    ]);
  });

  it('forgets an id when the wall clock is stepped back', async () => {
    const { server, hear, texts, clock } = await startQq();
    server.say('first', { message_id: 500, time: 1 });
    await hear();
    clock.aheadMs = -3_600_000;
    server.say('same hash', { message_id: 500, time: 2 });
    server.say('last');
    await expect.poll(texts).toContain('last');
    expect(texts()).toEqual(['first', 'same hash', 'last']);
  });

  it('delivers notices when asked, and never takes one for a duplicate', async () => {
    const { server, hear } = await startQq({
      config: { events: ['notice'] },
      onMessage: ({ raw }, turn) => turn.reply(raw.notice_type ?? '', { quote: true }),
    });
    const { message_id } = server.say('oops', { group_id: 9 });
    const recall = {
      post_type: 'notice',
      notice_type: 'group_recall',
      group_id: 9,
      user_id: 42,
      message_id,
    };
    server.post(recall);
    server.post(recall);
    expect(await hear(3)).toMatchObject({ conversation: { id: '9' }, text: '', raw: recall });
    await expect.poll(() => server.sent[1]?.message).toEqual([text('group_recall')]);
  });

  it('delivers requests when asked', async () => {
    const { server, hear } = await startQq({ config: { events: ['request'] } });
    const request = { post_type: 'request', request_type: 'friend', user_id: 42, flag: 'f' };
    server.post(request);
    expect(await hear()).toMatchObject({
      conversation: { kind: 'private', id: '42' },
      raw: request,
    });
  });

  it('drops a repeated id for two minutes, across reconnects, and only in its own chat', async () => {
    const { server, hear, texts, reconnect, clock } = await startQq();
    server.say('first', { message_id: 500, time: 1 });
    await hear();
    await reconnect();
    clock.aheadMs = 60_000;
    server.say('repeat', { message_id: 500, time: 2 });
    server.say('other chat', { message_id: 500, time: 1, group_id: 42 });
    await hear(2);
    clock.aheadMs = 120_000;
    server.say('same hash, later', { message_id: 500, time: 3 });
    await hear(3);
    expect(texts()).toEqual(['first', 'other chat', 'same hash, later']);
  });

  it('remembers no more than 10,000 ids, and none after a stop', async () => {
    let offers = 0;
    const ingress = { admit: async () => (offers += 1) };
    const config = { url: 'ws://127.0.0.1:6700', access_token: 'x', events: [] };
    const endpoint = await onebot.create({ config, ingress, now: () => 0 } as never);
    const event = {
      post_type: 'message',
      message_type: 'private',
      time: 1,
      self_id: 1,
      user_id: 2,
      message: '',
    };
    const offer = (message_id: number) =>
      endpoint.receive!({ data: JSON.stringify({ ...event, message_id }) }, undefined as never);
    for (let id = 0; id <= 10_000; id++) await offer(id);
    await offer(1);
    expect(offers).toBe(10_001);
    await offer(0);
    await endpoint.stop!();
    await offer(5);
    expect(offers).toBe(10_003);
  });

  it('drops a repeat after a restart, unless another account has logged in', async () => {
    const [server, other] = [await startOneBot(), await startOneBot({ selfId: 10002 })];
    const twin = { message_id: 500, time: 1 };
    const first = await startBot(onebot(server.config));
    server.say('first', twin);
    await expect.poll(first.texts).toEqual(['first']);
    await first.runtime.stop();

    const second = await startBot(onebot(server.config), { folder: first.folder });
    server.say('repeat', twin);
    server.say('new');
    await expect.poll(second.texts).toEqual(['new']);
    await second.runtime.stop();

    const third = await startBot(onebot(other.config), { folder: first.folder });
    other.say('for another account', twin);
    await expect.poll(third.texts).toEqual(['for another account']);
  });

  it('answers once a message that both connections hear during a reload', async () => {
    const { server, runtime } = await startQq({ onMessage: ({ text }, turn) => turn.reply(text) });
    server.override.get_login_info = (call) => (server.say('overlap'), call.perform());
    await runtime.reload({ adapters: [onebot({ ...server.config, reconnect_interval: 30 })] });
    await expect.poll(() => server.sockets.size).toBe(1);
    server.say('after');
    await expect.poll(server.texts).toEqual(['overlap', 'after']);
    expect(server.peers).toHaveLength(2);
  });

  it('counts an event that the store refuses, keeps the link, and does not mark it seen', async () => {
    let release!: () => void;
    const held = new Promise<void>((resolve) => (release = resolve));
    const { server, hear, status, reports } = await startQq({
      backlog: { maxEvents: 1 },
      onMessage: () => held,
    });
    server.say('taken');
    await hear();
    const refused = server.say('refused');
    await expect.poll(() => status().refused).toBe(1);
    release();
    await expect.poll(() => reports('ingress.completed').length).toBe(1);
    server.emit(refused);
    expect((await hear(2)).text).toBe('refused');
    expect(server.peers).toHaveLength(1);
  });

  it('reads responses while a stalled store keeps the window full', async () => {
    let release!: () => void;
    const stalled = new Promise<void>((resolve) => (release = resolve));
    const { server, client, hear, texts } = await startQq({ store: storeWith(() => stalled) });
    const said = Array.from(
      { length: 2000 },
      (_, n) => server.say(String(n), { group_id: 1 + (n % 50) }).raw_message,
    );
    expect(await client.call('get_login_info')).toMatchObject({ user_id: SELF });
    release();
    await hear(2000);
    expect(new Set(texts())).toEqual(new Set(said));
  });
});
