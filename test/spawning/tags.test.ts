import { sendCommand, PlatformMessageRejectedError } from 'hawser';
import { expect, it } from 'vitest';
import { createFamily, tagsOf } from './family.ts';

it('tags an endpoint with the state that it reports, also while its peer cannot serve', async () => {
  let current;
  const { start, wires, clock, heard } = createFamily({
    link: { handshake: (link) => void (current = link) },
  });
  const { link } = await start();
  const seen = [];
  for (const move of [
    () => current.suspend(new Error('Busy.')),
    () => current.resume(),
    () => wires[0].closed(),
  ]) {
    move();
    await clock.advance(0);
    seen.push([tagsOf(link), heard.findLast(({ type }) => type === 'endpoint.state').state]);
  }
  expect(seen).toEqual(['reconnecting', 'open', 'reconnecting'].map((state) => [state, state]));
});

it('tags a sender as throttled, and again once it has recovered after a restore', async () => {
  const limit = { retryable: true, retryAfterMs: 60_000, scope: 'account' } as const;
  const text = () => Promise.reject(new PlatformMessageRejectedError('Slow down.', limit));
  const { start, create, clock } = createFamily({
    outbox: { adapter: { id: 'c', send: { text } } },
  });
  const first = await start();
  await sendCommand(first.outbox, { type: 'send', to: 'x', payloads: [{ text: 'a' }] });
  await clock.advance(0);
  const seen = [tagsOf(first.outbox)];
  const { parent, outbox } = create(first.parent.getPersistedSnapshot());
  first.parent.stop();
  parent.start();
  seen.push(tagsOf(outbox));
  await clock.advance(0);
  expect([...seen, tagsOf(outbox)]).toEqual(['throttled', 'recovering', 'throttled']);
});
