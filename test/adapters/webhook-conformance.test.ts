import { telegram } from 'hawser/adapters/telegram';
import { webhook } from 'hawser/adapters/webhook';
import { adapterConformance } from 'hawser/testing';
import { describe, it } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { post, SECRET, signers } from '../support/signers.ts';
import { startTelegram, TOKEN, WRONG_TOKEN } from '../support/telegram-server.ts';

describe.each(['polling', 'webhook'])('telegram, by %s', (mode) => {
  it.for(adapterConformance)('$title', async ({ run }) => {
    const server = await startTelegram();
    const port = await freePort();
    const hook = { port, url: `http://127.0.0.1:${port}`, secret: 'made-up-secret' };
    const config = { ...server.config, webhook: mode === 'webhook' ? hook : undefined };
    await run({
      adapter: telegram(config),
      refused: telegram({ ...config, token: WRONG_TOKEN }),
      secrets: [TOKEN.split(':')[1], WRONG_TOKEN.split(':')[1], hook.secret],
      post: (text) => server.post(text),
      press: (label) => server.pressLabel(label),
    });
  });
});

describe('webhook', () => {
  it.for(adapterConformance)('$title', async ({ run }) => {
    const { url } = await serve((_request, response) => response.end());
    const port = await freePort();
    await run({
      adapter: webhook({ port, secret: SECRET, send: { url, secret: SECRET } }),
      secrets: [SECRET.slice(6)],
      post: async (text) => post(`http://127.0.0.1:${port}`, text, await signers.standard(text)),
    });
  });
});
