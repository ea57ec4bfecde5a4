import type { ServerResponse } from 'node:http';

/** Named values. One that is undefined, or the same as when it was last sent, is left out. */
export type Frame = Record<string, unknown>;

const FRAME_MS = 250;

/** It changes every second, so a page that gets no frame knows that the process is frozen. */
export function beat(): number {
  return Math.floor(performance.now() / 1000);
}

/**
 * Sends frames as server-sent events until the client leaves. While a client has not read the last
 * frame no other is made, so a slow one costs the bot neither time nor memory.
 */
export function streamFrames(response: ServerResponse, nextFrame: () => Frame): void {
  const sent = new Map<string, string>();
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write('retry: 500\n\n');

  function sendFrame(): void {
    if (response.writableNeedDrain) return;
    try {
      for (const [name, value] of Object.entries(nextFrame())) {
        const json = JSON.stringify(value);
        if (json === undefined || json === sent.get(name)) continue;
        sent.set(name, json);
        response.write(`event: ${name}\ndata: ${json}\n\n`);
      }
    } catch {
      // An error in the inspector must never crash the bot. The page shows that it is disconnected.
      response.destroy();
    }
  }

  const timer = setInterval(sendFrame, FRAME_MS);
  response.on('close', () => clearInterval(timer));
  sendFrame();
}
