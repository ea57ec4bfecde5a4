/** Discord, Slack and OneBot reach their servers as `proxy` and `tls` say, with every kind of request. */
import { discord } from 'hawser/adapters/discord';
import { onebot } from 'hawser/adapters/onebot';
import { slack } from 'hawser/adapters/slack';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { startDiscord } from '../support/discord-server.ts';
import { behindTls, certificates, mutual, startProxy } from '../support/network.ts';
import { startOneBot } from '../support/onebot-server.ts';
import { startSlack } from '../support/slack-server.ts';

const tls = { ca: certificates.ca, ...certificates.client };

/** Sends each received file back. */
async function returnFile({ conversation, segments }, turn) {
  const media = segments[0].data.media;
  const { value } = await turn.resolveContent({ kind: 'media', conversation, media });
  turn.reply({ mediaUrls: [`data:text/plain;name=copy.txt;base64,${value.value}`] });
}

const platforms = {
  async Discord() {
    const server = await startDiscord();
    return {
      server,
      create: (network) =>
        discord({ ...server.config, baseUrl: `${server.front.url}/api`, ...network }),
      share: () =>
        server.say('', { attachments: [server.attach('a', 'text/plain', Buffer.from('hi'))] }),
      copy: { attachments: [{ filename: 'copy.txt', size: 2 }] },
    };
  },
  async Slack() {
    const server = await startSlack();
    return {
      server,
      create: (network) =>
        slack({ ...server.config, baseUrl: `${server.front.url}/api`, ...network }),
      share: () =>
        server.say('', { files: [server.addFile('a', 'text/plain', Buffer.from('hi'))] }),
      copy: { files: [{ name: 'copy.txt', bytes: Buffer.from('hi') }] },
    };
  },
};

describe.each(Object.entries(platforms))('%s', (_name, start) => {
  it('connects, calls, downloads and uploads through a proxy', async () => {
    const { server, create, share, copy } = await start();
    const proxy = await startProxy();
    let connections = 0;
    server.http.on('connection', () => connections++);
    const bot = await startChatBot(create({ proxy: proxy.url }), { onMessage: returnFile });
    share();
    await expect.poll(() => server.posts()).toMatchObject([copy]);
    await expect.poll(() => connections - proxy.tunnels.length).toBe(0);
    expect(bot.output()).not.toMatch(/pr0xy/);
  });

  it('does all that with a private authority and a client certificate', async () => {
    const { server, create, share, copy } = await start();
    server.front.url = await behindTls(server.url, mutual);
    await startChatBot(create({ tls }), { onMessage: returnFile });
    share();
    await expect.poll(() => server.posts()).toMatchObject([copy]);
  });
});

it('OneBot connects through a proxy, with a private authority and a client certificate', async () => {
  const [server, proxy] = [await startOneBot(), await startProxy()];
  const url = await behindTls(server.url, mutual);
  await startChatBot(onebot({ ...server.config, url, proxy: proxy.url, tls }));
  server.say('one');
  await expect.poll(server.texts).toEqual(['re: one']);
  expect(proxy.tunnels).toEqual([new URL(url).host]);
});
