import { defineAdapter } from 'hawser';
import { expect, it, onTestFinished } from 'vitest';
import { startHawser, startNode } from '../support/child.ts';
import { freePort } from '../support/free-port.ts';
import { serve } from '../support/http.ts';
import { describeWith } from '../support/programs.ts';
import { useBrowser } from './browser.ts';
import { HOUR, onEvent } from './event-bot.ts';
import { startChat } from './harness.ts';

describeWith('chromium', 'the live page in Chromium', () => {
  const { visit, open } = useBrowser();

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

    const discard = page.locator('#letters li', { hasText: 'parked' }).getByText('Discard');
    for (const choice of ['dismiss', 'accept'] as const) {
      const asked = page.waitForEvent('dialog').then((dialog) => dialog[choice]());
      await Promise.all([asked, discard.click()]);
    }
    await page.getByText('Nothing is set aside').waitFor();
    await untilSetAside(0);
    expect(errors).toEqual([]);
  });

  it('says that a frozen bot is not answering, until it wakes', async () => {
    const bot = startHawser(['run', '--inspect', (await startChat()).file]);
    await bot.printed('Running');
    const { page } = await visit(/http:[^"]+/.exec(bot.output.stderr)![0]);
    const state = () => page.locator('#state').innerText();
    await expect.poll(state).toBe('running');
    bot.process.kill('SIGSTOP');
    await expect.poll(state, { timeout: 15_000 }).toBe('Not answering');
    bot.process.kill('SIGCONT');
    await expect.poll(state).toBe('running');
  });

  it('recovers from a restart with the token from the environment, which is never logged', async () => {
    const [token, port] = ['a-token-of-the-environment', await freePort()];
    const args = ['run', '--inspect-port', String(port), (await startChat()).file];
    const run = (HAWSER_INSPECT_TOKEN: string) =>
      startHawser(args, { env: { HAWSER_INSPECT_TOKEN } });
    const first = run(token);
    await first.printed('Running');
    const { page } = await visit(`http://127.0.0.1:${port}/${token}/`);
    expect(await page.title()).toBe('Hawser');
    const state = () => page.locator('#state').innerText();
    await expect.poll(state).toBe('running');
    expect((await first.kill('SIGTERM')).all).not.toContain(token);

    const withAnotherToken = run('');
    await expect.poll(state).toBe('Refused');
    await withAnotherToken.kill('SIGTERM');
    run(token);
    await expect.poll(state).toBe('running');
  });

  it('pages and searches the letters, and shows a long one whole', async () => {
    const { page, say, untilSetAside, errors } = await open();
    for (let n = 0; n < 65; n++) say('help', `boom ${n}.`);
    const text = `${'boom '.padEnd(4994, 'x')}Needle`;
    const id = say('help', text);
    await untilSetAside(66);
    const rows = page.locator('#letters li');
    await expect.poll(() => rows.first().innerText()).toContain('4,500 more characters');
    await page.getByText('1 to 50 of 66').waitFor();
    await page.getByText('4,500 more characters').click();
    const whole = await page.getByRole('dialog').locator('dl').innerText();
    for (const part of [id, text]) expect(whole).toContain(part);
    await page.getByRole('button', { name: 'Close' }).click();

    await page.getByRole('button', { name: 'Older' }).click();
    await page.getByText('51 to 66 of 66').waitFor();
    expect([await rows.count(), await rows.last().locator('.text').innerText()]).toEqual([
      16,
      'boom 0.',
    ]);
    await page.getByLabel('Search dead').fill('needle');
    await page.getByText('66 dead, 0 parked; 1 found').waitFor();
    expect(await rows.allInnerTexts()).toEqual([expect.stringContaining(id)]);
    expect(errors).toEqual([]);
  });

  it('counts and pages the blocked conversations', async () => {
    const { page, say } = await open({ retryPolicy: { baseMs: 600_000 } });
    for (let n = 0; n < 27; n++) say(`room${n}`, 'boom');
    await expect.poll(() => page.locator('#held h2').innerText()).toMatch(/conversations\s*27/);
    await page.locator('figure', { hasText: /Backlog 27/ }).waitFor();
    await page.getByRole('button', { name: 'Next' }).click();
    await page.getByText('21 to 27 of 27').waitFor();
    expect(await page.locator('#blocked li b').allInnerTexts()).toEqual(
      [20, 21, 22, 23, 24, 25, 26].map((n) => `room${n}`),
    );
  });

  it('retries one message for two clicks in one place, whatever changes between them', async () => {
    const { page, say, fix, handled, untilSetAside, requested } = await open();
    for (const room of ['a', 'b', 'c']) say(room, `boom ${room}`);
    await page.getByText('3 dead').waitFor();
    const button = page
      .locator('#letters li', { hasText: 'boom b' })
      .getByText('Retry', { exact: true });
    await button.hover();
    const { x, y } = (await button.boundingBox())!;
    say('d', 'boom d');
    await page.getByText('4 dead').waitFor();
    fix();
    await page.mouse.click(x + 5, y + 5);
    await page.getByText('3 dead').waitFor();
    await page.mouse.click(x + 5, y + 5);

    say('last', 'hello');
    await expect.poll(() => handled).toContain('hello');
    expect(requested.filter((url) => url.includes('/retry?'))).toHaveLength(1);
    expect(handled).toEqual(['boom b', 'hello']);
    await untilSetAside(3);
    expect(await page.locator('#notice').innerText()).toBe('Queued again: b/2');
  });

  it('keeps the focus and a selection while their rows change', async () => {
    const { page, say, cut } = await open({ retryPolicy: { baseMs: 600_000 } });
    say('help', 'boom');
    const problem = page.locator('#blocked li p', { hasText: 'has failed' });
    await problem.selectText();
    const selected = () => page.evaluate(() => String(getSelection()));
    const before = await selected();
    say('help', 'second');
    say('other', 'boom');
    await page.locator('#blocked li', { hasText: 'other' }).waitFor();
    expect([await selected(), before]).toEqual([before, expect.stringContaining('has failed')]);

    await page.getByTitle('chat~default', { exact: true }).focus();
    cut();
    await page.getByTitle('chat~default', { exact: true }).getByText('reconnecting').waitFor();
    expect(await page.evaluate(() => document.activeElement!.getAttribute('title'))).toBe(
      'chat~default',
    );
  });

  it("keeps the focus on a letter's button while other letters arrive", async () => {
    const { page, say } = await open();
    say('first', 'boom');
    const retry = page
      .locator('#letters li', { hasText: 'first' })
      .getByText('Retry', { exact: true });
    await retry.focus();
    say('second', 'boom');
    await page.locator('#letters li', { hasText: 'second' }).waitFor();
    expect(await retry.evaluate((button) => button === document.activeElement)).toBe(true);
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

  it('shows timers, questions and dead events as text, and warns of an overdue timer', async () => {
    const { page, runtime, say, errors } = await open({ onEvent, concurrency: 1 });
    const name = '<img src=x onerror=alert(1)>';
    const address = { endpoint: 'chat~default', id: 'help' };
    await page.locator('#state', { hasText: /^running$/ }).waitFor();
    expect(await page.locator('#due').isVisible()).toBe(false);
    await runtime.dispatch(address, { name: 'plan', data: name });
    await runtime.dispatch(address, { name: 'boom', data: name });
    for (const place of ['#summary', '#tree', '#timer-count'])
      await page.locator(place, { hasText: /2\stimers, 2\squestions/ }).waitFor();
    await page.locator('#timers li', { hasText: name }).waitFor();
    await page.locator('#timers li', { hasText: /later.*no deadline/ }).waitFor();
    await page.locator('#letters li', { hasText: `app boom "${name}"` }).waitFor();
    expect(await page.locator('img').count()).toBe(0);

    say('busy', 'hang');
    await page.locator('#blocked', { hasText: 'with the handler' }).waitFor();
    await runtime.schedule(address, 'late', { at: Date.now() - HOUR });
    await page.locator('#state.warn', { hasText: 'running, timers overdue' }).waitFor();
    await page.locator('#timers li', { hasText: /late.*overdue/ }).waitFor();
    expect(errors).toEqual([]);
  });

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
