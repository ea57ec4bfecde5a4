import { expectTypeOf } from 'expect-type';
import { createRuntime, type MessageHandler, type ResolvedMessage, type Turn } from 'hawser';
import { ntfy } from 'hawser/adapters/ntfy';
import { sqliteStore } from 'hawser/sqlite';
import { createTestRuntime } from 'hawser/testing';

interface Tally {
  count: number;
}

const store = sqliteStore({ path: 'bot.db' });
const adapters = [ntfy({ url: 'https://ntfy.example.org', topics: ['help'] })];

// The first bot needs no annotation.
export const runtime = createRuntime({
  store,
  adapters,
  async onMessage(message, turn) {
    const count = (turn.state?.count ?? 0) + 1;
    turn.state = { count };
    turn.reply(`#${count}: ${message.text}`);
  },
});

createRuntime<Tally>({
  store,
  adapters,
  async onMessage({ conversation, id }, turn) {
    expectTypeOf(turn.state).toEqualTypeOf<Tally | undefined>();
    turn.state = undefined;
    // @ts-expect-error The count is a number.
    turn.state = { count: 'one' };

    const found = await turn.resolveContent({ kind: 'message', message: { conversation, id } });
    if (found.status === 'resolved') expectTypeOf(found.value).toEqualTypeOf<ResolvedMessage>();
  },
});

// The state's type is inferred from the handler, however that names it.
declare const onMessage: MessageHandler<Tally>;
for (const bot of [
  await createTestRuntime({ onMessage }),
  await createTestRuntime({ onMessage: (_, turn: Turn<Tally>) => turn.reply('ok') }),
]) {
  expectTypeOf(await bot.state()).toEqualTypeOf<Tally | undefined>();
}
// @ts-expect-error The handler is for another state.
createRuntime<{ name: string }>({ store, adapters, onMessage });
