/** Checks that run an adapter in a real runtime. */
import assert from 'node:assert/strict';
import { expectNothingLeft } from './handles.ts';
import type { Checks } from './subject.ts';
import { REPLY, Trial } from './trial.ts';
import { finish, postUnheard } from './waiting.ts';

/** A credential as it stands in a header, in an address, and in base64. */
function spellings(secret: string): string[] {
  return [secret, encodeURIComponent(secret), Buffer.from(secret).toString('base64url')];
}

export const servingChecks: Checks = {
  async 'each message starts one turn, and its own replies start none'(subject) {
    const texts = ['first message', 'second message'];
    const { handled } = await Trial.run(subject, async (trial) => {
      for (const text of texts) await trial.converse(text);
    });
    assert.ok(!handled.some((text) => text.includes(REPLY)), 'Its own reply started a turn.');
    assert.ok(handled.length <= texts.length, `Too many turns: ${JSON.stringify(handled)}.`);
  },

  async 'it offers nothing while closed, or after stop'(subject) {
    const { offered } = await Trial.run(subject, async (trial) => {
      await trial.converse('while open');
      // Without a hook of its own, an endpoint is closed by the runtime's gate.
      if (!trial.endpoint.close) return;
      await finish(subject, 'close', trial.endpoint.close());
      await postUnheard(subject, 'while closed');
      assert.ok(
        !trial.offered.join().includes('while closed'),
        'It offered a message while closed.',
      );
      trial.endpoint.open?.();
      await trial.converse('open again');
    });
    await postUnheard(subject, 'after stop');
    assert.ok(!offered.join().includes('after stop'), 'It offered a message after stop.');
  },

  'it leaves no socket or timer after stop': (given) =>
    expectNothingLeft(given, async (subject) => {
      await Trial.run(subject, (trial) => trial.converse('before stop'));
    }),

  async 'no credential appears in any output, whether accepted or refused'(subject) {
    const trials = [await Trial.run(subject, (trial) => trial.converse('a message'))];
    if (subject.refused) {
      trials.push(await Trial.run(subject, (trial) => trial.reach('failed'), subject.refused));
    }
    for (const { where, text } of trials.flatMap(({ outputs }) => outputs)) {
      const leaks = (secret: string): boolean => spellings(secret).some((s) => text.includes(s));
      const index = subject.secrets.findIndex(leaks);
      assert.ok(index < 0, `secrets[${index}] appears in ${where}.`);
    }
  },
};
