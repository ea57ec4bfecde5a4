import { describe, expect, it } from 'vitest';
import { text } from '../support/onebot-server.ts';
import { startQq } from './harness.ts';

/** These all round to one number. */
const [FIRST, SECOND, SELF, USER, GROUP, SENT] = [1, 2, 3, 4, 5, 6].map(
  (n) => `740000000000000000${n}`,
);

/** JSON in which each of the ids above is a bare number. */
const withNumbers = (value: object) => JSON.stringify(value).replace(/"(74\d{17})"/g, '$1');

const answering = (data: object) => (call) =>
  call.peer.socket.send(withNumbers({ status: 'ok', retcode: 0, data, echo: call.echo }));

const said = (message_id: string, message: object[], more = {}) => ({
  post_type: 'message',
  message_type: 'group',
  time: 1700,
  self_id: SELF,
  group_id: GROUP,
  user_id: USER,
  sender: { user_id: USER },
  message_id,
  message,
  ...more,
});

const start = (options = {}) =>
  startQq({
    prepare: (server) => (server.override.get_login_info = answering({ user_id: SELF })),
    ...options,
  });

describe('ids of 64 bits', () => {
  it('tell messages, people and mentions apart', async () => {
    const { server, hear, heard, client } = await start();
    const at = (qq: string) => ({ type: 'at', data: { qq } });
    server.emit(withNumbers(said(FIRST, [text(`about ${SECOND}`)])));
    server.emit(
      withNumbers(said(SECOND, [{ type: 'reply', data: { id: FIRST } }, at(SELF), at(USER)])),
    );
    await hear(2);
    expect(client.selfId).toBe(SELF);
    expect(heard).toMatchObject([
      { id: FIRST, text: `about ${SECOND}`, conversation: { id: GROUP }, author: { id: USER } },
      {
        id: SECOND,
        raw: { message_id: SECOND },
        segments: [
          { data: { id: FIRST } },
          { data: { qq: SELF, self: true } },
          { data: { qq: USER, self: false } },
        ],
      },
    ]);
  });

  it('go back whole in a reply, a quote and a deletion, and come whole in a receipt', async () => {
    const { server, reports, endpoint } = await start({
      onMessage: (_, turn) => turn.reply('hi', { quote: true }),
    });
    server.override.send_private_msg = answering({ message_id: SENT });
    server.emit(withNumbers(said(FIRST, [text('a')], { message_type: 'private' })));
    await expect
      .poll(() => reports('sender.sent'))
      .toMatchObject([{ receipt: { platformMessageIds: [SENT] } }]);
    expect(server.calls.at(-1)!.params).toEqual({
      user_id: USER,
      message: [{ type: 'reply', data: { id: FIRST } }, text('hi')],
    });
    await endpoint.message!.delete!({ cfg: {}, to: USER, messageId: SENT });
    expect(server.calls.find(({ action }) => action === 'delete_msg')!.params).toEqual({
      message_id: SENT,
    });
  });

  it('keep a lookup to its own group', async () => {
    const { server, runtime } = await start();
    server.override.get_msg = answering(said(FIRST, [{ type: 'forward', data: { id: SECOND } }]));
    const endpoint = { id: 'onebot~default', adapter: 'onebot' };
    const lookUp = (id: string) =>
      runtime.resolveContent({
        kind: 'message',
        message: { conversation: { endpoint, kind: 'group', id }, id: FIRST },
      });
    expect(await lookUp(GROUP)).toMatchObject({
      value: { actor: { id: USER }, segments: [{ data: { id: SECOND } }] },
    });
    expect(server.calls.at(-1)!.params).toEqual({ message_id: FIRST });
    expect(await lookUp(USER)).toMatchObject({ status: 'not_found' });
  });
});
