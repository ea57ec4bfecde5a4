import { once } from 'node:events';
import type { Command } from 'commander';
import { codeOf } from '../../core/errors.ts';
import { OptionsError } from '../../core/options.ts';
import type { Frame } from '../../core/transport.ts';
import { createEndpoint } from '../../index.ts';
import { sse, websocket } from '../../transports/index.ts';
import { createLogger } from '../log.ts';
import { printable, stopSignal } from '../terminal.ts';
import { toWholeNumber } from '../whole-number.ts';

interface TailOptions {
  header?: string[];
  send?: string[];
  maxFrameBytes?: number;
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function toHeader(line: string): [name: string, value: string] {
  const colon = line.indexOf(':');
  if (colon < 1) throw new OptionsError('A header has no name. Write it as "Name: value".');
  return [line.slice(0, colon), line.slice(colon + 1)];
}

/** A pipe gets the data untouched. A terminal is kept from obeying it. */
function toOutput({ data }: Frame): string | Buffer {
  if (process.stdout.isTTY) {
    return `${Buffer.from(data).toString().split(/\r?\n/).map(printable).join('\n')}\n`;
  }
  return typeof data === 'string' ? `${data}\n` : Buffer.concat([data, Buffer.from('\n')]);
}

async function tail(url: string, options: TailOptions): Promise<void> {
  const { header = [], send = [], maxFrameBytes } = options;
  if (!/^(wss?|https?):\/\//i.test(url)) {
    throw new OptionsError('The address must begin with ws://, wss://, http:// or https://.');
  }
  const isWebSocket = /^ws/i.test(url);
  if (send.length > 0 && !isWebSocket) {
    throw new OptionsError('--send needs a ws:// or wss:// address, since SSE only receives.');
  }
  const headers = Object.fromEntries(header.map(toHeader));
  const logger = createLogger('info');
  let lastEventId: string | undefined;

  const endpoint = createEndpoint({
    name: 'tail',
    transport: (isWebSocket ? websocket : sse)({ url, headers, maxFrameBytes }),
    reconnect: { initialIntervalMs: 500 },
    logger,
    cursor: () => lastEventId,
    forgetCursor: () => void (lastEventId = undefined),
    async handshake(link) {
      for (const frame of send) await link.send(frame);
    },
  });
  const ended = stopSignal().then(() => endpoint.stop());
  // A reader that has had enough, such as `head`, closes the pipe.
  const unread = once(process.stdout, 'error').then(async ([error]) => {
    await endpoint.stop();
    if (codeOf(error) !== 'EPIPE') throw error;
  });

  async function print(): Promise<void> {
    for await (const frame of endpoint) {
      lastEventId = frame.id ?? lastEventId;
      if (!process.stdout.write(toOutput(frame)))
        await once(process.stdout, 'drain').catch(() => unread);
    }
  }
  await Promise.race([Promise.all([print(), endpoint.start()]), ended, unread]);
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
    .action(tail);
}
