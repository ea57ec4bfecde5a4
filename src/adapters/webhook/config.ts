import { z } from 'zod';
import { headersOption } from '../../adapter-kit/options.ts';
import {
  FETCH_CONFLICT,
  hasNoFetchConflict,
  networkShape,
  type NetworkOptions,
  type TlsOptions,
} from '../../core/network.ts';
import { callable, strictOptions } from '../../core/options.ts';
import {
  hasPortOrMount,
  PORT_OR_MOUNT,
  listenShape,
} from '../../transports/webhook/listen-options.ts';
import type { PlaceOptions } from '../../transports/webhook/listen-options.ts';
import { hasUsableSecrets, signatureShape } from '../../transports/webhook/signatures.ts';
import { STANDARD_SECRET, type SignatureOptions } from '../../transports/webhook/signatures.ts';

export const MIB = 1024 * 1024;

/** The options of `webhook`: a place and a `secret` to receive, `send` to post, or both. `proxy` and `tls` are for `send`. */
export interface WebhookConfig extends Omit<PlaceOptions, 'tls'>, NetworkOptions {
  /** With `port`, serves HTTPS with `cert` and `key`. With `ca` too, callers need a certificate from it. */
  serverTls?: TlsOptions | undefined;
  /** How requests are signed. Default `standard`. */
  scheme?: SignatureOptions['scheme'] | undefined;
  /** The sender's signing secret, as it shows it. Give several while one replaces another. */
  secret?: string | readonly string[] | undefined;
  /** How far a signed time may be from ours, in milliseconds. Default 300,000. GitHub signs none. */
  toleranceMs?: number | undefined;
  /** A larger body is answered 413. Up to 25 MiB. Default 1 MiB, and 25 MiB for GitHub. */
  maxBodyBytes?: number | undefined;
  /** A dotted path to an event's conversation, such as `repository.full_name`. Default: one for all. */
  lane?: string | undefined;
  /** Posts replies as Standard Webhooks. Default: a reply fails. */
  send?:
    | {
        /** Where replies are posted. */
        url: string;
        /** A Standard Webhooks secret. With several, each signs. */
        secret: string | readonly string[];
        /** Sent with each request. Default: none. */
        headers?: Record<string, string> | undefined;
        /** Makes each request, in place of `proxy` and `tls`. Default: the global `fetch`. */
        fetch?: typeof fetch | undefined;
      }
    | undefined;
}

const { tls: serverTls, ...listenerShape } = listenShape;

export const webhookConfig = strictOptions({
  name: z.string().optional(),
  ...listenerShape,
  serverTls,
  scheme: signatureShape.scheme.default('standard'),
  secret: signatureShape.secret.optional(),
  toleranceMs: signatureShape.toleranceMs,
  maxBodyBytes: z
    .int()
    .positive()
    .max(25 * MIB)
    .optional()
    .describe('A larger body is answered 413. Default 1 MiB, and 25 MiB for GitHub.'),
  lane: z
    .string()
    .min(1)
    .optional()
    .describe("A dotted path to an event's conversation, such as repository.full_name."),
  send: strictOptions({
    url: z
      .url({ protocol: /^https?$/, error: 'must be an address, such as https://host/path' })
      .regex(/^\w+:\/\/[^/@]+(\/|$)/, 'must have no user or password: put them in headers')
      .describe('Where replies are posted.'),
    secret: signatureShape.secret.refine(
      (secret) => hasUsableSecrets({ scheme: 'standard', secret }),
      STANDARD_SECRET,
    ),
    headers: headersOption.optional().describe('Sent with each request.'),
    fetch: callable<typeof fetch>().optional(),
  })
    .optional()
    .describe('Post replies as Standard Webhooks.'),
  ...networkShape,
}).superRefine((config, context) => {
  const addIssue = (path: string[], message: string): void =>
    context.addIssue({ code: 'custom', path, message });
  if (!hasNoFetchConflict({ ...config, fetch: config.send?.fetch }))
    addIssue(['send', 'fetch'], FETCH_CONFLICT);
  if (config.serverTls && config.port === undefined)
    addIssue(['serverTls'], 'needs a "port" to serve');
  const isSendOnly = config.send && !(config.port ?? config.mount ?? config.secret);
  if (isSendOnly) return;
  if (!hasPortOrMount(config)) addIssue(['port'], PORT_OR_MOUNT);
  if (config.secret === undefined) addIssue(['secret'], "must be the sender's signing secret");
  if (!hasUsableSecrets(config))
    addIssue(['secret'], `${STANDARD_SECRET}; for another kind of sender, set "scheme"`);
});

export type WebhookSettings = z.output<typeof webhookConfig>;
