/** The options that say where a webhook is served, for the transport and for adapters' configs. */
import { z } from 'zod';
import { tlsOption, type TlsOptions } from '../../core/network.ts';
import { isMount, type WebhookMount } from './mount.ts';

/** Where a webhook is served. */
export interface PlaceOptions {
  /** Listens on this port. Give either this or `mount`. */
  port?: number | undefined;
  /** With `port`, the address to listen on. Default 127.0.0.1. */
  host?: string | undefined;
  /** With `port`, the path to serve. Default `/`. Webhooks can share a port by their paths. */
  path?: string | undefined;
  /** With `port`, serves HTTPS with `cert` and `key`. With `ca` too, callers need a certificate from it. */
  tls?: TlsOptions | undefined;
  /** From `createWebhookMount`: your own server passes the requests in. */
  mount?: WebhookMount | undefined;
}

export const listenShape = {
  port: z.int().min(1).max(65_535).optional().describe('The port to listen on.'),
  host: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('The address to listen on. Default 127.0.0.1; 0.0.0.0 is every interface.'),
  path: z
    .string()
    .regex(/^\/[^\s?#]*$/, 'must begin with "/", and have no spaces or query')
    .optional()
    .describe('The path to serve. Default "/". Endpoints can share a port by their paths.'),
  tls: tlsOption
    .refine(({ cert }) => cert !== undefined, 'needs the server\'s "cert" and "key"')
    .optional()
    .describe('Serves HTTPS. With "ca", callers need a certificate from that authority.'),
  mount: z.custom<WebhookMount>(isMount, 'must come from createWebhookMount()').optional(),
};

export const PORT_OR_MOUNT =
  'give either "port", to listen, or "mount", to be served by your own server';

export function hasPortOrMount({ port, mount }: { port?: number; mount?: unknown }): boolean {
  return (port === undefined) !== (mount === undefined);
}
