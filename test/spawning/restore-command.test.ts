import { ingressMachine, sendCommand, withInput } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { createActor, fromPromise, setup, waitFor } from 'xstate';

test('a command that was pending in a promise is sent again after a restore, and stored once', async () => {
  const store = sqliteStore({ path: ':memory:' });
  onTestFinished(() => store.close());
  const delivered: string[] = [];
  const inbox = withInput(ingressMachine, () => ({
    queue: store.ingressQueue({ channel: 'orders' }),
    deliver: ({ id }) => void delivered.push(id),
  }));
  const storeOrder = fromPromise(({ system, signal }) =>
    sendCommand(system.get('inbox'), { type: 'admit', id: 'order-1', payload: 1 }, { signal }),
  );
  const shop = setup({ actors: { inbox, storeOrder } }).createMachine({
    invoke: { src: 'inbox', systemId: 'inbox' },
    initial: 'storing',
    states: { storing: { invoke: { src: 'storeOrder', onDone: 'stored' } }, stored: {} },
  });
  const first = createActor(shop).start();
  const saved = JSON.stringify(first.getPersistedSnapshot());
  first.stop();

  const restored = createActor(shop, { snapshot: JSON.parse(saved) }).start();
  expect(restored.getSnapshot().value).toBe('storing');
  await waitFor(restored, (snapshot) => snapshot.matches('stored'));
  await expect.poll(() => delivered).toEqual(['order-1']);
  await sendCommand(restored.system.get('inbox'), { type: 'stop' });
  restored.stop();
});

test.each([undefined, { id: 'inbox' }])(
  '%j in place of an actor is refused by name',
  async (actor) => {
    await expect(sendCommand(actor as never, { type: 'start' })).rejects.toMatchObject({
      code: 'actor_stopped',
      message: expect.stringContaining('not a started endpoint, ingress or sender'),
    });
  },
);
