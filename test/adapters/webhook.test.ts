import type { ServerResponse } from 'node:http';
import { text as read } from 'node:stream/consumers';
import { inspect } from 'node:util';
import type { OutboundPayload } from 'hawser';
import { webhook } from 'hawser/adapters/webhook';
import { createWebhookMount } from 'hawser/transports';
import { Webhook } from 'standardwebhooks';
import { describe, expect, it } from 'vitest';
import { fail } from '../endpoint/harness.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { OTHER_SECRET, post, SECRET, signers } from '../support/signers.ts';
import type { Scheme, Signing } from '../support/signers.ts';
import { createUnstarted, startWatchedBot } from '../support/watched-bot.ts';

const EVENT = JSON.stringify({ id: 'evt_1', type: 'paid', data: { customer: 'cus_9' } });

async function receiving(scheme: Scheme, config = {}, handler?) {
  const mount = createWebhookMount();
  const { url } = await serve(mount.node);
  const bot = await startWatchedBot(webhook({ mount, scheme, secret: SECRET, ...config }), handler);
  const send = async (body: string, signing?: Signing) =>
    (await post(url, body, await signers[scheme](body, signing))).status;
  return { bot, send };
}

describe.each<Scheme>(['standard', 'github', 'stripe'])('receiving from %s', (scheme) => {
  it('acknowledges every copy of an event, and handles one', async () => {
    const { bot, send } = await receiving(scheme, { lane: 'data.customer' });
    const movedOn = EVENT.replace('cus_9', 'cus_10');
    for (const body of [EVENT, EVENT, movedOn]) expect(await send(body, { id: 'evt_1' })).toBe(204);
    expect(bot.reports('ingress.admitted').map((r) => r.duplicate)).toEqual([false, true, true]);
    const raw = { event: scheme === 'github' ? 'issues' : 'paid' };
    await expect
      .poll(() => bot.heard)
      .toMatchObject([{ id: 'evt_1', text: EVENT, conversation: { id: 'cus_9' }, raw }]);
  });

  it('stores nothing forged, stale or oversized', async () => {
    const { bot, send } = await receiving(scheme, { maxBodyBytes: 100 });
    let appends = 0;
    bot.appends.before = () => appends++;
    expect(await send(EVENT, { secret: OTHER_SECRET })).toBe(401);
    expect(await send(EVENT.padEnd(101))).toBe(413);
    if (scheme !== 'github') expect(await send(EVENT, { at: Date.now() - 400_000 })).toBe(401);
    expect(appends).toBe(0);
    expect([await send(EVENT), appends]).toEqual([204, 1]);
    expect(bot.output()).not.toContain(SECRET.slice(6));
  });
});

describe('receiving', () => {
  it('answers 503 while the store fails, and takes the event when it comes again', async () => {
    const { bot, send } = await receiving('standard');
    bot.appends.before = fail;
    expect(await send(EVENT, { id: 'same' })).toBe(503);
    bot.appends.before = undefined;
    expect(await send(EVENT, { id: 'same' })).toBe(204);
    await expect.poll(bot.texts).toEqual([EVENT]);
  });

  it('hands over an event of an unknown type, or one that is not JSON', async () => {
    const { bot, send } = await receiving('standard', { lane: 'data.customer' });
    await send('{"type":"never.seen"}');
    await send('plain');
    await expect
      .poll(() => bot.heard)
      .toMatchObject([
        { raw: { event: 'never.seen' }, conversation: { id: 'default' } },
        { text: 'plain' },
      ]);
  });

  it.each([
    ['warns once of a lane path that no event has', 'data.custmer', 1],
    ['warns once of a lane path that leads to an object', 'data', 1],
    ['does not warn of a lane path that only some events have', 'data.customer', 0],
    ['does not warn without a lane path', undefined, 0],
  ])('%s', async (_title, lane, count) => {
    const { bot, send } = await receiving('standard', { lane });
    for (const body of ['{}', EVENT, ...Array<string>(6).fill('{}')]) await send(body);
    const warning = expect.stringMatching(`"warn".*share one conversation.*"path":"${lane}"`);
    expect(bot.log.filter((line) => line.includes('lane'))).toEqual(Array(count).fill(warning));
  });

  it("unwraps GitHub's form encoding, and takes its large bodies", async () => {
    const { bot, send } = await receiving('github');
    const large = JSON.stringify({ text: 'a b+é'.repeat(300_000) });
    expect(await send(new URLSearchParams({ payload: large }).toString())).toBe(204);
    await expect.poll(() => bot.texts()[0] === large).toBe(true);
  });

  it('answers 413 for a body that escaping makes too large to store', async () => {
    const { send } = await receiving('github');
    expect(await send('\x01'.repeat(6 * 1024 * 1024))).toBe(413);
  });

  it('answers 413 for a lane that is too long to name a conversation', async () => {
    const { send } = await receiving('standard', { lane: 'to' });
    expect(await send(JSON.stringify({ to: 'x'.repeat(4097) }))).toBe(413);
  });

  it('answers 400 for a signed body that is no Stripe event', async () => {
    expect(await (await receiving('stripe')).send('[]')).toBe(400);
  });

  it('keeps its port through a reload that changes the secret', async () => {
    const port = await freePort();
    const bot = await startWatchedBot(webhook({ port, secret: SECRET }));
    await bot.runtime.reload({ adapters: [webhook({ port, secret: OTHER_SECRET })] });
    const send = async (secret: string) =>
      (await post(`http://127.0.0.1:${port}`, EVENT, await signers.standard(EVENT, { secret })))
        .status;
    expect([await send(SECRET), await send(OTHER_SECRET)]).toEqual([401, 204]);
  });

  it('fails a reply for good when there is nowhere to send it', async () => {
    const { bot, send } = await receiving('standard', {}, (_message, turn) => turn.reply('hi'));
    await send(EVENT);
    await expect.poll(() => bot.reports('sender.failed')[0]?.error.message).toContain('"send"');
  });
});

