import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { vi } from 'vitest';
import { startChild } from './child.ts';
import { tempFolder } from './folder.ts';
import { freePort } from './free-port.ts';
import { serve } from './http.ts';
import { findProgram } from './programs.ts';

export interface NtfyItem {
  id: string;
  time: number;
  topic: string;
  event: string;
  message: string;
  tags?: string[];
  sequence_id?: string;
  content_type?: string;
  attachment?: { name: string; url: string };
}

/**
 * A real ntfy server on loopback, for one test. `settings` are its `NTFY_*` variables. With `auth`
 * it refuses everyone but the holder of the returned `token`, and with `files` it keeps uploads.
 */
export async function startNtfy({
  auth = false,
  files = false,
  settings = {} as Record<string, string>,
} = {}) {
  const folder = tempFolder({ 'server.yml': '{}' });
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const program = findProgram('ntfy') ?? 'ntfy';
  const env = {
    NTFY_CONFIG_FILE: join(folder, 'server.yml'),
    NTFY_CACHE_FILE: join(folder, 'cache.db'),
    NTFY_CACHE_STARTUP_QUERIES: 'pragma journal_mode = WAL; pragma synchronous = normal;',
    NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS: '127.0.0.1',
    ...(auth && { NTFY_AUTH_FILE: join(folder, 'users.db'), NTFY_AUTH_DEFAULT_ACCESS: 'deny-all' }),
    ...(files && { NTFY_BASE_URL: url, NTFY_ATTACHMENT_CACHE_DIR: join(folder, 'files') }),
    ...settings,
  };
  let server: ReturnType<typeof startChild>;

  async function start() {
    server = startChild(program, ['serve', '--listen-http', address], { env });
    await vi.waitFor(async () => (await fetch(`${url}/v1/health`)).text(), { timeout: 30_000 });
  }

  async function admin(...args: string[]) {
    const run = startChild(program, args, { env: { ...env, NTFY_PASSWORD: 'unused' } });
    const { code, all } = await run.exited;
    if (code !== 0) throw new Error(all);
    return all;
  }

  await start();
  if (auth) await admin('user', 'add', '--role=admin', 'bot');
  const token = auth ? /tk_\w+/.exec(await admin('token', 'add', 'bot'))?.[0] : undefined;

  async function request(path: string, init: { method?: string; body?: string; headers?: object }) {
    const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
    const response = await fetch(`${url}/${path}`, { ...init, headers });
    const text = await response.text();
    if (!response.ok) throw new Error(`ntfy answered ${response.status}: ${text}`);
    return text;
  }

  /** Everything that the server holds for a topic, oldest first. */
  async function history(topic: string): Promise<NtfyItem[]> {
    const lines = (await request(`${topic}/json?poll=1&since=all`, {})).split('\n');
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** The bytes of an item's file, if this server has them. */
  async function fileOf({ attachment }: NtfyItem) {
    if (!attachment?.url.startsWith(`${url}/file/`)) return undefined;
    return Buffer.from(await (await fetch(attachment.url)).arrayBuffer());
  }

  return {
    url,
    token,
    start,
    stop: () => server.kill('SIGTERM'),
    async publish(topic: string, body: string, headers = {}): Promise<NtfyItem> {
      return JSON.parse(await request(topic, { method: 'POST', body, headers }));
    },
    clear: (topic: string, id: string) => request(`${topic}/${id}/clear`, { method: 'PUT' }),
    delete: (topic: string, id: string) => request(`${topic}/${id}`, { method: 'DELETE' }),
    history,
    /** Hawser's messages as a subscriber shows them, with updates and deletions applied. */
    async shown(topic: string) {
      const items = new Map<string, NtfyItem>();
      for (const item of await history(topic)) {
        if (item.event === 'message') items.set(item.sequence_id ?? item.id, item);
        else if (item.event === 'message_delete') items.delete(item.sequence_id!);
      }
      const own = [...items.values()].filter(({ tags }) => tags?.[0]?.startsWith('hawser_'));
      return Promise.all(
        own.map(async (item) => {
          const file = await fileOf(item);
          return { text: item.message, files: file ? [file] : [], item };
        }),
      );
    },
  };
}

/** Passes requests on to ntfy, and calls `onPosted` before a post's answer goes back. */
export async function startNtfyProxy(target: string, onPosted: (body: string) => void) {
  const proxy = await serve((incoming, outgoing) => {
    let body = '';
    const { method, headers, url } = incoming;
    const onward = httpRequest(target + url, { method, headers }, (answer) => {
      if (method !== 'GET') onPosted(body);
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    onward.on('error', () => outgoing.destroy());
    outgoing.on('close', () => onward.destroy());
    incoming.on('data', (chunk) => (body += chunk)).pipe(onward);
  });
  return proxy.url;
}
