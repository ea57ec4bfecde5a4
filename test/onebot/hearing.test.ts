import type { TurnEvent, TurnMessage } from 'hawser';
import { isOneBot, onebot } from 'hawser/adapters/onebot';
import { describe, expect, it } from 'vitest';
import { serve } from '../support/http.ts';
import { SELF, text } from '../support/onebot-server.ts';
import { startQq } from './harness.ts';

const at = (qq: number | string) => ({ type: 'at', data: { qq } });
const quote = (id: number) => ({ type: 'reply', data: { id } });
const GROUP = { group_id: 9 };

async function startListening(options: Parameters<typeof startQq>[0] = {}) {
  const events: TurnEvent[] = [];
  const qq = await startQq({ onEvent: (event) => void events.push(event), ...options });
  /** Gives the events so far, once a message behind them in the group has been handled. */
  async function settled() {
    const { message_id } = qq.server.say('end', GROUP);
    await expect.poll(() => qq.heard.at(-1)?.id).toBe(String(message_id));
    return events;
  }
  return { ...qq, events, settled };
}

describe('a message', () => {
  it('is a command, also after a quote or a mention of the bot, unless it is for someone else', async () => {
    const { server, hear } = await startQq();
    const go = { name: 'go', args: 'far' };
    const cases = [
      [[text('/go far')], go, false],
      [[at(SELF), text(' /go far')], go, true],
      [[quote(500), at(SELF), text(' '), text('/go far')], go, true],
      [[quote(500), text('/go far')], go, false],
      [[text('/go'), at(SELF), text(' far')], go, true],
      [[text('/go '), at(7), text(' far')], go, false],
      [[at(7), text(' /go far')], undefined, false],
      [[text('/go'), at(7), text(' far')], undefined, false],
      [[text('/go@other far')], undefined, false],
      [[at('all'), text(`[CQ:at,qq=${SELF}] /go`)], undefined, false],
    ] as const;
    for (const [index, [segments, ...expected]] of cases.entries()) {
      server.say([...segments], GROUP);
      const { command, mentionsMe } = (await hear(index + 1)) as TurnMessage;
      expect([command, mentionsMe], JSON.stringify(segments)).toEqual(expected);
    }
  });

  it("mentions the bot if it quotes the bot's message, and says if its author is a bot", async () => {
    const { server, hear, reports } = await startQq({
      server: { napcat: false },
      onMessage: (message, turn) => (message.text === 'hi' ? turn.reply('hello') : undefined),
    });
    server.say('hi', GROUP);
    await expect.poll(() => reports('sender.sent').length).toBe(1);
    server.say([quote(server.sent[0]!.message_id)], { ...GROUP, sender: { is_robot: true } });
    expect(await hear(2)).toMatchObject({ mentionsMe: true, author: { isBot: true } });
    expect((await hear(1)).author).not.toHaveProperty('isBot');
  });
});

