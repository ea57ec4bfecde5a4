/** A proxy, and a private authority with its certificates, on loopback. */
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer, type ServerOptions } from 'node:https';
import { connect, type AddressInfo, type Server } from 'node:net';
import type { Duplex } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { generate } from 'selfsigned';
import { onTestFinished } from 'vitest';

type Identity = { cert: string; key: string };

async function issue(name: string, ca?: Identity, ip?: string): Promise<Identity> {
  const issued = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca,
    extensions: [
      { name: 'basicConstraints', cA: !ca },
      ...(ip ? [{ name: 'subjectAltName' as const, altNames: [{ type: 7 as const, ip }] }] : []),
    ],
  });
  return { cert: issued.cert, key: issued.private };
}

const authority = await issue('authority');

/** PEM text. The server's certificate is for 127.0.0.1. */
export const certificates = {
  ca: authority.cert,
  server: await issue('server', authority, '127.0.0.1'),
  client: await issue('client', authority),
};

/** For a server that refuses a client without a certificate. */
export const mutual = { ca: certificates.ca, requestCert: true };

async function listen(server: Server) {
  const sockets = new Set<Duplex>();
  server.on('connection', (socket: Duplex) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, sockets };
}

function splice(near: Duplex, far: Duplex) {
  near.pipe(far).pipe(near);
  near.on('error', () => {}).on('close', () => far.end());
  far.on('error', () => {}).on('close', () => near.end());
}

/** An HTTPS server, closed when the test ends. */
export async function serveSecurely(listener?: RequestListener, options?: ServerOptions) {
  const server = createSecureServer({ ...certificates.server, ...options }, listener);
  const { host } = await listen(server);
  return { server, url: `https://${host}`, wsUrl: `wss://${host}` };
}

/** Puts TLS in front of a plain loopback server, and gives its address with the secure scheme. */
export async function behindTls(address: string, options?: ServerOptions) {
  const { port, protocol, host } = new URL(address);
  const front = await listen(
    createTlsServer({ ...certificates.server, ...options }, (socket) =>
      splice(socket, connect(Number(port), '127.0.0.1')),
    ),
  );
  return address.replace(`${protocol}//${host}`, `${protocol.replace(':', 's:')}//${front.host}`);
}

/**
 * A proxy that tunnels to loopback, for the user and password in its `url`. `tunnels` lists each
 * `host:port` that it let through. Set `refusal` to a status, or to `silence`, to stop them.
 */
export async function startProxy({ isSecure = false } = {}) {
  const password = 'pr0xy p@ss';
  const server = isSecure ? createSecureServer(certificates.server) : createServer();
  const { host, sockets } = await listen(server);
  const proxy = {
    url: `${isSecure ? 'https' : 'http'}://bot:${encodeURIComponent(password)}@${host}`,
    host,
    password,
    sockets,
    tunnels: [] as string[],
    refusal: undefined as number | 'silence' | undefined,
  };
  server.on('request', (_request, response) => response.writeHead(405).end());
  server.on('connect', ({ url = '', headers }, near: Duplex) => {
    const port = /^(?:127\.0\.0\.1|localhost):(\d+)$/.exec(url)?.[1];
    const isKnown = headers['proxy-authorization'] === `Basic ${btoa(`bot:${password}`)}`;
    const refusal = proxy.refusal ?? (!isKnown ? 407 : !port ? 403 : undefined);
    const refuse = (status: number) => void near.end(`HTTP/1.1 ${status} No\r\n\r\n`);
    if (refusal === 'silence') return void near.on('end', () => near.destroy()).resume();
    if (refusal) return refuse(refusal);
    const far = connect(Number(port), '127.0.0.1', () => {
      proxy.tunnels.push(url);
      near.write('HTTP/1.1 200 OK\r\n\r\n');
      splice(near, far.removeAllListeners('error'));
    }).on('error', () => refuse(502));
  });
  return proxy;
}
