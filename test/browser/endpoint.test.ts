/** The pages' clocks stand still unless a test moves them, so whatever else happens needed no timer. */
import type * as Hawser from 'hawser/endpoint';
import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { useBrowser } from '../inspector/browser.ts';
import { describeWith } from '../support/programs.ts';
import { startSseServer } from '../support/sse-server.ts';
import { startWsServer } from '../support/ws-server.ts';
import { bundle, example, startSite } from './site.ts';

declare const hawser: typeof Hawser;
declare const seen: { frames: Hawser.Frame[]; endpoint: Hawser.Endpoint };
/** Starts an endpoint, and keeps it and its frames in `seen`. */
declare function start(options: Omit<Hawser.EndpointOptions, 'name'>): Promise<void>;

const MOUNT = `
  import { StrictMode } from 'react';
  import { createRoot } from 'react-dom/client';
  const root = createRoot(document.querySelector('main'));
  window.mount = () => root.render(<StrictMode><Ticker /></StrictMode>);
  window.unmount = () => root.unmount();`;

const PLAIN = `
  import * as hawser from 'hawser/endpoint';
  const seen = { frames: [] };
  async function start(options) {
    seen.endpoint = hawser.createEndpoint({ name: 'test', ...options });
    await seen.endpoint.start();
    seen.endpoint.messages$.subscribe((frame) => seen.frames.push(frame));
  }
  Object.assign(window, { hawser, seen, start });`;

const EXAMPLES = {
  websocket: example,
  sse: example.replaceAll('websocket', 'sse').replace(/^ {2}(beat|intercept):.*\n/gm, ''),
};

async function countOnlineListeners(page: Page) {
  const session = await page.context().newCDPSession(page);
  const { result } = await session.send('Runtime.evaluate', {
    expression: 'getEventListeners(window).online?.length ?? 0',
    includeCommandLineAPI: true,
  });
  return result.value as number;
}

