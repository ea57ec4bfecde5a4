import { telegram } from 'hawser/adapters/telegram';
import { describe, expect, it } from 'vitest';
import { behindTls, certificates, mutual, startProxy } from '../support/network.ts';
import { startTelegram, TOKEN } from '../support/telegram-server.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

const tls = { ca: certificates.ca, ...certificates.client };

describe('Telegram behind a proxy and a private authority', () => {
  it('is polled, called, uploaded to and downloaded from with a client certificate', async () => {
    const [server, proxy] = await Promise.all([startTelegram(), startProxy()]);
    const baseUrl = await behindTls(server.url, mutual);
    const bot = await startWatchedBot(
      telegram({ ...server.config, baseUrl, proxy: proxy.url, tls }),
      async ({ conversation, segments }, turn) => {
        const reference = { kind: 'media', conversation, ...segments[0].data };
        const { value } = Object(await turn.resolveContent(reference as never));
        turn.reply({ text: 'Yours', mediaUrls: [`data:image/png;base64,${value.value}`] });
      },
    );
    server.files.set('photo', Buffer.from('picture'));
    server.post(undefined, { photo: [{ file_id: 'photo' }] });
    await expect.poll(() => server.sent).toMatchObject([{ caption: 'Yours' }]);
    expect(await server.sent[0].params.photo.text()).toBe('picture');
    expect(new Set(proxy.tunnels)).toEqual(new Set([new URL(baseUrl).host]));
    expect(bot.output()).not.toMatch(/pr0xy|PRIVATE KEY/);
  });

  it('is never reached around a proxy that refuses', async () => {
    const [server, proxy] = await Promise.all([startTelegram(), startProxy()]);
    proxy.refusal = 502;
    const adapter = telegram({ ...server.config, proxy: proxy.url });
    const bot = await startWatchedBot(adapter);
    expect(bot.status().error?.message).toContain('proxy');
    const { client, message } = await createUnstarted(adapter);
    const notDispatched = { code: 'message_not_dispatched' };
    await expect(message.send.text({ to: '7', text: 'x' } as never)).rejects.toMatchObject(
      notDispatched,
    );
    await expect(Object(client).download('files/a', 100)).rejects.toMatchObject(notDispatched);
    expect(server.calls).toEqual([]);
  });

  it('refuses a fetch beside them, which would leave them unused', () => {
    expect(() => telegram({ token: TOKEN, fetch, tls })).toThrow('makes its own connections');
  });
});
