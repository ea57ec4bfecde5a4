import { timingSafeEqual } from 'node:crypto';
import { createWebhookMount, webhook } from 'hawser/transports';
import { expect, it, vi } from 'vitest';
import { observed } from '../endpoint/harness.ts';
import { serve } from '../support/http.ts';
import { post, SECRET, signers, type Scheme } from '../support/signers.ts';

vi.mock('node:crypto', async (original) => {
  const crypto = await original<typeof import('node:crypto')>();
  return { ...crypto, timingSafeEqual: vi.fn(crypto.timingSafeEqual) };
});

it.each<Scheme>(['standard', 'github', 'stripe'])(
  'leaves the verdict on a %s signature to a comparison in constant time',
  async (scheme) => {
    const mount = createWebhookMount();
    const { url } = await serve(mount.node);
    const transport = webhook({ mount, verify: { scheme, secret: SECRET } });
    await observed({ transport }).endpoint.start();
    const body = '{"id":"evt_1","type":"paid"}';
    const headers = await signers[scheme](body);
    expect((await post(url, body, headers)).status).toBe(204);
    await vi.mocked(timingSafeEqual).withImplementation(
      () => false,
      async () => expect((await post(url, body, headers)).status).toBe(401),
    );
  },
);
