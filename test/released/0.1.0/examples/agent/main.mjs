// Talks to the agent in a chat that is an array, and prints the chat as a reader would see it.
import { EventEmitter, once } from 'node:events';
import { createMessageReceiptFromOutboundResults, createRuntime, defineAdapter } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import onMessage, { isControl, onControl } from './agent.mjs';

/** @type {string[]} */
const lines = [];
const changes = new EventEmitter();
/** @type {import('hawser').AdapterIngress} */
let ingress;

/** @param {number} line @param {string} text */
function show(line, text) {
  lines[line] = `agent: ${text}`;
  changes.emit('change');
  const results = [{ messageId: String(line) }];
  return { receipt: createMessageReceiptFromOutboundResults({ results }) };
}

const chat = defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound'],
  create(context) {
    ({ ingress } = context);
    return {
      message: {
        id: 'chat',
        send: { text: async ({ text }) => show(lines.length, text) },
        edit: async ({ messageId, text }) => show(Number(messageId), text),
        live: { capabilities: { draftPreview: true }, throttleMs: 100 },
      },
    };
  },
});

/** Writes a line, and waits until the last line of the chat holds `awaited`. */
async function say(/** @type {string} */ text, /** @type {string} */ awaited) {
  const id = String(lines.push(`user:  ${text}`) - 1);
  await ingress.admit({ id, conversation: { id: 'room' }, text });
  while (!(/** @type {string} */ (lines.at(-1)).includes(awaited))) await once(changes, 'change');
}

const runtime = createRuntime({
  store: sqliteStore({ path: ':memory:' }),
  adapters: [chat({})],
  onMessage,
  onControl,
  isControl,
});
await runtime.start();

await say('tidy the logs', 'Shall I');
await say('yes', 'Jobs finished');
await say('delete the backups', 'Shall I');
await say('no', 'Left alone');
await say('reindex everything', 'Shall I');
await say('yes', ': 1 2');
await say('stop', 'Stopped');

await runtime.stop();
console.log(lines.join('\n'));
