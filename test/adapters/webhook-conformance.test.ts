import { webhook } from 'hawser/adapters/webhook';
import { adapterConformance } from 'hawser/testing';
import { describe, it } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { post, SECRET, signers } from '../support/signers.ts';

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
