import { defineAdapter } from 'hawser';
import { serveInspector, type InspectorOptions } from 'hawser/inspector';
import { chromium, type Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { startNode } from '../support/child.ts';
import { serve } from '../support/http.ts';
import { describeWith, findProgram } from '../support/programs.ts';
import { startChatBot } from './harness.ts';

describeWith('chromium', 'the live page in Chromium', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findProgram('chromium') });
  });
  afterAll(() => browser.close());

  async function visit(url: string) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    onTestFinished(() => page.close());
    const errors: string[] = [];
    const requested: string[] = [];
    page.on('pageerror', ({ message }) => errors.push(message));
    page.on('request', (request) => requested.push(request.url()));
    await page.goto(url);
    const lit = (state: string) => page.locator(`#chart [data-state$="${state}"].active`);
    return { page, errors, requested, lit };
  }

  async function open(options?: Parameters<typeof startChatBot>[0], given?: InspectorOptions) {
    const bot = await startChatBot(options);
    const inspector = await serveInspector(bot.runtime, given);
    onTestFinished(() => inspector.close());
    return { ...bot, ...(await visit(inspector.url)), inspector };
  }

  it('lights reconnecting when the link is cut, and fetches nothing from elsewhere', async () => {
    const { page, lit, cut, mend, errors, requested, inspector } = await open();
    await lit('link.open').waitFor();
    expect(await lit('link.reconnecting').count()).toBe(0);
    cut();
    await lit('link.reconnecting').waitFor();
    expect(await lit('link.open').count()).toBe(0);
    await page.locator('#fault', { hasText: '503' }).waitFor();
    await page.locator('#transitions', { hasText: /open.* → reconnecting/ }).waitFor();
    mend();
    await lit('link.open').waitFor();

    await page.getByTitle('chat~default › ingress › pump', { exact: true }).click();
    await lit('gate.serving.open').waitFor();
    expect(errors).toEqual([]);
    expect(requested.filter((url) => !url.startsWith(inspector.url))).toEqual([]);
    await inspector.close();
    await page.getByText('the bot is not answering').waitFor();
  });

  it('shows markup as text, retries a dead letter at a click, and discards a parked send', async () => {
    const { page, say, fix, handled, untilSetAside, errors } = await open();
    const text = 'boom <script>document.title = "ran"</script><img src="x">';
    say('<i>room', text);
    say('news', 'say status 500');
    const dead = page.locator('#letters li', { hasText: '<i>room' });
    expect(await dead.locator('.text').textContent()).toBe(text);
    expect(await page.locator('#letters :is(script, img, i)').count()).toBe(0);
    expect(await page.title()).toBe('Hawser');

    fix();
    await dead.getByRole('button', { name: 'Retry' }).click();
    await expect.poll(() => handled).toContain(text);
    await dead.waitFor({ state: 'detached' });

    page.once('dialog', (dialog) => void dialog.accept());
    await page.locator('#letters li', { hasText: 'parked' }).getByText('Discard').click();
    await page.getByText('Nothing is set aside').waitFor();
    await untilSetAside(0);
    expect(errors).toEqual([]);
  });

  it('finds the one endpoint in trouble among a thousand', async () => {
    const many = defineAdapter({
      id: 'many',
      capabilities: ['inbound'],
      create: ({ name }) => ({
        reconnect: { initialIntervalMs: 60_000 },
        start() {
          if (name === 'e777') throw new Error('This one is down');
        },
      }),
    });
    const endpoints = Array.from({ length: 1000 }, (_, n) => ({ name: `e${n}` }));
    const { page, lit } = await open({ adapters: [many({ endpoints })] });
    await page.getByText('999 of 1000 endpoints open').waitFor();
    expect(await page.locator('#tree button').count()).toBeLessThan(130);
    await page.locator('#tree button').nth(1).filter({ hasText: 'many~e777' }).click();
    await lit('link.reconnecting').waitFor();
    await page.getByLabel('Filter endpoints').fill('e951');
    await page.getByTitle('many~e951', { exact: true }).click();
    await lit('link.open').waitFor();
  }, 180_000);

  it("relays the tree to an inspector that speaks Stately's protocol", async () => {
    const hosted = await serve((_, response) => {
      response.setHeader('content-type', 'text/html').end(`<body><script>
        onmessage = ({ data }) => document.body.append(data.type, ' ', data.name, '; ');
        parent.postMessage({ type: '@statelyai.connected' }, '*');
      </script>`);
    });
    const { page, inspector } = await open({}, { stately: hosted.url });
    await page.getByRole('link', { name: 'Open in Stately' }).waitFor();
    await page.goto(`${inspector.url}stately`);
    const shown = page.frameLocator('iframe').locator('body');
    await expect.poll(() => shown.innerText()).toContain('@xstate.actor chat~default');
  });

  it("shows the demo's faults", async () => {
    const demo = startNode(['demo/main.mjs', '--inspect']);
    onTestFinished(() => demo.kill('SIGTERM').then(() => {}));
    await demo.printed('Ctrl-C');
    const { page } = await visit(/http\S+/.exec(demo.output.stdout)![0]);
    await page.locator('#blocked, #letters').getByText('weather service').first().waitFor();
    expect((await demo.kill('SIGINT')).code).toBe(0);
  });
});
