import { text as read } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { describe, expect, it } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { post, SECRET, signers } from '../support/signers.ts';
import { faults, startTelegram } from '../support/telegram-server.ts';

const KILLS = 3;
const PER_ROUND = 15;
const ALL = Array.from({ length: KILLS * PER_ROUND }, (_, n) => n + 1);

/** The counting bot under `hawser run`, to be killed and started again on one store. */
function project(adapters: object) {
  const config = JSON.stringify({ store: 'bot.db', handler: './bot.mjs', adapters });
  const cwd = tempFolder({ 'bot.mjs': COUNTING_HANDLER, 'hawser.json': config });
  let output = '';
  const start = () => startHawser(['run', 'hawser.json'], { cwd });
  let bot = start();
  return {
    async crash() {
      const { signal, all } = await bot.kill('SIGKILL');
      expect(signal).toBe('SIGKILL');
      output += all;
      bot = start();
    },
    async stop() {
      await bot.printed('"Running');
      const { code, all } = await bot.kill('SIGTERM');
      expect(code).toBe(0);
      return output + all;
    },
  };
}

describe.each(['polling', 'webhook'])('a Telegram bot that is killed, by %s', (mode) => {
  it('counts every message once and in order, and parks only the send that each kill cut', async () => {
    const server = await startTelegram();
    const port = await freePort();
    const webhook = { port, url: `http://127.0.0.1:${port}`, secret: 'made-up-secret' };
    const bot = project({ telegram: { ...server.config, ...(mode === 'webhook' && { webhook }) } });
    const attempts = () => server.paramsOf('sendMessage').length;
    const neverArrived: number[] = [];

    for (let round = 0; round < KILLS; round++) {
      const [cut, ...rest] = ALL.slice(round * PER_ROUND, (round + 1) * PER_ROUND);
      await expect.poll(attempts).toBe(cut - 1);
      // The bot cannot tell a send that arrived from one that did not.
      server.fail('sendMessage', round % 2 ? faults.hang : faults.withholdAnswer);
      if (round % 2) neverArrived.push(cut);
      server.post(`says ${cut}`);
      await expect.poll(attempts).toBe(cut);
      // These are on their way in when the signal comes.
      for (const n of rest) server.post(`says ${n}`);
      if (round > 0) await expect.poll(() => server.unconfirmed().length).toBeLessThan(rest.length);
      await bot.crash();
    }

    await expect.poll(attempts).toBeGreaterThanOrEqual(ALL.length);
    await expect.poll(server.unconfirmed).toEqual([]);
    const output = await bot.stop();
    expect(server.texts()).toEqual(
      ALL.filter((n) => !neverArrived.includes(n)).map((n) => `#${n}: says ${n}`),
    );
    expect(output.match(/^.*parked.*$/gim)).toHaveLength(KILLS);
    expect(output).not.toContain('made-up');
  }, 120_000);
});

describe('a webhook bot that is killed', () => {
  it('counts every acknowledged event once, and repeats a cut send under its id', async () => {
    const deliveries: { id: string; text: string }[] = [];
    let isAnswering = true;
    const receiver = await serve(async (request, response) => {
      const headers = request.headers as Record<string, string>;
      const event = new Webhook(SECRET).verify(await read(request), headers);
      deliveries.push({ id: headers['webhook-id'], text: Object(event).data.text });
      if (isAnswering) response.end();
    });
    const port = await freePort();
    const send = { url: receiver.url, secret: SECRET };
    const bot = project({ webhook: { port, secret: SECRET, send } });
    const distinct = () => [...new Map(deliveries.map(({ id, text }) => [id, text])).values()];

    /** As a sender does: again until it is acknowledged, and never after. */
    async function deliver(n: number) {
      const body = `says ${n}`;
      const attempt = async () =>
        post(`http://127.0.0.1:${port}`, body, await signers.standard(body, { id: `id${n}` }));
      await expect.poll(attempt).toMatchObject({ status: 204 });
    }

    for (let round = 0; round < KILLS; round++) {
      const [cut, ...rest] = ALL.slice(round * PER_ROUND, (round + 1) * PER_ROUND);
      await expect.poll(() => distinct().length).toBe(cut - 1);
      isAnswering = false;
      await deliver(cut);
      await expect.poll(() => distinct().length).toBe(cut);
      for (const n of rest.splice(0, 5)) await deliver(n);
      await Promise.all([deliver(rest.shift()!), bot.crash().then(() => (isAnswering = true))]);
      for (const n of rest) await deliver(n);
    }

    await expect.poll(() => distinct().length).toBeGreaterThanOrEqual(ALL.length);
    expect(await bot.stop()).not.toContain(SECRET.slice(6));
    expect(distinct()).toEqual(ALL.map((n) => `#${n}: says ${n}`));
    expect(deliveries).toHaveLength(ALL.length + KILLS);
  }, 120_000);
});
