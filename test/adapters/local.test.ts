import { local } from 'hawser/adapters/local';
import { sendDurableMessageBatch } from 'hawser/channels';
import { describe, expect, it } from 'vitest';
import { startChatBot } from '../support/chat-bot.ts';
import { startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { startOutbox } from '../support/outbox.ts';
import { createUnstarted } from '../support/watched-bot.ts';

describe('the local adapter', () => {
  it('is open at once, and skips every kind of send', async () => {
    const { runtime, status } = await startChatBot(local());
    expect(status()).toMatchObject({ id: 'local~default', state: 'open' });
    const payloads = [
      { text: 'a'.repeat(5_000_000) },
      { mediaUrls: ['a.png'] },
      { text: 'b', channelData: { any: 1 } },
      { poll: { question: 'c' } },
    ];
    const result = await sendDurableMessageBatch({ runtime, channel: 'local', to: 'a', payloads });
    expect(result.payloadOutcomes).toMatchObject(
      payloads.map(() => ({ status: 'suppressed', reason: 'adapter_returned_no_send' })),
    );
  });

  it.each([1, 8])('completes a send that was cut short, with %i attempts', async (maxAttempts) => {
    const { message } = await createUnstarted(local());
    const cut = await startOutbox({ answer: () => new Promise(() => {}) });
    await cut.send('a');
    await cut.clock.advance(1000);
    expect((await cut.progressOf('a')).parts).toMatchObject([{ state: 'attempt_started' }]);
    cut.actor.stop();
    // The attempt of a process that died is counted.
    const now = cut.clock.now();
    const { claims } = await cut.queue.exchange({
      now,
      writes: [],
      claim: { limit: 1, leaseMs: 1 },
    });
    const writes = [{ token: claims[0].token, settlement: { kind: 'release' } }];
    await cut.queue.exchange({ now, writes });

    const { store, clock } = cut;
    const options = { store, clock, adapter: message, sending: { maxAttempts }, onUnknown: 'park' };
    expect(await (await startOutbox(options)).stateOf('a')).toBe('completed');
  });

  it('can be named in a config, but is no platform for hawser init', async () => {
    const cwd = tempFolder({
      'bot.mjs': 'export default function () {}',
      'hawser.yaml': 'store: bot.db\nhandler: ./bot.mjs\nadapters:\n  local: {}\n',
    });
    await startHawser(['run', 'hawser.yaml'], { cwd }).printed('"Running');
    const { stderr } = await startHawser(['init', 'local'], { cwd: tempFolder() }).exited;
    expect(stderr).toContain('There is no platform "local"');
  });

  it('refuses an option', () => {
    expect(() => local({ url: 'x' })).toThrow(/url/);
  });
});
