// A parent of all three machines. With no snapshot in its folder it persists itself, takes on work
// that it cannot finish, and waits to be killed. With one, it is restored and finishes.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { endpointMachine, ingressMachine, senderMachine, sendCommand, withInput } from 'hawser';
import { createMessageReceiptFromOutboundResults } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { createActor, setup, waitFor } from 'xstate';

const [folder, url] = process.argv.slice(2);
const file = `${folder}/snapshot.json`;
const snapshot = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
const store = sqliteStore({ path: `${folder}/store.db` });
const headers = { authorization: `Bearer ${process.env.TOKEN}` };

async function text({ text: messageId }) {
  console.log(`sent ${messageId}`);
  return { receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId }] }) };
}

async function deliver({ id }) {
  console.log(`delivering ${id}`);
  if (!snapshot) await new Promise(() => {});
}

const machine = setup({
  actors: {
    link: withInput(endpointMachine, (name) => ({
      name,
      transport: websocket({ url: `${url}/${name}`, headers }),
    })),
    inbox: withInput(ingressMachine, () => ({
      queue: store.ingressQueue({ channel: 'c' }),
      deliver,
    })),
    outbox: withInput(senderMachine, () => ({
      store,
      adapter: { id: 'c', send: { text } },
      online: false,
    })),
  },
}).createMachine({
  context: ({ spawn }) => ({
    link: spawn('link', { id: 'link', input: 'prices' }),
    inbox: spawn('inbox', { id: 'inbox' }),
    outbox: spawn('outbox', { id: 'outbox' }),
  }),
});

const parent = createActor(machine, { snapshot }).start();
const { link, inbox, outbox } = parent.getSnapshot().context;
await waitFor(link, (state) => state.hasTag('open'));
if (snapshot) outbox.send({ type: 'link.up' });
else {
  // Persisted before the work exists, so that only the rows can bring it back.
  writeFileSync(file, JSON.stringify(parent.getPersistedSnapshot()));
  for (const id of ['a', 'b']) {
    await sendCommand(inbox, { type: 'admit', id, payload: {}, laneKey: 'one' });
    await sendCommand(outbox, { type: 'send', to: 'x', payloads: [{ text: id }] });
  }
}
console.log('ready');
