/** What must hold once the shop has finished, judged by what it has left outside itself. */
import { expect } from 'vitest';
import { expectedPosts, type Order, type Post } from './customers.ts';
import type { Kill } from './hosts.ts';
import type { PaidCall } from './paid-service.ts';

export interface Evidence {
  orders: Order[];
  /** The posts in each customer's topic, oldest first. */
  topics: Post[][];
  staff: Post[];
  calls: PaidCall[];
  /** The rows of the shop's own table, each as "<order> <what>". */
  entries: string[];
  counters: { orders: unknown; takings: unknown };
  kills: Kill[];
}

/** The step that is stored before each step's first call. */
const FOLLOWS = { reserve: 'quote', pack: 'reserve', remind: 'pack', close: 'pack' };
const STEPS = ['quote', ...Object.keys(FOLLOWS)];
const OUTCOMES = ['yes', 'no', 'timeout'];

const oneTo = (length: number) => Array.from({ length }, (_, index) => index + 1);

const postsOf = ({ topics }: Evidence, id: string) =>
  topics.flat().filter(({ order }) => order === id);

const callsOf = ({ calls }: Evidence, id: string, step: string) =>
  calls.filter((call) => call.order === id && call.step === step);

const outcomeOf = (evidence: Evidence, id: string) =>
  postsOf(evidence, id).find(({ what }) => OUTCOMES.includes(what))!.what;

/** No post is missing or repeated, and no cancelled or replaced timer has one. */
export function checkPosts(evidence: Evidence): void {
  const { orders, topics, staff } = evidence;
  for (const posts of [...topics, staff])
    expect(posts.map(({ place }) => place)).toEqual(oneTo(posts.length));
  for (const order of orders) {
    const shown = postsOf(evidence, order.id).map(({ what }) => what);
    expect(shown.toSorted(), `The posts of ${order.id}`).toEqual(expectedPosts(order, shown));
  }
  expect(staff.map(({ order, what }) => `${order} ${what}`).sort()).toEqual(
    orders.map(({ id }) => `${id} ${outcomeOf(evidence, id)}`).sort(),
  );
}

/** Each step has one key of its own, and is not called once its result has been stored. */
export function checkSteps(evidence: Evidence): void {
  const { orders, calls } = evidence;
  for (const { id } of orders) {
    const receipts = Object.assign({}, ...postsOf(evidence, id).map(({ values }) => values));
    for (const step of STEPS) {
      const made = callsOf(evidence, id, step);
      expect(new Set(made.map(({ key }) => key)).size, `The keys of ${id} ${step}`).toBe(1);
      expect(receipts[step], `The stored result of ${id} ${step}`).toBe(made.at(-1)!.receipt);
    }
    for (const [later, earlier] of Object.entries(FOLLOWS)) {
      expect(receipts[earlier], `The last call of ${id} ${earlier}, before ${later}`).toBeLessThan(
        callsOf(evidence, id, later)[0].receipt,
      );
    }
  }
  expect(new Set(calls.map(({ key }) => key)).size).toBe(orders.length * STEPS.length);
}

/** Each wait is set after one paid call, and its turn begins with another. */
export function checkNothingIsEarly(evidence: Evidence): void {
  for (const { id, remindMs, timeoutMs } of evidence.orders) {
    const between = (earlier: string, later: string) =>
      callsOf(evidence, id, later)[0].at - callsOf(evidence, id, earlier).at(-1)!.at;
    expect(between('pack', 'remind'), `The timer of ${id}`).toBeGreaterThanOrEqual(remindMs);
    if (outcomeOf(evidence, id) !== 'timeout') continue;
    expect(between('reserve', 'close'), `The timeout of ${id}`).toBeGreaterThanOrEqual(timeoutMs!);
  }
}

export function checkCountersAndRows(evidence: Evidence): void {
  const { orders, topics, counters, entries } = evidence;
  const numbers = topics.flat().flatMap(({ values }) => values.number ?? []);
  expect(numbers.sort((a, b) => a - b)).toEqual(oneTo(orders.length));
  const approved = orders.filter(({ id }) => outcomeOf(evidence, id) === 'yes');
  const takings = approved.reduce((sum, { price }) => sum + price, 0);
  expect(counters).toEqual({ orders: orders.length, takings });
  const rowsOf = ({ id }: Order) =>
    ['taken', 'reminded', outcomeOf(evidence, id)].map((what) => `${id} ${what}`);
  expect(entries.toSorted()).toEqual(orders.flatMap(rowsOf).sort());
}

/** The other checks would also pass on a run in which the kills had interrupted nothing. */
export function checkKillsCutWork(evidence: Evidence, hosts: number): void {
  const { kills, orders } = evidence;
  const cuts = kills.filter(({ delayMs }) => delayMs === undefined);
  expect(new Set(cuts.map(({ sign }) => sign))).toEqual(new Set(['post', 'call', 'second step']));
  for (const { order, step, pid } of cuts.flatMap(({ call }) => call ?? [])) {
    const last = callsOf(evidence, order, step).at(-1)!;
    expect(last.pid, `The process that finished ${order} ${step}`).not.toBe(pid);
  }
  expect(new Set(kills.map(({ host }) => host)).size).toBe(hosts);
  expect(new Set(orders.map(({ id }) => outcomeOf(evidence, id)))).toEqual(new Set(OUTCOMES));
}
