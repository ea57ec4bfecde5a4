import { expectTypeOf } from 'expect-type';
import { createRouter, createRuntime, type Command, type Control } from 'hawser';
import type { JsonState, Middleware, Router, Store, TimerEvent } from 'hawser';
import { createTestRuntime } from 'hawser/testing';

declare const store: Store;
declare const bytes: Uint8Array;
declare const url: string;
declare const log: Middleware;

interface Basket {
  items: readonly { name: string; count?: number }[];
  step?: 'name' | 'address' | null;
  payment: { kind: 'card'; last: string } | { kind: 'cash' };
  place: [number, number];
  notes: Record<string, unknown>;
  earlier: Basket[];
}

export const bot = createRouter<Basket>()
  .use(log)
  .use(createRouter())
  .use(createRouter<Basket>())
  .use((input, turn, next) => {
    expectTypeOf(turn.state).toEqualTypeOf<Basket | undefined>();
    return input.kind === 'press' && input.text === '' ? undefined : next();
  })
  .command(['start', 'help'], (message, turn) => {
    expectTypeOf(message.command).toExtend<Command>();
    const buttons = [[{ label: 'Tea', value: 'buy:tea' }]];
    turn.reply({ markdown: '**Pick one**', buttons }, { name: 'menu' });
  })
  .press(/^buy:/, (press, turn, match) => {
    expectTypeOf(press.kind).toEqualTypeOf<'press'>();
    expectTypeOf(match).toEqualTypeOf<RegExpExecArray>();
    turn.edit('menu', { markdown: 'Ordered.', buttons: [[{ label: 'Track', url }]] });
    turn.reply({ files: [{ name: 'receipt.pdf', bytes }, { url }] });
  })
  .message(
    (message, turn) => message.mentionsMe && turn.state?.step === 'name',
    (message) => expectTypeOf(message.kind).toEqualTypeOf<'message'>(),
  )
  .on('edit', (message) => expectTypeOf(message.text).toEqualTypeOf<string>())
  .on('join', (event) => expectTypeOf(event.isMe).toEqualTypeOf<boolean>())
  .on('timer', 'follow-up', (event) => expectTypeOf(event).toEqualTypeOf<TimerEvent>())
  .on('platform', 'poll_answer', (event) => expectTypeOf(event.kind).toEqualTypeOf<'platform'>())
  .control('/stop', (_, control) => expectTypeOf(control).toEqualTypeOf<Control>());

const runtime = createRuntime({ store, adapters: [], ...bot.handlers });
expectTypeOf(await runtime.state({ endpoint: 'local~default', id: 'a' })).toEqualTypeOf<
  Basket | undefined
>();
const tested = await createTestRuntime({ ...bot.handlers, platform: 'telegram' });
expectTypeOf(await tested.state()).toEqualTypeOf<Basket | undefined>();
// @ts-expect-error -- not a bundled platform
await createTestRuntime({ ...bot.handlers, platform: 'telegarm' });

// @ts-expect-error -- no such kind
bot.on('joined', () => {});
// @ts-expect-error -- a join has no name
bot.on('join', 'ann', () => {});
// @ts-expect-error -- only a timer has it
bot.on('join', (event) => event.dueAt);
// @ts-expect-error -- only a pattern gives a match
bot.press('buy', (_press, _turn, _match: RegExpExecArray) => {});
// @ts-expect-error -- its state is another's
bot.use(createRouter<{ count: number }>());

bot.message((_, turn) => {
  // @ts-expect-error -- not a basket
  turn.state = { items: 1 };
  // @ts-expect-error -- a misspelt key
  turn.reply({ markdwon: 'a' });
  // @ts-expect-error -- a misspelt key beside a good one
  turn.reply({ text: 'a', button: [[{ label: 'a', value: 'a' }]] });
  // @ts-expect-error -- one or the other
  turn.reply({ text: 'a', markdown: 'a' });
  // @ts-expect-error -- one or the other
  turn.edit('menu', { text: 'a', markdown: 'a' });
  // @ts-expect-error -- it needs a value or an address
  turn.reply({ text: 'a', buttons: [[{ label: 'a' }]] });
  // @ts-expect-error -- not both
  turn.reply({ text: 'a', buttons: [[{ label: 'a', value: 'a', url }]] });
  // @ts-expect-error -- a misspelt key
  turn.reply({ text: 'a', buttons: [[{ text: 'a', value: 'a' }]] });
  // @ts-expect-error -- buttons come in rows
  turn.reply({ text: 'a', buttons: [{ label: 'a', value: 'a' }] });
  // @ts-expect-error -- bytes need a name
  turn.reply({ files: [{ bytes }] });
});

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
declare class Counter {
  count: number;
  add(): void;
}

createRouter().message((_, turn) => expectTypeOf(turn.state).toBeAny());
createRouter<number>();
createRouter<'idle' | 'busy' | null>();
createRouter<readonly Basket[]>();
createRouter<{ id: string & { readonly brand: 'id' }; any: Json }>();
export const make = <State extends JsonState<State>>(): Router<State> => createRouter<State>();
// @ts-expect-error -- it comes back as a string
createRouter<{ orders: { at?: Date }[] }>();
// @ts-expect-error -- the same
createRouter<Date>();
// @ts-expect-error -- it comes back empty
createRouter<{ items: Map<string, number> }>();
// @ts-expect-error -- the same, in one member of a union
createRouter<{ a: 1 } | { b: Set<string> }>();
// @ts-expect-error -- it is left out
createRouter<{ onDone?: () => void }>();
// @ts-expect-error -- the same
createRouter<() => void>();
// @ts-expect-error -- it cannot be stored
createRouter<{ total: bigint | number }>();
// @ts-expect-error -- the same
createRouter<bigint>();
// @ts-expect-error -- it comes back without its methods
createRouter<{ counter: Counter }>();
