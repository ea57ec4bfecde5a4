/** Connections through a proxy. This file is imported on first use, and its library with it. */
import type { AgentOptions, ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { rootCertificates } from 'node:tls';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { readPems, type TlsOptions } from '../../core/network.ts';
import { TIMED_OUT, proxyRefusal, proxyUnreachable } from '../failures.ts';
import type { Route } from './request.ts';

type ConnectOptions = Parameters<HttpsProxyAgent<string>['connect']>[1];

function credentialsOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  const login = Buffer.from(`${unescape(username)}:${unescape(password)}`);
  return { 'Proxy-Authorization': `Basic ${login.toString('base64')}` };
}

/**
 * Tunnels with CONNECT, plain HTTP included: the proxy then cannot buffer a stream or drop an
 * upgrade, and its refusal cannot be taken for the server's answer.
 */
export class TunnelAgent extends HttpsProxyAgent<string> {
  readonly #isSecure: boolean;
  readonly #tls: TlsOptions | undefined;

  constructor(proxy: URL, isSecure: boolean, tls: TlsOptions | undefined, pool: AgentOptions) {
    // The library's debug log prints the address that it is given.
    super(proxy.origin, { ...pool, headers: credentialsOf(proxy) });
    // The pool's timeout is for idle sockets, and would cut a slow CONNECT short.
    this.connectOpts.timeout = undefined;
    this.#isSecure = isSecure;
    this.#tls = tls;
  }

  /** Left to itself, the library guesses this from a stack trace. */
  override isSecureEndpoint(): boolean {
    return this.#isSecure;
  }

  override async connect(request: ClientRequest, options: ConnectOptions & Route): Promise<Socket> {
    const pems = readPems(this.#tls);
    // A tunnel may be pooled and outlive its request, so the request can abort it only while it connects.
    const pending = new AbortController();
    const abandon = (): void => pending.abort();
    options.abandoned?.throwIfAborted();
    options.abandoned?.addEventListener('abort', abandon);
    let status = 0;
    request.once('proxyConnect', ({ statusCode }) => (status = statusCode));
    // The library reads these before its first await, so requests cannot get each other's.
    this.connectOpts.signal = pending.signal;
    this.connectOpts.ca = pems.ca === undefined ? undefined : [...rootCertificates, pems.ca];
    const socket = await super
      .connect(request, { ...options, ...pems })
      .catch((error: unknown) => {
        throw proxyUnreachable(this.proxy.host, pending.signal.aborted ? TIMED_OUT : error);
      })
      .finally(() => options.abandoned?.removeEventListener('abort', abandon));
    if (status === 200) return socket;
    throw proxyRefusal(this.proxy.host, `${options.host}:${options.port}`, status);
  }
}
