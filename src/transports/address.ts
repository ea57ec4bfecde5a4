import { ConnectionError } from '../core/connection/failure.ts';
import type { NetworkOptions } from '../core/connection/network.ts';
import { OptionsError } from '../core/option-errors.ts';
import { isPlainObject } from '../core/plain-object.ts';
import { hook, optional, positive, rule, type Rule } from '../core/rules.ts';
import { createSecrets } from '../core/secrets.ts';
import type { Dial } from '../core/transport.ts';
import { parseUrl } from '../core/url.ts';
import { MAX_FRAME_BYTES } from './failures.ts';

/** A value, or a function that gives it afresh for each attempt, within the connect deadline. */
export type PerAttempt<T> = T | Lookup<T>;

type Attempt = Pick<Dial, 'signal' | 'cursor'> & { readonly waitMs?: number };

type Lookup<T> = (attempt: Pick<Dial, 'signal' | 'cursor'>) => T | Promise<T>;

export interface AddressOptions extends NetworkOptions {
  /** In a browser it may be a path, such as `/events`, on the page's own server. */
  url: PerAttempt<string | URL>;
  /** A header whose value is `undefined` is left out. */
  headers?: PerAttempt<Record<string, string | undefined>> | undefined;
}

export interface StreamRequest {
  signal: AbortSignal;
  headers: Record<string, string>;
}

/** Throws for a malformed header. For one that cannot be sent from here, returns the remedy. */
export type HeaderCheck = (name: string, value: string) => string | undefined;

export function perAttempt(description: string, test: (value: unknown) => boolean): Rule<unknown> {
  return rule(
    `${description}, or a function that gives it`,
    (value) => typeof value === 'function' || test(value),
  );
}

function areHeaders(value: unknown): boolean {
  return (
    isPlainObject(value) &&
    Object.values(value).every((each) => each === undefined || typeof each === 'string')
  );
}

export const addressShape = {
  url: perAttempt('an address', (value) => typeof value === 'string' || value instanceof URL),
  headers: optional(perAttempt('an object of strings', areHeaders)),
};

/** The rules that the transports over HTTP share. */
export const requestShape = {
  ...addressShape,
  maxFrameBytes: optional(positive, MAX_FRAME_BYTES),
  fetch: hook as Rule<((url: string, init: StreamRequest) => Promise<Response>) | undefined>,
};

export async function evaluate<T>(
  value: PerAttempt<T>,
  { signal, cursor, waitMs }: Attempt,
): Promise<T> {
  const argument = { signal, cursor, ...(waitMs !== undefined && { waitMs }) };
  const result = typeof value === 'function' ? await (value as Lookup<T>)(argument) : value;
  signal.throwIfAborted();
  return result as T;
}

/** A transport's URL and headers. It keeps their credentials private, and can redact them from any text. */
export class Address {
  readonly #options: AddressOptions;
  readonly #schemes: readonly string[];
  readonly #checkHeader: HeaderCheck;
  #latest: unknown;

  /** Throws at once for a fixed address or header that can never work. */
  constructor(
    where: string,
    options: AddressOptions,
    schemes: readonly string[],
    checkHeader: HeaderCheck,
  ) {
    this.#checkHeader = checkHeader;
    this.#options = options;
    this.#schemes = schemes;
    const { url, headers } = options;
    try {
      if (typeof url !== 'function') cleanHeaders(takeLogin(this.#parse(url)), checkHeader);
      if (typeof headers === 'object') cleanHeaders(headers, checkHeader);
    } catch (error) {
      throw error instanceof ConnectionError
        ? new OptionsError(`${where}: ${error.message}`)
        : error;
    }
  }

  async resolve(dial: Attempt): Promise<{ url: URL; headers: Record<string, string> }> {
    const url = this.#parse(await evaluate(this.#options.url, dial));
    const headers = cleanHeaders(
      (await evaluate(this.#options.headers, dial)) ?? {},
      this.#checkHeader,
    );
    const { href } = url;
    const sent = { ...cleanHeaders(takeLogin(url), this.#checkHeader), ...headers };
    this.#latest = [href, sent];
    return { url, headers: sent };
  }

  redact(text: string, ...alsoSecret: string[]): string {
    const secrets = createSecrets();
    secrets.learn([this.#options.url, this.#options.headers, this.#options.proxy, this.#latest]);
    for (const secret of alsoSecret) secrets.add(secret);
    return secrets.redact(text);
  }

  #parse(address: string | URL): URL {
    const text = String(address);
    const url = parseUrl(text, text.startsWith('/') ? pageAddress() : undefined);
    if (!url || !this.#schemes.includes(url.protocol)) {
      const [plain, secure] = this.#schemes;
      throw new ConnectionError(
        'invalid_address',
        'The url is not an address that this transport can dial.',
        `Write it as ${plain}//host/path or ${secure}//host/path.`,
        { verdict: { kind: 'fatal' } },
      );
    }
    url.hash = '';
    return url;
  }
}

function pageAddress(): string | undefined {
  return (globalThis as { location?: { href: string } }).location?.href;
}

/** Removes the user and password from an address, and returns the header that they stand for. */
function takeLogin(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const login = `${url.username}:${url.password}`.replace(/%[\da-f]{2}/gi, (byte) =>
    unescape(byte),
  );
  url.username = url.password = '';
  return { authorization: `Basic ${btoa(login)}` };
}

/** Checks headers here because the HTTP clients' own errors quote the value. */
function cleanHeaders(
  given: Record<string, string | undefined>,
  checkHeader: HeaderCheck,
): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    let remedy: string | undefined;
    try {
      // A token read from a file often ends with a line break.
      const trimmed = value.trim();
      remedy = checkHeader(name, trimmed);
      headers[name.toLowerCase()] = trimmed;
    } catch {
      remedy = 'Its name must be one word, and its value one line of plain text.';
    }
    if (!remedy) continue;
    throw new ConnectionError(
      'invalid_header',
      `The header ${JSON.stringify(name.split(/[:\s]/)[0])} cannot be sent.`,
      remedy,
      { verdict: { kind: 'fatal' } },
    );
  }
  return headers;
}
