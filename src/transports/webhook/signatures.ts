/** The signature schemes of Standard Webhooks, GitHub, Stripe and Slack. All are HMAC-SHA256. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { parseLimitedJson } from '../../core/exact-json.ts';
import { WebhookRefusal, type WebhookRequest, type WebhookVerifier } from './request.ts';

/** How a webhook's requests are signed. */
export interface SignatureOptions {
  scheme: 'standard' | 'github' | 'stripe';
  /** As the sender shows it. Give several while one replaces another. */
  secret: string | readonly string[];
  /** How far a signed time may be from ours, in milliseconds. Default 300,000. GitHub signs none. */
  toleranceMs?: number | undefined;
}

const TOLERANCE_MS = 300_000;

// A secret read from a file often ends with a line break.
const oneSecret = z.string().trim().min(1, 'must not be empty');

export const signatureShape = {
  scheme: z.enum(['standard', 'github', 'stripe']).describe('How the sender signs.'),
  secret: z
    .union([oneSecret, z.array(oneSecret).min(1)], 'must be a secret, or a list of them')
    .describe('The signing secret, or several while one replaces another.'),
  toleranceMs: z
    .number()
    .positive()
    .optional()
    .describe('How far a signed time may be from ours, in milliseconds. Default 300,000.'),
};

export const STANDARD_SECRET = 'a Standard Webhooks secret is "whsec_" and then base64';

export function hasUsableSecrets({ scheme, secret = [] }: Partial<SignatureOptions>): boolean {
  const form = /^(whsec_)?[A-Za-z0-9+/]{4,}={0,2}$/;
  return scheme !== 'standard' || [secret].flat().every((each) => form.test(each));
}

/** Whether any of `given` is one of `expected`. The time taken reveals nothing of `expected`. */
export function matchesAny(given: readonly string[], expected: readonly string[]): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const wanted = expected.map(digest);
  return given.map(digest).some((one) => wanted.some((other) => timingSafeEqual(one, other)));
}

function hmac(key: string | Buffer, prefix: string, body: Uint8Array | string): Buffer {
  return createHmac('sha256', key).update(prefix).update(body).digest();
}

/** One entry of a `webhook-signature` header. `time` is in Unix seconds. */
export function signStandard(
  secret: string,
  id: string,
  time: string,
  body: Uint8Array | string,
): string {
  const key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
  return `v1,${hmac(key, `${id}.${time}.`, body).toString('base64')}`;
}

function required({ headers }: WebhookRequest, name: string): string {
  const value = headers.get(name);
  if (value) return value;
  throw new WebhookRefusal(
    'missing_header',
    `The request has no ${name} header.`,
    'Check that the sender has a secret, and signs by the scheme that the receiver expects.',
    400,
  );
}

function checkSignature(given: readonly string[], expected: readonly string[]): void {
  if (matchesAny(given, expected)) return;
  throw new WebhookRefusal(
    'bad_signature',
    'The signature does not match.',
    'Check that both ends have the same secret, and that nothing between them changes the body.',
  );
}

function checkTime(time: string, now: number, toleranceMs: number): void {
  if (Math.abs(now - Number(time) * 1000) <= toleranceMs) return;
  throw new WebhookRefusal(
    'stale_signature',
    `The signed time is more than ${toleranceMs / 1000} s from the receiver's.`,
    'Sign each attempt afresh, and check both clocks.',
  );
}

/** Throws unless Slack signed the request in the last five minutes. Its adapter reads the identity. */
export function checkSlackSignature(request: WebhookRequest, secrets: readonly string[]): void {
  const given = required(request, 'x-slack-signature');
  const time = required(request, 'x-slack-request-timestamp');
  checkSignature(
    [given],
    secrets.map((secret) => `v0=${hmac(secret, `v0:${time}:`, request.body).toString('hex')}`),
  );
  checkTime(time, request.now, TOLERANCE_MS);
}

function stripeIdentity(body: Uint8Array): { id: string; event: string } {
  try {
    const event = parseLimitedJson(new TextDecoder().decode(body));
    const { id, type } = z.object({ id: z.string().regex(/\S/), type: z.string() }).parse(event);
    return { id, event: type };
  } catch {
    throw new WebhookRefusal(
      'unreadable_body',
      'The body is not a Stripe event.',
      'Send JSON with an id and a type, at most 1,000 deep and of at most 1,000,000 values.',
      400,
    );
  }
}

export function createVerifier(options: SignatureOptions): WebhookVerifier {
  const { scheme, toleranceMs = TOLERANCE_MS } = options;
  const secrets = [options.secret].flat();
  const verifiers: Record<typeof scheme, WebhookVerifier> = {
    standard(request) {
      const given = required(request, 'webhook-signature').split(' ');
      const id = required(request, 'webhook-id');
      const time = required(request, 'webhook-timestamp');
      checkSignature(
        given,
        secrets.map((secret) => signStandard(secret, id, time, request.body)),
      );
      checkTime(time, request.now, toleranceMs);
      return { id };
    },
    github(request) {
      checkSignature(
        [required(request, 'x-hub-signature-256')],
        secrets.map((secret) => `sha256=${hmac(secret, '', request.body).toString('hex')}`),
      );
      const event = request.headers.get('x-github-event') ?? undefined;
      return { id: required(request, 'x-github-delivery'), event };
    },
    stripe(request) {
      const given = required(request, 'stripe-signature').split(/ ?, ?/);
      const time = given.find((entry) => entry.startsWith('t='))?.slice(2) ?? '';
      checkSignature(
        given,
        secrets.map((secret) => `v1=${hmac(secret, `${time}.`, request.body).toString('hex')}`),
      );
      checkTime(time, request.now, toleranceMs);
      return stripeIdentity(request.body);
    },
  };
  return verifiers[scheme];
}
