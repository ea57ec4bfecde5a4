import { validateHeaderName, validateHeaderValue } from 'node:http';
import { z } from 'zod';
import { ConnectionError } from '../core/connection/failure.ts';
import { networkShape, type NetworkOptions } from '../core/network.ts';
import { OptionsError } from '../core/options.ts';
import { createSecrets } from '../core/secrets.ts';
import type { Dial } from '../core/transport.ts';

/** A value, or a function that gives it afresh for each attempt, within the connect deadline. */
export type PerAttempt<T> = T | Lookup<T>;

type Attempt = Pick<Dial, 'signal' | 'cursor'> & { readonly waitMs?: number };

type Lookup<T> = (attempt: Pick<Dial, 'signal' | 'cursor'>) => T | Promise<T>;

export interface AddressOptions extends NetworkOptions {
  url: PerAttempt<string | URL>;
  /** A header whose value is `undefined` is left out. */
  headers?: PerAttempt<Record<string, string | undefined>> | undefined;
}

export function perAttempt(schema: z.ZodType, description: string): z.ZodType {
  return z.custom(
    (value) => typeof value === 'function' || schema.safeParse(value).success,
    `must be ${description}, or a function that gives it`,
  );
}

export const addressShape = {
  url: perAttempt(z.union([z.string(), z.instanceof(URL)]), 'an address'),
  headers: perAttempt(
    z.record(z.string(), z.string().optional()),
    'an object of strings',
  ).optional(),
  ...networkShape,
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
  #latest: unknown;

  /** Throws at once for a fixed address or header that can never work. */
  constructor(where: string, options: AddressOptions, schemes: readonly string[]) {
    this.#options = options;
    this.#schemes = schemes;
    const { url, headers } = options;
    try {
      if (typeof url !== 'function') this.#parse(url);
      if (typeof headers === 'object') cleanHeaders(headers);
    } catch (error) {
      throw error instanceof ConnectionError
        ? new OptionsError(`${where}: ${error.message}`)
        : error;
    }
  }

  async resolve(dial: Attempt): Promise<{ url: URL; headers: Record<string, string> }> {
    const url = this.#parse(await evaluate(this.#options.url, dial));
    const headers = cleanHeaders((await evaluate(this.#options.headers, dial)) ?? {});
    this.#latest = [url.href, headers];
    if (url.username || url.password) {
      const login = `${unescape(url.username)}:${unescape(url.password)}`;
      headers.authorization ??= `Basic ${Buffer.from(login, 'latin1').toString('base64')}`;
      url.username = url.password = '';
    }
    return { url, headers };
  }

  redact(text: string, ...alsoSecret: string[]): string {
    const secrets = createSecrets();
    secrets.learn([this.#options.url, this.#options.headers, this.#options.proxy, this.#latest]);
    for (const secret of alsoSecret) secrets.add(secret);
    return secrets.redact(text);
  }

  #parse(address: string | URL): URL {
    const url = URL.canParse(String(address)) ? new URL(address) : undefined;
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

/** Checks headers here because the HTTP clients' own errors quote the value. */
function cleanHeaders(given: Record<string, string | undefined>): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    try {
      // A token read from a file often ends with a line break.
      const trimmed = value.trim();
      validateHeaderName(name);
      validateHeaderValue(name, trimmed);
      headers[name.toLowerCase()] = trimmed;
    } catch {
      throw new ConnectionError(
        'invalid_header',
        `The header ${JSON.stringify(name.split(/[:\s]/)[0])} cannot be sent.`,
        'Its name must be one word, and its value one line of plain text.',
        { verdict: { kind: 'fatal' } },
      );
    }
  }
  return headers;
}
