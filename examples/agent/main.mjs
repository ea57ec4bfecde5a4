// Talks to the agent in two chats that share an array, and prints them as a reader would see them.
import { EventEmitter, once } from 'node:events';
import { createMessageReceiptFromOutboundResults, createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import onMessage, { isControl, onControl, onEvent } from './agent.mjs';

const lines = [];
const changes = new EventEmitter();
const ingresses = new Map();

function chat(id, label) {
  function show(line, text) {
    lines[line] = `${label}: ${text.replaceAll(/\n+/g, ' ')}`;
    changes.emit('change');
    const results = [{ messageId: String(line) }];
    return { receipt: createMessageReceiptFromOutboundResults({ results }) };
  }
  const message = {
    id,
    send: { text: async ({ text }) => show(lines.length, text) },
    edit: async ({ messageId, text }) => show(Number(messageId), text),
    live: { capabilities: { draftPreview: true }, throttleMs: 100 },
  };
  return defineAdapter({
    id,
    capabilities: ['inbound', 'outbound'],
    create({ ingress }) {
      ingresses.set(id, ingress);
      return { message };
    },
  })();
}

/** Writes a line, and waits until the lines after it hold all that is `awaited`. */
async function say(text, ...awaited) {
  const count = lines.push(`user:  ${text}`);
  const message = {
    id: String(count - 1),
    conversation: { id: 'room' },
    author: { id: 'user' },
    text,
  };
  await ingresses.get('chat').admit(message);
  const isShown = (part) => lines.slice(count).some((line) => line.includes(part));
  while (!awaited.every(isShown)) await once(changes, 'change');
}

const runtime = createRuntime({
  store: sqliteStore({ path: ':memory:' }),
  adapters: [chat('chat', 'agent'), chat('staff', 'staff')],
  onMessage,
  onEvent,
  onControl,
  isControl,
});
await runtime.start();

await say('tidy the logs', 'Shall I');
await say('yes', 'done.', 'Job 1');
await say('tidy the logs', 'Shall I');
await say('no', 'Left alone');
await say('delete the backups', 'Sorry');
await say('reindex everything', 'Shall I');
await say('yes', ': 1 2');
await say('/stop', 'Stopped');
await say('/forget', 'Forgotten');
await say('tidy the logs', 'Shall I');

await runtime.stop();
console.log(lines.join('\n'));
