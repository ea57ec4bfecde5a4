import { createLivePreview, PlatformMessageRejectedError } from 'hawser/channels';
import { describe, expect, test } from 'vitest';
import { startSender, stepUntil } from './harness.ts';

const live = (throttleMs: number) => ({ capabilities: { draftPreview: true }, throttleMs });
const limited = (retryAfterMs: number) =>
  new PlatformMessageRejectedError('Slow down.', {
    retryable: true,
    retryAfterMs,
    scope: 'account',
  });

/** Drafts in `rooms`, on a platform whose edits meet `refuse`. */
async function startDrafts(
  rooms: string[],
  adapter: object,
  refuse = (_call): unknown => undefined,
) {
  const edits = [];
  const made = await startSender({
    adapter,
    answer(call, perform) {
      if (call.verb !== 'edit') return perform();
      edits.push({ ...call, at: made.clock.now() - start });
      const error = refuse(call);
      return error ? Promise.reject(error) : perform();
    },
  });
  const start = made.clock.now();
  const previews = rooms.map((to) => createLivePreview({ ...made.account, to }));
  let count = 0;
  /** Gives every draft new text ten times a second. */
  async function write(ms: number) {
    for (let spent = 0; spent < ms; spent += 100) {
      count += 1;
      for (const preview of previews) preview.update(`text ${count}`);
      await made.clock.advance(100);
    }
  }
  const deliver = (index = 0) => stepUntil(made.clock, previews[index].deliver({ text: 'final' }));
  return { ...made, edits, previews, write, deliver };
}

const gaps = (edits) => edits.slice(1).map(({ at }, index) => at - edits[index].at);

describe('a draft whose edits fail', () => {
  test('is edited no more after a final refusal, and the final text is still sent', async () => {
    const refusal = new PlatformMessageRejectedError('The message cannot be edited.');
    const made = await startDrafts(['room'], { live: live(100) }, () => refusal);
    await made.write(5000);
    await made.previews[0].flush();
    expect(made.edits).toHaveLength(1);
    expect(made.logs).toMatchObject([{ level: 'warn', hook: 'edit', error: refusal.message }]);
    expect((await made.deliver()).kind).toBe('normal-delivered');
    expect(made.shown()).toEqual(['final']);
  });

  test('goes on as plain text if its markup is refused', async () => {
    const refusal = new PlatformMessageRejectedError('Bad tag.', {
      retryable: false,
      markup: true,
    });
    const refuse = ({ text, plain }) => text !== 'final' && !plain && refusal;
    const made = await startDrafts(['room'], { live: live(1000) }, refuse);
    await made.write(3500);
    expect(made.edits.map(({ plain }) => plain)).toEqual([undefined, true, true]);
    await made.deliver();
    expect([made.shown(), made.edits.at(-1).plain]).toEqual([['final'], undefined]);
  });

  test.each([
    ['an unknown error', new Error('The connection was reset.')],
    ['a rate limit with no wait', limited(0)],
  ])('backs off after %s', async (_, error) => {
    const made = await startDrafts(['room'], { live: live(100) }, () => error);
    await made.write(8000);
    expect(gaps(made.edits)).toEqual([1000, 2000, 4000]);
  });
});

describe('where edits have a pace of their own', () => {
  const adapter = { limits: { editPace: { overallMs: 1200 } } };
  const rooms = ['a', 'b', 'c', 'd'];

  test('drafts share it evenly, and posts are not held to it', async () => {
    const made = await startDrafts(rooms, adapter);
    await made.write(10_000);
    expect(made.edits.map(({ to }) => to)).toEqual([...rooms, ...rooms]);
    expect(new Set(gaps(made.edits))).toEqual(new Set([1200]));
    const before = made.clock.now();
    expect([(await made.send('post')).status, made.clock.now()]).toEqual(['sent', before]);
  });

  test('a final text takes the next moment, ahead of waiting drafts', async () => {
    const made = await startDrafts(rooms, adapter);
    await made.write(1500);
    await made.deliver();
    await made.write(5000);
    expect(made.edits[1]).toMatchObject({ to: 'a', text: 'final', at: 2200 });
    expect(Math.min(...gaps(made.edits))).toBe(1200);
  });

  test('many final texts leave workers for posts', async () => {
    const many = Array.from({ length: 40 }, (_, index) => `room${index}`);
    const made = await startDrafts(many, adapter);
    await made.write(100);
    for (const preview of made.previews) void preview.deliver({ text: 'final' });
    await made.clock.advance(0);
    const before = made.clock.now();
    expect([(await made.send('post')).status, made.clock.now()]).toEqual(['sent', before]);
    await made.clock.advance(40 * 1200);
    expect(made.shown()).toEqual([...many.map(() => 'final'), 'post']);
    expect(Math.min(...gaps(made.edits))).toBe(1200);
  });

  test('a rate limit on one holds back every edit, and no post', async () => {
    const refusals = [limited(20_000)];
    const made = await startDrafts(rooms, adapter, () => refusals.pop());
    await made.write(2000);
    expect((await made.deliver()).kind).toBe('queued');
    expect((await made.send('post', { to: 'b' })).status).toBe('sent');
    await made.write(20_000);
    expect(gaps(made.edits)[0]).toBe(20_000);
    await made.write(2000);
    expect(made.shown()).toContain('final');
  });
});
