/** The handlers. Each shows the oracles what it was given, follows a script, and then meets its fate. */
import type { Control, Turn, TurnEvent, TurnMessage } from '../../../src/index.ts';
import type { FakeProcess } from '../../../src/testing/test-runtime-process.ts';
import { never, perform } from '../fate.ts';
import type { World } from '../world.ts';
import { doDeed } from './deeds.ts';
import type { Item, Run, Shown } from './ledger.ts';
import type { Oracles } from './oracles.ts';
import { placeOf } from './places.ts';
import type { Deed } from './schedule.ts';

type Given = TurnMessage | TurnEvent;

function shownBy(given: Given): Shown {
  if ('text' in given) return { kind: 'message', label: given.raw.label };
  if (given.kind === 'failure') return { kind: 'failure', failed: given.failed.key };
  const { kind, name, data, dueAt, value, timedOut, author } = Object(given);
  return { kind, name, label: data?.label, dueAt, value, timedOut, author: author?.id };
}

export function createBot(world: World, oracles: Oracles, scripts: Deed[][], process: FakeProcess) {
  const { ledger, timers, questions, steps } = oracles;

  function begin(given: readonly Given[]) {
    if (!process.isAlive) return undefined;
    const [first] = given as [Given];
    const items = given.map(({ key }) => ledger.withKey(key)) as Item[];
    const isKnown = items.every(Boolean);
    world.expect(isKnown, 'Once', () => `${JSON.stringify(shownBy(first))} came, and was not owed`);
    if (!isKnown) return undefined;
    const run: Run = {
      number: ledger.runs.length,
      item: items[0]!,
      items,
      effects: [],
      outcome: 'running',
      wasSignalled: false,
      isAlive: () => process.isAlive,
    };
    if (run.item.shown.kind === 'timer') timers.fired(run.item);
    if ('text' in first) for (const item of items) questions.passedOver(item, true);
    steps.began(run);
    ledger.began(run, shownBy(first), placeOf(first.conversation));
    return run;
  }

  function takeTurn(given: readonly Given[], turn: Turn<number[]>) {
    const run = begin(given);
    if (!run) return never();
    ledger.checkAttempt(run, turn.attempt);
    const script = (run.item.script ??= scripts.shift() ?? []);
    const labels = run.items.map(({ label }) => label).join('+');
    const subject = `${run.item.shown.kind} ${labels} [${script.map(({ type }) => type).join(', ')}]`;
    return perform(world, run, subject, turn.signal, async (meetFate) => {
      turn.state = [...(turn.state ?? []), run.number];
      for (const [index, deed] of script.entries()) {
        if (!process.isAlive) await never();
        await doDeed({ world, oracles, run, turn }, deed, index);
      }
      await meetFate();
    });
  }

  return {
    onMessage: (_: TurnMessage, turn: Turn<number[]>) => takeTurn(turn.messages, turn),
    onEvent: (event: TurnEvent, turn: Turn<number[]>) => takeTurn([event], turn),
    isControl: ({ text }: TurnMessage) => text.toLowerCase() === 'stop',
    onControl(message: TurnMessage, control: Control) {
      const run = begin([message]);
      if (!run) return never();
      run.isControl = true;
      control.cancel();
      return perform(world, run, `control ${run.item.label}`, control.signal, (meetFate) =>
        meetFate(),
      );
    },
  };
}
