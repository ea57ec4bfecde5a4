import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { createRuntime, type RuntimeOptions } from 'hawser';
import { sqliteStore } from 'hawser/sqlite';
import { expect, onTestFinished } from 'vitest';
import { toLogger } from '../../src/core/logger.ts';
import { root, startHawser } from '../support/child.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/http.ts';
import { startWsServer } from '../support/ws-server.ts';
import chat from './chat.mjs';

/**
 * A chat server, and a config for a bot on it. The server answers a send of `status 400` with that
 * status, and quotes the address that it was sent to.
 */
export async function startChat(token = 'none') {
  const link: { refusal?: number } = {};
  const server = await startWsServer({
    admit: () => (link.refusal ? { status: link.refusal } : undefined),
  });
  const posts: { to: string; text: string; kind?: string }[] = [];
  const api = await serve(async (request, response) => {
    const post = (await json(request)) as (typeof posts)[number];
    if (post.text === 'no answer') return;
    const status = Number(/^status (\d+)$/.exec(post.text)?.[1]);
    if (status) response.writeHead(status).end(`No such thing as ${request.url}`);
    else response.end(String(posts.push(post)));
  });
  const config = { url: server.url, api: api.url, token };
  const folder = tempFolder({
    'bot.mjs': 'export default (message) => console.log("heard", message.text);',
    'hawser.json': JSON.stringify({
      store: 'bot.db',
      handler: 'bot.mjs',
      adapters: { chat: { module: `${root}test/inspector/chat.mjs`, ...config } },
    }),
  });
  let said = 0;

  return {
    server,
    posts,
    config,
    folder,
    file: join(folder, 'hawser.json'),
    /** Returns the id of the message's row, if the conversation's id is plain. */
    say: (conversation: string | object, text: string) => {
      const place = typeof conversation === 'string' ? { id: conversation } : conversation;
      const id = String(++said);
      server.peers.at(-1)!.socket.send(JSON.stringify({ id, conversation: place, text }));
      return `${Object(place).id}/${id}`;
    },
    /** Cuts the link and refuses new ones with this status, until `mend`. */
    cut: (status = 503) => {
      link.refusal = status;
      server.peers.at(-1)?.cut();
    },
    mend: () => (link.refusal = undefined),
    hawser: (...args: string[]) => startHawser(args, { cwd: folder }).exited,
  };
}

/** A bot on that server. It fails on `boom` until `fix`, never ends `hang`, and echoes `say ...`. */
export async function startChatBot(options: Partial<RuntimeOptions> = {}, token?: string) {
  const platform = await startChat(token);
  const handled: string[] = [];
  const log: string[] = [];
  let isFixed = false;
  const runtime = createRuntime({
    store: sqliteStore({ path: join(platform.folder, 'bot.db') }),
    adapters: [chat(platform.config)],
    logger: toLogger((...record) => log.push(JSON.stringify(record))),
    retryPolicy: { maxAttempts: 1 },
    stopTimeoutMs: 100,
    async onMessage({ text }, turn) {
      if (text.startsWith('boom') && !isFixed) throw new Error(`Cannot handle ${text}`);
      if (text === 'hang') await new Promise((_, reject) => (turn.signal.onabort = reject));
      if (text.startsWith('say ')) turn.reply(text.slice(4));
      handled.push(text);
    },
    ...options,
  });
  onTestFinished(() => runtime.stop());
  await runtime.start();

  async function untilSetAside(count: number) {
    const failed = async () =>
      (await runtime.store.accounts()).map(({ inbox, outbox }) => inbox.failed + outbox.failed);
    await expect.poll(failed).toEqual([count]);
  }

  return { ...platform, runtime, handled, log, untilSetAside, fix: () => (isFixed = true) };
}

/** Reads a stream of server-sent events. `latest` holds the last value of each name. */
export async function readStream(url: string) {
  const reading = new AbortController();
  onTestFinished(() => reading.abort());
  const response = await fetch(url, { signal: reading.signal });
  const stream = { text: '', latest: {} as Record<string, ReturnType<typeof JSON.parse>> };
  void (async () => {
    let rest = '';
    for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
      stream.text += chunk;
      const events = (rest + chunk).split('\n\n');
      rest = events.pop()!;
      for (const event of events) {
        const [, name, data] = /^event: (.*)\ndata: (.*)$/s.exec(event) ?? [];
        if (name) stream.latest[name] = JSON.parse(data!);
      }
    }
  })().catch(() => {});
  return Object.assign(stream, { leave: () => reading.abort() });
}
