import { join } from 'node:path';
import { createHealth, serveHealth } from 'hawser/health';
import { Registry } from 'prom-client';
import { Subject } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { Database } from '../../src/stores/sqlite/database.ts';
import { serve } from '../support/http.ts';
import { startChatBot } from './harness.ts';

async function start(...args: Parameters<typeof startChatBot>) {
  const bot = await startChatBot(...args);
  const health = await serveHealth(bot.runtime, { port: 0 });
  onTestFinished(() => health.close());
  const get = (path: string) => fetch(`${health.url}/${path}`);
  return {
    ...bot,
    health,
    get,
    verdicts: async () => [(await get('livez')).status, (await get('readyz')).status],
    metrics: async () => (await get('metrics')).text(),
  };
}

it('is live but not ready while the link is down, and neither once it has stopped', async () => {
  const { verdicts, cut, mend, runtime, health } = await start();
  expect(health.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await verdicts()).toEqual([200, 200]);
  cut();
  await expect.poll(verdicts).toEqual([200, 503]);
  mend();
  await expect.poll(verdicts).toEqual([200, 200]);
  await runtime.stop();
  expect(await verdicts()).toEqual([503, 503]);
});

it('is neither live nor ready when its credentials are refused', async () => {
  const { verdicts, cut, get } = await start();
  cut(401);
  await expect.poll(verdicts).toEqual([503, 503]);
  expect(await (await get('readyz')).json()).toMatchObject({
    problems: [{ endpoint: 'chat~default', state: 'failed', code: expect.any(String) }],
  });
});

it('is not ready while the store cannot be written, and recovers with no restart', async () => {
  const { verdicts, folder, say, metrics } = await start();
  const rival = new Database(join(folder, 'bot.db'));
  rival.exec('PRAGMA busy_timeout = 20000; BEGIN IMMEDIATE');
  say('help', 'hello');
  await expect.poll(verdicts).toEqual([200, 503]);
  expect(await metrics()).toContain('hawser_store_up 0');
  rival.close();
  await expect.poll(verdicts).toEqual([200, 200]);
});

it('counts by endpoint, and never by conversation', async () => {
  const { say, metrics, untilSetAside, posts } = await start();
  for (const text of ['say hi', 'say ho', 'boom', 'say status 500', 'hang']) say('lounge', text);
  await untilSetAside(2);
  expect(posts).toHaveLength(2);
  const of = 'endpoint="chat~default"';
  await expect
    .poll(async () => (await metrics()).split('\n'))
    .toEqual(
      expect.arrayContaining([
        `hawser_messages_total{${of},outcome="admitted"} 5`,
        `hawser_messages_total{${of},outcome="completed"} 3`,
        `hawser_messages_total{${of},outcome="dead"} 1`,
        `hawser_sends_total{${of},outcome="sent"} 2`,
        `hawser_backlog{${of},direction="in"} 1`,
        `hawser_dead_letters{${of},direction="in"} 1`,
        `hawser_dead_letters{${of},direction="out"} 0`,
        `hawser_parked_sends{${of},direction="out"} 1`,
        `hawser_endpoint_up{${of}} 1`,
        'hawser_store_up 1',
        'hawser_ready 1',
      ]),
    );
  expect(await metrics()).toMatch(/hawser_backlog_age_seconds{.*"in"} (?!0\n)/);
  expect(await metrics()).not.toContain('lounge');
});

it('counts a connection once, though it is reported again when it proves stable', async () => {
  const { runtime } = await startChatBot();
  const events$ = new Subject<{ type: string; endpoint: string; state: string; retries: number }>();
  const registry = new Registry();
  const health = createHealth({ ...runtime, events$ }, { registry });
  onTestFinished(() => health.close());
  const report = (state: string, retries: number) =>
    events$.next({ type: 'endpoint.state', endpoint: 'chat~default', state, retries });
  report('open', 0);
  report('reconnecting', 1);
  report('open', 1);
  report('open', 0);
  expect(await registry.metrics()).toContain('connections_total{endpoint="chat~default"} 2');
});

it("joins an application's own server and registry, and leaves them as they were", async () => {
  const { runtime } = await startChatBot();
  const registry = new Registry();
  const health = createHealth(runtime, { registry });
  const { url } = await serve((request, response) => {
    if (!health.handle(request, response)) response.end('mine');
  });
  expect(await (await fetch(`${url}/other`)).text()).toBe('mine');
  expect((await fetch(`${url}/readyz?probe`)).status).toBe(200);
  expect(await registry.metrics()).toContain('hawser_ready 1');
  await health.close();
  expect(registry.getMetricsAsArray()).toEqual([]);
});

it('explains a port that is taken', async () => {
  const { runtime, health } = await start();
  const port = Number(new URL(health.url).port);
  await expect(serveHealth(runtime, { port })).rejects.toThrow(/EADDRINUSE.*another port/);
});
