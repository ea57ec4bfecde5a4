/** Each member is PEM, as text or bytes, or the path of a PEM file. */
export interface TlsOptions {
  /** The certificates of the authorities to trust, in place of Node's own. */
  ca?: string | Uint8Array | undefined;
  /** Our certificate, followed by any intermediate ones. It needs `key`. */
  cert?: string | Uint8Array | undefined;
  /** The private key of `cert`, not encrypted. */
  key?: string | Uint8Array | undefined;
}

/** How to reach a server. A browser refuses both options. */
export interface NetworkOptions {
  /**
   * An HTTP proxy, as `http://user:password@host:port` or `https://…`. `env` takes it from
   * `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. Default: the proxy that Node is told to use, if any,
   * and `env` on Bun and Deno.
   */
  proxy?: string | undefined;
  /** A private authority, or a client certificate. Files are read again for each connection. */
  tls?: TlsOptions | undefined;
}
