/** The options that say how a server is reached, for transports and for adapters' configs. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { z } from 'zod';
import type { NetworkOptions, TlsOptions } from './connection/network.ts';
import { codeOf, messageOf } from './errors.ts';
import { JS_RUNTIME } from './js-runtime.ts';
import { OptionsError, strictOptions } from './options.ts';

export type { NetworkOptions, TlsOptions };

/** `TlsOptions` with every file read. */
export type Pems = Partial<Record<keyof TlsOptions, string>>;

export function isPemPath(value: unknown): value is string {
  return typeof value === 'string' && !value.includes('-----BEGIN ');
}

/** No error quotes a value, since what was taken for a path may be a mangled key. */
export function readPems(tls: TlsOptions = {}): Pems {
  const pems: Pems = {};
  for (const name of ['ca', 'cert', 'key'] as const) {
    const value = tls[name];
    if (value === undefined) continue;
    try {
      pems[name] = isPemPath(value) ? readFileSync(value, 'utf8') : Buffer.from(value).toString();
    } catch (error) {
      throw new OptionsError(
        `the file that "${name}" names cannot be read (${String(codeOf(error))}). Give the path of a PEM file, or the PEM text itself.`,
      );
    }
  }
  return pems;
}

/** Throws unless `key` is the key of `cert`, and both can be used. */
export function checkKeyPair({ cert, key }: Pems): void {
  createSecureContext({ cert, key });
  // Deno accepts any pair above, and then fails every handshake.
  if (JS_RUNTIME === 'deno' && !new X509Certificate(cert!).checkPrivateKey(createPrivateKey(key!)))
    throw Object.assign(new Error('key values mismatch'), { code: 'KEY_VALUES_MISMATCH' });
}

function checkTls(tls: TlsOptions): void {
  const { ca, cert, key } = readPems(tls);
  if ((cert === undefined) !== (key === undefined)) {
    throw new OptionsError('give "cert" and "key" together.');
  }
  try {
    // Node silently ignores a `ca` that it cannot parse, and then trusts nobody.
    if (ca !== undefined) new X509Certificate(ca);
  } catch {
    throw new OptionsError('"ca" holds no certificate. Give it in PEM format.');
  }
  try {
    if (cert !== undefined) checkKeyPair({ cert, key });
  } catch (error) {
    throw new OptionsError(
      `"cert" and "key" cannot be used (${String(codeOf(error))}). Give a PEM certificate and its own key, not encrypted.`,
    );
  }
}

// Bytes cannot be written in a config file, so its JSON Schema shows text alone.
const pem = z.preprocess(
  (value: string | Uint8Array) =>
    value instanceof Uint8Array ? Buffer.from(value).toString() : value,
  z.string('must be PEM text, or the path of a PEM file').regex(/\S/, 'must not be blank'),
);

export const tlsOption = strictOptions({
  ca: pem.optional().describe("The authorities to trust in place of Node's: PEM, or its path."),
  cert: pem.optional().describe('Our certificate: PEM, or its path.'),
  key: pem.optional().describe("The certificate's private key: PEM, or its path."),
}).superRefine((tls, context) => {
  try {
    if (context.issues.length === 0) checkTls(tls);
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

export function isProxyAddress(address: string): boolean {
  return /^https?:\/\/[^/?#]+\/?$/i.test(address) && URL.canParse(address);
}

export const PROXY_FORM =
  'http://host:port or https://host:port, with any user and password percent-encoded';

export const networkShape = {
  proxy: z
    .string()
    .trim()
    .refine((proxy) => proxy === 'env' || isProxyAddress(proxy), `must be "env", or ${PROXY_FORM}`)
    .optional()
    .describe('An HTTP proxy\'s address, or "env" for HTTPS_PROXY, HTTP_PROXY and NO_PROXY.'),
  tls: tlsOption.optional().describe('A private authority, or a client certificate.'),
};

export const FETCH_CONFLICT =
  'a "fetch" of your own makes its own connections, so give either it, or "proxy" and "tls"';

/** False if `fetch` is combined with `proxy` or `tls`, which it would ignore. */
export function hasNoFetchConflict(options: NetworkOptions & { fetch?: unknown }): boolean {
  return !options.fetch || (!options.proxy && !options.tls);
}
