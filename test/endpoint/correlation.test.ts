import { expect, it } from 'vitest';
import { createCorrelator } from '../../src/core/connection/correlation.ts';

function setUp(sendError?: Error) {
  const link = new AbortController();
  const sent: string[] = [];
  const deadlines: { timeoutMs: number; pass(): void }[] = [];
  const within = <T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>) =>
    new Promise<T>((resolve, reject) => {
      deadlines.push({ timeoutMs, pass: () => reject(new Error('it timed out')) });
      work(new AbortController().signal).then(resolve, reject);
    });
  async function send(frame: unknown) {
    if (sendError) throw sendError;
    sent.push(String(frame));
  }
  const calls = createCorrelator<string>({ signal: link.signal, send }, { within });
  let count = 0;
  const request = (signal?: AbortSignal) =>
    calls.request({
      id: `${++count}`,
      data: `${count}`,
      timeoutMs: 500,
      toError: (outcome, reason) => new Error(`${outcome}: ${reason}`),
      signal,
    });
  return { link, sent, deadlines, calls, request };
}

it('gives each request its own response, in any order, and ignores the rest', async () => {
  const { calls, request, sent } = setUp();
  const responses = Promise.all([request(), request()]);
  calls.resolve('nobody asked', 'stray');
  calls.resolve(sent[1], 'second');
  calls.resolve(sent[0], 'first');
  calls.resolve(sent[0], 'repeat');
  expect(await responses).toEqual(['first', 'second']);
});

it('leaves a request unknown at its deadline', async () => {
  const { request, deadlines } = setUp();
  const response = request();
  expect(deadlines).toMatchObject([{ timeoutMs: 500 }]);
  deadlines[0]!.pass();
  await expect(response).rejects.toThrow('unknown: it timed out');
});

it('leaves pending requests unknown when the link ends, and sends no more', async () => {
  const { link, request, sent } = setUp();
  const response = request();
  link.abort();
  await expect(response).rejects.toThrow('unknown: the connection ended');
  await expect(request()).rejects.toThrow('unsent: not connected');
  expect(sent).toHaveLength(1);
});

it('knows whether a cancelled request had left', async () => {
  const { request } = setUp();
  const caller = new AbortController();
  const response = request(caller.signal);
  caller.abort();
  await expect(response).rejects.toThrow('unknown: it was cancelled');
  await expect(request(caller.signal)).rejects.toThrow('unsent: it was cancelled');
});

it.each([
  ['not_open', 'unsent'],
  ['send_buffer_full', 'unsent'],
  ['EPIPE', 'unknown'],
])('takes a write that fails with %s as %s', async (code, outcome) => {
  const { request } = setUp(Object.assign(new Error('no'), { code }));
  await expect(request()).rejects.toThrow(`${outcome}: no`);
});
