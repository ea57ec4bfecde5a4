import { request } from 'node:https';
import { ntfy } from 'hawser/adapters/ntfy';
import { webhook } from 'hawser/adapters/webhook';
import { sendDurableMessageBatch } from 'hawser/channels';
import { expect, it } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { behindTls, certificates, mutual, serveSecurely, startProxy } from '../support/network.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';
import { SECRET, signers } from '../support/signers.ts';
import { startWatchedBot } from '../support/watched-bot.ts';

const tls = { ca: certificates.ca, ...certificates.client };

describeWith('ntfy', 'ntfy behind a proxy and a private authority', () => {
  it('is heard and answered', async () => {
    const [server, proxy] = [await startNtfy(), await startProxy()];
    const url = await behindTls(server.url, mutual);
    const adapter = ntfy({ url, topics: ['a'], proxy: proxy.url, tls });
    const bot = await startWatchedBot(adapter, (_, turn) => turn.reply('hello'));
    await server.publish('a', 'hi');
    await expect.poll(() => bot.reports('sender.sent')).toHaveLength(1);
    // The stream holds one tunnel, so the calls took another.
    expect(proxy.tunnels.length).toBeGreaterThan(1);
    expect(bot.output()).not.toContain('pr0xy');
  });
});

it('a webhook is sent through a proxy, with a client certificate', async () => {
  const proxy = await startProxy();
  const { url } = await serveSecurely((_, response) => response.end(), mutual);
  const bot = await startWatchedBot(
    webhook({ send: { url, secret: SECRET }, proxy: proxy.url, tls }),
  );
  const batch = { runtime: bot.runtime, channel: 'webhook', to: 'x', payloads: [{ text: 'hi' }] };
  expect((await sendDurableMessageBatch(batch)).status).toBe('sent');
  expect(proxy.tunnels).toEqual([new URL(url).host]);
});

it('a webhook is received over HTTPS', async () => {
  const port = await freePort();
  const bot = await startWatchedBot(
    webhook({ port, secret: SECRET, serverTls: certificates.server }),
  );
  const headers = await signers.standard('{}');
  request(
    { host: '127.0.0.1', port, method: 'POST', headers, ca: certificates.ca, agent: false },
    (answer) => answer.resume(),
  ).end('{}');
  await expect.poll(bot.texts).toEqual(['{}']);
});

it("a webhook refuses a proxy beside a fetch of the application's own", () => {
  const send = { url: 'http://127.0.0.1/', secret: SECRET, fetch };
  expect(() => webhook({ send, proxy: 'env' })).toThrow('makes its own connections');
});
