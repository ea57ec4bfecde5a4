import { z } from 'zod';
import { callable, parseOptions, positive, strictOptions } from '../../core/options.ts';
import { createSecrets } from '../../core/secrets.ts';
import type { Frame, Transport } from '../../core/transport.ts';
import { hasPortOrMount, PORT_OR_MOUNT, listenShape, type PlaceOptions } from './listen-options.ts';
import { listen } from './listener.ts';
import { attach } from './mount.ts';
import { createReceiver } from './receiver.ts';
import type { WebhookVerifier } from './request.ts';
import { createVerifier, hasUsableSecrets, signatureShape } from './signatures.ts';
import { STANDARD_SECRET, type SignatureOptions } from './signatures.ts';

/** The options of `webhook`. */
export interface WebhookOptions extends PlaceOptions {
  /** A signature scheme, or a check of your own. `false` accepts anyone. */
  verify: SignatureOptions | WebhookVerifier | false;
  /** A body that is larger, as sent or once decoded, is answered 413. Default 1 MiB. */
  maxBodyBytes?: number | undefined;
  /** Beyond this many bytes in unanswered requests, the next is answered 503. Default 64 MiB. */
  maxPendingBytes?: number | undefined;
  /** @internal For a sender that needs a 200: gives its text, once the frame is accepted. */
  answer?: ((frame: Frame) => string) | undefined;
}

const MIB = 1024 * 1024;

const webhookOptions = strictOptions({
  ...listenShape,
  verify: z.custom<WebhookOptions['verify']>(
    (value) => value === false || value instanceof Object,
    'must be { scheme, secret }, a function, or false to accept anyone',
  ),
  maxBodyBytes: positive.default(MIB),
  maxPendingBytes: positive.default(64 * MIB),
  answer: callable<(frame: Frame) => string>().optional(),
})
  .refine(hasPortOrMount, PORT_OR_MOUNT)
  .refine(
    ({ mount, tls }) => !(mount && tls),
    'with "mount", TLS is the business of your own server, so leave "tls" out',
  );

const signatureOptions = strictOptions(signatureShape).refine(hasUsableSecrets, {
  path: ['secret'],
  message: STANDARD_SECRET,
});

function toVerifier(verify: WebhookOptions['verify']): WebhookVerifier {
  if (verify === false) return () => undefined;
  if (typeof verify === 'function') return verify;
  return createVerifier(parseOptions('webhook: verify', signatureOptions, verify));
}

/** Receives POSTs. Each is a frame, and is answered 204 only once `receive` has accepted it. */
export function webhook(options: WebhookOptions): Transport {
  const parsed = parseOptions('webhook', webhookOptions, options);
  const { mount, port, host = '127.0.0.1', path = '/', tls } = parsed;
  const settings = { ...parsed, verify: toVerifier(parsed.verify) };
  const secrets = createSecrets();
  secrets.learn(parsed.verify);
  return {
    listens: true,
    redact: secrets.redact,
    async connect(dial) {
      dial.signal.throwIfAborted();
      const { receiver, connection } = createReceiver(settings, dial);
      if (mount) attach(mount, receiver, dial.signal);
      else await listen({ host, port: port!, path, tls }, receiver, dial.signal);
      return connection;
    },
  };
}
