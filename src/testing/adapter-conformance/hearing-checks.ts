/** The check of an adapter that declares what it `hears`. */
import assert from 'node:assert/strict';
import type { TurnEvent, TurnMessage } from '../../actors/turns/events.ts';
import type { Turn } from '../../actors/turns/types.ts';
import type { Hearing } from '../../core/adapter.ts';
import { laneOf } from '../../core/lanes.ts';
import { Harness, REPLY } from './harness.ts';
import { expectNoCredentials } from './runtime-checks.ts';
import type { Checks } from './subject.ts';

const SAMPLE = 'sample';

type Input = TurnMessage | TurnEvent;

/** A deletion and a departure come last, since they take away what the others need. */
const ORDER: Hearing[] = [
  'edit',
  'mention',
  'interaction',
  'attachment',
  'reaction',
  'platform',
  'delete',
  'join',
  'leave',
];

async function isAsCaused(kind: Hearing, input: Input, turn: Turn): Promise<boolean> {
  if (!('text' in input)) return input.kind === kind;
  if (kind === 'edit') return input.kind === 'edit' && input.text.includes(SAMPLE);
  if (kind === 'mention') return input.mentionsMe && input.text.includes(SAMPLE);
  if (kind === 'interaction') {
    turn.reply(REPLY);
    return input.command?.name === SAMPLE;
  }
  const [attachment] = input.attachments;
  return (
    kind === 'attachment' && !!attachment && String(await turn.download(attachment)) === SAMPLE
  );
}

export const hearingChecks: Checks = {
  async 'each thing that it hears gives one turn, of the right kind'(subject) {
    const harness = await Harness.run(subject, async (running) => {
      await running.waitForState('open');
      const { hears = [] } = running.endpoint;
      const unknown = hears.find((kind) => !ORDER.includes(kind));
      assert.ok(!unknown, `"hears" has "${unknown}". Use: ${ORDER.join(', ')}.`);
      if (hears.length === 0) return;
      await running.roundTrip('before the events');
      const { heard } = running;
      const lane = laneOf(heard[0]!.conversation);

      for (const kind of ORDER.filter((each) => hears.includes(each))) {
        const cause = subject.cause?.[kind];
        assert.ok(cause, `The adapter hears "${kind}", so the subject needs a "cause.${kind}".`);
        const before = heard.length;
        await running.play(
          `The ${kind}`,
          () => cause(SAMPLE),
          async (input, turn) => {
            const given = `${input.kind} in ${laneOf(input.conversation)}`;
            assert.ok(
              await isAsCaused(kind, input, turn),
              `It came as a ${given} that does not match.`,
            );
            const isInPlace = kind === 'platform' || laneOf(input.conversation) === lane;
            assert.ok(isInPlace, `It came as a ${given}, and not in ${lane}.`);
          },
        );
        // Any repeat is stored ahead of this message.
        running.script = undefined;
        await running.roundTrip(`after the ${kind}`);
        assert.equal(heard.length - before, 2, `The ${kind} gave more than one turn.`);
      }
    });
    expectNoCredentials(subject, harness);
  },
};
