import { expectTypeOf } from 'expect-type';
import { createRuntime, type Admission, type DispatchResult, type Runtime } from 'hawser';
import { local } from 'hawser/adapters/local';
import { sqliteStore } from 'hawser/sqlite';
import { createTestRuntime, type TestRuntimeOptions } from 'hawser/testing';

const cart = { endpoint: 'local~default', id: 'cart' };
const event = { name: 'add' };
const store = sqliteStore({ path: 'bot.db' });
const runtime = createRuntime<number>({ store, adapters: [local()], onEvent() {} });

export const untyped: Runtime = runtime;
expectTypeOf(await runtime.state(cart)).toEqualTypeOf<number | undefined>();
expectTypeOf(await runtime.dispatch(cart, event)).toEqualTypeOf<Admission>();
const result = await runtime.dispatch(cart, event, { waitMs: 1 });
expectTypeOf(result).toEqualTypeOf<DispatchResult<number>>();
for await (const address of runtime.conversations()) await runtime.send(address, 'News');

const bot = await createTestRuntime<number>({ onEvent() {} });
expectTypeOf(await bot.dispatch('chat', event)).toEqualTypeOf<string[]>();
expectTypeOf(await bot.dispatch(cart, event, { waitMs: 1 })).toEqualTypeOf(result);

declare const options: TestRuntimeOptions<number>;
expectTypeOf(await (await createTestRuntime(options)).state()).toEqualTypeOf<number | undefined>();
await createTestRuntime({ onMessage: (message, turn) => turn.reply(message.key) });
// @ts-expect-error A bot needs a handler.
await createTestRuntime({});
