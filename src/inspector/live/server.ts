/// <reference lib="esnext.disposable" preserve="true" />
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';
import { OptionsError, parseOptions, strictOptions } from '../../core/options.ts';
import { listen, portSchema } from '../listen.ts';
import { closeStoreIfStopped, isRuntime, type ObservedRuntime } from '../observed.ts';
import { createActorRoutes } from './actor-routes.ts';
import { isActor } from './actor-tree.ts';
import { answer } from './page-routes.ts';
import { createRoutes } from './routes.ts';

/** The options of `serveInspector`. */
export interface InspectorOptions {
  /** On 127.0.0.1. Default 0, which picks a free one. */
  port?: number | undefined;
  /** The secret in the address, of 16 or more letters, digits, `-` and `_`. Default: a random one. */
  token?: string | undefined;
  /**
   * Adds a second page that passes actors' names, charts, states and event types to Stately's hosted
   * inspector, or to a copy of it at the given address. Default false.
   */
  stately?: boolean | string | undefined;
}

/** The server of the live page. */
export interface Inspector extends AsyncDisposable {
  /** The page's address. It holds the token, so whoever has it can read and discard a runtime's dead letters. */
  readonly url: string;
  close(): Promise<void>;
}

const STATELY_URL = 'https://stately.ai/inspect';
/** Any port, so that a tunnel may choose its own. No other name can be trusted to stay loopback. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

export const TOKEN = /^[\w-]{16,}$/;
export const TOKEN_RULE = 'must be 16 or more letters, digits, "-" and "_"';

const schema = strictOptions({
  port: portSchema.default(0),
  token: z
    .string()
    .regex(TOKEN, TOKEN_RULE)
    .default(() => randomBytes(18).toString('base64url')),
  stately: z
    .union([z.boolean(), z.url({ protocol: /^https?$/ })], 'must be true, false or an address')
    .default(false),
});

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Returns the reason to refuse a request, or nothing to allow it. `given` is the token in its path. */
function checkAccess(
  { headers: { host = '', origin } }: IncomingMessage,
  given: string,
  token: string,
): string | undefined {
  if (!LOOPBACK.test(host)) return 'This page answers only as 127.0.0.1 or localhost.';
  if (origin !== undefined && origin !== `http://${host}`)
    return 'Other sites may not use this page.';
  if (!timingSafeEqual(digest(given), digest(token))) {
    return 'Use the whole address, with the token that is made at each start.';
  }
  return undefined;
}

/**
 * Serves the live page of a runtime, or of any XState actor and its children, on loopback until it is
 * closed. Call it before `start` to see the start.
 */
export async function serveInspector(
  subject: ObservedRuntime | AnyActorRef,
  options: InspectorOptions = {},
): Promise<Inspector> {
  if (!isRuntime(subject) && !isActor(subject)) {
    throw new OptionsError(
      'serveInspector: the first argument must be what createRuntime returned, or an XState 5 actor, such as createActor(machine) or endpoint.actor.',
    );
  }
  const { port, token, stately } = parseOptions('serveInspector', schema, options);
  const statelyUrl = stately === true ? STATELY_URL : stately || undefined;
  const routes = isRuntime(subject)
    ? createRoutes(subject, statelyUrl)
    : createActorRoutes(subject, statelyUrl);
  const headers = new Map([
    ['cache-control', 'no-store'],
    ['referrer-policy', 'same-origin'],
    ['x-content-type-options', 'nosniff'],
    [
      'content-security-policy',
      [
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:",
        // A picture carries its own style.
        "style-src 'self' 'unsafe-inline'",
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        `frame-src ${statelyUrl ? new URL(statelyUrl).origin : "'none'"}`,
      ].join('; '),
    ],
  ]);

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeaders(headers);
    const [, given = '', name, query] = /^\/([^/?]*)(?:\/([^?]*))?\??(.*)/.exec(request.url!) ?? [];
    const refusal = checkAccess(request, given, token);
    if (refusal) return answer(response, 403, refusal);
    if (name === undefined) return void response.writeHead(308, { location: `/${token}/` }).end();
    const route = routes.table.get(`${request.method} ${name}`);
    if (route) await route(response, new URLSearchParams(query));
    else answer(response, 404, 'There is no such page.');
  }

  function handle(request: IncomingMessage, response: ServerResponse): void {
    respond(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else answer(response, 500, routes.redact(messageOf(error)));
    });
  }

  const server = await listen('The live page', { host: '127.0.0.1', port }, handle, routes.stop);

  async function close(): Promise<void> {
    await server.close();
    if (isRuntime(subject)) await closeStoreIfStopped(subject);
  }

  return { url: `${server.origin}/${token}/`, close, [Symbol.asyncDispose]: close };
}
