/** Checks that run an adapter in a real runtime. */
import assert from 'node:assert/strict';
import { REPLY, Harness } from './harness.ts';
import { expectNoLeaks } from './leaks.ts';
import { postAndPause, withTimeout, type AdapterSubject, type Checks } from './subject.ts';

/** A credential as it appears in a header, in an address, and in base64. */
function encodings(secret: string): string[] {
  return [secret, encodeURIComponent(secret), Buffer.from(secret).toString('base64url')];
}

export function expectNoCredentials({ secrets }: AdapterSubject, { outputs }: Harness): void {
  for (const { where, text } of outputs) {
    const index = secrets.findIndex((secret) => encodings(secret).some((s) => text.includes(s)));
    assert.ok(index < 0, `secrets[${index}] appears in ${where}.`);
  }
}

export const runtimeChecks: Checks = {
  async 'each message starts one turn, and its own replies start none'(subject) {
    const texts = ['first message', 'second message'];
    const { handled } = await Harness.run(subject, async (harness) => {
      for (const text of texts) await harness.roundTrip(text);
    });
    assert.ok(!handled.some((text) => text.includes(REPLY)), 'Its own reply started a turn.');
    assert.ok(handled.length <= texts.length, `Too many turns: ${JSON.stringify(handled)}.`);
  },

  async 'it offers nothing while closed, or after stop'(subject) {
    const { offered } = await Harness.run(subject, async (harness) => {
      await harness.roundTrip('while open');
      // Without a hook of its own, an endpoint is closed by the runtime's gate.
      if (!harness.endpoint.close) return;
      await withTimeout(subject, 'close', harness.endpoint.close());
      await postAndPause(subject, 'while closed');
      assert.ok(
        !harness.offered.join().includes('while closed'),
        'It offered a message while closed.',
      );
      harness.endpoint.open?.();
      await harness.roundTrip('open again');
    });
    await postAndPause(subject, 'after stop');
    assert.ok(!offered.join().includes('after stop'), 'It offered a message after stop.');
  },

  'it leaves no socket or timer after stop': (given) =>
    expectNoLeaks(given, async (subject) => {
      await Harness.run(subject, (harness) => harness.roundTrip('before stop'));
    }),

  async 'no credential appears in any output, whether accepted or refused'(subject) {
    const harnesses = [await Harness.run(subject, (harness) => harness.roundTrip('a message'))];
    if (subject.refused) {
      harnesses.push(
        await Harness.run(subject, (harness) => harness.waitForState('failed'), subject.refused),
      );
    }
    for (const harness of harnesses) expectNoCredentials(subject, harness);
  },
};
