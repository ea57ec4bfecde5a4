import { defineAdapter } from 'hawser';
import { sendDurableMessageBatch, type ChannelRuntime } from 'hawser/channels';
import { describe, expect, test } from 'vitest';
import { hooked, latch, prepare, start, until } from './harness.ts';

const send = (runtime: ChannelRuntime, accountId: string, channel = 'chat') =>
  sendDurableMessageBatch({ runtime, channel, accountId, to: 'room', payloads: [{ text: 'hi' }] });
const refused = { status: 'failed', error: { code: 'unknown_account' } };

describe('a send', () => {
  test('fails for an unknown endpoint, and for one that only receives', async () => {
    const { adapters, calls } = hooked();
    const create = () => ({ send: () => String(calls.push('send ear')) });
    const ear = defineAdapter({ id: 'ear', capabilities: ['inbound'], create });
    const { runtime } = await start({ adapters: [...adapters('a1'), ear({})] });
    expect(await send(runtime, 'z')).toMatchObject(refused);
    expect(await send(runtime, 'default', 'ear')).toMatchObject(refused);
    expect(await send(runtime, 'a')).toMatchObject({ status: 'sent' });
    expect(calls.filter((call) => call.startsWith('send'))).toEqual(['send a1 hi']);
  });

  test('fails before the start and after the stop, and leaves nothing for later', async () => {
    const { adapters, calls } = hooked();
    const { runtime } = prepare({ adapters: adapters('a1') });
    expect(await send(runtime, 'a')).toMatchObject(refused);
    await runtime.start();
    expect(await send(runtime, 'a')).toMatchObject({ status: 'sent' });
    await runtime.stop();
    expect(await send(runtime, 'a')).toMatchObject(refused);
    expect(calls.filter((call) => call.startsWith('send'))).toHaveLength(1);
  });

  test('fails for an endpoint that a reload has yet to commit, or has removed', async () => {
    const ready = latch();
    const { adapters, calls } = hooked({ b1: { start: () => ready.opened } });
    const { runtime } = await start({ adapters: adapters('a1') });
    const reloaded = runtime.reload({ adapters: adapters('b1') });
    await until(() => expect(calls).toContain('start b1'));
    expect(await send(runtime, 'b')).toMatchObject(refused);
    ready.open();
    await reloaded;
    expect(await send(runtime, 'b')).toMatchObject({ status: 'sent' });
    await until(() => expect(calls).toContain('stop a1'));
    expect(await send(runtime, 'a')).toMatchObject(refused);
  });

  test.each(['', ' ', 7])('is of unknown outcome when the hook returns %j', async (id) => {
    const { adapters } = hooked({ a1: { send: () => id as string } });
    const { runtime } = await start({ adapters: adapters('a1') });
    expect(await send(runtime, 'a')).toMatchObject({
      status: 'unknown',
      error: { code: 'no_message_id' },
    });
  });
});
