import { once } from 'node:events';
import { NCWebsocket, Structs } from 'node-napcat-ts';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { SELF, startOneBot, text, TOKEN } from '../support/onebot-server.ts';

async function connect(url: string, accessToken = TOKEN) {
  const reconnection = { enable: false, attempts: 0, delay: 0 };
  const client = new NCWebsocket({ baseUrl: url, accessToken, reconnection });
  const heard: [string, unknown][] = [];
  const names = [
    'meta_event.lifecycle.connect',
    'meta_event.heartbeat',
    'message.private.friend',
    'message.private.group',
    'message.group.normal',
    'message_sent.group.normal',
    'notice.group_msg_emoji_like',
    'notice.group_recall',
    'notice.friend_recall',
    'socket.error',
  ] as const;
  for (const name of names) client.on(name, (event: unknown) => void heard.push([name, event]));
  onTestFinished(() => client.disconnect());
  await client.connect();
  async function first(name: (typeof names)[number]) {
    const find = () => heard.find(([heardName]) => heardName === name)?.[1];
    await expect.poll(find).toBeDefined();
    return find();
  }
  return { client, first };
}

describe('the fake OneBot server, as the published NapCat client sees it', () => {
  it.each(['array', 'string'] as const)(
    'emits each kind of event in the %s format',
    async (format) => {
      const server = await startOneBot({ format });
      const { first } = await connect(server.url);
      expect(await first('meta_event.lifecycle.connect')).toMatchObject({ self_id: SELF });
      const message = [{ type: 'at', data: { qq: '7' } }, text('a & b')];
      server.heartbeat();
      server.say('hello');
      server.say('psst', { message_type: 'private', sub_type: 'group', group_id: 9 });
      server.say(message, { group_id: 9 });

      expect(await first('meta_event.heartbeat')).toMatchObject({ status: { online: true } });
      expect(await first('message.private.friend')).toMatchObject({ message: [text('hello')] });
      expect(await first('message.private.group')).toMatchObject({ raw_message: 'psst' });
      expect(await first('message.group.normal')).toMatchObject({ group_id: 9, message });
    },
  );

  it('sends, reads back and deletes messages', async () => {
    const server = await startOneBot();
    const { client, first } = await connect(server.url);
    const message = [Structs.text('hi')];
    expect(await client.get_login_info()).toEqual({ user_id: SELF, nickname: 'bot' });
    const { message_id } = await client.send_group_msg({ group_id: 9, message });
    await client.send_private_msg({ user_id: 42, message });
    await client.send_msg({ user_id: 43, message });

    expect(server.sent).toMatchObject([{ group_id: 9 }, { user_id: 42 }, { user_id: 43 }]);
    expect(await first('message_sent.group.normal')).toMatchObject({ message_id, user_id: SELF });
    expect(await client.get_msg({ message_id })).toMatchObject({ message_type: 'group', message });
    expect(await client.delete_msg({ message_id })).toBeNull();
    await expect(client.get_msg({ message_id })).rejects.toMatchObject({ retcode: 1200 });
    await expect(client.get_friend_list()).rejects.toMatchObject({
      status: 'failed',
      retcode: 1404,
    });
    server.account.online = false;
    expect(await client.get_status()).toMatchObject({ online: false });
    await expect(client.send_msg({ user_id: 43, message })).rejects.toMatchObject({
      retcode: 1200,
    });
  });

  it('serves forwards and images, answering out of order', async () => {
    const server = await startOneBot();
    const { client } = await connect(server.url);
    server.forwards.set('f', [{ user_id: 1, nickname: 'one', message: [text('inside')] }]);
    server.images.set('a.png', { url: 'https://media.example/a.png' });
    server.override.get_image = () => {};
    const image = client.get_image({ file: 'a.png' });

    const { messages } = await client.get_forward_msg({ message_id: 'f' });
    expect(messages).toMatchObject([{ sender: { user_id: 1 }, message: [text('inside')] }]);
    server.calls[0]!.perform();
    expect(await image).toEqual({ file: '/data/image/a.png', url: 'https://media.example/a.png' });
  });

  it('takes reactions and typing, serves files, and tells of reactions and deletions', async () => {
    const server = await startOneBot();
    const { client, first } = await connect(server.url);
    const { message_id } = server.say('hello', { group_id: 9 });
    server.images.set('id', { file_name: 'a.pdf' });

    expect(await client.set_msg_emoji_like({ message_id, emoji_id: '76' })).toMatchObject({
      result: 0,
    });
    expect(await client.set_input_status({ user_id: '42', event_type: 1 })).toMatchObject({
      result: 0,
    });
    expect(await client.get_file({ file: 'id' })).toMatchObject({ file_name: 'a.pdf' });
    await client.delete_msg({ message_id });
    server.recall(server.say('psst').message_id);
    expect(await first('notice.group_msg_emoji_like')).toMatchObject({
      group_id: 9,
      user_id: SELF,
      likes: [{ emoji_id: '76' }],
    });
    expect(await first('notice.group_recall')).toMatchObject({
      message_id,
      user_id: 42,
      operator_id: SELF,
    });
    expect(await first('notice.friend_recall')).toMatchObject({ user_id: 42 });
  });

  it('accepts the upgrade with a wrong token, and then objects', async () => {
    const { first } = await connect((await startOneBot()).url, 'wrong');
    expect(await first('socket.error')).toMatchObject({
      error_type: 'response_error',
      info: { errno: 1403 },
    });
  });

  it('keeps events off /api, and answers a malformed call with 1400', async () => {
    const server = await startOneBot();
    const socket = new WebSocket(`${server.url}/api?access_token=${TOKEN}`);
    const frame = once(socket, 'message');
    await once(socket, 'open');
    server.say('unheard');
    socket.send('{');
    expect(JSON.parse(String((await frame)[0]))).toMatchObject({ retcode: 1400 });
  });
});
