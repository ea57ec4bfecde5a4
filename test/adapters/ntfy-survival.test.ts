import { expect, it } from 'vitest';
import { COUNTING_HANDLER } from '../support/bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startNtfy } from '../support/ntfy.ts';
import { describeWith } from '../support/programs.ts';

const TOPICS = ['t0', 't1', 't2', 't3', 't4'];
const KILLS = 10;
const PER_ROUND = 20;
// Each look reads every topic's history. Looking more often starves the bot on a busy machine.
const SELDOM = { interval: 250 };

describeWith('ntfy', 'the counting bot on a real ntfy server', () => {
  it('answers 1,000 messages once and in order through 10 SIGKILLs and a server restart', async () => {
    const server = await startNtfy({ settings: { NTFY_KEEPALIVE_INTERVAL: '5s' } });
    const cwd = tempFolder({
      'bot.mjs': COUNTING_HANDLER,
      'hawser.yaml': `
        store: bot.db
        handler: ./bot.mjs
        adapters:
          ntfy: { url: "${server.url}", topics: [${TOPICS.join()}] }`,
    });
    const startBot = () => startHawser(['run', 'hawser.yaml'], { cwd });
    const replies = async (topic: string) =>
      (await server.history(topic)).map(({ message }) => message).filter((text) => text[0] === '#');
    const fewestReplies = async () =>
      Math.min(...(await Promise.all(TOPICS.map(replies))).map(({ length }) => length));

    let published = 0;
    async function publish(count: number) {
      const first = published + 1;
      published += count;
      await Promise.all(
        TOPICS.map(async (topic) => {
          for (let n = first; n <= published; n++)
            await server.publish(topic, `${topic} says ${n}`);
        }),
      );
    }

    let bot = startBot();
    await bot.printed('"Running');
    for (let round = 0; round < KILLS; round++) {
      // The bot has caught up and is busy when the signal comes, at a different point each round.
      await expect.poll(fewestReplies, SELDOM).toBeGreaterThanOrEqual(published - PER_ROUND / 4);
      await publish(1 + round);
      if (round === KILLS / 2) {
        await server.stop();
        await server.start();
        await expect.poll(fewestReplies, SELDOM).toBe(published);
      }
      const publishing = publish(5);
      await server.history('t0');
      expect((await bot.kill('SIGKILL')).signal).toBe('SIGKILL');
      await publishing;
      bot = startBot();
      await publish(PER_ROUND - 6 - round);
    }

    expect(published * TOPICS.length).toBe(1000);
    await expect.poll(fewestReplies, SELDOM).toBeGreaterThanOrEqual(published);
    await bot.printed('"Running');
    expect((await bot.kill('SIGTERM')).code).toBe(0);
    for (const topic of TOPICS) {
      expect(await replies(topic)).toEqual(
        Array.from(
          { length: published },
          (_, index) => `#${index + 1}: ${topic} says ${index + 1}`,
        ),
      );
    }
  }, 240_000);
});
