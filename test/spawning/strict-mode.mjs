// Mounts a parent of all three machines with React under StrictMode, hides and shows it, and unmounts it.
import { useActorRef } from '@xstate/react';
import { endpointMachine, ingressMachine, senderMachine, sendCommand } from 'hawser';
import { createMessageReceiptFromOutboundResults } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { websocket } from 'hawser/transports';
import { act, Activity, createElement, StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { setup } from 'xstate';

const store = sqliteStore({ path: ':memory:' });
const text = async ({ text: messageId }) => ({
  receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId }] }),
});
const transport = websocket({ url: process.argv[2] });
const queue = store.ingressQueue({ channel: 'c' });
const machine = setup({ actors: { endpointMachine, ingressMachine, senderMachine } }).createMachine(
  {
    invoke: [
      { id: 'link', src: 'endpointMachine', input: { name: 'link', transport } },
      { id: 'inbox', src: 'ingressMachine', input: { queue, deliver() {} } },
      {
        id: 'outbox',
        src: 'senderMachine',
        input: { store, adapter: { id: 'c', send: { text } } },
      },
    ],
  },
);

let parent;
function App() {
  parent = useActorRef(machine);
  return null;
}

// All that React needs of a page to render nothing.
Object.assign(globalThis, { IS_REACT_ACT_ENVIRONMENT: true, window: { HTMLIFrameElement: Map } });
const root = createRoot({
  nodeType: 1,
  tagName: 'div',
  ownerDocument: null,
  addEventListener() {},
});
const render = (mode) =>
  act(async () =>
    root.render(
      createElement(StrictMode, null, createElement(Activity, { mode }, createElement(App))),
    ),
  );
const reported = (actor, type) => new Promise((resolve) => actor.on(type, resolve));

for (const id of ['mounted', 'shown']) {
  await render('visible');
  const { link, inbox, outbox } = parent.getSnapshot().children;
  const ends = [reported(inbox, 'ingress.completed'), reported(outbox, 'sender.sent')];
  await sendCommand(link, { type: 'start' });
  await sendCommand(link, { type: 'send', data: id });
  await sendCommand(inbox, { type: 'admit', id, payload: {} });
  await sendCommand(outbox, { type: 'send', to: 'x', payloads: [{ text: id }] });
  await Promise.all(ends);
  console.log(id);
  await render('hidden');
}
await act(async () => root.unmount());
await store.close();
