import { serveInspector, type InspectorOptions } from 'hawser/inspector';
import { chromium, type Browser, type BrowserContextOptions } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { findProgram } from '../support/programs.ts';
import { startChatBot } from './harness.ts';

/** One Chromium for the suite in which this is called. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findProgram('chromium') });
  });
  afterAll(() => browser.close());

  async function visit(url: string, options?: BrowserContextOptions) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    onTestFinished(() => page.close());
    const errors: string[] = [];
    const requested: string[] = [];
    page.on('pageerror', ({ message }) => errors.push(message));
    page.on('request', (request) => requested.push(request.url()));
    await page.goto(url);
    const lit = (state: string) => page.locator(`#chart [data-state$="${state}"].active`);
    return { page, errors, requested, lit };
  }

  async function open(
    options?: Parameters<typeof startChatBot>[0],
    given?: InspectorOptions,
    context?: BrowserContextOptions,
  ) {
    const bot = await startChatBot(options);
    const inspector = await serveInspector(bot.runtime, given);
    onTestFinished(() => inspector.close());
    return { ...bot, ...(await visit(inspector.url, context)), inspector };
  }

  return { visit, open };
}