describe('sending', () => {
  /** Replies once, to a receiver that meets the first attempts with `faults`. */
  async function sending(
    reply: string | OutboundPayload,
    ...faults: ((r: ServerResponse) => unknown)[]
  ) {
    const requests: { body: string; headers: Record<string, string>; at: number }[] = [];
    const { url } = await serve(async (request, response) => {
      requests.push({
        body: await read(request),
        headers: request.headers as never,
        at: Date.now(),
      });
      (faults.shift() ?? (() => response.end()))(response);
    });
    const headers = { Authorization: 'Bearer made-up-token' };
    const send = { url: `${url}/made-up-path`, secret: [SECRET, OTHER_SECRET], headers };
    const { bot, ...source } = await receiving('standard', { send }, (_m, turn) =>
      turn.reply(reply),
    );
    await source.send(EVENT);
    const outcome = () => [...bot.reports('sender.sent'), ...bot.reports('sender.failed')][0];
    await expect.poll(outcome).toBeDefined();
    expect(bot.output()).not.toMatch(/made-up|whsec/);
    return { requests, outcome: outcome() };
  }

  it('signs so that standardwebhooks verifies, under each secret', async () => {
    const { requests, outcome } = await sending('é😀');
    const [{ body, headers }] = requests;
    for (const secret of [SECRET, OTHER_SECRET]) {
      expect(new Webhook(secret).verify(body, headers)).toEqual({
        type: 'message',
        data: { to: 'default', text: 'é😀' },
      });
    }
    expect(headers.authorization).toBe('Bearer made-up-token');
    expect(outcome.receipt.platformMessageIds).toEqual([headers['webhook-id']]);
  });

  it("keeps the address's path out of an error when fetch quotes it", async () => {
    const fetch = (url) => Promise.reject(new Error(`request to ${url} failed`));
    const send = { url: 'http://127.0.0.1/made-up-path', secret: SECRET, fetch };
    const { message } = await createUnstarted(webhook({ send }));
    const part = { cfg: {}, to: 'default', text: 'hi', idempotencyKey: 'k' };
    const printed = await message.send!.text!(part).catch(inspect);
    expect(printed).toContain('request to 127.0.0.1 failed');
    expect(printed).not.toContain('made-up');
  });

  it('sends a body of your own as it is', async () => {
    const { requests } = await sending({ channelData: { body: { type: 'order.paid', data: 1 } } });
    expect(requests[0].body).toBe('{"type":"order.paid","data":1}');
  });

  it("keeps the id and the body through a lost answer, a proxy's page and a 429", async () => {
    const { requests, outcome } = await sending(
      'hi',
      (response) => response.destroy(),
      (response) => response.writeHead(502).end('<html>'),
      (response) => response.writeHead(429, { 'retry-after': '1' }).end(),
    );
    expect([outcome.type, requests.length]).toEqual(['sender.sent', 4]);
    expect(new Set(requests.map(({ body, headers }) => headers['webhook-id'] + body)).size).toBe(1);
    expect(requests[3].at - requests[2].at).toBeGreaterThanOrEqual(1000);
  });

  it.each([
    [401, 'send.secret'],
    [410, 'wants no more'],
    [307, 'not followed'],
  ])('fails for good on HTTP %i, and says what to do', async (status, advice) => {
    const { requests, outcome } = await sending('hi', (response) =>
      response.writeHead(status, { location: '/elsewhere' }).end(),
    );
    expect(outcome.error.message).toContain(advice);
    expect(requests).toHaveLength(1);
  });
});

describe('configuration', () => {
  it('names what is missing or wrong', () => {
    const send = { url: 'http://127.0.0.1:1', secret: SECRET };
    expect(() => webhook({ port: 1 })).toThrow("the sender's signing secret");
    expect(() => webhook({ secret: SECRET, send })).toThrow('either "port"');
    expect(() => webhook({ port: 1, secret: 'a phrase' })).toThrow('set "scheme"');
    expect(() => webhook({ send: { ...send, secret: 'a phrase' } })).toThrow('base64');
    expect(() => webhook({ send: { ...send, url: 'http://a:b@127.0.0.1' } })).toThrow('in headers');
    expect(() => webhook({ send: { ...send, headers: { 'X Key': 'a' } } })).toThrow(
      'name of a header',
    );
  });

  it('opens with nothing but somewhere to send', async () => {
    const { url } = await serve();
    const bot = await startWatchedBot(webhook({ send: { url, secret: SECRET } }));
    expect(bot.status().state).toBe('open');
  });
});
