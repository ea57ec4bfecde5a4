import type { Agent } from 'node:http';
import { Agent as SecureAgent } from 'node:https';
import type { Duplex } from 'node:stream';
import { readPems, type NetworkOptions, type TlsOptions } from '../../core/network.ts';
import { isSecure, proxyFor } from './proxy.ts';
import { MAY_REUSE_CONNECTIONS, type Route } from './request.ts';

export type Router = (url: URL, signal: AbortSignal) => Promise<Route>;

/** The same settings as Node's global agent. */
const POOL = { keepAlive: MAY_REUSE_CONNECTIONS, scheduling: 'lifo', timeout: 5000 } as const;

/** Reads the files for each connection, so that a renewed certificate needs no restart. */
class TlsAgent extends SecureAgent {
  readonly #tls: TlsOptions;

  constructor(tls: TlsOptions) {
    super(POOL);
    this.#tls = tls;
  }

  override createConnection(
    ...[options, callback]: Parameters<SecureAgent['createConnection']>
  ): Duplex | null | undefined {
    return super.createConnection({ ...options, ...readPems(this.#tls) }, callback);
  }
}

/** Chooses the agent for each address. Requests that take the same route share its connections. */
export function createRouter({ proxy: option, tls }: NetworkOptions): Router {
  const direct = tls && new TlsAgent(tls);
  const tunnels = new Map<string, Agent>();
  return async (url, signal) => {
    const proxy = proxyFor(url, option);
    if (!proxy) return direct && isSecure(url) ? { agent: direct } : {};
    const { TunnelAgent } = await import('./tunnel.ts');
    const key = `${isSecure(url)} ${proxy.href}`;
    if (!tunnels.has(key)) tunnels.set(key, new TunnelAgent(proxy, isSecure(url), tls, POOL));
    return { agent: tunnels.get(key), abandoned: signal };
  };
}
