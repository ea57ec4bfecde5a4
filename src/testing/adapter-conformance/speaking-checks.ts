/** The check of what an adapter can send besides text. Each change is made twice, as after a lost answer. */
import assert from 'node:assert/strict';
import type { Turn } from '../../actors/turns/types.ts';
import { Harness, planOf, REPLY } from './harness.ts';
import { expectNoCredentials } from './runtime-checks.ts';
import { eventually, type AdapterSubject, type Checks, type ShownMessage } from './subject.ts';

const NAME = 'sample';
const CODE = 'a_b*c<d>&e';
const LINK = { label: 'Link', url: 'https://example.com/a_b' };
const BYTES = Uint8Array.from([0, 255, 13, 10, 128]);

type Sees = (shown: readonly ShownMessage[]) => unknown;

/** Whether just one message has these words, and `holds` for it. */
function one(words: string, holds: (message: ShownMessage) => unknown = () => true): Sees {
  return (shown) => {
    const found = shown.filter(({ text }) => text.includes(words));
    return found.length === 1 && holds(found[0]!);
  };
}

async function speak(subject: AdapterSubject, harness: Harness): Promise<void> {
  const { markdown, buttons, actions, send, ...adapter } = harness.endpoint.message!;
  assert.ok(
    subject.shown || !(markdown || buttons?.hasLinks),
    'The adapter declares "markdown" or "hasLinks", so the subject needs a "shown".',
  );

  async function check(what: string, act: (turn: Turn) => void, sees?: Sees): Promise<void> {
    await harness.play(
      what,
      () => subject.post!(what),
      (_, turn) => act(turn),
    );
    if (!subject.shown || !sees) return;
    const isSeen = await eventually(subject, async () => Boolean(sees(await subject.shown!())));
    assert.ok(
      isSeen,
      `${what} did not show as it should: ${JSON.stringify(await subject.shown())}`,
    );
  }
  const twice = (act: (turn: Turn) => void) => (turn: Turn) =>
    [act, act].forEach((each) => each(turn));

  await check(
    'A reply in Markdown, with a link',
    (turn) => {
      turn.typing();
      turn.reply({ markdown: `**${REPLY}** \`${CODE}\``, buttons: [[LINK]] }, { name: NAME });
    },
    one(CODE, (shown) =>
      buttons?.hasLinks ? shown.buttons?.includes(LINK.label) : shown.text.includes(LINK.url),
    ),
  );
  if (actions?.react) {
    const react = twice((turn) => turn.react('👍', NAME));
    await check(
      'A reaction',
      react,
      one(CODE, ({ reactions }) => reactions === 1),
    );
  }
  if (adapter.edit) {
    const edit = twice((turn) => turn.edit(NAME, { markdown: `*edited* \`${CODE}\`` }));
    const isEdited = (shown: ShownMessage): boolean =>
      shown.text.includes('edited') && !shown.buttons?.length;
    await check('An edit', edit, one(CODE, isEdited));
  }
  if (adapter.delete) {
    const isGone: Sees = (shown) => shown.every(({ text }) => !text.includes(CODE));
    await check(
      'A deletion',
      twice((turn) => turn.delete(NAME)),
      isGone,
    );
  }
  if (send.media && subject.shown) {
    const upload = (turn: Turn): void =>
      turn.reply({ files: [{ name: 'sample.bin', bytes: BYTES }] });
    const hasBytes: Sees = (shown) =>
      shown.some(({ files }) => files?.some((file) => Buffer.compare(file, BYTES) === 0));
    await check('A file', upload, hasBytes);
  }
}

export const speakingChecks: Checks = {
  async 'any Markdown, links, reactions, edits, deletions and files that it declares arrive'(
    subject,
  ) {
    // Each is sent in answer to a message.
    if ((await planOf(subject.adapter)).capabilities.length < 2) return;
    const harness = await Harness.run(subject, async (running) => {
      await running.waitForState('open');
      if (running.endpoint.message) await speak(subject, running);
    });
    expectNoCredentials(subject, harness);
  },
};
