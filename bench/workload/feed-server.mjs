// A feed. A client of `/<n>` is greeted with that number. A client of `/` that speaks is sent every
// frame, from bytes encoded beforehand, so that the reader and not this server sets the pace.
import { Readable } from 'node:stream';
import { serve } from './far-end.mjs';

const FRAME_BYTES = 200;
const FRAMES_PER_WRITE = 1000;
/** A final text frame, unmasked, with a 16-bit length. */
const HEADER = Buffer.from([0x81, 126, 0, FRAME_BYTES]);

function encode(first, length) {
  const frameAt = (_, n) => [
    HEADER,
    Buffer.from(`${`{"seq":${first + n},"body":"`.padEnd(FRAME_BYTES - 2, 'x')}"}`),
  ];
  return Buffer.concat(Array.from({ length }, frameAt).flat());
}

await serve(({ frames = 0 }) => {
  const writes = [];
  for (let next = 0; next < frames; next += FRAMES_PER_WRITE)
    writes.push(encode(next, Math.min(FRAMES_PER_WRITE, frames - next)));

  return (socket, request) => {
    if (request.url !== '/') return socket.send(request.url.slice(1));
    socket.once('message', () => Readable.from(writes).pipe(request.socket, { end: false }));
  };
});
