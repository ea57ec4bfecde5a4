import type { OutboundPayload } from 'hawser';
import { describe, expect, it } from 'vitest';
import { text, type Call } from '../support/onebot-server.ts';
import { startQq } from './harness.ts';

const replying = (content: string | OutboundPayload, config = {}) =>
  startQq({ config, onMessage: (_, turn) => turn.reply(content) });
const context = { cfg: {}, text: 'hi', idempotencyKey: 'k' };

describe('sending', () => {
  it('answers a group and a person of the same number each by its own action', async () => {
    const { server, reports } = await startQq({
      onMessage: (_, turn) => turn.reply('hi', { quote: true }),
    });
    server.say('a', { group_id: 42, message_id: -3 });
    await expect.poll(() => server.sent.length).toBe(1);
    server.say('b', { message_type: 'private', sub_type: 'group', group_id: 9, message_id: 80 });
    await expect.poll(() => reports('sender.sent').length).toBe(2);
    const quoting = (id: string) => [{ type: 'reply', data: { id } }, text('hi')];
    expect(server.calls.slice(1).map(({ action, params }) => [action, params])).toEqual([
      ['send_group_msg', { group_id: 42, message: quoting('-3') }],
      ['send_private_msg', { user_id: 42, message: quoting('80') }],
    ]);
    expect(reports('sender.sent')[0]).toMatchObject({
      receipt: { platformMessageIds: [String(server.sent[0]!.message_id)] },
    });
  });

  it('sends each attachment as its kind, with the caption on the first', async () => {
    const mediaUrls = ['base64://AAAA', 'https://media.example/a.MP4?v=1', 'file:///data/a.amr'];
    const { server } = await replying({ text: 'look', mediaUrls });
    server.say('go');
    await expect
      .poll(() => server.sent.map(({ message }) => message))
      .toEqual([
        [text('look'), { type: 'image', data: { file: mediaUrls[0] } }],
        [{ type: 'video', data: { file: mediaUrls[1] } }],
        [{ type: 'record', data: { file: mediaUrls[2] } }],
      ]);
  });

  it.each([
    ['https://media.example/Q3%20report.pdf?v=1', 'Q3 report.pdf'],
    ['file:///data/notes.7z', 'notes.7z'],
    ['base64://JVBERi0xLjc=', 'file.pdf'],
  ])('sends %s as a named file, after its text', async (file, name) => {
    const { server } = await replying({ text: 'here', mediaUrls: [file] });
    server.say('go');
    await expect.poll(() => server.sent.at(-1)?.message.at(-1).data.file).toBe(file);
    expect(server.sent.map(({ message }) => message)).toEqual([
      [text('here')],
      [{ type: 'file', data: { file, name } }],
    ]);
  });

  it('keeps pictures with the text and segments, and gives the rest a message each', async () => {
    const at = { type: 'at', data: { qq: '42' } };
    const mediaUrls = [
      'https://media.example',
      'https://media.example/show.php?id=1',
      'https://media.example/a.mp4',
      'data:text/csv;name=a.csv;base64,aGk=',
    ];
    const { server } = await replying({ text: 'all', mediaUrls, channelData: { segments: [at] } });
    server.say('go');
    await expect.poll(() => server.sent.length).toBeGreaterThan(0);
    expect(server.sent[0]!.message.map(({ type }) => type)).toEqual([
      'at',
      'text',
      'image',
      'image',
    ]);
    await expect
      .poll(() => server.sent.slice(1).map(({ message }) => message))
      .toEqual([
        [{ type: 'video', data: { file: mediaUrls[2] } }],
        [{ type: 'file', data: { file: 'base64://aGk=', name: 'a.csv' } }],
      ]);
  });

  it.each([
    ['https://media.example/unreachable.png', 'look\nhttps://media.example/unreachable.png'],
    ['https://me:secret@media.example/unreachable.png', 'look'],
    ['file:///data/unreachable.png', 'look'],
  ])('sends the text, with a warning, when %s is refused', async (mediaUrl, arrived) => {
    const { server, log, reports } = await replying({ text: 'look', mediaUrls: [mediaUrl] });
    server.say('go');
    await expect
      .poll(() => [...reports('sender.sent'), ...reports('sender.failed')])
      .toHaveLength(1);
    expect(server.texts()).toEqual([arrived]);
    expect(log.join()).toMatch(/Attachments were refused.*下载文件失败/);
  });

  it("puts a handler's own segments before the text", async () => {
    const at = { type: 'at', data: { qq: '42' } };
    const { server } = await replying({ text: ' hi', channelData: { segments: [at] } });
    server.say('go');
    await expect.poll(() => server.sent[0]?.message).toEqual([at, text(' hi')]);
  });

  it.each([
    [{ segments: '[CQ:at,qq=all]' }, /must be a list/],
    [{ segment: [] }, /Did you mean "segments"/],
    [{ buttons: [[{ label: 'a', value: 'a' }]] }, /no buttons/],
  ])('fails a reply with the channel data %j', async (channelData, message) => {
    const { server, reports } = await replying({ text: 'hi', channelData });
    server.say('go');
    await expect
      .poll(() => reports('sender.failed'))
      .toMatchObject([{ error: { message: expect.stringMatching(message) } }]);
    expect(server.sent).toEqual([]);
  });

  it('splits text at the configured length', async () => {
    const { server } = await replying('一二三四五六', { max_text_length: 4 });
    server.say('go');
    await expect.poll(server.texts).toEqual(['一二三四', '五六']);
  });

  it('needs the kind of a destination that comes without a conversation', async () => {
    const { server, endpoint } = await startQq();
    await endpoint.message!.send.text({ ...context, to: 'group:9' });
    await endpoint.message!.send.text({ ...context, to: 'private:9' });
    await expect(endpoint.message!.send.text({ ...context, to: '9' })).rejects.toThrow(
      /group:<number>/,
    );
    expect(server.sent).toMatchObject([{ group_id: 9 }, { user_id: 9 }]);
  });

  it('reports a send without a connection as never dispatched', async () => {
    const { runtime, endpoint } = await startQq();
    await runtime.stop();
    await expect(endpoint.message!.send.text({ ...context, to: 'group:9' })).rejects.toMatchObject({
      code: 'message_not_dispatched',
    });
  });

  it.each([
    [
      'a refusal',
      'sender.failed',
      (call: Call) => call.answer(null, { status: 'failed', retcode: 1200 }),
    ],
    [
      'an async answer',
      'sender.parked',
      (call: Call) => call.answer(null, { status: 'async', retcode: 1 }),
    ],
    ['a cut after the write', 'sender.parked', (call: Call) => call.peer.cut()],
  ] as const)('never repeats a send after %s, and goes on', async (_, report, spoil) => {
    const { server, reports, status } = await startQq({
      onMessage: ({ text }, turn) => turn.reply(text),
    });
    server.override.send_private_msg = spoil;
    server.say('first');
    await expect.poll(() => reports(report).length === 1 && status().state).toBe('open');
    server.override.send_private_msg = undefined;
    server.say('second');
    await expect.poll(server.texts).toEqual(['second']);
    expect(server.calls.filter(({ action }) => action === 'send_private_msg')).toHaveLength(2);
  });

  it('deletes a message, also one that is gone, and reports any other refusal', async () => {
    const { server, endpoint } = await startQq();
    const { message_id } = server.say('doomed');
    const remove = () =>
      endpoint.message!.delete!({ cfg: {}, to: '42', messageId: String(message_id) });
    await remove();
    expect(server.messages.has(message_id)).toBe(false);
    await remove();
    server.override.delete_msg = (call) => call.answer(null, { status: 'failed', retcode: 1200 });
    await expect(remove()).rejects.toMatchObject({ code: 'message_rejected' });
  });
});
