/** What happens to one request: limits, then the signature, then the commit, and only then a 2xx. */
import { isUtf8 } from 'node:buffer';
import { isInstance } from '../../core/errors.ts';
import { readBytes } from '../../core/http.ts';
import type { Connection, Dial, Frame } from '../../core/transport.ts';
import { decodersOf, unknownEncoding, type Chunks } from '../network/content-encoding.ts';
import { unavailable, WebhookRefusal } from './request.ts';
import type { Incoming, Receiver, Verdict, WebhookVerifier } from './request.ts';

interface ReceiverSettings {
  verify: WebhookVerifier;
  maxBodyBytes: number;
  maxPendingBytes: number;
  answer?: ((frame: Frame) => string) | undefined;
}

function tooLarge(maxBodyBytes: number): WebhookRefusal {
  const problem = `The body has more than ${maxBodyBytes} bytes.`;
  return new WebhookRefusal('body_too_large', problem, 'Send less, or raise maxBodyBytes.', 413);
}

function unsupported(encoding: string): WebhookRefusal {
  const problem = `The Content-Encoding ${encoding} cannot be decoded.`;
  return new WebhookRefusal('unsupported_encoding', problem, 'Use gzip, deflate, br or none.', 415);
}

function corrupt(): WebhookRefusal {
  const problem = 'The body is not in the Content-Encoding that it names.';
  return new WebhookRefusal('unreadable_body', problem, 'Correct the header, or the body.', 400);
}

function alreadyRead(): WebhookRefusal {
  return new WebhookRefusal(
    'body_already_read',
    'The body was read before the webhook saw it, so its signature cannot be checked.',
    'Mount the webhook ahead of any body parser, such as express.json().',
    500,
  );
}

function notVerified(): WebhookRefusal {
  return new WebhookRefusal(
    'not_verified',
    'The request failed verification.',
    'Check its signature.',
  );
}

/** The receiver of one attempt, and the connection through which the endpoint pauses it. */
export function createReceiver(
  { verify, maxBodyBytes, maxPendingBytes, answer: textOf }: ReceiverSettings,
  dial: Dial,
): { receiver: Receiver; connection: Connection } {
  const waiting = new Set<(refusal: WebhookRefusal) => void>();
  const counts = new Map<string, number>();
  let pendingBytes = 0;
  let isPaused = false;

  dial.signal.addEventListener('abort', () => {
    for (const answer of waiting) answer(unavailable('The endpoint is closing.'));
  });

  /** Anyone can cause a refusal, so only the 1st, 10th, 100th and so on of each kind is logged. */
  function refuse(refusal: WebhookRefusal, cause: unknown = refusal): WebhookRefusal {
    const count = (counts.get(refusal.code) ?? 0) + 1;
    counts.set(refusal.code, count);
    if (Number.isInteger(Math.log10(count)) && !dial.signal.aborted) {
      dial.warn(`a request was answered ${refusal.status} (${count} of its kind so far)`, cause);
    }
    return refusal;
  }

  async function identify(body: Uint8Array, headers: Headers): Promise<unknown> {
    const identity: unknown = await verify({ body, headers, now: dial.now() });
    // A verifier that was written as a predicate must not let everything in.
    if (identity === false) throw notVerified();
    return identity;
  }

  async function handle(incoming: Incoming): Promise<Verdict> {
    const { method, headers, body, isDecoded } = incoming;
    if (method !== 'POST') {
      return new WebhookRefusal('wrong_method', 'This is a webhook.', 'Send a POST.', 405);
    }
    if (!body) return refuse(alreadyRead());
    if (Number(headers.get('content-length')) > maxBodyBytes) return refuse(tooLarge(maxBodyBytes));
    const encoding = isDecoded ? undefined : unknownEncoding(headers);
    if (encoding) return refuse(unsupported(encoding));

    let held = 0;
    async function* metered(chunks: Chunks): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        held += chunk.length;
        pendingBytes += chunk.length;
        // One request alone is limited by maxBodyBytes.
        if (pendingBytes > Math.max(held, maxPendingBytes))
          throw unavailable('The endpoint is busy.');
        yield chunk;
      }
    }

    async function read(chunks: Chunks): Promise<Buffer> {
      const bytes = await readBytes(metered(chunks), maxBodyBytes);
      if (!bytes) throw tooLarge(maxBodyBytes);
      return bytes;
    }

    let failure = (): WebhookRefusal => unavailable('The body did not arrive whole.');
    try {
      const sent = await read(body);
      failure = corrupt;
      let bytes = sent;
      // The limit holds for each layer, since an inner one may be vast and decode to little.
      for (const decode of isDecoded ? [] : decodersOf(headers))
        bytes = await read(decode([bytes]));
      failure = notVerified;
      // Some senders sign before they compress, and some after.
      const identity = await identify(bytes, headers).catch((error: unknown) =>
        bytes === sent
          ? Promise.reject(error)
          : identify(sent, headers).catch(() => Promise.reject(error)),
      );
      failure = () => unavailable('The request could not be stored.');
      if (isPaused) throw unavailable('The endpoint is busy.');
      const { id, event } = Object(identity);
      const data = isUtf8(bytes) ? bytes.toString() : bytes;
      const frame = { data, ...(id && { id }), ...(event && { event }) };
      await dial.offer(frame);
      return textOf?.(frame);
    } catch (error) {
      // Only a refusal's message is safe to show the caller.
      return isInstance(error, WebhookRefusal) ? refuse(error) : refuse(failure(), error);
    } finally {
      pendingBytes -= held;
    }
  }

  return {
    connection: {
      pause: () => void (isPaused = true),
      resume: () => void (isPaused = false),
    },
    receiver: (incoming) =>
      new Promise((answer) => {
        waiting.add(answer);
        void handle(incoming)
          .then(answer)
          .finally(() => waiting.delete(answer));
      }),
  };
}
