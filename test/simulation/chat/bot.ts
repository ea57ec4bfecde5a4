/** The handlers. Each follows its item's script, notes what that should lead to, and meets its fate. */
import type { Turn, TurnEvent, TurnMessage } from '../../../src/index.ts';
import type { FakeProcess } from '../../../src/testing/test-runtime-process.ts';
import { addressAt, placeOf } from '../events/places.ts';
import { never, perform } from '../fate.ts';
import { WORD_LENGTH } from '../platform.ts';
import type { World } from '../world.ts';
import type { InboxOracle, Item, Run } from './inbox-oracle.ts';
import type { Output, Part } from './outbox-oracle.ts';
import type { Deed } from './schedule.ts';

type Given = TurnMessage | Exclude<TurnEvent, { kind: 'failure' }>;
type Posting = Extract<Deed, { parts: number }>;
type Changing = Extract<Deed, { type: 'edit' | 'delete' | 'react' }>;

/** Neither is valid UTF-8. */
const FILES = ['00ff80c0', 'fe0a0d00'];

/** The messages that a post becomes. A text of one part is its file's caption. */
function partsIn(label: string, { parts, file }: Posting): Part[] {
  const texts = Array.from({ length: parts }, (_, n) => ({ word: `${label}w${n}`, hasText: true }));
  if (parts > 0 && file === undefined) return texts;
  const bytes = FILES[file ?? 0];
  if (parts === 1) return [{ ...texts[0]!, bytes }];
  return [...texts, { word: `${label}f`, hasText: false, bytes }];
}

export function createBot(world: World, inbox: InboxOracle, process: FakeProcess) {
  /** Every file is given in this one buffer, which is overwritten after each call. */
  const buffer = Buffer.alloc(4);

  function post(run: Run, turn: Turn<number[]>, deed: Posting, index: number) {
    const [item] = run.items;
    const label = `${deed.type === 'send' ? item.label : `r${run.number}`}d${index}`;
    const parts = partsIn(label, deed);
    const place = deed.type === 'sendTo' ? deed.chat : item.place;
    // A send cannot take a name that its turn has changed.
    const isChanged = run.outputs.some((each) => each.kind !== 'post' && each.name === deed.name);
    const name = deed.type === 'send' && isChanged ? undefined : deed.name;
    const output: Output = { kind: 'post', label, item, place, name, parts };
    const words = parts.flatMap(({ word, hasText }) => (hasText ? word : []));
    const text = words.map((word) => word.padEnd(WORD_LENGTH, '_')).join(' ');
    const { word, bytes } = parts.at(-1)!;
    buffer.write(bytes ?? '', 'hex');
    const content = { text, files: bytes ? [{ name: word, bytes: buffer }] : undefined };
    (deed.type === 'send' ? item.sends : run.outputs).push(output);
    try {
      if (deed.type === 'send') return turn.send(content, { name });
      if (deed.type === 'reply') return turn.reply(content, { name });
      return turn.sendTo(addressAt(place), content, { name });
    } finally {
      buffer.fill(1);
    }
  }

  function change(run: Run, turn: Turn<number[]>, { type, name }: Changing, index: number) {
    const [item] = run.items;
    const { about, sort } = run.items.at(-1)!;
    if (name === undefined && about === undefined) return;
    const label = `r${run.number}d${index}`;
    const target = name ?? (sort === 'press' || type === 'react' ? undefined : { id: about! });
    const { place } = item;
    run.outputs.push({ kind: type, label, item, place, name, messageId: about, parts: [] });
    if (type === 'react') turn.react(label, target);
    else if (type === 'delete') turn.delete(target);
    else if (target) turn.edit(target, label);
    else turn.edit(label);
  }

  async function doDeed(run: Run, turn: Turn<number[]>, deed: Deed, index: number) {
    if ('parts' in deed) return post(run, turn, deed, index);
    if ('name' in deed) return change(run, turn, deed, index);
    if (deed.type === 'forget') {
      run.forgets = true;
      return turn.forget();
    }
    run.isTyping = true;
    turn.typing();
    return deed.ms > 0 ? world.sleep(deed.ms) : undefined;
  }

  const itemOf = (given: Given) => inbox.find('raw' in given ? given.raw.label : given.key)!;

  function checkShape(given: Given) {
    const item = itemOf(given);
    const kind = item.sort === 'command' ? 'message' : item.sort;
    const place = placeOf(given.conversation);
    const isRight = given.kind === kind && place === item.place;
    world.expect(isRight, 'Event', () => `${item.label} came as a ${given.kind} in ${place}`);
  }

  function takeTurn(given: readonly Given[], turn: Turn<number[]>) {
    if (!process.isAlive || world.violation) return never();
    const run: Run = {
      number: inbox.runs.length,
      items: given.map(itemOf) as [Item, ...Item[]],
      outputs: [],
      since: world.trace.length,
      outcome: 'running',
      wasSignalled: false,
      isAlive: () => process.isAlive,
    };
    inbox.began(run);
    given.forEach(checkShape);
    const [{ script }] = run.items;
    const labels = run.items.map(({ label }) => label).join('+');
    const subject = `${labels} [${script.map(({ type }) => type).join(', ')}]`;
    return perform(world, run, subject, turn.signal, async (meetFate) => {
      turn.state = [...(turn.state ?? []), run.number];
      for (const [index, deed] of script.entries()) {
        if (!process.isAlive) await never();
        await doDeed(run, turn, deed, index).catch((error) => {
          // The store may refuse a send, and a reload may have removed another endpoint.
          const mayThrow = deed.type === 'send' || deed.type === 'sendTo';
          world.expect(mayThrow, 'Change', () => `turn.${deed.type} threw ${String(error)}`);
          throw error;
        });
      }
      await meetFate();
    });
  }

  return {
    presses: 'turn' as const,
    onMessage: (_: TurnMessage, turn: Turn<number[]>) => takeTurn(turn.messages, turn),
    onEvent: (event: TurnEvent, turn: Turn<number[]>) =>
      event.kind === 'failure' ? undefined : takeTurn([event], turn),
    onControl: ({ raw }: TurnMessage) =>
      world.expect(false, 'Event', () => `${raw.label} came as a control event`),
  };
}
