import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { expect, it } from 'vitest';
import { fromFetchError, fromHttpStatus } from '../../src/adapter-kit/http-failure.ts';
import { freePort } from '../support/free-port.ts';

const post = (port: number) =>
  fetch(`http://127.0.0.1:${port}`, { method: 'POST', body: 'x' }).catch((error) =>
    fromFetchError('the server', error),
  );

it('takes a refused connection as proof that nothing left', async () => {
  expect(await post(await freePort())).toMatchObject({ code: 'message_not_dispatched' });
});

it('leaves a send unknown when the connection breaks after the request', async () => {
  const server = createServer((socket) => socket.on('data', () => socket.resetAndDestroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const error = await post((server.address() as AddressInfo).port);
  server.close();
  expect(error).toEqual(new Error('Got no answer from the server: read ECONNRESET.'));
});

const failed = (syscall: string) => Object.assign(new Error(), { code: 'ETIMEDOUT', syscall });

it.each([
  [failed('read'), 'Error'],
  [failed('getaddrinfo'), 'PlatformMessageNotDispatchedError'],
  [new AggregateError([failed('connect'), failed('connect')]), 'PlatformMessageNotDispatchedError'],
])('goes by the step that failed, not by the code: %#', (cause, name) => {
  expect(fromFetchError('x', new TypeError('fetch failed', { cause })).name).toBe(name);
});

const date = 'Mon, 01 Jan 2024 00:00:00 GMT';

it.each([
  [400, {}, { code: 'message_rejected', retryable: false }],
  [301, {}, { code: 'message_rejected', retryable: false }],
  [408, {}, { retryable: true, retryAfterMs: undefined }],
  [429, {}, { retryable: true, retryAfterMs: 5000 }],
  [429, { 'retry-after': 'Infinity' }, { retryAfterMs: 5000 }],
  [429, { 'retry-after': '-1' }, { retryAfterMs: 5000 }],
  [429, { 'retry-after': '1.5' }, { retryAfterMs: 1500 }],
  [429, { 'retry-after': date.replace('00 GMT', '07 GMT'), date }, { retryAfterMs: 7000 }],
  [503, {}, { name: 'Error' }],
])('reads status %i with %j', (status, headers, expected) => {
  const response = new Response(null, { status, headers });
  expect(fromHttpStatus(response, { message: 'No.', now: 0 })).toMatchObject(expected);
});
