import type { Page } from 'playwright-core';
import { expect, it } from 'vitest';
import { describeWith } from '../support/programs.ts';
import { useBrowser } from './browser.ts';

/** Runs in the page. It names each text that is faint, covers another, or is cut off at the side. */
function findFlaws(): string[] {
  const canvas = document.createElement('canvas').getContext('2d', { willReadFrequently: true })!;

  function luminance(layers: string[]): number {
    for (const colour of ['white', ...layers]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = Array.from(canvas.getImageData(0, 0, 1, 1).data, (byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r! + 0.7152 * g! + 0.0722 * b! + 0.05;
  }

  const flaws: string[] = [];
  const placed: { text: string; box: DOMRect; list: Element | null }[] = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const [text, owner] = [
      walker.currentNode.textContent!.trim(),
      walker.currentNode.parentElement!,
    ];
    if (!text || !owner.checkVisibility() || owner.closest('svg > :is(title, style)')) continue;
    const isDrawn = owner instanceof SVGElement;
    const grounds: string[] = [];
    let opacity = 1;
    for (let at: Element | null = owner; at; at = at.parentElement) {
      grounds.unshift(getComputedStyle(at).backgroundColor);
      opacity *= Number(getComputedStyle(at).opacity);
    }
    if (isDrawn) grounds.push(getComputedStyle(owner.closest('g')!.querySelector('rect')!).fill);
    const ink = getComputedStyle(owner)[isDrawn ? 'fill' : 'color'];
    const faded = `color-mix(in srgb, ${ink} ${100 * opacity}%, transparent)`;
    const ratio = luminance([...grounds, faded]) / luminance(grounds);
    if (Math.max(ratio, 1 / ratio) < 4.5) flaws.push(`faint: ${text}`);
    if (isDrawn) continue;

    const range = new Range();
    range.selectNode(walker.currentNode);
    const list = owner.closest('.scroll');
    const frame = owner.closest('.card, figure, body')!.getBoundingClientRect();
    for (const box of range.getClientRects()) {
      if (box.right > frame.right + 1) flaws.push(`cut off: ${text}`);
      // What has scrolled out of one list lies under the next, unseen.
      for (const other of placed.filter((one) => one.list === list)) {
        const width = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const height = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        if (width > 1 && height > 3) flaws.push(`${text} covers ${other.text}`);
      }
      placed.push({ text, box, list });
    }
  }
  for (const part of document.querySelectorAll('html, .scroll:not(#chart)')) {
    if (part.scrollWidth > part.clientWidth) flaws.push(`scrolls sideways: ${part.id}`);
  }
  return [...new Set(flaws)];
}

/** The size of the chart's smallest letters on the screen, and how far it has been panned. */
function chartView(page: Page) {
  return page.locator('#chart').evaluate((stage) => {
    const svg = stage.querySelector('svg')!;
    const scale = svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
    return { letters: Math.round(120 * scale) / 10, top: stage.scrollTop };
  });
}

describeWith('chromium', 'how the live page reads', () => {
  const { open } = useBrowser();

  it('has no faint, covered or sideways text, wide or narrow, light or dark', async () => {
    const { page, say, cut, lit, inspector } = await open();
    async function expectNoFlaws() {
      for (const width of [390, 1280]) {
        await page.setViewportSize({ width, height: 800 });
        for (const colorScheme of ['light', 'dark'] as const) {
          await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
          expect(await page.evaluate(findFlaws), `${width} px, ${colorScheme}`).toEqual([]);
        }
      }
    }
    await lit('link.open').waitFor();
    await expectNoFlaws();

    say('a-conversation-with-a-name-that-never-seems-to-end'.repeat(2), 'boom '.repeat(200));
    say('news', 'say status 500');
    say('later', 'say status 429');
    await page.getByText('1 dead, 1 parked').waitFor();
    cut();
    await page.locator('#fault').waitFor();
    await expectNoFlaws();

    await inspector.close();
    await page.getByText('not answering').waitFor();
    await expectNoFlaws();
  });

  it('tells slow traffic by totals, a scale and dates, and the endpoint by its public state', async () => {
    const { page, say } = await open();
    const row = page.getByTitle('chat~default › endpoint', { exact: true });
    expect(await row.innerText()).toMatch(/^endpoint\s+open$/);
    say('help', 'boom');
    await expect
      .poll(() => page.locator('figure', { hasText: 'Received' }).innerText())
      .toMatch(/^Received\s+1\s+1 in the last minute\s+1\/s\s+0\s+2 min ago\s+now/);
    for (const list of ['#since', '#letters li', '#transitions li']) {
      expect(await page.locator(`${list} time`).first().innerText()).toMatch(
        /^[A-Z]\w+ \d+, \d\d:/,
      );
    }
  });

  it('keeps the chart readable at Fit, and zooms and pans it by mouse, keyboard and touch', async () => {
    const { page, lit, errors } = await open({}, {}, { hasTouch: true });
    await lit('uptime.unproven').or(lit('uptime.stable')).waitFor();
    const view = () => chartView(page);
    const fit = () => page.getByRole('button', { name: 'Fit' }).click();
    await fit();
    expect((await view()).letters).toBe(12);

    /** The chart follows its active state, so a chart that never moves is used from here on. */
    await page.getByTitle('runtime', { exact: true }).click();
    await lit('serving.running').waitFor();
    const { x, y, width, height } = (await page.locator('#chart').boundingBox())!;
    const middle = { x: x + width / 2, y: y + height / 2 };
    const touch = await page.context().newCDPSession(page);
    async function swipe(...moments: number[][]) {
      for (const [index, offsets] of moments.entries()) {
        const touchPoints = offsets.map((offset, id) => ({
          x: middle.x,
          y: middle.y + offset,
          id,
        }));
        const type = index === 0 ? 'touchStart' : 'touchMove';
        await touch.send('Input.dispatchTouchEvent', { type, touchPoints });
      }
      await touch.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
    }

    const zooms = [
      () => page.getByRole('button', { name: 'Zoom in' }).click(),
      () => page.locator('#chart').press('+'),
      async () => {
        await page.mouse.move(middle.x, middle.y);
        await page.keyboard.down('Control');
        await page.mouse.wheel(0, -100);
        await page.keyboard.up('Control');
      },
      () => swipe([-40, 40], [-60, 60], [-80, 80]),
    ];
    for (const zoom of zooms) {
      await zoom();
      await expect.poll(async () => (await view()).letters).toBeGreaterThan(12);
      await fit();
      expect((await view()).letters).toBe(12);
    }

    const pans = [
      async () => {
        await page.mouse.move(middle.x, middle.y);
        await page.mouse.down();
        await page.mouse.move(middle.x, middle.y + 100, { steps: 4 });
        await page.mouse.up();
      },
      () => page.locator('#chart').press('ArrowUp'),
      () => swipe([0], [40], [80], [120]),
    ];
    for (const pan of pans) {
      const { top } = await view();
      await pan();
      await expect.poll(async () => (await view()).top).toBeLessThan(top - 39);
    }
    expect(errors).toEqual([]);
  });
});
