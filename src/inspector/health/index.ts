/// <reference lib="esnext.disposable" preserve="true" />
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Registry } from 'prom-client';
import { nonBlank, parseOptions, port, strictOptions } from '../../core/options.ts';
import { listen, portSchema } from '../listen.ts';
import { checkRuntime, closeStoreIfStopped, type ObservedRuntime } from '../observed.ts';
import { registerMetrics } from './metrics.ts';
import { liveness, readiness } from './probes.ts';

/** The options of `createHealth`. */
export interface HealthOptions {
  /** Where the metrics are registered, and what `/metrics` shows. Default: a new registry. */
  registry?: Registry | undefined;
}

/** The options of `serveHealth`. */
export interface HealthServerOptions extends HealthOptions {
  /** 0 picks a free one. */
  port: number;
  /** Default `127.0.0.1`. */
  host?: string | undefined;
}

/** Health routes for a server of your own. */
export interface Health extends AsyncDisposable {
  /** Answers `/livez`, `/readyz` and `/metrics`. For any other path it does nothing and is false. */
  handle(request: IncomingMessage, response: ServerResponse): boolean;
  readonly registry: Registry;
  close(): Promise<void>;
}

/** Health routes on a server of their own. */
export interface HealthServer extends Omit<Health, 'handle'> {
  readonly url: string;
}

const registry = port<Registry>('a prom-client Registry', 'registerMetric', 'metrics').optional();
const healthSchema = strictOptions({ registry });
const serverSchema = strictOptions({
  registry,
  port: portSchema,
  host: nonBlank.default('127.0.0.1'),
});

/** Liveness, readiness and Prometheus metrics, as routes for a server of your own. */
export function createHealth(runtime: ObservedRuntime, options: HealthOptions = {}): Health {
  checkRuntime('createHealth', runtime);
  const { registry = new Registry() } = parseOptions('createHealth', healthSchema, options);
  const unregister = registerMetrics(runtime, registry);

  async function close(): Promise<void> {
    unregister();
    await closeStoreIfStopped(runtime);
  }

  function handle(request: IncomingMessage, response: ServerResponse): boolean {
    const [path] = request.url!.split('?');
    const answer = (status: number, type: string, body: string): void =>
      void response
        .writeHead(status, { 'content-type': type, 'cache-control': 'no-store' })
        .end(body);

    if (path === '/livez' || path === '/readyz') {
      const result = (path === '/livez' ? liveness : readiness)(runtime);
      answer(result.ok ? 200 : 503, 'application/json', `${JSON.stringify(result)}\n`);
    } else if (path === '/metrics') {
      registry.metrics().then(
        (text) => answer(200, registry.contentType, text),
        () => answer(500, 'text/plain', 'A metric in the registry could not be collected.\n'),
      );
    } else return false;
    return true;
  }

  return { handle, registry, close, [Symbol.asyncDispose]: close };
}

/** Serves `/livez`, `/readyz` and `/metrics` until it is closed. */
export async function serveHealth(
  runtime: ObservedRuntime,
  options: HealthServerOptions,
): Promise<HealthServer> {
  checkRuntime('serveHealth', runtime);
  const { registry, ...address } = parseOptions('serveHealth', serverSchema, options);
  const health = createHealth(runtime, { registry });

  function handle(request: IncomingMessage, response: ServerResponse): void {
    if (health.handle(request, response)) return;
    response.writeHead(404).end('The routes are /livez, /readyz and /metrics.\n');
  }

  const { origin, close } = await listen('The health routes', address, handle, () =>
    health.close(),
  );
  return { url: origin, registry: health.registry, close, [Symbol.asyncDispose]: close };
}
