import { unescape } from 'node:querystring';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { parseJson } from '../../core/json.ts';
import { fromFetchError, fromHttpStatus } from '../../messages/http-failure.ts';
import { readAnswer } from '../../messages/json-api.ts';
import type { NtfySettings } from './config.ts';

const itemSchema = z.looseObject({
  id: z.string(),
  time: z.number(),
  event: z.string(),
  topic: z.string(),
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
  message?: string;
  title?: string;
  tags?: string[];
  attachment?: { name: string; url: string; [field: string]: unknown };
  [field: string]: unknown;
}

export function parseItem(json: string): NtfyItem {
  try {
    return itemSchema.parse(JSON.parse(json));
  } catch {
    throw new Error('The answer is not in the format of ntfy. Check the url.');
  }
}

/** The server's HTTP API. Each call is one request, never retried. */
export interface NtfyClient {
  /** `headers` are ntfy's own, such as `Title` and `Priority`. `replaces` is the id of a message to update. */
  publish(
    topic: string,
    text: string,
    options?: {
      headers?: Record<string, string> | undefined;
      signal?: AbortSignal | undefined;
      replaces?: string | undefined;
    },
  ): Promise<NtfyItem>;
  /** Tells subscribers to drop a message. */
  delete(topic: string, messageId: string, signal?: AbortSignal): Promise<void>;
  /** Reads cached items. `query` takes ntfy's filters, such as `since` and `tags`. */
  poll(
    topics: readonly string[],
    query?: Record<string, string>,
    signal?: AbortSignal,
  ): AsyncIterable<NtfyItem>;
}

export interface NtfyServer {
  address(topics: readonly string[], suffix?: string): string;
  readonly headers: Record<string, string>;
}

export function locateServer({ url, token }: NtfySettings): NtfyServer {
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
  };
}

async function explain(response: Response): Promise<string> {
  const { status } = response;
  const { error } = Object(await readAnswer(response).then(parseJson, () => undefined));
  const said = `ntfy answered ${status}${typeof error === 'string' ? ` (${error.slice(0, 200)})` : ''}.`;
  if (status === 401 || status === 403)
    return `${said} Check the token and its access to the topic.`;
  return status < 400 || status === 404 ? `${said} Check the url.` : said;
}

export function createClient(server: NtfyServer, now: () => number): NtfyClient {
  async function request(
    url: string | URL,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> },
  ): Promise<Response> {
    const headers = { ...init.headers, ...server.headers };
    // A followed redirect would turn a publish into a GET that succeeds.
    const response = await fetch(url, { ...init, headers, redirect: 'manual' }).catch((error) => {
      throw fromFetchError('ntfy', error);
    });
    if (response.ok) return response;
    // ntfy counts requests by visitor, whatever the topic.
    const message = await explain(response);
    throw fromHttpStatus(response, { message, now: now(), scope: 'account' });
  }

  function addressOf(topic: string, messageId: string): string {
    return server.address([topic], `/${encodeURIComponent(messageId)}`);
  }

  return {
    async publish(topic, text, { replaces, ...options } = {}) {
      const url = replaces === undefined ? server.address([topic]) : addressOf(topic, replaces);
      return parseItem(
        await request(url, { ...options, method: 'POST', body: text }).then(readAnswer),
      );
    },

    async delete(topic, messageId, signal) {
      await request(addressOf(topic, messageId), { method: 'DELETE', signal }).then(readAnswer);
    },

    async *poll(topics, query, signal) {
      const url = new URL(server.address(topics, '/json'));
      for (const pair of Object.entries({ ...query, poll: '1' })) url.searchParams.set(...pair);
      const { body } = await request(url, { signal });
      const input = Readable.from(body ?? []);
      try {
        for await (const line of createInterface({ input })) if (line) yield parseItem(line);
      } finally {
        // Leaving early ends the request, and its abort is no longer anyone's concern.
        input.on('error', () => {}).destroy();
      }
    },
  };
}