describe('an event', () => {
  it('tells who joined or left, and whether it was the bot', async () => {
    const { server, settled } = await startListening();
    const member = (type: string, sub_type: string, user_id: number, operator_id: number) =>
      server.notice(type, { ...GROUP, sub_type, user_id, operator_id, time: 1700 });
    member('group_increase', 'invite', SELF, 7);
    member('group_increase', 'approve', 42, 0);
    member('group_increase', 'approve', 42, 0);
    member('group_decrease', 'leave', 42, 42);
    member('group_decrease', 'kick_me', SELF, 7);
    const me = { member: { id: String(SELF) }, isMe: true, author: { id: '7' } };
    const other = { member: { id: '42' }, isMe: false, author: { id: '42' } };
    expect(await settled()).toMatchObject([
      { kind: 'join', ...me, conversation: { kind: 'group', id: '9' }, timestamp: 1_700_000 },
      { kind: 'join', ...other },
      { kind: 'leave', ...other },
      { kind: 'leave', ...me },
    ]);
  });

  it("tells of others' deletions, and not of the bot's own", async () => {
    const { server, settled, events, endpoint } = await startListening();
    const [first, second, third] = [1, 2, 3].map(() => server.say('oops', GROUP).message_id);
    server.recall(first, SELF);
    // NapCat names the author when it cannot find out who did it.
    server.override.delete_msg = (call) => (server.recall(second), call.answer(null));
    await endpoint.message!.delete!({ cfg: {}, to: 'group:9', messageId: String(second) });
    server.recall(third, 7);
    expect(await settled()).toMatchObject([
      { kind: 'delete', target: { id: String(third) }, author: { id: '7' } },
    ]);
    server.recall(server.say('psst').message_id);
    await expect
      .poll(() => events[1])
      .toMatchObject({ kind: 'delete', conversation: { kind: 'private', id: '42' } });
  });

  it.each([{ napcat: true }, { lagrange: true }])(
    'tells of each change of a reaction once, even within a second, from %j',
    async (flavour) => {
      const { server, settled } = await startListening({ server: flavour });
      const { message_id: id } = server.say('own', { ...GROUP, user_id: SELF });
      for (const is_add of [true, true, false, true])
        server.react(id, '128077', { is_add, time: 1 });
      server.react(id, '76', { user_id: SELF });
      server.react(id, '76');
      server.react(id, '9728');
      const reaction = { kind: 'reaction', target: { id: String(id) }, author: { id: '42' } };
      expect(await settled()).toMatchObject([
        { ...reaction, emoji: '👍', added: true },
        { ...reaction, emoji: '👍', added: false },
        { ...reaction, emoji: '👍', added: true },
        { ...reaction, emoji: 'face:76' },
        { ...reaction, emoji: '☀️' },
      ]);
    },
  );

  it("is the platform's own if the config names it, and is otherwise counted", async () => {
    const config = { events: ['notice.notify.poke', 'notice.group_upload', 'request.group'] };
    const { server, settled, log, reports } = await startListening({ config });
    const poke = { ...GROUP, sub_type: 'poke', user_id: 42, target_id: SELF, time: 1 };
    for (const time of [1, 1, 2]) server.notice('notify', { ...poke, time });
    server.notice('group_upload', { ...GROUP, file: { url: 'https://qq.test/a?rkey=CAQSecret' } });
    server.post({ post_type: 'request', request_type: 'group', ...GROUP, user_id: 7, flag: 'f' });
    for (const time of [1, 2]) server.notice('notify', { ...GROUP, sub_type: 'title', time });
    const events = await settled();
    expect(events).toMatchObject([
      { kind: 'platform', name: 'notice.notify.poke', author: { id: '42' }, raw: poke },
      { name: 'notice.notify.poke' },
      { name: 'notice.group_upload', raw: { file: { url: '***' } } },
      { name: 'request.group', raw: { flag: 'f' } },
    ]);
    expect(events.every((event) => isOneBot(event))).toBe(true);
    expect(log.filter((line) => line.includes('notice.notify.title'))).toHaveLength(1);
    expect(reports('ingress.skipped')).toHaveLength(2);
  });

  it('stays a message, and gives no second turn, if the config asks for all notices', async () => {
    const { server, settled, heard } = await startListening({ config: { events: ['notice'] } });
    server.notice('group_increase', { ...GROUP, user_id: 42 });
    expect(await settled()).toEqual([]);
    expect(heard[0]).toMatchObject({ text: '', raw: { notice_type: 'group_increase' } });
  });

  it.each(['poke', 'request.group.add'])('cannot be named %s', (name) => {
    const make = () => onebot({ url: 'ws://127.0.0.1:1', events: [name as never] });
    expect(make).toThrow('such as notice.notify.poke');
  });
});

