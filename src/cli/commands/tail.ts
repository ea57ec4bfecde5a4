import { once } from 'node:events';
import type { Command } from 'commander';
import { codeOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import type { Frame } from '../../core/transport.ts';
import { createEndpoint } from '../../index.ts';
import { sse, websocket } from '../../transports/index.ts';
import { toWholeNumber } from '../args.ts';
import { createLogger } from '../log.ts';
import { printable, stopSignal } from '../terminal.ts';

interface TailOptions {
  header?: string[];
  send?: string[];
  protocol?: string[];
  maxFrameBytes?: number;
  proxy?: string;
  ca?: string;
  cert?: string;
  key?: string;
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function toHeader(line: string): [name: string, value: string] {
  const colon = line.indexOf(':');
  if (colon < 1) throw new OptionsError('A header has no name. Write it as "Name: value".');
  return [line.slice(0, colon), line.slice(colon + 1)];
}

/** A pipe gets the data untouched. For a terminal, control characters are escaped. */
function toOutput({ data }: Frame): string | Buffer {
  if (process.stdout.isTTY) {
    return `${Buffer.from(data).toString().split(/\r?\n/).map(printable).join('\n')}\n`;
  }
  return typeof data === 'string' ? `${data}\n` : Buffer.concat([data, Buffer.from('\n')]);
}

async function tail(url: string, options: TailOptions): Promise<void> {
  const { header = [], send = [], protocol: protocols, maxFrameBytes, proxy } = options;
  if (!/^(wss?|https?):\/\//i.test(url)) {
    throw new OptionsError('The address must begin with ws://, wss://, http:// or https://.');
  }
  const isWebSocket = /^ws/i.test(url);
  if (send.length > 0 && !isWebSocket) {
    throw new OptionsError('--send needs a ws:// or wss:// address, since SSE only receives.');
  }
  if (protocols && !isWebSocket) {
    throw new OptionsError('--protocol needs a ws:// or wss:// address, since SSE has none.');
  }
  const headers = Object.fromEntries(header.map(toHeader));
  const logger = createLogger('info');
  const { ca, cert, key } = options;
  const tls = (ca ?? cert ?? key) ? { ca, cert, key } : undefined;
  const shared = { url, headers, maxFrameBytes, proxy, tls };

  const endpoint = createEndpoint({
    name: 'tail',
    transport: isWebSocket ? websocket({ ...shared, protocols }) : sse(shared),
    reconnect: { initialIntervalMs: 500 },
    logger,
    async handshake(link) {
      for (const frame of send) await link.send(frame);
    },
  });
  const ended = stopSignal().then(() => endpoint.stop());
  // A reader that has had enough, such as `head`, closes the pipe.
  const pipeClosed = once(process.stdout, 'error').then(async ([error]) => {
    await endpoint.stop();
    if (codeOf(error) !== 'EPIPE') throw error;
  });

  async function print(): Promise<void> {
    for await (const frame of endpoint) {
      if (!process.stdout.write(toOutput(frame)))
        await once(process.stdout, 'drain').catch(() => pipeClosed);
    }
  }
  await Promise.race([Promise.all([print(), endpoint.start()]), ended, pipeClosed]);
}

export function define(command: Command): void {
  command
    .argument('<url>', 'ws:// or wss:// for a WebSocket; http:// or https:// for SSE')
    .option('-H, --header <header>', 'a request header, as "Name: value"; repeatable', collect)
    .option('-s, --send <frame>', 'a frame to send on each connection; repeatable', collect)
    .option(
      '--max-frame-bytes <bytes>',
      'the largest frame to accept (default: 16 MiB)',
      toWholeNumber,
    )
    .option('--protocol <name>', 'a WebSocket subprotocol to offer; repeatable', collect)
    .option('--proxy <address>', 'an HTTP proxy, or "env" for the one in HTTPS_PROXY or HTTP_PROXY')
    .option('--ca <file>', 'the certificates to trust, in PEM')
    .option('--cert <file>', 'a client certificate, in PEM')
    .option('--key <file>', "the client certificate's key, in PEM")
    .action(tail);
}
