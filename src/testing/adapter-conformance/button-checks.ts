/** The check of an adapter that declares `buttons`. */
import assert from 'node:assert/strict';
import { messageOf } from '../../core/errors.ts';
import { laneOf } from '../../core/lanes.ts';
import type { ChannelMessageAdapter, PartContent } from '../../core/outbound.ts';
import { QUESTION_VALUE_PREFIX } from '../../messages/press-id.ts';
import { Harness, planOf, REPLY } from './harness.ts';
import { eventually, withTimeout, type Checks } from './subject.ts';

type Limits = NonNullable<ChannelMessageAdapter['buttons']>['limits'];

/** Declared limits above this are tried only up to it. */
const MAX_TRIED = 100;

/** As many buttons as the limits allow, with the longest labels, and values like those of a question. */
function fillButtons(limits: Limits): { label: string; value: string }[][] {
  const upTo = (limit: number): number[] => [...Array(Math.min(limit, MAX_TRIED)).keys()];
  const columns = upTo(limits.perRow);
  return upTo(limits.rows).map((row) =>
    columns.map((column) => {
      const index = row * columns.length + column;
      return {
        label: String(index).padStart(MAX_TRIED, '.').slice(-limits.label),
        value: `${QUESTION_VALUE_PREFIX}${'q'.repeat(20)}:${index}`,
      };
    }),
  );
}

export const buttonChecks: Checks = {
  async 'any buttons that it declares can be pressed and removed'(subject) {
    const plan = await planOf(subject.adapter);
    await Harness.run(subject, async (harness) => {
      await harness.waitForState('open');
      const { buttons: support, send } = harness.endpoint.message ?? {};
      if (!support) return;
      assert.ok(subject.press, 'The adapter declares "buttons", so the subject needs a "press".');
      await harness.roundTrip('before the question');
      assert.ok(harness.lastOffered, 'Only an inbound adapter can declare "buttons".');
      const { conversation: asked } = harness.lastOffered;
      const endpoint = { id: plan.id, adapter: plan.adapter };
      const conversation = { ...asked, kind: asked.kind ?? 'channel', endpoint };
      const place = {
        cfg: plan.config,
        accountId: plan.name,
        to: asked.id,
        threadId: asked.threadId,
        conversation,
      };

      const buttons = fillButtons(support.limits);
      const payload = { text: REPLY, channelData: { buttons } };
      const part = { kind: 'payload', text: REPLY, payload } satisfies PartContent;
      const sending = send!.payload!({ ...place, ...part, idempotencyKey: 'conformance-0' });
      await withTimeout(subject, 'Sending the buttons', sending);
      const messageId = (await sending).receipt?.platformMessageIds.at(-1);
      assert.ok(messageId, 'The send of the buttons gave no message id.');

      const { label, value } = buttons[0]![0]!;
      await withTimeout(subject, 'Pressing', subject.press(label));
      const wasOffered = await eventually(subject, () => harness.lastOffered!.text === value);
      assert.ok(wasOffered, "No press was offered with the button's value as its text.");
      const press = harness.lastOffered;
      assert.ok(press.control, 'A press must have "control: true".');
      assert.ok(plan.anonymous || press.author, 'A press must name its author.');
      assert.equal(
        laneOf(press.conversation),
        laneOf(asked),
        'A press must be in the conversation of its buttons.',
      );

      for (const what of ['Removing the buttons', 'Removing them again']) {
        await withTimeout(subject, what, support.remove?.({ ...place, messageId, part })).catch(
          (error: unknown) => assert.fail(`${what} failed: ${messageOf(error)}`),
        );
      }
    });
  },
};