describe('an attachment', () => {
  async function startDownloading(options: Parameters<typeof startQq>[0] = {}) {
    const requests: unknown[] = [];
    const files = await serve(({ url, headers }, response) => {
      requests.push(headers.authorization);
      if (url!.startsWith('/cut')) return void response.destroy();
      response.writeHead(url!.startsWith('/gone') ? 404 : 200).end('from the address');
    });
    const results: string[] = [];
    const qq = await startQq({
      ...options,
      async onMessage({ attachments }, turn) {
        for (const each of attachments)
          results.push(await turn.download(each).then(String, String));
      },
    });
    const signed = (path: string) => `${files.url}/${path}?rkey=CAQSecret`;
    return { ...qq, results, requests, signed, plain: `${files.url}/a` };
  }

  it("is listed and fetched from NapCat, without the server's token", async () => {
    const { server, hear, results, requests, signed, plain } = await startDownloading();
    server.images.set('a.png', { url: signed('a') });
    server.images.set('uuid', { url: '/data/a.pdf', base64: btoa('from the server') });
    server.say([
      { type: 'image', data: { file: 'a.png', url: signed('a'), file_size: '16' } },
      { type: 'file', data: { file: '报告.pdf', file_id: 'uuid', file_size: '15' } },
      { type: 'record', data: { file: 'a.amr', url: plain } },
      { type: 'video', data: { file: 'a.mp4', url: signed('a'), file_size: '12582912' } },
    ]);
    expect(((await hear()) as TurnMessage).attachments).toMatchObject([
      { kind: 'image', name: 'a.png', size: 16 },
      { kind: 'file', name: '报告.pdf', size: 15 },
      { kind: 'audio', name: 'a.amr', size: undefined },
      { kind: 'video', name: 'a.mp4' },
    ]);
    const fetched = 'from the address';
    await expect.poll(() => results).toEqual([fetched, 'from the server', fetched, fetched]);
    expect(server.calls.slice(1).map(({ action }) => action)).toEqual([
      'get_image',
      'get_file',
      'get_msg',
    ]);
    expect(requests).toEqual([undefined, undefined, undefined]);
  });

  it('is fetched from Lagrange, which names it only by an address with a credential', async () => {
    const { server, hear, results, signed } = await startDownloading({
      server: { lagrange: true },
    });
    const image = {
      type: 'image',
      data: { file: signed('a'), url: signed('a'), filename: 'a.jpg' },
    };
    server.say([text('look'), image]);
    await expect.poll(() => results).toEqual(['from the address']);
    expect(await hear()).toMatchObject({ attachments: [{ name: 'a.jpg' }] });
    expect(JSON.stringify(await hear())).not.toContain('CAQSecret');

    // The id now leads to another chat's message.
    server.override.get_msg = (call) =>
      call.answer({ ...server.messages.get(1), sender: { user_id: 7 } });
    server.say([text('look'), image]);
    await expect.poll(() => results[1]).toContain('could not be fetched');
  });

  it('is refused if it is too large, gone or only a path, with no credential in the error', async () => {
    const { server, results, signed, log } = await startDownloading({
      config: { maxDownloadBytes: 10 },
    });
    const path = import.meta.filename;
    const known = {
      'long.png': { url: signed('a') },
      'inline.png': { base64: btoa('more than ten bytes') },
      'gone.png': { url: signed('gone') },
      'cut.png': { url: signed('cut') },
      'path.png': { file: path, url: `file://${path}` },
    };
    for (const [name, info] of Object.entries(known)) server.images.set(name, info);
    server.say([
      { type: 'image', data: { file: 'unasked.png', file_size: '11' } },
      ...Object.keys(known).map((file) => ({ type: 'image', data: { file } })),
    ]);
    const tooLarge = 'Raise maxDownloadBytes';
    const errors = [tooLarge, tooLarge, tooLarge, 'HTTP 404', 'no answer', 'only a path'];
    await expect.poll(() => results).toEqual(errors.map((each) => expect.stringContaining(each)));
    expect(JSON.stringify([results, log])).not.toContain('CAQSecret');
  });
});
