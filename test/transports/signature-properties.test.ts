import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { WebhookRefusal } from 'hawser/transports';
import { describe, expect, it } from 'vitest';
import { createVerifier } from '../../src/transports/webhook/signatures.ts';
import { SECRET, signers } from '../support/signers.ts';

const NOW_S = 1_700_000_000;
const BODY = '{"id":"evt_1","type":"paid"}';
const hmac = (key: string | Buffer, text: string) => createHmac('sha256', key).update(text);
const standardKey = Buffer.from(SECRET!.slice('whsec_'.length), 'base64');
const isFresh = (time: string) => Math.abs(Number(time) - NOW_S) <= 300;

/** For each scheme: its true signature for a time, its headers, and a plain statement of what it accepts. */
const schemes = {
  standard: {
    sign: (time: string) => `v1,${hmac(standardKey, `id.${time}.${BODY}`).digest('base64')}`,
    headers: (value: string, time: string) => ({
      'webhook-signature': value,
      'webhook-id': 'id',
      'webhook-timestamp': time,
    }),
    accepts: (value: string, time: string): boolean =>
      isFresh(time) && ` ${value} `.includes(` ${schemes.standard.sign(time)} `),
  },
  github: {
    sign: () => `sha256=${hmac(SECRET!, BODY).digest('hex')}`,
    headers: (value: string) => ({ 'x-hub-signature-256': value, 'x-github-delivery': 'id' }),
    accepts: (value: string): boolean => value === schemes.github.sign(),
  },
  stripe: {
    sign: (time: string) => `v1=${hmac(SECRET!, `${time}.${BODY}`).digest('hex')}`,
    headers: (value: string) => ({ 'stripe-signature': value }),
    accepts: (value: string): boolean => {
      const list = `,${value.replaceAll(' ,', ',').replaceAll(', ', ',')},`;
      const time = /,t=([^,]*)/.exec(list)?.[1] ?? '';
      return isFresh(time) && list.includes(`,${schemes.stripe.sign(time)},`);
    },
  },
};

describe.each(['standard', 'github', 'stripe'] as const)('the %s header', (scheme) => {
  const { sign, headers, accepts } = schemes[scheme];
  const verify = createVerifier({ scheme, secret: SECRET! });

  function isAccepted(value: string, time: string, body = BODY) {
    const request = { body: Buffer.from(body), headers: new Headers(headers(value, time)) };
    try {
      return Boolean(verify({ ...request, now: NOW_S * 1000 }));
    } catch (error) {
      if (error instanceof WebhookRefusal) return false;
      throw error;
    }
  }

  it('is accepted just when it holds a fresh, true signature, and is otherwise refused by us', () => {
    const times = fc.constantFrom(NOW_S, NOW_S - 300, NOW_S + 301, 'NaN', 'Infinity').map(String);
    const headerOf = (time: string) => {
      const entry = fc.oneof(
        fc.constant(sign(time)),
        fc.constant(`t=${time}`),
        fc.constantFrom(
          '',
          't=',
          't=1',
          'v1=',
          'v1,',
          '=',
          'é',
          sign('1'),
          sign(time).slice(0, -1),
        ),
        fc.string({ maxLength: 4 }),
      );
      const entries = fc.array(entry, { maxLength: 5 });
      return fc
        .tuple(entries, fc.constantFrom(' ', ',', ', ', ''))
        .map(([all, separator]) => [all.join(separator).trim(), time] as const);
    };
    const verdicts = new Set<boolean>();
    const property = fc.property(times.chain(headerOf), ([value, time]) => {
      verdicts.add(accepts(value, time));
      expect(isAccepted(value, time)).toBe(accepts(value, time));
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
    expect(verdicts.size).toBe(2);
  });

  // Signing the body again for each entry, or comparing the entries in pairs, could not finish in time.
  it.each([' ', 't=1, v1=0,'])('is read in linear time when it repeats %j', (part) => {
    const value = `x${part.repeat(50_000)}x`;
    expect(isAccepted(value, String(NOW_S), 'x'.repeat(2 ** 22))).toBe(false);
  });
});

it('refuses a signed Stripe body that is too complex to parse safely', async () => {
  const body = `{"id":"evt_1","type":"paid","data":[${'{},'.repeat(1e6)}{}]}`;
  const request = { body: Buffer.from(body), headers: new Headers(await signers.stripe(body)) };
  const verify = createVerifier({ scheme: 'stripe', secret: SECRET! });
  expect(() => verify({ ...request, now: Date.now() })).toThrow('at most 1,000,000 values');
});
