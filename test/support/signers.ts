import { randomUUID } from 'node:crypto';
import { sign } from '@octokit/webhooks-methods';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';

/** Each is a valid secret in every scheme. */
export const [SECRET, OTHER_SECRET] = ['one', 'another'].map(
  (name) => `whsec_${Buffer.from(`${name} made-up secret for tests`).toString('base64')}`,
);

export type Scheme = keyof typeof signers;
export type Signing = { secret?: string; id?: string; at?: number };

/** Each platform's own library, signing a body. */
export const signers = {
  async standard(
    body: string,
    { secret = SECRET, id = randomUUID(), at = Date.now() }: Signing = {},
  ) {
    return {
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(at / 1000)),
      'webhook-signature': new Webhook(secret).sign(id, new Date(at), body),
    };
  },
  async github(body: string, { secret = SECRET, id = randomUUID() }: Signing = {}) {
    return {
      'x-github-delivery': id,
      'x-github-event': 'issues',
      'x-hub-signature-256': await sign(secret, body),
    };
  },
  async stripe(payload: string, { secret = SECRET, at = Date.now() }: Signing = {}) {
    const timestamp = Math.floor(at / 1000);
    return {
      'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp }),
    };
  },
};

export async function post(url: string, body: RequestInit['body'], headers = {}) {
  const response = await fetch(url, {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json', ...headers },
    duplex: 'half',
  });
  return { status: response.status, text: await response.text(), headers: response.headers };
}
