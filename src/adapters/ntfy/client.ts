import { unescape } from 'node:querystring';
import { z } from 'zod';
import { MAX_ANSWER_BYTES, readAnswer, request } from '../../adapter-kit/http.ts';
import { messageOf } from '../../core/errors.ts';
import { parseLimitedJson } from '../../core/exact-json.ts';
import { createFetch, type Fetch } from '../../transports/network/fetch.ts';
import type { NtfySettings } from './config.ts';
import { toError } from './refusal.ts';

const itemSchema = z.looseObject({
  id: z.string(),
  time: z.number(),
  event: z.string(),
  topic: z.string(),
  sequence_id: z.string().optional(),
  message: z.string().optional(),
  title: z.string().optional(),
  tags: z.array(z.string()).optional(),
  attachment: z.looseObject({ name: z.string(), url: z.string() }).optional(),
});

/** One item of a topic, as the server gives it. */
export interface NtfyItem {
  id: string;
  /** Unix seconds, on the server's clock. */
  time: number;
  /** `open`, `keepalive`, `message`, or a change to an earlier message. */
  event: string;
  topic: string;
  /** What an update or a deletion applies to: a message's id, or a name that its publisher chose. */
  sequence_id?: string;
  message?: string;
  title?: string;
  tags?: string[];
  attachment?: { name: string; url: string; [field: string]: unknown };
  [field: string]: unknown;
}

function toItem(parsed: unknown): NtfyItem {
  const { data } = itemSchema.safeParse(parsed);
  if (!data) throw new Error('The answer is not in the format of ntfy. Check the url.');
  return data;
}

export function parseItem(json: string): NtfyItem {
  return toItem(parseLimitedJson(json));
}

/** The server's HTTP API. Each call is one request, never retried. */
export interface NtfyClient {
  /**
   * `headers` are ntfy's own, such as `Title` and `Priority`. `replaces` is the id of a message to update.
   * Bytes are uploaded as a file, which the `Filename` header names.
   */
  publish(
    topic: string,
    body: string | Uint8Array,
    options?: {
      headers?: Record<string, string> | undefined;
      signal?: AbortSignal | undefined;
      replaces?: string | undefined;
    },
  ): Promise<NtfyItem>;
  /** Tells subscribers to drop a message. */
  delete(topic: string, messageId: string, signal?: AbortSignal): Promise<void>;
  /**
   * Reads cached items. `query` takes ntfy's filters, such as `since` and `tags`. `onTruncated` is
   * called first if the server has left out older items, which it does before it applies a filter.
   */
  poll(
    topics: readonly string[],
    query?: Record<string, string>,
    signal?: AbortSignal,
    onTruncated?: () => void,
  ): AsyncIterable<NtfyItem>;
}

export interface NtfyServer {
  address(topics: readonly string[], suffix?: string): string;
  readonly headers: Record<string, string>;
  readonly fetch: Fetch;
}

export function locateServer({ url, token, proxy, tls }: NtfySettings): NtfyServer {
  const { origin, pathname, search, username, password } = new URL(url);
  const base = origin + pathname.replace(/\/+$/, '');
  // fetch refuses an address that holds a user and password.
  const login = Buffer.from(`${unescape(username)}:${unescape(password)}`);
  const basic = username || password ? `Basic ${login.toString('base64')}` : undefined;
  const authorization = token ? `Bearer ${token}` : basic;
  return {
    address: (topics, suffix = '') =>
      `${base}/${topics.map(encodeURIComponent).join(',')}${suffix}${search}`,
    headers: authorization ? { authorization } : {},
    fetch: createFetch({ proxy, tls }),
  };
}

function readText(response: Response): Promise<string> {
  return readAnswer(response).catch((error: unknown) => {
    throw new Error(`The answer broke off, or is not in the format of ntfy: ${messageOf(error)}.`);
  });
}

/** The lines of a body that are not empty. Only one is held at a time, and it has a limit. */
async function* readLines(body: AsyncIterable<Uint8Array> | null): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let line = '';
  for await (const bytes of body ?? []) {
    const [rest, ...next] = decoder.decode(bytes, { stream: true }).split('\n');
    line += rest;
    if (line.length > MAX_ANSWER_BYTES)
      throw new Error('The answer has a line over 16 MiB, which ntfy never sends. Check the url.');
    for (const start of next) {
      if (line.trim()) yield line;
      line = start;
    }
  }
  if (line.trim()) yield line;
}

export function createClient(server: NtfyServer, now: () => number): NtfyClient {
  const api = { platform: 'ntfy', fetch: server.fetch };

  async function call(
    url: string | URL,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> },
  ): Promise<Response> {
    const headers = { ...init.headers, ...server.headers };
    const { response } = await request(api, url, { ...init, headers });
    if (response.ok) return response;
    const body = await readAnswer(response)
      .then(parseLimitedJson)
      .catch(() => undefined);
    throw toError(response, body, now());
  }

  function addressOf(topic: string, messageId: string): string {
    return server.address([topic], `/${encodeURIComponent(messageId)}`);
  }

  return {
    async publish(topic, body, { replaces, ...options } = {}) {
      const url = replaces === undefined ? server.address([topic]) : addressOf(topic, replaces);
      const method = typeof body === 'string' ? 'POST' : 'PUT';
      return parseItem(await call(url, { ...options, method, body }).then(readText));
    },

    async delete(topic, messageId, signal) {
      await call(addressOf(topic, messageId), { method: 'DELETE', signal }).then(readText);
    },

    async *poll(topics, query, signal, onTruncated) {
      const url = new URL(server.address(topics, '/json'));
      for (const pair of Object.entries({ ...query, poll: '1' })) url.searchParams.set(...pair);
      const { body, headers } = await call(url, { signal });
      if (headers.get('x-messages-truncated') === '1') onTruncated?.();
      for await (const line of readLines(body)) {
        const parsed = parseLimitedJson(line);
        // A limit that is met during a replay is written into it, after the status has gone out.
        const { http: status } = Object(parsed);
        if (typeof status === 'number') throw toError({ status, headers }, parsed, now());
        yield toItem(parsed);
      }
    },
  };
}