describeWith('chromium', 'hawser/endpoint in a browser', () => {
  const { visit } = useBrowser();

  async function load(script: string) {
    const site = await startSite(script);
    const { page, errors } = await visit('about:blank');
    await page.clock.install({ time: 0 });
    await page.clock.pauseAt(3_600_000);
    await page.goto(site.url);
    return { ...site, page, errors };
  }

  describe.each(['websocket', 'sse'] as const)("the manual's React example, over %s", (kind) => {
    it('comes back from a cut, a freeze and a lost network, and leaves nothing behind', async () => {
      const { page, errors, clients } = await load(await bundle(EXAMPLES[kind] + MOUNT));
      const shows = (text: string) =>
        expect.poll(() => page.evaluate('document.body.textContent')).toBe(text);
      async function serves(count: number) {
        await expect.poll(() => clients.length).toBe(count);
        clients.at(-1)!.send(`${count}`);
        await shows(`open ${count}`);
      }
      async function comesBackOnline() {
        await page.context().setOffline(true);
        await expect.poll(() => page.evaluate('navigator.onLine')).toBe(false);
        // Chromium may tell the page before it tells its network process.
        page.on('requestfailed', (request) => {
          if (!request.failure()?.errorText.includes('INTERNET_DISCONNECTED')) return;
          void page.evaluate("dispatchEvent(new Event('online'))");
        });
        await page.context().setOffline(false);
      }

      await page.evaluate('mount()');
      await serves(1);

      clients[0]!.cut();
      await shows('reconnecting 1');
      await page.clock.runFor(2250);
      await serves(2);
      expect(clients[1]!.request.headers['last-event-id']).toBe(kind === 'sse' ? '1' : undefined);

      clients[1]!.freeze();
      await page.clock.runFor(30_000);
      await shows('reconnecting 2');

      await comesBackOnline();
      await serves(3);
      // This connection looks open, as one over a network that has gone does.
      clients[2]!.freeze();
      await page.evaluate("dispatchEvent(new Event('online'))");
      await serves(4);

      expect(await countOnlineListeners(page)).toBe(1);
      await page.evaluate('unmount()');
      await expect.poll(() => clients[3]!.isClosed).toBe(true);
      expect(await countOnlineListeners(page)).toBe(0);
      expect([errors, clients.length]).toEqual([[], 4]);
    });
  });

  const plain = async () => load(await bundle(PLAIN));
  const status = (page: Page) => page.evaluate(() => seen.endpoint.status);
  const frames = (page: Page) => page.evaluate(() => seen.frames);

  it('keeps a quiet WebSocket that has no beat, and carries text and bytes', async () => {
    const { url, peers } = await startWsServer({ onPeer: ({ socket }) => socket.send('first') });
    const { page } = await plain();
    await page.evaluate(
      (url) => start({ transport: hawser.websocket({ url, closeCode: 4000 }) }),
      url,
    );
    await page.clock.runFor(3_600_000);
    peers[0]!.socket.send(Uint8Array.of(1, 255));
    await expect
      .poll(() => frames(page))
      .toEqual([{ data: 'first' }, { data: Uint8Array.of(1, 255) }]);
    await page.evaluate(() => seen.endpoint.send('é').then(seen.endpoint.stop));
    await expect.poll(() => peers).toMatchObject([{ received: ['é'], closeCode: 4000 }]);
    expect(await countOnlineListeners(page)).toBe(0);
  });

  it('keeps a peer that answers beats, however late they are, and through a frozen page', async () => {
    const { page, clients } = await plain();
    await page.evaluate(() =>
      start({ transport: hawser.websocket({ url: '/prices' }), beat: (link) => link.send('ping') }),
    );
    const session = await page.context().newCDPSession(page);
    for (let beats = 1; beats <= 4; beats++) {
      await page.clock.fastForward(600_000);
      await session.send('Page.setWebLifecycleState', { state: 'frozen' });
      clients[0]!.send('meanwhile');
      await session.send('Page.setWebLifecycleState', { state: 'active' });
      await expect.poll(() => frames(page)).toHaveLength(beats * 2);
    }
    expect([await status(page), clients.length]).toMatchObject([{ state: 'open' }, 1]);
  });

  it('retries a refusal that it cannot see, and gives up for good on a fatal close code', async () => {
    const { url, peers } = await startWsServer({
      admit: (_, dial) => (dial === 0 ? { status: 401 } : undefined),
    });
    const { page } = await plain();
    await page.evaluate((url) => {
      void start({
        transport: hawser.websocket({ url }),
        reconnect: { retryFirstConnect: true },
        classify: ({ closeCode }) => (closeCode === 4004 ? 'fatal' : undefined),
      });
    }, url);
    await expect
      .poll(() => status(page))
      .toMatchObject({ state: 'reconnecting', error: { code: 'unreachable' } });
    await page.evaluate(() => seen.endpoint.reconnectNow());
    await expect.poll(() => status(page)).toMatchObject({ state: 'open' });
    peers[0]!.socket.close(4004);
    await expect.poll(() => status(page)).toMatchObject({ state: 'closed' });
    expect(await countOnlineListeners(page)).toBe(0);
  });

  it('ends a WebSocket whose frames are too many or too large', async () => {
    const { page, clients } = await plain();
    await page.evaluate(() =>
      start({
        transport: hawser.websocket({ url: '/prices', maxFrameBytes: 4 }),
        inbound: { maxFrames: 1, maxQueuedFrames: 1 },
        receive: () => new Promise(() => {}),
      }),
    );
    clients[0]!.send('ééé');
    await expect.poll(() => status(page)).toMatchObject({ error: { code: 'frame_too_large' } });
    await page.evaluate(() => seen.endpoint.reconnectNow());
    await expect.poll(() => status(page)).toMatchObject({ state: 'open' });
    for (const price of ['éé', '2', '3']) clients[1]!.send(price);
    await expect.poll(() => status(page)).toMatchObject({ error: { code: 'inbound_overflow' } });
  });

  it('reads a stream of another origin, resumes it once CORS allows, and sees its status', async () => {
    let allowed = '';
    const { url, exchanges } = await startSseServer((exchange) => {
      const { request, response } = exchange;
      response.setHeader('access-control-allow-origin', '*');
      response
        .setHeader('access-control-allow-headers', allowed)
        .setHeader('access-control-max-age', 0);
      if (request.method === 'OPTIONS') response.end();
      else if (request.headers['last-event-id']) response.writeHead(401).end();
      else
        exchange
          .open()
          .end('\uFEFF: hi\r\nevent: a\rdata:  €\ndata\n\nevent: b\n\nid: é€\ndata:x\n\n');
    });
    const { page } = await plain();
    await page.evaluate(
      (url) =>
        start({
          transport: hawser.sse({ url }),
          receive: (frame) => void Object.assign(seen, { [frame.event!]: frame }),
        }),
      url,
    );
    await expect.poll(() => status(page)).toMatchObject({ state: 'reconnecting' });
    expect(await page.evaluate('[seen.a, seen.b, seen.message]')).toEqual([
      { event: 'a', data: ' €\n' },
      undefined,
      { event: 'message', data: 'x', id: 'é€', lastEventId: 'é€' },
    ]);
    await page.evaluate(() => seen.endpoint.reconnectNow());
    await expect
      .poll(async () => (await status(page)).error?.message)
      .toMatch(/CORS.+Last-Event-ID/);
    allowed = 'last-event-id';
    await page.evaluate(() => seen.endpoint.reconnectNow());
    await expect
      .poll(() => status(page))
      .toMatchObject({ state: 'closed', error: { code: 'credentials_refused' } });
    const id = String(exchanges.at(-1)!.request.headers['last-event-id']);
    expect(Buffer.from(id, 'latin1').toString()).toBe('é€');
  });

  it('refuses what a browser cannot do, with the remedy', async () => {
    const { page } = await plain();
    const refusals = {
      "websocket({ url, headers: { a: 'b' } })":
        /headers: cannot be set in a browser. Send a token/,
      "websocket({ url: 'ws://me:secret@127.0.0.1' })":
        /"authorization" cannot be sent. Send a token/,
      'websocket({ url, closeCode: 1001 })': /closeCode: must be 1000, or from 3000 to 4999/,
      'websocket({ url, WebSocket })': /WebSocket: cannot be set in a browser. Leave it out/,
      "websocket({ url, protocol: 'a' })": /Did you mean "protocols"\?/,
      "sse({ url, proxy: 'env', tls: {} })": /proxy: cannot be set in a browser.+tls: cannot/,
      "sse({ url, headers: { Cookie: 'a=b' } })": /"Cookie" cannot be sent. Leave it out/,
      "createEndpoint({ name: 'a', transport: hawser.websocket({ url }), inbound: { whenFull: 'pause' } })":
        /createEndpoint: inbound.whenFull: a browser cannot pause a WebSocket. Use "disconnect"/,
    };
    for (const [call, message] of Object.entries(refusals))
      await expect(page.evaluate(`{ const url = '/prices'; hawser.${call} }`)).rejects.toThrow(
        message,
      );
  });
});
