/** The shop's customers, who know only what its ntfy topics show. */
import { once } from 'node:events';
import { get } from 'node:http';
import { createInterface } from 'node:readline';
import fc from 'fast-check';
import { onTestFinished } from 'vitest';
import type { startNtfy } from '../support/ntfy.ts';

export const TOPICS = ['t0', 't1', 't2', 't3', 't4'];

/** With `race`, the answer is typed at about the time at which the question times out. */
const HABITS = ['yes', 'silent', 'no', 'twice', 'race', 'yes'] as const;

export interface Order {
  id: string;
  habit: (typeof HABITS)[number];
  price: number;
  remindMs: number;
  timeoutMs: number | undefined;
}

/** One post of the shop's, such as `#7 t0-1 packed pack=12`. */
export interface Post {
  place: number;
  order: string;
  what: string;
  values: Record<string, number>;
}

export function toPost(text: string): Post {
  const [place, order, what, ...rest] = text.split('\n')[0].split(' ');
  const values = rest.map((pair) => pair.split('=')).map(([name, value]) => [name, Number(value)]);
  return { place: Number(place.slice(1)), order, what, values: Object.fromEntries(values) };
}

/** What an order's topic is to show, sorted. Only a race can end in two ways. */
export function expectedPosts({ habit }: Order, shown: string[]): string[] {
  const ending = {
    yes: ['yes'],
    no: ['no'],
    silent: ['timeout'],
    twice: ['yes', 'stray'],
    race: shown.includes('timeout') ? ['timeout', 'stray'] : ['yes'],
  }[habit];
  return ['taken', 'asked', 'packed', 'reminded', ...ending].sort();
}

const ANSWERS = { yes: ['yes'], no: ['no'], silent: [], twice: ['yes', 'no'], race: ['yes'] };

// Some waits outlast a restart, so that a timer which fired at the start would be seen to be early.
const amounts = fc.record({
  price: fc.integer({ min: 1, max: 1000 }),
  waitMs: fc.integer({ min: 0, max: 3000 }),
  raceMs: fc.integer({ min: 1, max: 1000 }),
});

/** Each customer orders again as soon as the last order is packed, so the shop is never idle. */
export async function startCustomers(ntfy: Awaited<ReturnType<typeof startNtfy>>, seed: number) {
  const drawn = fc.sample(amounts, { seed, numRuns: 101, unbiased: true });
  const orders = new Map<string, Order>();
  const shown = new Map<string, string[]>();
  let isOrdering = true;

  async function order(topic: string): Promise<void> {
    const { size } = orders;
    const { price, waitMs, raceMs } = drawn[size % drawn.length];
    const [id, habit] = [`${topic}-${size}`, HABITS[size % HABITS.length]];
    const timeoutMs = { silent: 3001 - waitMs, race: raceMs }[habit];
    orders.set(id, { id, habit, price, remindMs: waitMs, timeoutMs });
    shown.set(id, []);
    await ntfy.publish(topic, JSON.stringify(orders.get(id)));
  }

  async function react(topic: string, { order: id, what }: Post): Promise<void> {
    shown.get(id)!.push(what);
    if (what === 'packed' && isOrdering) await order(topic);
    if (what !== 'asked') return;
    for (const answer of ANSWERS[orders.get(id)!.habit])
      await ntfy.publish(topic, `${answer} ${id}`);
  }

  const request = get(`${ntfy.url}/${TOPICS.join()}/json`);
  onTestFinished(() => void request.destroy());
  const [response] = await once(request, 'response');
  const lines = createInterface(response).on('error', () => {});
  lines.on('line', (line) => {
    const { topic, message } = JSON.parse(line);
    if (message?.startsWith('#')) void react(topic, toPost(message));
  });
  // ntfy's first line says that the subscription is open.
  await once(lines, 'line');
  await Promise.all(TOPICS.map(order));

  return {
    orders,
    stopOrdering: () => void (isOrdering = false),
    /** The orders that have yet to show something, each with what it has shown. */
    waiting: (): string[] =>
      [...shown]
        .filter(([id, posts]) =>
          expectedPosts(orders.get(id)!, posts).some((each) => !posts.includes(each)),
        )
        .map(([id, posts]) => `${id} (${orders.get(id)!.habit}): ${posts.join()}`),
  };
}
