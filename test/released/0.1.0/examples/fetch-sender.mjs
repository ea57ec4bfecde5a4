// A durable outbox around a plain `fetch` client, for an API that honours an Idempotency-Key header.
// Run it as `node examples/fetch-sender.mjs outbox.db <url> <id> <text>`. A repeated id sends nothing.
import {
  createMessageReceiptFromOutboundResults,
  createSender,
  defineChannelMessageAdapter,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
  sendDurableMessageBatch,
  waitForDurableSend,
} from 'hawser/channels';
import { sqliteStore } from 'hawser/sqlite';

const [path, url, deliveryIntentId, text] = process.argv.slice(2);
if (text === undefined) {
  console.error('Usage: node examples/fetch-sender.mjs <store> <url> <id> <text>');
  process.exit(2);
}

/** @type {import('hawser/channels').ChannelMessageAdapter<{ url: string }>} */
const adapter = defineChannelMessageAdapter({
  id: 'notices',
  limits: { text: { max: 160, unit: 'codePoints' } },
  durableFinal: { capabilities: { text: true }, idempotencyWindowMs: 24 * 3_600_000 },
  send: {
    // One call and no retry. The error says what is known, and the outbox decides.
    async text({ cfg, to, text, idempotencyKey, signal }) {
      const response = await fetch(cfg.url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'idempotency-key': idempotencyKey },
        body: JSON.stringify({ to, text }),
        redirect: 'manual',
        signal,
      }).catch((error) => {
        if (!['connect', 'getaddrinfo'].includes(error.cause?.syscall)) throw error;
        throw new PlatformMessageNotDispatchedError('Could not connect.', { cause: error });
      });
      const said = `The API answered ${response.status}.`;
      if (response.status === 429) {
        const retryAfterMs = Number(response.headers.get('retry-after') ?? 1) * 1000;
        throw new PlatformMessageRejectedError(said, { retryable: true, retryAfterMs });
      }
      // A server that failed may have acted first, so the outcome is unknown.
      if (response.status >= 500) throw new Error(said);
      if (!response.ok) throw new PlatformMessageRejectedError(said, { retryable: false });
      const { id } = /** @type {{ id: string }} */ (await response.json());
      return { receipt: createMessageReceiptFromOutboundResults({ results: [{ messageId: id }] }) };
    },
  },
});

const store = sqliteStore({ path });
const sender = createSender({ store, adapter, cfg: { url } });
const intent = { runtime: sender, channel: 'notices', deliveryIntentId };

/** @typedef {import('hawser/channels').DurableSendResult} Result */
/** @type {Result & { error?: any, receipt?: import('hawser').MessageReceipt }} */
let result = await sendDurableMessageBatch({ ...intent, to: 'ops', payloads: [{ text }] });
if (result.status === 'queued') {
  console.log('queued');
  result = /** @type {Result} */ (await waitForDurableSend(intent));
}
console.log(result.status, result.error?.message ?? result.receipt?.platformMessageIds.join());
process.exitCode = result.status === 'sent' ? 0 : 1;

await sender.stop();
await store.close();
