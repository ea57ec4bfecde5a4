import { expectTypeOf } from 'expect-type';
import { createRuntime, type Handlers, type Message, type MessageHandler } from 'hawser';
import type { RuntimeOptions, Store, Turn, TurnHandler, TurnMessage } from 'hawser';

declare const store: Store;
declare const released: RuntimeOptions<{ count: number }>;
const base = { store, adapters: [] };

// A program that builds a `Message`, or calls a handler with one, needs no `key`.
export const wrap = (handler: MessageHandler) => (message: Message, turn: Turn) =>
  handler(message, turn);
createRuntime({ ...released, onMessage: wrap(released.onMessage) });
createRuntime(released);

createRuntime({
  ...base,
  onMessage: (message) => expectTypeOf(message.key).toEqualTypeOf<string>(),
  isControl: ({ key }) => key.length > 0,
  onControl: (message) => expectTypeOf(message).toEqualTypeOf<TurnMessage>(),
});

const runtime = createRuntime({
  ...base,
  async onEvent(event, turn: Turn<{ count: number }>) {
    if (event.kind === 'timer') expectTypeOf(event.dueAt).toEqualTypeOf<number>();
    if (event.kind === 'answer') expectTypeOf(event.value).toEqualTypeOf<string | undefined>();
    if (event.kind === 'failure') expectTypeOf(event.failed.key).toEqualTypeOf<string>();
    expectTypeOf(await turn.step('a', async ({ key }) => [key])).toEqualTypeOf<string[]>();
    turn.sendTo(event.conversation, 'Hello', { priority: 'low' });
    // @ts-expect-error -- only a timer has it
    console.log(event.dueAt);
    // @ts-expect-error -- one of the three
    turn.schedule('a', { inMs: 1, cron: '* * * * *' });
    // @ts-expect-error -- only for cron
    turn.schedule('a', { inMs: 1, timeZone: 'UTC' });
  },
});
expectTypeOf(await runtime.state({ endpoint: 'local~default', id: 'a' })).toEqualTypeOf<
  { count: number } | undefined
>();

export const onMessage: TurnHandler = ({ key }, turn) => turn.reply(key);
export const onEvent: Handlers['onEvent'] = ({ key }, turn) => turn.reply(key);
createRuntime({ ...base, onMessage, onEvent });

// @ts-expect-error -- it needs a handler
createRuntime(base);
